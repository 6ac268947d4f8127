//! One connection to a daemon. Each module of this crate adds its own calls.

mod origin;

use std::{fmt::Display, marker::PhantomData};

use bytes::{Bytes, BytesMut};
use http::{Method, Request, Response, header};
use http_body_util::{BodyExt, Full};
use hyper::{body::Incoming, client::conn::http1};
use hyper_util::rt::TokioIo;
use serde::{Serialize, de::DeserializeOwned};
use tendle_core::{Code, Error, Result};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    task::JoinHandle,
};

pub use self::origin::{Identity, Origin};
use crate::{Failure, protocol};

pub const UPGRADE_PROTOCOL: &str = "tendle";

pub type Duplex = TokioIo<hyper::upgrade::Upgraded>;

pub struct Client {
    sender: http1::SendRequest<Full<Bytes>>,
    connection: JoinHandle<hyper::Result<()>>,
    /// `None` for the daemon of this machine.
    origin: Option<Origin>,
    was_served: bool,
}

fn lost(error: impl std::error::Error) -> Error {
    let cause = error.source().map_or_else(|| error.to_string(), ToString::to_string);
    let message = format!("the connection was lost: {cause}");
    Error::new(
        Code::Unreachable,
        message,
        "check whether the command took effect, and run it again if not",
    )
}

fn mismatch(cause: impl Display) -> Error {
    let message = format!("the answer is from another version of tendle: {cause}");
    Error::new(
        Code::DaemonMismatch,
        message,
        "run `tendle daemon stop`, then try again; sessions keep running",
    )
}

pub(crate) fn json(body: impl Serialize) -> Bytes {
    serde_json::to_vec(&body).expect("requests have only string keys").into()
}

pub(crate) fn parse<T: DeserializeOwned>(json: &[u8]) -> Result<T> {
    serde_json::from_slice(json).map_err(mismatch)
}

impl Client {
    pub async fn over(
        stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
    ) -> Result<Self> {
        let (sender, connection) = http1::handshake(TokioIo::new(stream)).await.map_err(lost)?;
        let connection = tokio::spawn(connection.with_upgrades());
        Ok(Self { sender, connection, origin: None, was_served: false })
    }

    /// Waits until the daemon has closed the connection.
    pub async fn closed(self) {
        let _ = self.connection.await;
    }

    pub(crate) async fn send(
        &mut self,
        method: Method,
        path: impl Display,
        query: impl Serialize,
        body: Bytes,
    ) -> Result<Response<Incoming>> {
        self.exchange(Request::builder().method(method), path, query, body).await
    }

    /// Turns the connection into a stream of bytes both ways.
    pub(crate) async fn upgrade(
        mut self,
        path: impl Display,
        body: impl Serialize,
    ) -> Result<Duplex> {
        let request = Request::builder().method(Method::POST).header(header::CONNECTION, "upgrade");
        let request = request.header(header::UPGRADE, UPGRADE_PROTOCOL);
        let response = self.exchange(request, path, (), json(body)).await?;
        hyper::upgrade::on(response).await.map(TokioIo::new).map_err(lost)
    }

    async fn exchange(
        &mut self,
        request: http::request::Builder,
        path: impl Display,
        query: impl Serialize,
        body: Bytes,
    ) -> Result<Response<Incoming>> {
        let query = serde_urlencoded::to_string(query).expect("queries are flat");
        let request = self.address(request, &format!("/v1/{path}?{query}"))?;
        let request = request.header(header::CONTENT_TYPE, "application/json");
        let request = request.header(protocol::HEADER, protocol::CURRENT);
        self.sender.ready().await.map_err(lost)?;
        let request = request.body(Full::new(body)).map_err(lost)?;
        if self.origin.is_some() {
            return self.ask_server(request).await;
        }
        let response = self.sender.send_request(request).await.map_err(lost)?;
        if response.status().is_success() || response.status().is_informational() {
            return Ok(response);
        }
        Err(document::<Failure>(response).await?.error)
    }

    pub(crate) async fn get<T: DeserializeOwned>(
        &mut self,
        path: impl Display,
        query: impl Serialize,
    ) -> Result<T> {
        document(self.send(Method::GET, path, query, Bytes::new()).await?).await
    }

    pub(crate) async fn delete<T: DeserializeOwned>(
        &mut self,
        path: impl Display,
        query: impl Serialize,
    ) -> Result<T> {
        document(self.send(Method::DELETE, path, query, Bytes::new()).await?).await
    }

    pub(crate) async fn post<T: DeserializeOwned>(
        &mut self,
        path: impl Display,
        body: impl Serialize,
    ) -> Result<T> {
        document(self.send(Method::POST, path, (), json(body)).await?).await
    }

    pub(crate) async fn stream(
        &mut self,
        path: impl Display,
        query: impl Serialize,
    ) -> Result<Chunks> {
        let (head, body) = self.send(Method::GET, path, query, Bytes::new()).await?.into_parts();
        Ok(Chunks { headers: head.headers, body, buffer: BytesMut::new() })
    }
}

pub(crate) async fn document<T: DeserializeOwned>(response: Response<Incoming>) -> Result<T> {
    parse(&response.into_body().collect().await.map_err(lost)?.to_bytes())
}

/// A streamed body, taken in whole units.
pub struct Chunks {
    pub(crate) headers: http::HeaderMap,
    body: Incoming,
    buffer: BytesMut,
}

impl Chunks {
    /// `whole` says how many of the bytes so far make up whole units. `None` at the end.
    pub(crate) async fn next(&mut self, whole: impl Fn(&[u8]) -> usize) -> Result<Option<Bytes>> {
        while let Some(frame) = self.body.frame().await {
            self.buffer.extend_from_slice(&frame.map_err(lost)?.into_data().unwrap_or_default());
            let length = whole(&self.buffer);
            if length > 0 {
                return Ok(Some(self.buffer.split_to(length).freeze()));
            }
        }
        Ok(None)
    }
}

/// A stream of one document a line.
pub struct Lines<T>(Chunks, PhantomData<T>);

impl<T> From<Chunks> for Lines<T> {
    fn from(chunks: Chunks) -> Self {
        Self(chunks, PhantomData)
    }
}

impl<T: DeserializeOwned> Lines<T> {
    /// The documents that have arrived. `None` at the end.
    pub async fn next(&mut self) -> Result<Option<Vec<T>>> {
        let whole =
            |bytes: &[u8]| bytes.iter().rposition(|byte| *byte == b'\n').map_or(0, |at| at + 1);
        let Some(bytes) = self.0.next(whole).await? else { return Ok(None) };
        // A stream that fails ends with the error.
        let read = |line| {
            parse(line).map_err(|error| parse(line).map_or(error, |failure: Failure| failure.error))
        };
        bytes.split_inclusive(|byte| *byte == b'\n').map(read).collect::<Result<_>>().map(Some)
    }
}
