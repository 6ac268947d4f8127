//! Accepts connections, within limits, and serves HTTP on them.

use std::{
    collections::HashMap,
    convert::Infallible,
    io,
    net::{IpAddr, SocketAddr},
    sync::{Arc, Weak},
    time::Duration,
};

use axum::{
    Router,
    body::{Body, HttpBody},
    extract::Request,
    http::StatusCode,
};
use hyper::{body::Incoming, server::conn::http1, service::service_fn};
use hyper_util::rt::TokioIo;
use parking_lot::Mutex;
use socket2::{SockRef, TcpKeepalive};
use tendle_accounts::limit::Source;
use tokio::{
    io::{AsyncRead, AsyncWrite},
    net::{TcpListener, TcpSocket, TcpStream},
    task::JoinHandle,
    time::sleep,
};
use tower_service::Service;

use super::{
    bearer::Bearer,
    line::{Line, Wire},
    now,
    site::Site,
    visitor::Visitor,
};

const MAX_CONNECTIONS: usize = 4096;
const MAX_FROM_ONE_SOURCE: usize = 256;
const MAX_HEAD_BYTES: usize = 32 << 10;
/// For the handshake and the head of a request, until one has brought a token.
const STRANGER_PATIENCE: Duration = Duration::from_secs(10);
/// Between the requests of somebody who has signed in.
const MEMBER_PATIENCE: Duration = Duration::from_secs(3600);
/// A laptop that vanishes is noticed after a minute, and its streams end.
const KEEPALIVE: TcpKeepalive = TcpKeepalive::new()
    .with_time(Duration::from_secs(30))
    .with_interval(Duration::from_secs(10))
    .with_retries(3);

pub struct Listener {
    shared: Arc<Shared>,
    task: JoinHandle<()>,
}

struct Shared {
    site: Mutex<Arc<Site>>,
    router: Router,
    lines: Mutex<Lines>,
}

/// A line counts for as long as it is open, which may be longer than HTTP has it.
#[derive(Default)]
struct Lines {
    by_source: HashMap<Source, Vec<Weak<Line>>>,
    /// Closed ones too, until they are swept.
    count: usize,
}

impl Lines {
    fn admit(&mut self, source: Source, line: &Arc<Line>, most: usize) -> bool {
        let is_full = |lines: &Self| {
            lines.count >= MAX_CONNECTIONS
                || lines.by_source.get(&source).is_some_and(|it| it.len() >= most)
        };
        if is_full(self) {
            self.by_source.retain(|_, lines| {
                lines.retain(|line| line.strong_count() > 0);
                !lines.is_empty()
            });
            self.count = self.by_source.values().map(Vec::len).sum();
            if is_full(self) {
                return false;
            }
        }
        self.count += 1;
        self.by_source.entry(source).or_default().push(Arc::downgrade(line));
        true
    }

    fn cut_all(&self) {
        self.by_source.values().flatten().filter_map(Weak::upgrade).for_each(|line| line.cut());
    }
}

/// Also returns the port.
pub fn bind(address: SocketAddr) -> io::Result<(TcpListener, u16)> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    socket.set_reuseaddr(true)?;
    socket.bind(address)?;
    let port = socket.local_addr()?.port();
    Ok((socket.listen(1024)?, port))
}

impl Listener {
    pub fn start(mut socket: TcpListener, site: Arc<Site>, router: Router) -> Self {
        let shared = Arc::new(Shared { site: Mutex::new(site), router, lines: Mutex::default() });
        let taker = shared.clone();
        let task = tokio::spawn(async move {
            loop {
                // This one outlasts errors, such as a lack of descriptors.
                let (stream, peer) = axum::serve::Listener::accept(&mut socket).await;
                taker.take(stream, peer.ip().to_canonical());
            }
        });
        Self { shared, task }
    }

    pub fn site(&self) -> Arc<Site> {
        self.shared.site.lock().clone()
    }

    pub fn adopt(&self, site: Site) -> Arc<Site> {
        let former = std::mem::replace(&mut *self.shared.site.lock(), Arc::new(site));
        if former.tls.is_some() != self.site().tls.is_some() {
            self.shared.lines.lock().cut_all();
        }
        self.site()
    }

    /// Returns when the port is free.
    pub async fn close(self) {
        self.task.abort();
        self.shared.lines.lock().cut_all();
        let _ = self.task.await;
    }
}

impl Shared {
    fn take(self: &Arc<Self>, stream: TcpStream, peer: IpAddr) {
        let _ = (stream.set_nodelay(true), SockRef::from(&stream).set_tcp_keepalive(&KEEPALIVE));
        let (site, line) = (self.site.lock().clone(), Line::new(stream));
        // All of a proxy's connections come from one address.
        let most = if site.setting.behind_proxy { MAX_CONNECTIONS } else { MAX_FROM_ONE_SOURCE };
        if !self.lines.lock().admit(peer.into(), &line, most) {
            return;
        }
        line.cut_after(sleep(STRANGER_PATIENCE));
        let (shared, wire) = (self.clone(), Wire(line.clone()));
        tokio::spawn(async move {
            match site.tls.as_ref().map(|tls| tls.acceptor.clone()) {
                None => shared.converse(wire, line, peer).await,
                Some(acceptor) => {
                    if let Ok(stream) = acceptor.accept(wire).await {
                        shared.converse(stream, line, peer).await;
                    }
                }
            }
        });
    }

    async fn converse(
        self: Arc<Self>,
        stream: impl AsyncRead + AsyncWrite + Send + Unpin + 'static,
        line: Arc<Line>,
        peer: IpAddr,
    ) {
        let service = service_fn(move |mut request: Request<Incoming>| {
            let (mut router, line) = (self.router.clone(), line.clone());
            let visitor = Visitor::new(self.site.lock().clone(), peer, request.headers());
            request.extensions_mut().insert(visitor);
            // A proxy sends the requests of many people down one connection.
            line.spare();
            async move {
                let mut response = router.call(request.map(Body::new)).await?;
                let is_endless = response.status() == StatusCode::SWITCHING_PROTOCOLS
                    || response.body().size_hint().exact().is_none();
                match response.extensions_mut().remove() {
                    Some(Bearer(token)) if is_endless => {
                        line.cut_after(async move { token.ended(now()).await })
                    }
                    Some(_) => line.cut_after(sleep(MEMBER_PATIENCE)),
                    None => line.cut_after(sleep(STRANGER_PATIENCE)),
                }
                Ok::<_, Infallible>(response)
            }
        });
        let mut http = http1::Builder::new();
        http.header_read_timeout(None).max_buf_size(MAX_HEAD_BYTES);
        let _ = http.serve_connection(TokioIo::new(stream), service).with_upgrades().await;
    }
}
