//! Gives a guest's network cards their addresses, with no DHCP client and no tools in the guest.

use std::ffi::CString;
use std::fmt::Write;
use std::net::{Ipv4Addr, UdpSocket};
use std::os::fd::AsRawFd;
use std::os::unix::ffi::OsStringExt;
use std::{fs, io, mem};

use libc::{c_short, ifreq, rtentry, sockaddr};
use rigline_protocol::Interface;

const RESOLVER: &str = "/etc/resolv.conf";

pub(crate) fn connect(interfaces: &[Interface]) -> io::Result<()> {
    let names = card_names()?;
    if names.len() < interfaces.len() {
        return Err(io::Error::other(
            "the guest's kernel has no driver for its network card",
        ));
    }
    let control = Control(UdpSocket::bind((Ipv4Addr::UNSPECIFIED, 0))?);
    let mut resolver = String::new();
    for (name, interface) in names.iter().zip(interfaces) {
        control.configure(name, interface)?;
        if let Some((server, domain)) = &interface.dns {
            let _ = writeln!(resolver, "search {domain}\nnameserver {server}");
        }
    }
    if !resolver.is_empty() {
        // It may be a link to where a resolver that is not installed would write.
        let _ = fs::remove_file(RESOLVER);
        fs::write(RESOLVER, resolver)?;
    }
    Ok(())
}

/// In the order of their PCI slots, whatever udev has called them.
fn card_names() -> io::Result<Vec<CString>> {
    let mut cards = Vec::new();
    for entry in fs::read_dir("/sys/class/net")? {
        let entry = entry?;
        if let Ok(device) = entry.path().join("device").canonicalize() {
            cards.push((device, CString::new(entry.file_name().into_vec())?));
        }
    }
    cards.sort();
    Ok(cards.into_iter().map(|(_, name)| name).collect())
}

/// Any socket will do for the kernel's interface requests.
struct Control(UdpSocket);

impl Control {
    fn configure(&self, name: &CString, interface: &Interface) -> io::Result<()> {
        // SAFETY: all zeros is a valid value of this C structure.
        let mut request: ifreq = unsafe { mem::zeroed() };
        for (slot, byte) in request.ifr_name.iter_mut().zip(name.as_bytes()) {
            *slot = byte.cast_signed();
        }
        let set = |what, fill: &dyn Fn(&mut ifreq)| {
            let mut request = request;
            fill(&mut request);
            self.ask(what, &request)
        };
        // Going down forgets the routes, neighbours and IPv6 address of the machine that was forked.
        set(libc::SIOCSIFFLAGS, &|_| ())?;
        let mac = socket_address(libc::ARPHRD_ETHER, &interface.mac);
        set(libc::SIOCSIFHWADDR, &|it| it.ifr_ifru.ifru_hwaddr = mac)?;
        set(libc::SIOCSIFMTU, &|it| {
            it.ifr_ifru.ifru_mtu = interface.mtu.into()
        })?;
        if let Some((address, netmask)) = interface.address {
            set(libc::SIOCSIFADDR, &|it| {
                it.ifr_ifru.ifru_addr = internet(address)
            })?;
            set(libc::SIOCSIFNETMASK, &|it| {
                it.ifr_ifru.ifru_netmask = internet(netmask)
            })?;
        }
        let up = (libc::IFF_UP | libc::IFF_MULTICAST) as c_short;
        set(libc::SIOCSIFFLAGS, &|it| it.ifr_ifru.ifru_flags = up)?;

        for [destination, netmask, via] in &interface.routes {
            // SAFETY: as above.
            let mut route: rtentry = unsafe { mem::zeroed() };
            route.rt_dst = internet(*destination);
            route.rt_genmask = internet(*netmask);
            route.rt_gateway = internet(*via);
            route.rt_flags = libc::RTF_UP | libc::RTF_GATEWAY;
            match self.ask(libc::SIOCADDRT, &route) {
                Err(error) if error.kind() != io::ErrorKind::AlreadyExists => return Err(error),
                _ => {}
            }
        }
        Ok(())
    }

    fn ask<T>(&self, request: libc::Ioctl, argument: &T) -> io::Result<()> {
        // SAFETY: each caller passes the structure that its request reads, and none writes to it.
        match unsafe { libc::ioctl(self.0.as_raw_fd(), request, std::ptr::from_ref(argument)) } {
            0 => Ok(()),
            _ => Err(io::Error::last_os_error()),
        }
    }
}

fn internet(address: Ipv4Addr) -> sockaddr {
    let [a, b, c, d] = address.octets();
    socket_address(libc::AF_INET as u16, &[0, 0, a, b, c, d])
}

fn socket_address(sa_family: u16, bytes: &[u8; 6]) -> sockaddr {
    let sa_data = std::array::from_fn(|at| bytes.get(at).map_or(0, |byte| byte.cast_signed()));
    sockaddr { sa_family, sa_data }
}
