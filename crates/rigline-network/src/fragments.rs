//! IP packets in pieces.

use std::collections::VecDeque;
use std::time::{Duration, Instant};

use smoltcp::storage::Assembler;
use smoltcp::wire::{Ipv4FragKey, Ipv4Packet};

use crate::packet::{self, Ip, LONGEST_PAYLOAD};

const MOST_UNFINISHED: usize = 64;
/// After this long a sender may use an identifier again.
const LIFETIME: Duration = Duration::from_secs(30);
/// Every IPv4 link carries this much.
const SMALLEST_MTU: usize = 68;

#[derive(Default)]
pub(crate) struct Reassembly(VecDeque<Unfinished>);

struct Unfinished {
    key: (usize, Ipv4FragKey),
    started: Instant,
    payload: Vec<u8>,
    received: Assembler,
    length: Option<usize>,
}

impl Reassembly {
    /// Takes a fragment from a port, and gives the whole packet once it is there.
    pub fn add(&mut self, port: usize, fragment: &Ip<'_>) -> Option<Vec<u8>> {
        let header = fragment.header();
        let start = usize::from(header.frag_offset());
        let end = Some(start + fragment.payload.len()).filter(|&end| end <= LONGEST_PAYLOAD)?;
        let key = (port, header.get_key());
        self.0.retain(|packet| packet.started.elapsed() < LIFETIME);
        let known = self.0.iter().position(|packet| packet.key == key);
        let known = known.and_then(|position| self.0.remove(position));
        let mut packet = known.unwrap_or_else(|| Unfinished {
            key,
            started: Instant::now(),
            payload: Vec::new(),
            received: Assembler::new(),
            length: None,
        });
        packet.payload.resize(packet.payload.len().max(end), 0);
        packet.payload[start..end].copy_from_slice(fragment.payload);
        packet.received.add(start, end - start).ok()?;
        if !header.more_frags() {
            packet.length = Some(end);
        }
        if let Some(length) = packet.length.filter(|&l| l <= packet.received.peek_front()) {
            let fill = |payload: &mut [u8]| payload.copy_from_slice(&packet.payload[..length]);
            return Some(packet::ip(fragment.tuple, length, fill));
        }
        self.0.truncate(MOST_UNFINISHED - 1);
        self.0.push_front(packet);
        None
    }
}

/// Emits a whole packet in pieces of at most `mtu` bytes, unless it forbids that.
pub(crate) fn split(bytes: &[u8], mtu: usize, mut emit: impl FnMut(&[u8])) {
    let whole = Ipv4Packet::new_unchecked(bytes);
    if bytes.len() <= mtu || whole.dont_frag() {
        return emit(bytes);
    }
    let (header, payload) = bytes.split_at(whole.header_len().into());
    let step = (mtu.max(SMALLEST_MTU) - header.len()) / 8 * 8;
    for (index, chunk) in payload.chunks(step).enumerate() {
        let mut piece = Ipv4Packet::new_unchecked([header, chunk].concat());
        piece.set_total_len((header.len() + chunk.len()) as u16);
        piece.set_frag_offset((index * step) as u16);
        piece.set_more_frags((index + 1) * step < payload.len());
        piece.fill_checksum();
        emit(&piece.into_inner());
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use smoltcp::wire::IpProtocol;

    use super::*;
    use crate::packet::Tuple;

    proptest! {
        #[test]
        fn pieces_join_in_any_order(length in 1500..15000usize, mtu in 576..1500usize, seed: u64) {
            let mut random = fastrand::Rng::with_seed(seed);
            let data: Vec<u8> = (0..length).map(|_| random.u8(..)).collect();
            let tuple = Tuple {
                protocol: IpProtocol::Udp,
                source: "10.0.0.2:1".parse().unwrap(),
                destination: "10.0.0.3:2".parse().unwrap(),
            };
            let mut pieces = Vec::new();
            split(&packet::udp(tuple, &data), mtu, |piece| pieces.push(piece.to_vec()));
            prop_assert!(pieces.iter().all(|piece| piece.len() <= mtu));
            random.shuffle(&mut pieces);

            let mut reassembly = Reassembly::default();
            let joined: Vec<_> = (pieces.iter())
                .filter_map(|piece| reassembly.add(0, &Ip::parse(piece).unwrap()))
                .collect();
            prop_assert_eq!(joined.len(), 1);
            prop_assert_eq!(Ip::parse(&joined[0]).unwrap().datagram(), Some(&data[..]));
        }
    }
}
