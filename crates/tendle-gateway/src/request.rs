//! Takes in a request's body, and finds out what it asks for.

use std::{io, time::Duration};

use bytes::Bytes;
use http::{HeaderMap, Request, header};
use http_body_util::{BodyExt, Full};
use hyper::body::{Body, Incoming};
use tendle_core::Result;

use crate::{
    MAX_BODY_BYTES,
    dialect::{Ask, Dialect},
    encoding::Decoder,
    estimate::Size,
    object::Object,
    prices::Host,
    refusal::{bad_request, too_large},
};

const MAX_MODEL_NAME_BYTES: usize = 256;
/// Parsing more than this would hold up other calls, and so moves to another thread.
const INLINE_BYTES: usize = 1 << 20;

/// The most memory that the body may come to need, or a refusal if it is known to be too large.
pub fn room_needed(headers: &HeaderMap, body: &Incoming) -> Result<usize> {
    match body.size_hint().exact().map(|size| size as usize) {
        Some(size) if size > MAX_BODY_BYTES => Err(too_large()),
        Some(size) if !headers.contains_key(header::CONTENT_ENCODING) => Ok(size),
        _ => Ok(MAX_BODY_BYTES),
    }
}

pub async fn receive(body: &mut Incoming) -> Result<Bytes> {
    let mut all = Vec::with_capacity(body.size_hint().lower() as usize);
    while let Some(frame) = body.frame().await {
        let Ok(part) = frame.map_err(bad_request)?.into_data() else { continue };
        if all.is_empty() && body.is_end_stream() {
            return Ok(part);
        }
        if all.len() + part.len() > MAX_BODY_BYTES {
            return Err(too_large());
        }
        all.extend_from_slice(&part);
    }
    Ok(all.into())
}

/// Reads on in the background. A client that is cut off while it sends never sees the refusal.
pub fn discard(mut body: Incoming) {
    let drain = async move { while let Some(Ok(_)) = body.frame().await {} };
    tokio::spawn(tokio::time::timeout(Duration::from_secs(10), drain));
}

/// What a metered call is for. It outlives the request's body.
pub struct Order {
    pub dialect: &'static dyn Dialect,
    pub model: String,
    pub ask: Ask,
    pub size: Size,
}

/// A request that is ready to go out, perhaps with a lower output limit.
#[derive(Clone)]
pub struct Draft {
    pub head: Request<()>,
    pub body: Bytes,
    /// The decoded body of a metered call.
    pub object: Object,
}

impl Draft {
    pub async fn inspect(
        self,
        dialect: &'static dyn Dialect,
        model: Option<String>,
    ) -> Result<(Self, Order)> {
        if self.body.len() <= INLINE_BYTES
            && !self.head.headers().contains_key(header::CONTENT_ENCODING)
        {
            return self.parse(dialect, model);
        }
        tokio::task::spawn_blocking(move || self.parse(dialect, model))
            .await
            .map_err(bad_request)?
    }

    fn parse(
        mut self,
        dialect: &'static dyn Dialect,
        model: Option<String>,
    ) -> Result<(Self, Order)> {
        let decoded = Decoder::for_headers(self.head.headers()).and_then(|decoder| match decoder {
            Some(mut decoder) => decoder.feed(&self.body).map(Bytes::from),
            None => Ok(self.body.clone()),
        });
        let decoded = decoded.map_err(|error| match error.kind() {
            io::ErrorKind::FileTooLarge => too_large(),
            _ => bad_request(error),
        })?;
        self.object = Object::parse(&decoded)?;
        // A server with one model needs no name for it.
        let model = model.or(self.object.get("model")?).unwrap_or_else(|| "unnamed".into());
        if model.len() > MAX_MODEL_NAME_BYTES {
            return Err(bad_request(format_args!(
                "the model's name has over {MAX_MODEL_NAME_BYTES} bytes"
            )));
        }
        let ask = dialect.inspect(&mut self.object)?;
        let size = Size::of(&decoded, ask.continues);
        Ok((self, Order { dialect, model, ask, size }))
    }

    pub fn limit_output(&mut self, order: &Order, limit: u64, host: Host) -> Result<()> {
        order.dialect.limit_output(&mut self.object, limit, host)
    }

    /// The client's own bytes, unless something had to change.
    pub fn finish(mut self) -> Request<Full<Bytes>> {
        if self.object.is_changed() {
            self.head.headers_mut().remove(header::CONTENT_ENCODING);
            self.body = self.object.render();
        }
        self.head.map(|()| Full::new(self.body))
    }
}
