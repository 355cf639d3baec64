use std::io;
use std::net::{Ipv4Addr, SocketAddr};

use crate::{Ipv4Net, Mac};

/// Why a network could not be described, started or changed.
#[derive(Debug, thiserror::Error)]
#[expect(missing_docs, reason = "each message says what its variant means")]
pub enum NetworkError {
    #[error("bad IP `{0}`")]
    BadIp(String),
    #[error("malformed CIDR/IP `{0}`")]
    BadCidr(String),
    #[error("bad MAC `{0}`: write a unicast address such as 52:54:00:12:34:56")]
    BadMac(String),
    #[error("unknown proto `{0}`")]
    UnknownProtocol(String),
    #[error("port {0} out of range")]
    PortOutOfRange(i64),
    #[error("segment {0} has DNS disabled")]
    DnsDisabled(String),
    #[error("no segment \"{segment}\" in lab \"{lab}\"")]
    NoSegment { segment: String, lab: String },
    #[error("no machine \"{0}\" is on a segment: check the name, or give it a nic")]
    NoMachine(String),
    #[error("\"{machine}\" has no nic {index}")]
    NoNic { machine: String, index: usize },
    #[error("\"{machine}\" has no nic on segment {segment}")]
    NotOnSegment { machine: String, segment: String },
    #[error("there is already a segment {0}")]
    DuplicateSegment(String),
    #[error("{0} cannot be a subnet: use ordinary unicast addresses and a prefix of at most /30")]
    BadSubnet(Ipv4Net),
    #[error("{subnet} overlaps the subnet of segment {other}")]
    Overlap { subnet: Ipv4Net, other: String },
    #[error("{address} is not a host address of {subnet}")]
    OutsideSubnet { address: Ipv4Addr, subnet: Ipv4Net },
    #[error("{address} is already taken by {holder}")]
    AddressTaken { address: Ipv4Addr, holder: String },
    #[error("a gateway has the first address of its subnet, which is {0}")]
    NotFirstAddress(Ipv4Addr),
    #[error("the MAC {0} is already taken")]
    MacTaken(Mac),
    #[error("segment {0} has no free address: give it a larger subnet")]
    SubnetFull(String),
    #[error("cannot redirect to {0}: guests never reach link-local or group addresses")]
    ForbiddenTarget(Ipv4Addr),
    #[error("a link needs two different machines, but both ends are \"{0}\"")]
    LinkToSelf(String),
    #[error("loss must be between 0 and 1, not {0}")]
    BadLoss(f64),
    #[error("a delay can be an hour at most")]
    DelayTooLong,
    #[error("cannot listen on {address}: {source}; choose another host port, or 0 for a free one")]
    Listen {
        address: SocketAddr,
        source: io::Error,
    },
    #[error("the stored network state is damaged or from another version of rigline")]
    UnreadableState,
    #[error("the host refused the network a socket or a thread: {0}")]
    Host(#[from] io::Error),
}
