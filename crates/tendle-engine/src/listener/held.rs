//! Model calls that wait for their answer across a park.
//!
//! A sandbox's connections remember the request that they are on. An image gets those requests and
//! our ends of their connections, and after a wake the gateway reads them again. So a call that a
//! budget has held is answered, also for a program that never retries.

use std::{
    fs, io,
    os::fd::AsFd,
    path::Path,
    pin::Pin,
    sync::{Arc, Weak},
    task::{Context, Poll, ready},
};

use parking_lot::Mutex;
use tendle_core::message;
use tendle_gateway::MAX_BODY_BYTES;
use tendle_keeper::repair::Connection;
use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    net::TcpStream,
};

use crate::channel;

/// In an image. Each call's request is beside it, under its index.
const CALLS: &str = "calls.1";
const MAX_REQUEST_BYTES: usize = MAX_BODY_BYTES + (1 << 20);

struct Recording {
    stream: TcpStream,
    /// What has come since we last wrote.
    request: Vec<u8>,
    /// How much of that the gateway has read.
    read: usize,
}

#[derive(Clone, Default)]
pub struct Recordings(Arc<Mutex<Vec<Weak<Mutex<Recording>>>>>);

pub struct Recorded(Arc<Mutex<Recording>>);

impl Recordings {
    /// `request` is read first.
    pub fn begin(&self, stream: TcpStream, request: Vec<u8>) -> Recorded {
        let recording = Arc::new(Mutex::new(Recording { stream, request, read: 0 }));
        let mut all = self.0.lock();
        if all.len() == all.capacity() {
            all.retain(|each| each.strong_count() > 0);
        }
        all.push(Arc::downgrade(&recording));
        Recorded(recording)
    }

    pub fn save(&self, image: &Path) -> io::Result<()> {
        let mut connections = Vec::new();
        for recording in self.0.lock().iter().filter_map(Weak::upgrade) {
            let Recording { stream, request, .. } = &*recording.lock();
            // Any other connection is reset at the wake, as is one that cannot be saved.
            if request.starts_with(b"POST ")
                && request.len() < MAX_REQUEST_BYTES
                && let Ok((connection, waiting)) = Connection::save(stream.as_fd())
            {
                let path = image.join(format!("{CALLS}.{}", connections.len()));
                fs::write(path, [&request[..], &waiting].concat())?;
                connections.push(connection);
            }
        }
        fs::write(image.join(CALLS), message::encode(&connections, &[]))
    }
}

/// The calls of an image, each on its connection.
#[derive(Default)]
pub struct Held(pub(super) Vec<(TcpStream, Vec<u8>)>);

impl Held {
    /// Before the program is restored, or its ends would find no others.
    pub async fn restore(image: &Path, channels: &Path) -> io::Result<Self> {
        let listed = message::decode(&mut fs::read(image.join(CALLS))?)?;
        let (connections, _): (Vec<Connection>, _) = listed.ok_or(io::ErrorKind::UnexpectedEof)?;
        let mut held = Vec::new();
        for (index, connection) in connections.iter().enumerate() {
            let socket = channel::socket(channels, false).await?;
            if connection.restore(socket.as_fd()).is_ok() {
                socket.set_nodelay(true)?;
                held.push((
                    TcpStream::from_std(socket)?,
                    fs::read(image.join(format!("{CALLS}.{index}")))?,
                ));
            }
        }
        Ok(Self(held))
    }
}

impl AsyncRead for Recorded {
    fn poll_read(
        self: Pin<&mut Self>,
        cx: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        let (Recording { stream, request, read }, before) =
            (&mut *self.0.lock(), buffer.filled().len());
        if *read < request.len() {
            buffer.put_slice(&request[*read..request.len().min(*read + buffer.remaining())]);
        } else {
            ready!(Pin::new(stream).poll_read(cx, buffer))?;
            if request.len() < MAX_REQUEST_BYTES {
                request.extend_from_slice(&buffer.filled()[before..]);
            }
        }
        *read += buffer.filled().len() - before;
        Poll::Ready(Ok(()))
    }
}

impl Recorded {
    fn writing<T>(&self, write: impl FnOnce(Pin<&mut TcpStream>) -> T) -> T {
        let Recording { stream, request, read } = &mut *self.0.lock();
        *request = request[request.len().min(std::mem::take(read))..].into();
        write(Pin::new(stream))
    }
}

impl AsyncWrite for Recorded {
    fn poll_write(self: Pin<&mut Self>, cx: &mut Context, bytes: &[u8]) -> Poll<io::Result<usize>> {
        self.writing(|stream| stream.poll_write(cx, bytes))
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        cx: &mut Context,
        parts: &[io::IoSlice],
    ) -> Poll<io::Result<usize>> {
        self.writing(|stream| stream.poll_write_vectored(cx, parts))
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(self: Pin<&mut Self>, _: &mut Context) -> Poll<io::Result<()>> {
        Poll::Ready(Ok(()))
    }

    fn poll_shutdown(self: Pin<&mut Self>, cx: &mut Context) -> Poll<io::Result<()>> {
        self.writing(|stream| stream.poll_shutdown(cx))
    }
}
