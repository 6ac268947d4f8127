//! A connection that can be cut from outside. It lies beneath TLS and HTTP, so a cut also reaches a
//! stream or an upgraded connection, whoever holds that by then.

use std::{
    io::{self, IoSlice},
    net::Shutdown,
    pin::Pin,
    sync::Arc,
    task::{Context, Poll},
};

use parking_lot::Mutex;
use socket2::SockRef;
use tokio::{
    io::{AsyncRead, AsyncWrite, ReadBuf},
    net::TcpStream,
    task::AbortHandle,
};

pub struct Line(Mutex<State>);

struct State {
    stream: TcpStream,
    is_cut: bool,
    cutter: Option<AbortHandle>,
}

impl Line {
    pub fn new(stream: TcpStream) -> Arc<Self> {
        Arc::new(Self(Mutex::new(State { stream, is_cut: false, cutter: None })))
    }

    pub fn cut(&self) {
        let mut state = self.0.lock();
        state.is_cut = true;
        // This wakes whoever waits to read or write.
        let _ = SockRef::from(&state.stream).shutdown(Shutdown::Both);
    }

    /// Takes the place of the condition before it.
    pub fn cut_after(self: &Arc<Self>, condition: impl Future + Send + 'static) {
        self.spare();
        let line = Arc::downgrade(self);
        let cutter = tokio::spawn(async move {
            condition.await;
            line.upgrade().inspect(|line| line.cut());
        });
        self.0.lock().cutter = Some(cutter.abort_handle());
    }

    pub fn spare(&self) {
        self.0.lock().cutter.take().inspect(|cutter| cutter.abort());
    }
}

impl Drop for Line {
    fn drop(&mut self) {
        self.spare();
    }
}

/// The bytes of a line.
pub struct Wire(pub Arc<Line>);

impl Wire {
    fn with<T>(
        &self,
        poll: impl FnOnce(Pin<&mut TcpStream>) -> Poll<io::Result<T>>,
    ) -> Poll<io::Result<T>> {
        let mut state = self.0.0.lock();
        if state.is_cut {
            return Poll::Ready(Err(io::ErrorKind::ConnectionAborted.into()));
        }
        poll(Pin::new(&mut state.stream))
    }
}

impl AsyncRead for Wire {
    fn poll_read(
        self: Pin<&mut Self>,
        context: &mut Context,
        buffer: &mut ReadBuf,
    ) -> Poll<io::Result<()>> {
        self.with(|stream| stream.poll_read(context, buffer))
    }
}

impl AsyncWrite for Wire {
    fn poll_write(
        self: Pin<&mut Self>,
        context: &mut Context,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        self.with(|stream| stream.poll_write(context, bytes))
    }

    fn poll_write_vectored(
        self: Pin<&mut Self>,
        context: &mut Context,
        parts: &[IoSlice],
    ) -> Poll<io::Result<usize>> {
        self.with(|stream| stream.poll_write_vectored(context, parts))
    }

    fn is_write_vectored(&self) -> bool {
        true
    }

    fn poll_flush(self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        self.with(|stream| stream.poll_flush(context))
    }

    fn poll_shutdown(self: Pin<&mut Self>, context: &mut Context) -> Poll<io::Result<()>> {
        self.with(|stream| stream.poll_shutdown(context))
    }
}
