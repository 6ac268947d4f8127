//! The proxy through which a sandbox reaches the hosts that it is allowed.

mod dial;
mod forward;
mod refusal;
#[cfg(test)]
mod tests;

use std::{convert::Infallible, sync::Arc, time::Duration};

use bytes::Bytes;
use http::{Method, Request, Response, request::Parts, uri::Scheme};
use http_body_util::{Either, Full};
use hyper::{body::Incoming, server::conn::http1, service::service_fn, upgrade::OnUpgrade};
use hyper_util::rt::{TokioIo, TokioTimer};
use parking_lot::Mutex;
use tendle_core::{
    Error, Name, Result,
    host::{HostPattern, Reach, Target},
};
use tokio::{io::copy_bidirectional_with_sizes, net::TcpStream, task::JoinSet};

use self::refusal::Refusal;
use crate::{refusal::bad_request, request::discard};

/// For each direction of a connection. This also bounds the headers of requests and replies.
const BUFFER_BYTES: usize = 64 << 10;
/// How long a connection may go without a whole request.
const HEADER_TIMEOUT: Duration = Duration::from_secs(60);

/// What the proxy asks of the session that it serves.
pub trait Policy: Send + Sync + 'static {
    /// Read afresh for each request.
    fn allowed(&self) -> Vec<HostPattern>;
    /// What the session's owner may reach at most, if that is limited.
    fn ceiling(&self) -> Option<Vec<HostPattern>> {
        None
    }
    fn session(&self) -> &Name;
    /// `target` is `HOST` or `HOST:PORT`, as `tendle allow` takes it.
    fn refused(&self, target: &str, error: &Error);
}

type Body = Either<Incoming, Full<Bytes>>;

/// Serves one connection. Dropping the future closes all that it opened.
pub async fn serve(policy: Arc<impl Policy>, stream: TcpStream) {
    let _ = stream.set_nodelay(true);
    let proxy = Proxy { policy, tunnel: Mutex::default(), exchange: Mutex::default() };
    let service = service_fn(|request| async {
        let response = proxy.answer(request).await;
        Ok::<_, Infallible>(response.unwrap_or_else(|error| refusal::response(&error)))
    });
    // Whichever side fails, all that the other can be told is that the connection has closed.
    let _ = http1::Builder::new()
        .max_buf_size(BUFFER_BYTES)
        .max_header_size(BUFFER_BYTES)
        .timer(TokioTimer::new())
        .header_read_timeout(HEADER_TIMEOUT)
        .preserve_header_case(true)
        .serve_connection(TokioIo::new(stream), service)
        .with_upgrades()
        .await;
    if let Some((upgrade, mut server)) = proxy.tunnel.into_inner()
        && let Ok(client) = upgrade.await
    {
        let client = &mut TokioIo::new(client);
        let _ =
            copy_bidirectional_with_sizes(client, &mut server, BUFFER_BYTES, BUFFER_BYTES).await;
    }
}

struct Proxy<P> {
    policy: Arc<P>,
    /// The two ends of an accepted CONNECT.
    tunnel: Mutex<Option<(OnUpgrade, TcpStream)>>,
    /// Runs the latest plain request's connection to its server, and ends it when dropped.
    exchange: Mutex<JoinSet<hyper::Result<()>>>,
}

impl<P: Policy> Proxy<P> {
    async fn answer(&self, request: Request<Incoming>) -> Result<Response<Body>> {
        let (head, body) = request.into_parts();
        let (target, server) = match self.connect(&head).await {
            Ok(connected) => connected,
            Err(error) => {
                discard(body);
                return Err(error);
            }
        };
        let request = Request::from_parts(head, body);
        if request.method() == Method::CONNECT {
            *self.tunnel.lock() = Some((hyper::upgrade::on(request), server));
            return Ok(Response::new(Either::Right(Full::default())));
        }
        let (response, exchange) = forward::send(request, &target, server).await?;
        *self.exchange.lock() = exchange;
        Ok(response.map(Either::Left))
    }

    async fn connect(&self, head: &Parts) -> Result<(Target, TcpStream)> {
        let target = target_of(head)?;
        // This comes first, since a look-up would itself carry the name out of the sandbox.
        let most = self.policy.ceiling().map_or(Some(Reach::Anywhere), |it| target.reach(&it));
        let Some(reach) = target.reach(&self.policy.allowed()).min(most) else {
            return Err(self.refuse(&target, Refusal::NotAllowed));
        };
        let addresses = dial::resolve(&target).await?;
        if reach == Reach::Public && !addresses.iter().all(dial::is_on_the_internet) {
            return Err(self.refuse(&target, Refusal::NotPublic));
        }
        let server = dial::connect(&target, addresses).await?;
        Ok((target, server))
    }

    fn refuse(&self, target: &Target, refusal: Refusal) -> Error {
        let pattern = refusal.pattern_to_allow(target);
        let error = refusal.error(self.policy.session(), &pattern);
        self.policy.refused(&pattern, &error);
        error
    }
}

fn target_of(head: &Parts) -> Result<Target> {
    let (authority, default_port) = match head.uri.authority() {
        Some(authority) if head.method == Method::CONNECT => (authority, 443),
        Some(authority) if head.uri.scheme() == Some(&Scheme::HTTP) => (authority, 80),
        _ => return Err(bad_request("a proxy takes CONNECT, or a whole http:// address")),
    };
    Target::parse(authority.as_str(), default_port).ok_or_else(refusal::odd_host)
}
