//! One session's side of the gateway: from a connection to a call that may go out.

use std::{collections::HashMap, convert::Infallible, sync::Arc};

use http::{Request, Response, header, request::Parts};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use tendle_core::{Code, Error, Result, provider::Secret, usage::Basis};
use tokio::{
    io::{AsyncRead, AsyncWrite},
    sync::Semaphore,
};

use crate::{
    Gateway, Ledger, MAX_BODY_BYTES, Quote,
    binding::bind_model,
    call::{Call, Tariff},
    estimate::Precedent,
    object::Object,
    pricing::Pricing,
    refusal::{Style, bad_request},
    relay::Relay,
    reply::Reply,
    request::{self, Draft},
    route::{Kind, Route},
};

/// The most that a session's requests take in memory together. More of them wait unread.
const REQUEST_MEMORY_BYTES: usize = 4 * MAX_BODY_BYTES;
/// A connection keeps its buffer for as long as its stream lasts. This also bounds a request's headers.
const CONNECTION_BUFFER_BYTES: usize = 32 << 10;
const MAX_KNOWN_MODELS: usize = 256;

/// What a session's calls have shown about a model.
#[derive(Clone, Copy, Default)]
pub(crate) struct Known {
    pub precedent: Option<Precedent>,
    /// The provider rejects an output limit much above this.
    pub accepted_limit: Option<u64>,
}

pub struct Door<L> {
    pub(crate) gateway: Arc<Gateway>,
    pub(crate) ledger: L,
    pub(crate) token: Secret,
    models: Mutex<HashMap<String, Known>>,
    request_memory: Arc<Semaphore>,
}

impl<L: Ledger> Door<L> {
    pub fn new(gateway: Arc<Gateway>, ledger: L, token: Secret) -> Arc<Self> {
        let request_memory = Arc::new(Semaphore::new(REQUEST_MEMORY_BYTES));
        Arc::new(Self { gateway, ledger, token, models: Mutex::default(), request_memory })
    }

    /// Serves one connection. Another user's gets only refusals, even with the token.
    pub async fn serve(
        self: Arc<Self>,
        stream: impl AsyncRead + AsyncWrite + Unpin,
        is_stranger: bool,
    ) {
        let service = service_fn(|request| async {
            Ok::<_, Infallible>(self.answer(request, is_stranger).await)
        });
        // A client that goes away is the only error here, and its call has noticed by itself.
        let _ = http1::Builder::new()
            .max_buf_size(CONNECTION_BUFFER_BYTES)
            .serve_connection(TokioIo::new(stream), service)
            .await;
    }

    pub(crate) fn known(&self, model: &str) -> Known {
        self.models.lock().get(model).copied().unwrap_or_default()
    }

    pub(crate) fn learn(&self, model: &str, update: impl FnOnce(&mut Known)) {
        let mut models = self.models.lock();
        if models.len() >= MAX_KNOWN_MODELS {
            models.clear();
        }
        update(models.entry(model.into()).or_default());
    }

    async fn answer(
        self: &Arc<Self>,
        request: Request<Incoming>,
        is_stranger: bool,
    ) -> Response<Reply> {
        let (head, mut body) = request.into_parts();
        if head.uri.path() == crate::memory::PATH && !is_stranger {
            return self.serve_memory(head.uri.query(), body).await;
        }
        let Some(route) =
            Route::parse(&head.method, &head.uri, &self.token.0).filter(|_| !is_stranger)
        else {
            let hint =
                "use the base URL in the session's environment, as the user who runs the session";
            let error = Error::new(
                Code::NotPermitted,
                "this gateway is not open to you at this address",
                hint,
            );
            return Style::default().response(&error);
        };
        let style = Style::of(&route);
        if head
            .headers
            .get(header::UPGRADE)
            .is_some_and(|to| to.as_bytes().eq_ignore_ascii_case(b"websocket"))
        {
            return style.response(&Error::new(
                Code::Unsupported,
                "a WebSocket cannot be metered",
                "use HTTP",
            ));
        }
        // Agents probe their base URL with these when they start, and go on whatever the answer.
        let is_probe = matches!(route.kind, Kind::Other) && head.method == http::Method::HEAD;
        let is_metered = matches!(route.kind, Kind::Metered(_));
        let request_bytes = hyper::body::Body::size_hint(&body).exact().unwrap_or(u64::MAX);
        match self.prepare(head, &mut body, route, style, request_bytes).await {
            Ok((relay, draft)) => relay.start(draft).await,
            Err(error) => {
                request::discard(body);
                if is_metered {
                    self.ledger.ended(None, request_bytes, Some(error.clone()));
                }
                if !is_probe {
                    self.ledger.refused(&error);
                }
                style.response(&error)
            }
        }
    }

