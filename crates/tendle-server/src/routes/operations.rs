//! For those who keep a server running: health, metrics, backups and the description of the API.

use std::sync::LazyLock;

use axum::{
    http::{StatusCode, header},
    response::{IntoResponse, Response},
};
use tendle_api::{Version, daemon::Health};

use super::Shared;
use crate::{
    extract::Admin,
    metrics,
    reply::{Reply, Stream},
    table::{Answer, Sketch, Table},
};

pub fn table() -> Table {
    Table::new("Operations", 2)
        .get("/health", health, "Say whether the store can be written")
        .get("/metrics", measure, "Report metrics for Prometheus")
        .get("/openapi.json", openapi, "Describe the API")
        .post(
            "/v1/backups",
            backup,
            "Save running sandboxes, and stream a backup of the whole state",
        )
}

async fn health(server: Shared) -> Verdict {
    Verdict(Health { schema_version: Version, healthy: server.engine.can_write() })
}

async fn measure(server: Shared, _: Admin) -> Measures {
    let engine = &server.engine;
    // No account can have this name.
    let name = |owner| engine.account(owner).map_or("(local)".into(), |it| it.name.to_string());
    let accounts = engine.figures().into_iter().map(|(owner, figures)| (name(owner), figures));
    Measures(metrics::text(accounts, engine.can_write()))
}

async fn openapi() -> Description {
    // Anyone may ask, so it is made only once.
    static TEXT: LazyLock<String> = LazyLock::new(|| crate::openapi().to_string());
    Description(&TEXT)
}

async fn backup(server: Shared, _: Admin) -> Reply<Stream> {
    Ok(server.engine.backup().await?.into())
}

struct Verdict(Health);

impl IntoResponse for Verdict {
    fn into_response(self) -> Response {
        let status = if self.0.healthy { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE };
        (status, [(header::CACHE_CONTROL, "no-store")], axum::Json(self.0)).into_response()
    }
}

impl Answer for Verdict {
    fn describe(sketch: &mut Sketch) {
        sketch.gives::<Health>(200, "application/json", "It can");
        sketch.gives::<Health>(503, "application/json", "It cannot");
    }
}

struct Measures(String);

impl IntoResponse for Measures {
    fn into_response(self) -> Response {
        ([(header::CONTENT_TYPE, metrics::MEDIA)], self.0).into_response()
    }
}

impl Answer for Measures {
    fn describe(sketch: &mut Sketch) {
        sketch.gives_bytes(200, "application/openmetrics-text", "The metrics");
    }
}

struct Description(&'static str);

impl IntoResponse for Description {
    fn into_response(self) -> Response {
        ([(header::CONTENT_TYPE, "application/json")], self.0).into_response()
    }
}

impl Answer for Description {
    fn describe(sketch: &mut Sketch) {
        sketch.gives::<serde_json::Value>(200, "application/json", "This document");
    }
}
