//! Finds out which user is at the other end of a loopback TCP connection. See sock_diag(7).

use std::{io, net::SocketAddrV4};

use rustix::net::{
    AddressFamily, RecvFlags, SendFlags, SocketFlags, SocketType, netlink, recv, send, socket_with,
};

const SOCK_DIAG_BY_FAMILY: u16 = 20;
const REQUEST_BYTES: u32 = 72;
/// In the reply: a netlink header of 16 bytes, then `inet_diag_msg`.
const UID_AT: usize = 16 + 64;

/// Whether the client at `peer` belongs to a user other than ours and root.
pub fn is_stranger(peer: SocketAddrV4, local: SocketAddrV4) -> io::Result<bool> {
    let uid = owner(peer, local)?;
    Ok(uid != 0 && uid != rustix::process::geteuid().as_raw())
}

fn owner(peer: SocketAddrV4, local: SocketAddrV4) -> io::Result<u32> {
    let request = [
        // nlmsghdr: length, type, flags, then no sequence number and no port.
        &REQUEST_BYTES.to_ne_bytes()[..],
        &SOCK_DIAG_BY_FAMILY.to_ne_bytes(),
        &(libc::NLM_F_REQUEST as u16).to_ne_bytes(),
        &[0; 8],
        // inet_diag_req_v2: family, protocol, no extensions, any state.
        &[libc::AF_INET as u8, libc::IPPROTO_TCP as u8, 0, 0],
        &[0xff; 4],
        // inet_diag_sockid, as the client sees it: any interface, no cookie.
        &peer.port().to_be_bytes(),
        &local.port().to_be_bytes(),
        &peer.ip().octets(),
        &[0; 12],
        &local.ip().octets(),
        &[0; 12],
        &[0; 4],
        &[0xff; 8],
    ]
    .concat();
    let protocol = Some(netlink::SOCK_DIAG);
    let socket =
        socket_with(AddressFamily::NETLINK, SocketType::DGRAM, SocketFlags::CLOEXEC, protocol)?;
    send(&socket, &request, SendFlags::empty())?;
    let mut reply = [0; 512];
    recv(&socket, &mut reply, RecvFlags::DONTWAIT)?;
    let word = |at: usize| [reply[at], reply[at + 1], reply[at + 2], reply[at + 3]];
    if reply[4..6] != SOCK_DIAG_BY_FAMILY.to_ne_bytes() {
        return Err(io::Error::from_raw_os_error(-i32::from_ne_bytes(word(16))));
    }
    Ok(u32::from_ne_bytes(word(UID_AT)))
}

#[cfg(test)]
mod tests {
    use std::net::{SocketAddr::V4, TcpListener, TcpStream};

    #[test]
    fn our_own_connection_is_known_as_ours() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let client = TcpStream::connect(listener.local_addr().unwrap()).unwrap();
        let (Ok(V4(peer)), Ok(V4(local))) = (client.local_addr(), client.peer_addr()) else {
            panic!("loopback is IPv4")
        };
        assert_eq!(super::owner(peer, local).unwrap(), rustix::process::geteuid().as_raw());
    }
}