    async fn prepare(
        self: &Arc<Self>,
        head: Parts,
        body: &mut Incoming,
        route: Route,
        style: Style,
        request_bytes: u64,
    ) -> Result<(Relay<L>, Draft)> {
        let needed = request::room_needed(&head.headers, body)?;
        let upstream = self.ledger.upstream(route.provider, route.own_tail.is_some())?;
        let room = self.request_memory.clone().acquire_many_owned(needed as u32).await;
        let mut room = room.map_err(bad_request)?;
        let body = request::receive(body).await?;
        // A client may have hung up while its call waited for a daemon. This lets hyper notice: it
        // takes a task of its own, since hyper polls this one several times in a row.
        let _ = tokio::spawn(tokio::task::yield_now()).await;
        let mut size = body.len();
        let head = upstream.request(head.method, &route, head.headers)?;
        let mut draft = Draft { head, body, object: Object::default() };

        let tariff = match route.kind {
            Kind::Metered(dialect) => {
                let order;
                (draft, order) = draft.inspect(dialect, route.model.clone()).await?;
                if self.ledger.terms().is_model_binding {
                    bind_model(&mut draft.object)?;
                }
                size = order.size.bytes as usize;
                let model = self.gateway.prices.find(&upstream.catalogs, &order.model);
                Tariff::Metered(Pricing { order, model, catalogs: upstream.catalogs.clone() })
            }
            Kind::Free | Kind::Other => {
                // Further on a path has ids, each of which would be a row of its own in `usage`.
                let resource: Vec<_> = route.path().split('/').take(3).collect();
                Tariff::Unmetered(format!("{} {:.100}", draft.head.method(), resource.join("/")))
            }
        };
        drop(room.split(needed.saturating_sub(size)));

        let grant = match route.kind {
            Kind::Free => None,
            _ => Some(self.ledger.reserve(|limit| self.quote(&tariff, limit)).await?),
        };
        let (ticket, limit) = grant.map(|grant| (grant.ticket, grant.limit)).unzip();
        let call = Call {
            door: self.clone(),
            tariff,
            limit: limit.flatten(),
            meter: None,
            connection: None,
            ticket,
            request_bytes,
        };
        // The call may have been held for hours, and its key removed or replaced meanwhile.
        let current = self.ledger.upstream(route.provider, route.own_tail.is_some())?;
        if !Arc::ptr_eq(&current, &upstream) {
            let (head, ()) = draft.head.into_parts();
            draft.head = current.request(head.method, &route, head.headers)?;
        }
        Ok((Relay { call, upstream: current, style, room: Some(room) }, draft))
    }

    fn quote(&self, tariff: &Tariff, limit: Option<u64>) -> Quote {
        match tariff {
            Tariff::Metered(pricing) => pricing.quote(
                &self.ledger.terms(),
                self.known(&pricing.order.model).precedent,
                limit,
            ),
            Tariff::Unmetered(route) => {
                let message = format!(
                    "the cost of {route} cannot be metered, so it cannot run under a budget"
                );
                let hint =
                    "make this call from a session that has no budget and is in no pool with one";
                let demand = Err(Error::new(Code::RouteRefused, message, hint));
                Quote { demand, fallback: tariff.without_tokens(Basis::Unmetered) }
            }
        }
    }
}
