//! Packets to bytes and back.

use super::MAX_BODY;

const MARK: u8 = 0x7e;
const ESCAPE: u8 = 0x7d;
const FLIP: u8 = 0x20;

/// The kind, the number, the body and the checksum.
const LONGEST: usize = 1 + 4 + MAX_BODY + 4;

/// Each direction has kinds of its own, so that an echo is never taken for an answer.
pub(super) mod kind {
    pub const ASK_STATUS: u8 = b's';
    pub const STATUS: u8 = b'S';
    pub const REQUEST: u8 = b'd';
    pub const REPLY: u8 = b'D';
    pub const CALL: u8 = b'C';
}

#[derive(Debug, Clone, PartialEq, Eq)]
pub(super) struct Packet {
    pub kind: u8,
    pub number: u32,
    pub body: Vec<u8>,
}

pub(super) fn encode(kind: u8, number: u32, body: &[u8], line: &mut Vec<u8>) {
    let content = [&[kind], &number.to_le_bytes()[..], body].concat();
    let checksum = crc32fast::hash(&content).to_le_bytes();
    line.push(MARK);
    for byte in content.into_iter().chain(checksum) {
        match byte {
            MARK | ESCAPE => line.extend([ESCAPE, byte ^ FLIP]),
            _ => line.push(byte),
        }
    }
    line.push(MARK);
}

/// What has arrived since the last mark.
#[derive(Default)]
pub(super) struct Decoder {
    content: Vec<u8>,
    flip: u8,
}

impl Decoder {
    /// Gives the packet that `byte` ends, if that is sound.
    pub fn push(&mut self, byte: u8) -> Option<Packet> {
        let flip = std::mem::take(&mut self.flip);
        match byte {
            MARK => return check(&std::mem::take(&mut self.content)),
            ESCAPE => self.flip = FLIP,
            _ if self.content.len() <= LONGEST => self.content.push(byte ^ flip),
            _ => {}
        }
        None
    }
}

fn check(content: &[u8]) -> Option<Packet> {
    let (covered, checksum) = content.split_last_chunk()?;
    let (kind, rest) = covered.split_first()?;
    let (number, body) = rest.split_first_chunk()?;
    let is_sound = body.len() <= MAX_BODY && crc32fast::hash(covered).to_le_bytes() == *checksum;
    is_sound.then(|| Packet {
        kind: *kind,
        number: u32::from_le_bytes(*number),
        body: body.to_vec(),
    })
}

#[cfg(test)]
mod tests {
    use proptest::collection::vec;
    use proptest::prelude::*;
    use proptest::sample::Index;

    use super::*;

    fn bytes(most: usize) -> impl Strategy<Value = Vec<u8>> {
        vec(prop_oneof![any::<u8>(), ESCAPE..=MARK], 0..=most)
    }

    fn decode(line: &[u8]) -> Vec<Packet> {
        let mut decoder = Decoder::default();
        line.iter().filter_map(|it| decoder.push(*it)).collect()
    }

    proptest! {
        #[test]
        fn a_packet_is_found_after_any_noise(
            noise in bytes(2 * MAX_BODY), kind: u8, number: u32, body in bytes(MAX_BODY),
        ) {
            let mut line = noise;
            encode(kind, number, &body, &mut line);
            prop_assert_eq!(decode(&line), [Packet { kind, number, body }]);
        }

        #[test]
        fn a_lost_or_repeated_byte_spoils_at_most_its_own_packet(
            body in bytes(40), place: Index, is_lost: bool,
        ) {
            let mut line = Vec::new();
            encode(kind::REPLY, 1, &body, &mut line);
            let place = place.index(line.len());
            let byte = line[place];
            line.splice(place..=place, vec![byte; if is_lost { 0 } else { 2 }]);
            encode(kind::REPLY, 2, &body, &mut line);
            let found = decode(&line);
            prop_assert!(found.iter().all(|it| it.body == body));
            let numbers = Vec::from_iter(found.iter().map(|it| it.number));
            prop_assert!(numbers == [1, 2] || numbers == [2]);
        }
    }

    #[test]
    fn an_overlong_packet_is_dropped_and_not_kept() {
        let (mut line, mut decoder) = (Vec::new(), Decoder::default());
        encode(kind::REPLY, 1, &[0; MAX_BODY + 1], &mut line);
        line.extend([0; 10_000]);
        assert!(line.iter().all(|byte| decoder.push(*byte).is_none()));
        assert_eq!(decoder.content.len(), LONGEST + 1);
    }
}
