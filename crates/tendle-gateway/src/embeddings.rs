//! Asks an OpenAI-compatible server for vectors.

use std::{fmt::Display, time::Duration};

use http::{Request, header};
use http_body_util::{BodyExt, Full, Limited};
use serde::Deserialize;
use serde_json::json;
use tendle_core::{Code, Error, Result};

use crate::{
    Gateway, MAX_BODY_BYTES,
    upstream::{Upstream, root_cause},
};

#[derive(Deserialize)]
struct Answer {
    data: Vec<Embedding>,
}

#[derive(Deserialize)]
struct Embedding {
    #[serde(default)]
    index: usize,
    embedding: Vec<f32>,
}

impl Gateway {
    pub async fn embed(
        &self,
        upstream: &Upstream,
        model: &str,
        texts: &[&str],
        patience: Duration,
    ) -> Result<Vec<Vec<f32>>> {
        let failed = |cause: &dyn Display| {
            let message = format!("{} gives no embeddings: {cause}", upstream.base_url);
            Error::new(
                Code::UpstreamFailed,
                message,
                "check the server, or choose another with `tendle memory model`",
            )
        };
        let body = json!({"model": model, "input": texts, "encoding_format": "float"}).to_string();
        let request = Request::post(format!("{}/embeddings", upstream.base_url))
            .header(header::CONTENT_TYPE, "application/json");
        let mut request = request.body(Full::new(body.into())).map_err(|error| failed(&error))?;
        request.headers_mut().extend(upstream.key_header.clone());
        let exchange = async {
            let (head, body) = self
                .clients
                .send(request)?
                .await
                .map_err(|error| failed(&root_cause(&error)))?
                .into_parts();
            let body = Limited::new(body, MAX_BODY_BYTES)
                .collect()
                .await
                .map_err(|error| failed(&error))?;
            Ok::<_, Error>((head.status, body.to_bytes()))
        };
        let (status, body) =
            tokio::time::timeout(patience, exchange).await.map_err(|error| failed(&error))??;
        let Some(Answer { mut data }) =
            serde_json::from_slice(&body).ok().filter(|_| status.is_success())
        else {
            let words = String::from_utf8_lossy(&upstream.redact(body)).replace(['\r', '\n'], " ");
            return Err(failed(&format_args!("it answers {status}: {words:.300}")));
        };
        data.sort_by_key(|each| each.index);
        Ok(data.into_iter().map(|each| each.embedding).collect())
    }
}
