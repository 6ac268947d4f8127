//! What Prometheus is told. A label is a route, a status, a state or an account, never a session.

use std::{
    sync::{LazyLock, atomic::AtomicU64},
    time::Duration,
};

use axum::http::StatusCode;
use prometheus_client::{
    encoding::text::encode,
    metrics::{counter::Counter, family::Family, gauge::Gauge, histogram::Histogram},
    registry::{Metric, Registry},
};
use tendle_core::lifecycle::StateName;
use tendle_engine::Figures;

pub const MEDIA: &str = "application/openmetrics-text; version=1.0.0; charset=utf-8";
const BUCKETS: [f64; 10] = [0.001, 0.0025, 0.005, 0.01, 0.02, 0.05, 0.25, 1.0, 5.0, 30.0];

type Labels = Vec<(&'static str, String)>;

/// Of the process, whichever listener a request came to.
static REQUESTS: LazyLock<Family<Labels, Counter>> = LazyLock::new(Family::default);
static DURATIONS: LazyLock<Family<Labels, Histogram>> =
    LazyLock::new(|| Family::new_with_constructor(|| Histogram::new(BUCKETS)));

pub fn note_request(method: &str, route: &'static str, status: StatusCode, took: Duration) {
    let mut labels = vec![("method", method.into()), ("route", route.into())];
    DURATIONS.get_or_create(&labels).observe(took.as_secs_f64());
    labels.push(("status", status.as_str().into()));
    REQUESTS.get_or_create(&labels).inc();
}

/// All but the requests are read from the engine now, so that a model call pays nothing for them.
pub fn text(accounts: impl IntoIterator<Item = (String, Figures)>, is_writable: bool) -> String {
    let all = &mut Registry::with_prefix("tendle");
    let sessions: Family<Labels, Gauge> = add(all, "sessions", "Sessions in each state");
    let spend: Family<Labels, Counter<f64, AtomicU64>> =
        add(all, "spend_dollars", "The cost of the priced calls");
    let tokens: Family<Labels, Counter> = add(all, "tokens", "Input includes both cache counts");
    let calls: Family<Labels, Counter> = add(all, "calls", "Model calls that were charged");
    let unpriced: Family<Labels, Counter> = add(all, "unpriced_calls", "Calls of unknown cost");
    let open: Family<Labels, Gauge> = add(all, "open_calls", "Model calls under way");
    let approvals: Family<Labels, Gauge> =
        add(all, "waiting_approvals", "Requests that wait for a person");
    add::<Gauge>(all, "store_writable", "1 while the database can be written")
        .set(is_writable.into());
    all.register("http_requests", "Requests that were answered", REQUESTS.clone());
    all.register("http_request_duration_seconds", "Until the answer began", DURATIONS.clone());

    for (account, figures) in accounts {
        let own = vec![("account", account)];
        let with = |label, value: &str| [own.clone(), vec![(label, value.into())]].concat();
        for state in StateName::ALL {
            let count = figures.states.get(state).copied().unwrap_or(0);
            sessions.get_or_create(&with("state", state.as_str())).inc_by(count.into());
        }
        let (spent, used) = (figures.spent, figures.spent.tokens);
        for (kind, count) in [
            ("input", used.input),
            ("output", used.output),
            ("cache_read", used.cache_read),
            ("cache_write", used.cache_write),
        ] {
            tokens.get_or_create(&with("kind", kind)).inc_by(count);
        }
        spend.get_or_create(&own).inc_by(spent.cost.0 as f64 / 1e9);
        calls.get_or_create(&own).inc_by(spent.calls);
        unpriced.get_or_create(&own).inc_by(spent.unpriced_calls);
        open.get_or_create(&own).inc_by(figures.open_calls.cast_signed());
        approvals.get_or_create(&own).inc_by(figures.waiting_approvals as i64);
    }
    let mut text = String::new();
    encode(&mut text, all).expect("a string takes any text");
    text
}

fn add<M: Metric + Clone + Default>(registry: &mut Registry, name: &str, help: &str) -> M {
    let metric = M::default();
    registry.register(name, help, metric.clone());
    metric
}
