//! A connection that fails when its server has gone silent.
//!
//! A wait or a stream may rightly be quiet for days, and the kernel of a frozen server or proxy
//! still answers keepalives. So after a quiet spell the server is asked, on another connection.

use std::{
    io,
    pin::Pin,
    task::{Context, Poll},
};

use tokio::io::{AsyncRead, AsyncWrite, ReadBuf};

use super::{Server, dial::Wire};

pub struct Watched {
    wire: Box<dyn Wire>,
    server: Server,
    /// Gives the cause once the server is silent, and is then `None`.
    silence: Option<Pin<Box<dyn Future<Output = String> + Send>>>,
    cause: String,
    is_full: bool,
}

impl Watched {
    pub fn new(wire: Box<dyn Wire>, server: Server) -> Self {
        let silence = Box::pin(server.clone().until_silent());
        Self { wire, server, silence: Some(silence), cause: String::new(), is_full: false }
    }

    /// Turns waiting into an error, once there is nobody to wait for.
    fn guard<T>(&mut self, cx: &mut Context<'_>, poll: Poll<io::Result<T>>) -> Poll<io::Result<T>> {
        if poll.is_ready() {
            return poll;
        }
        if let Some(silence) = &mut self.silence {
            self.cause = std::task::ready!(silence.as_mut().poll(cx));
            self.silence = None;
        }
        Poll::Ready(Err(io::Error::new(io::ErrorKind::TimedOut, self.cause.clone())))
    }
}

impl AsyncRead for Watched {
    fn poll_read(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        buffer: &mut ReadBuf<'_>,
    ) -> Poll<io::Result<()>> {
        let before = buffer.filled().len();
        let poll = Pin::new(&mut self.wire).poll_read(cx, buffer);
        if buffer.filled().len() > before {
            self.server.hear();
        }
        self.guard(cx, poll)
    }
}

impl AsyncWrite for Watched {
    fn poll_write(
        mut self: Pin<&mut Self>,
        cx: &mut Context<'_>,
        bytes: &[u8],
    ) -> Poll<io::Result<usize>> {
        let poll = Pin::new(&mut self.wire).poll_write(cx, bytes);
        // A full buffer drains only if the other end takes from it.
        if std::mem::replace(&mut self.is_full, poll.is_pending()) && poll.is_ready() {
            self.server.hear();
        }
        self.guard(cx, poll)
    }

    fn poll_flush(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let poll = Pin::new(&mut self.wire).poll_flush(cx);
        self.guard(cx, poll)
    }

    fn poll_shutdown(mut self: Pin<&mut Self>, cx: &mut Context<'_>) -> Poll<io::Result<()>> {
        let poll = Pin::new(&mut self.wire).poll_shutdown(cx);
        self.guard(cx, poll)
    }
}
