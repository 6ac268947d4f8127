//! The engine's end of a keeper's channels.

use std::{io, os::fd::OwnedFd, path::Path};

use tendle_core::message;
use tendle_keeper::{protocol::Hello, socket};
use tokio::{
    io::{AsyncWriteExt, Interest},
    net::UnixStream,
};

pub fn connect(path: &Path) -> io::Result<UnixStream> {
    let stream = socket::connect(path)?;
    stream.set_nonblocking(true)?;
    UnixStream::from_std(stream)
}

/// One byte, and the descriptors that it carries.
pub async fn receive(stream: &UnixStream) -> io::Result<(u8, Vec<OwnedFd>)> {
    let mut byte = [0];
    match stream.async_io(Interest::READABLE, || socket::receive_with(stream, &mut byte)).await? {
        (0, _) => Err(io::ErrorKind::ConnectionReset.into()),
        (_, descriptors) => Ok((byte[0], descriptors)),
    }
}

pub async fn open(path: &Path, hello: &Hello) -> io::Result<UnixStream> {
    let mut stream = connect(path)?;
    stream.write_all(&message::encode(hello, &[])).await.map(|()| stream)
}

pub async fn borrow(path: &Path, hello: &Hello) -> io::Result<Vec<OwnedFd>> {
    Ok(receive(&open(path, hello).await?).await?.1)
}

/// A new TCP socket of the sandbox's network, which does not block.
pub async fn socket(path: &Path, is_ipv6: bool) -> io::Result<std::net::TcpStream> {
    let socket = borrow(path, &Hello::Socket { is_ipv6 }).await?.pop();
    let socket = std::net::TcpStream::from(socket.ok_or(io::ErrorKind::UnexpectedEof)?);
    socket.set_nonblocking(true).map(|()| socket)
}
