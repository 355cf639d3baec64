use std::fmt;
use std::net::Ipv4Addr;
use std::str::FromStr;

use serde::{Deserialize, Serialize};
use smoltcp::wire::EthernetAddress;

use crate::NetworkError;

/// An Ethernet address.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Hash, Serialize, Deserialize)]
pub struct Mac(pub [u8; 6]);

impl Mac {
    /// The address of our own end of every segment.
    pub const GATEWAY: Self = Self([0x52, 0x55, 0x72, 0x69, 0x67, 0x01]);

    /// The address of everybody.
    pub const BROADCAST: Self = Self([0xff; 6]);

    /// A MAC that is as unique and as lasting as the IP address.
    pub(crate) fn derived_from(address: Ipv4Addr) -> Self {
        let [a, b, c, d] = address.octets();
        Self([0x52, 0x54, a, b, c, d])
    }

    pub(crate) fn is_unicast(self) -> bool {
        EthernetAddress::from(self).is_unicast()
    }
}

impl FromStr for Mac {
    type Err = NetworkError;

    fn from_str(text: &str) -> Result<Self, NetworkError> {
        let octet = |pair: &str| {
            let is_hex = pair.len() == 2 && pair.bytes().all(|digit| digit.is_ascii_hexdigit());
            u8::from_str_radix(pair, 16).ok().filter(|_| is_hex)
        };
        let octets: Option<Vec<u8>> = text.split([':', '-']).map(octet).collect();
        octets
            .and_then(|octets| octets.try_into().ok().map(Self))
            .filter(|mac| mac.is_unicast() && mac.0 != [0; 6])
            .ok_or_else(|| NetworkError::BadMac(text.into()))
    }
}

impl fmt::Display for Mac {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&self.0.map(|octet| format!("{octet:02x}")).join(":"))
    }
}

impl From<Mac> for EthernetAddress {
    fn from(mac: Mac) -> Self {
        Self(mac.0)
    }
}

impl From<EthernetAddress> for Mac {
    fn from(address: EthernetAddress) -> Self {
        Self(address.0)
    }
}
