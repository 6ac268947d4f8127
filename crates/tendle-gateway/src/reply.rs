//! The body that goes back to the client.

use std::{
    io,
    pin::Pin,
    task::{Context, Poll, ready},
};

use bytes::Bytes;
use http::Response;
use hyper::body::{Body, Frame, SizeHint};
use tendle_core::Error;
use tokio::sync::mpsc;

/// What a relay sends towards the client: a head, then data, or at any point a failure.
pub enum Part {
    Head(Box<Response<()>>),
    Data(Bytes),
    Failed(Error),
}

pub enum Reply {
    Whole(Option<Bytes>),
    Relayed(mpsc::Receiver<Part>),
    /// Cuts the connection, which every client takes for a failure.
    Broken,
}

impl Reply {
    pub fn whole(bytes: Bytes) -> Self {
        Self::Whole(Some(bytes))
    }
}

impl Body for Reply {
    type Data = Bytes;
    type Error = io::Error;

    fn poll_frame(
        mut self: Pin<&mut Self>,
        context: &mut Context,
    ) -> Poll<Option<io::Result<Frame<Bytes>>>> {
        Poll::Ready(match &mut *self {
            Self::Whole(bytes) => bytes.take().map(|bytes| Ok(Frame::data(bytes))),
            Self::Broken => Some(Err(io::ErrorKind::ConnectionAborted.into())),
            Self::Relayed(parts) => match ready!(parts.poll_recv(context)) {
                None => None,
                Some(Part::Data(bytes)) => Some(Ok(Frame::data(bytes))),
                Some(Part::Head(_) | Part::Failed(_)) => {
                    // hyper sends what it has buffered when a body waits, but not when it fails.
                    *self = Self::Broken;
                    context.waker().wake_by_ref();
                    return Poll::Pending;
                }
            },
        })
    }

    fn size_hint(&self) -> SizeHint {
        match self {
            Self::Whole(bytes) => SizeHint::with_exact(bytes.as_ref().map_or(0, Bytes::len) as u64),
            Self::Relayed(_) | Self::Broken => SizeHint::default(),
        }
    }
}
