//! Saves our end of a TCP connection with a sandbox, and makes it again in the next sandbox. CRIU
//! does the same for the program's end, which so never sees a reset. See TCP_REPAIR in Linux.

use std::{
    io,
    net::SocketAddr,
    os::fd::{AsRawFd, BorrowedFd},
};

use rustix::net::{self, RecvFlags};
use serde::{Deserialize, Serialize};

use crate::process::checked;

const ON: u32 = 1;
/// Without the probe that would reach the other end before it is back.
const OFF_QUIETLY: u32 = u32::MAX;
const RECEIVE_QUEUE: u32 = 1;
const SEND_QUEUE: u32 = 2;
/// The kinds of TCP option, and their bits in `tcp_info`.
const SEGMENT_SIZE: u32 = 2;
const OPTIONS: [(u32, u8); 3] = [(8, 1), (4, 2), (WINDOW_SCALE, 4)];
const WINDOW_SCALE: u32 = 3;

/// It is stored with an image, so it is a format.
#[derive(Serialize, Deserialize)]
pub struct Connection {
    local: SocketAddr,
    peer: SocketAddr,
    /// The next sequence number of each queue.
    received: u32,
    sent: u32,
    options: Vec<[u32; 2]>,
    timestamp: u32,
    window: [u32; 5],
}

fn get<const N: usize>(socket: BorrowedFd, option: i32) -> io::Result<[u32; N]> {
    let (mut value, mut length) = ([0; N], 4 * N as libc::socklen_t);
    let (socket, place) = (socket.as_raw_fd(), value.as_mut_ptr().cast());
    // SAFETY: the kernel writes at most `length` bytes.
    checked(unsafe { libc::getsockopt(socket, libc::SOL_TCP, option, place, &mut length) })?;
    Ok(value)
}

fn set(socket: BorrowedFd, option: i32, value: &[u32]) -> io::Result<()> {
    let (socket, length) = (socket.as_raw_fd(), size_of_val(value) as libc::socklen_t);
    // SAFETY: the kernel reads at most `length` bytes.
    checked(unsafe {
        libc::setsockopt(socket, libc::SOL_TCP, option, value.as_ptr().cast(), length)
    })
    .map(drop)
}

impl Connection {
    /// For a socket that has nothing left to send. Returns the bytes that wait in it too, and
    /// leaves it as it was.
    pub fn save(socket: BorrowedFd) -> io::Result<(Self, Vec<u8>)> {
        set(socket, libc::TCP_REPAIR, &[ON])?;
        let saved = Self::read(socket);
        set(socket, libc::TCP_REPAIR, &[OFF_QUIETLY])?;
        // Repair clears this, and without it the port could not be shared with the listener.
        net::sockopt::set_socket_reuseaddr(socket, true)?;
        saved
    }

    fn read(socket: BorrowedFd) -> io::Result<(Self, Vec<u8>)> {
        let next = |queue| {
            set(socket, libc::TCP_REPAIR_QUEUE, &[queue])
                .and_then(|()| get::<1>(socket, libc::TCP_QUEUE_SEQ))
        };
        let ([sent], [received]) = (next(SEND_QUEUE)?, next(RECEIVE_QUEUE)?);
        let mut waiting = vec![0; rustix::io::ioctl_fionread(socket)? as usize];
        if !waiting.is_empty() {
            net::recv(socket, &mut waiting[..], RecvFlags::PEEK | RecvFlags::DONTWAIT)?;
        }
        let [_, flags, scales, _] = get::<2>(socket, libc::TCP_INFO)?[1].to_ne_bytes();
        let scales = u32::from(scales & 0xf) | u32::from(scales >> 4) << 16;
        let agreed = OPTIONS.into_iter().filter(|(_, bit)| flags & bit != 0);
        let agreed = agreed.map(|(kind, _)| [kind, if kind == WINDOW_SCALE { scales } else { 0 }]);
        let connection = Self {
            local: net::getsockname(socket)?.try_into()?,
            peer: net::getpeername(socket)?.ok_or(io::ErrorKind::NotConnected)?.try_into()?,
            received,
            sent,
            options: agreed
                .chain([[SEGMENT_SIZE, get::<1>(socket, libc::TCP_MAXSEG)?[0]]])
                .collect(),
            timestamp: get::<1>(socket, libc::TCP_TIMESTAMP)?[0],
            window: get(socket, libc::TCP_REPAIR_WINDOW)?,
        };
        Ok((connection, waiting))
    }

    /// Turns a new socket into this connection. Nothing may be written to it before the other end is back.
    pub fn restore(&self, socket: BorrowedFd) -> io::Result<()> {
        set(socket, libc::TCP_REPAIR, &[ON])?;
        for (queue, next) in [(SEND_QUEUE, self.sent), (RECEIVE_QUEUE, self.received)] {
            set(socket, libc::TCP_REPAIR_QUEUE, &[queue])?;
            set(socket, libc::TCP_QUEUE_SEQ, &[next])?;
        }
        net::bind(socket, &self.local)?;
        net::connect(socket, &self.peer)?;
        set(socket, libc::TCP_REPAIR_OPTIONS, self.options.as_flattened())?;
        set(socket, libc::TCP_TIMESTAMP, &[self.timestamp])?;
        set(socket, libc::TCP_REPAIR_WINDOW, &self.window)?;
        set(socket, libc::TCP_REPAIR, &[OFF_QUIETLY])
    }
}
