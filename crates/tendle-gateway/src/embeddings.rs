//! Asks an OpenAI-compatible server for vectors, and says what that costs.

use std::{fmt::Display, time::Duration};

use bytes::Bytes;
use http::{Request, StatusCode, header};
use http_body_util::{BodyExt, Full, Limited};
use hyper_util::client::legacy::connect::capture_connection;
use serde::Deserialize;
use serde_json::json;
use tendle_core::{
    Code, Error, Moment, Result,
    rates::Overrides,
    usage::{Basis, Charge, Tokens},
};

use crate::{
    Gateway, MAX_BODY_BYTES, Quote, Terms,
    dialect::{Ask, Chat, Dialect, Reading},
    estimate::Size,
    pricing::Pricing,
    request::Order,
    upstream::{Upstream, root_cause},
};

#[derive(Deserialize)]
struct Answer {
    data: Vec<Item>,
}

#[derive(Deserialize)]
struct Item {
    #[serde(default)]
    index: usize,
    embedding: Vec<f32>,
}

/// A call that has not gone out yet.
pub struct Embedding<'a> {
    gateway: &'a Gateway,
    upstream: &'a Upstream,
    body: Bytes,
    pricing: Pricing,
    terms: Terms,
}

impl Gateway {
    pub fn embedding<'a>(
        &'a self,
        upstream: &'a Upstream,
        model: &str,
        texts: &[&str],
        now: Moment,
        patience: Duration,
    ) -> Embedding<'a> {
        let body = json!({"model": model, "input": texts, "encoding_format": "float"}).to_string();
        let size = Size::of(body.as_bytes(), false);
        let pricing = Pricing {
            order: Order {
                dialect: &Chat::Embedding,
                model: model.into(),
                ask: Ask::default(),
                size,
            },
            model: self.prices.find(&upstream.catalogs, model),
            catalogs: upstream.catalogs.clone(),
        };
        let terms = Terms {
            now,
            rates: Overrides::default(),
            output_floor: 0,
            stall_timeout: patience,
            is_key_shared: false,
            is_model_binding: false,
        };
        Embedding { gateway: self, upstream, body: body.into(), pricing, terms }
    }
}

impl Embedding<'_> {
    pub fn quote(&self) -> Quote {
        self.pricing.quote(&self.terms, None, None)
    }

    /// A call that fails may be charged too.
    pub async fn send(self) -> (Result<Vec<Vec<f32>>>, Charge) {
        let estimate = self.quote().fallback;
        let nothing = Charge {
            tokens: Tokens::default(),
            cost: None,
            basis: Basis::Rejected,
            ..estimate.clone()
        };
        let request = Request::post(format!("{}/embeddings", self.upstream.base_url))
            .header(header::CONTENT_TYPE, "application/json");
        let mut request = match request.body(Full::new(self.body.clone())) {
            Ok(request) => request,
            Err(error) => return (Err(self.failed(error)), nothing),
        };
        request.headers_mut().extend(self.upstream.key_header.clone());
        let connection = capture_connection(&mut request);
        let reply = tokio::time::timeout(self.terms.stall_timeout, self.exchange(request)).await;
        match reply.unwrap_or_else(|error| Err(self.failed(error))) {
            Err(error) if connection.connection_metadata().is_none() => (Err(error), nothing),
            Err(error) => (Err(error), estimate),
            Ok((status, body)) => {
                let mut reading = Reading::default();
                let _ = Chat::Embedding.read(&body, &mut reading);
                let charge = match reading.exact() {
                    _ if !status.is_success() || reading.is_rejection() => nothing,
                    Some(usage) => {
                        self.pricing.exact(&self.terms, &self.gateway.prices, &reading, &usage)
                    }
                    None => estimate,
                };
                (self.vectors(status, body), charge)
            }
        }
    }

    async fn exchange(&self, request: Request<Full<Bytes>>) -> Result<(StatusCode, Bytes)> {
        let reply = self.gateway.clients.send(request)?.await;
        let (head, body) = reply.map_err(|error| self.failed(root_cause(&error)))?.into_parts();
        let body = Limited::new(body, MAX_BODY_BYTES).collect().await;
        Ok((head.status, body.map_err(|error| self.failed(error))?.to_bytes()))
    }

    fn vectors(&self, status: StatusCode, body: Bytes) -> Result<Vec<Vec<f32>>> {
        let Some(Answer { mut data }) =
            serde_json::from_slice(&body).ok().filter(|_| status.is_success())
        else {
            let words =
                String::from_utf8_lossy(&self.upstream.redact(body)).replace(['\r', '\n'], " ");
            return Err(self.failed(format_args!("it answers {status}: {words:.300}")));
        };
        data.sort_by_key(|each| each.index);
        Ok(data.into_iter().map(|each| each.embedding).collect())
    }

    fn failed(&self, cause: impl Display) -> Error {
        Error::new(
            Code::UpstreamFailed,
            format!("{} gives no embeddings: {cause}", self.upstream.base_url),
            "check the server, or choose another with `tendle memory model`",
        )
    }
}
