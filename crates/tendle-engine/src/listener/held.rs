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
use tendle_gateway::{MAX_BODY_BYTES, door::Door};
use tendle_keeper::repair::Connection;
use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    net::TcpStream,
    sync::{OwnedSemaphorePermit, Semaphore},
};

use crate::{channel, purse::Purse};

/// In an image. Each call's request is beside it, under its index.
const CALLS: &str = "calls.1";
/// For all of a session's connections. A call beyond it is reset at the wake.
const MAX_RECORDED_BYTES: usize = 2 * MAX_BODY_BYTES;

tokio::task_local! {
    static SERVED: Arc<Mutex<Recording>>;
}

struct Recording {
    stream: TcpStream,
    /// What has come since we last wrote.
    request: Vec<u8>,
    /// How much of that the gateway has read.
    read: usize,
    room: OwnedSemaphorePermit,
    has_overflowed: bool,
    has_gone_out: bool,
}

/// Notes that the call which this task is serving has been let through.
pub fn note_gone_out() {
    let _ = SERVED.try_with(|recording| recording.lock().has_gone_out = true);
}

#[derive(Clone)]
pub struct Recordings {
    all: Arc<Mutex<Vec<Weak<Mutex<Recording>>>>>,
    room: Arc<Semaphore>,
}

impl Default for Recordings {
    fn default() -> Self {
        Self { all: Arc::default(), room: Semaphore::new(MAX_RECORDED_BYTES).into() }
    }
}

struct Recorded(Arc<Mutex<Recording>>);

impl Recordings {
    /// `request` is read first.
    pub fn serve(
        &self,
        door: Arc<Door<Purse>>,
        stream: TcpStream,
        request: Vec<u8>,
    ) -> impl Future<Output = ()> + use<> {
        let room = self.room.clone().try_acquire_many_owned(0).expect("it is never closed");
        let recording = Recording {
            stream,
            request,
            read: 0,
            room,
            has_overflowed: false,
            has_gone_out: false,
        };
        let recording = Arc::new(Mutex::new(recording));
        let mut all = self.all.lock();
        if all.len() == all.capacity() {
            all.retain(|each| each.strong_count() > 0);
        }
        all.push(Arc::downgrade(&recording));
        SERVED.scope(recording.clone(), door.serve(Recorded(recording), false))
    }

    /// After a park, a call that had gone out is not sent again unasked. A program that is taken back
    /// to a save repeats whatever it did since.
    pub fn save(&self, image: &Path, with_those_gone_out: bool) -> io::Result<()> {
        let mut connections = Vec::new();
        for recording in self.all.lock().iter().filter_map(Weak::upgrade) {
            let Recording { stream, request, has_overflowed, has_gone_out, .. } =
                &*recording.lock();
            // Any other connection is reset at the wake, as is one that cannot be saved.
            if request.starts_with(b"POST ")
                && !has_overflowed
                && (with_those_gone_out || !has_gone_out)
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
        let (Recording { stream, request, read, room, has_overflowed, .. }, before) =
            (&mut *self.0.lock(), buffer.filled().len());
        if *read < request.len() {
            buffer.put_slice(&request[*read..request.len().min(*read + buffer.remaining())]);
        } else {
            ready!(Pin::new(stream).poll_read(cx, buffer))?;
            let fresh = &buffer.filled()[before..];
            match room.semaphore().clone().try_acquire_many_owned(fresh.len() as u32) {
                Ok(more) if !*has_overflowed => {
                    room.merge(more);
                    request.extend_from_slice(fresh);
                }
                _ => *has_overflowed = true,
            }
        }
        *read += buffer.filled().len() - before;
        Poll::Ready(Ok(()))
    }
}

impl Recorded {
    fn writing<T>(&self, write: impl FnOnce(Pin<&mut TcpStream>) -> T) -> T {
        let Recording { stream, request, read, room, has_overflowed, has_gone_out } =
            &mut *self.0.lock();
        (*has_overflowed, *has_gone_out) = (false, false);
        drop(room.split(room.num_permits()));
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
