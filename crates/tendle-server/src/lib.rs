//! The routes of the HTTP API. Each takes a request apart and calls one method of the engine.

mod entrance;
mod extract;
mod lull;
mod metrics;
mod reply;
mod routes;
mod table;

use std::{io, sync::Arc};

use axum::{
    extract::connect_info::Connected,
    serve::{IncomingStream, Listener},
};
pub use entrance::{Entrance, has_console, is_serving};
use tendle_api::daemon::Status;
use tendle_engine::Engine;
use tokio::{
    net::{UnixListener, UnixStream, unix::SocketAddr},
    sync::Notify,
};

pub struct Server {
    pub engine: Arc<Engine>,
    pub entrance: Entrance,
    pub status: Status,
    /// Notified when a client asks the daemon to stop.
    pub stop: Notify,
}

/// The OpenAPI document of every route.
pub fn openapi() -> serde_json::Value {
    routes::table().and(entrance::sign_in()).into_document()
}

/// Drops connections of other users, whatever the socket's mode has become.
struct OwnerOnly {
    listener: UnixListener,
    uid: u32,
}

impl Listener for OwnerOnly {
    type Io = UnixStream;
    type Addr = SocketAddr;

    async fn accept(&mut self) -> (UnixStream, SocketAddr) {
        loop {
            let (stream, address) = Listener::accept(&mut self.listener).await;
            if stream.peer_cred().is_ok_and(|peer| [self.uid, 0].contains(&peer.uid())) {
                return (stream, address);
            }
        }
    }

    fn local_addr(&self) -> io::Result<SocketAddr> {
        self.listener.local_addr()
    }
}

#[derive(Clone)]
struct Peer {
    process: Option<u32>,
}

impl Connected<IncomingStream<'_, OwnerOnly>> for Peer {
    fn connect_info(stream: IncomingStream<'_, OwnerOnly>) -> Self {
        Self { process: stream.io().peer_cred().ok().and_then(|peer| peer.pid()?.try_into().ok()) }
    }
}

impl Server {
    /// Serves the user `uid`, and root, until the future is dropped.
    pub async fn serve(self: Arc<Self>, listener: UnixListener, uid: u32) -> io::Result<()> {
        let service = routes::router()
            .layer(axum::middleware::from_fn_with_state(self.clone(), entrance::audit::requests))
            .layer(axum::Extension(extract::Identity::LOCAL))
            .with_state(self)
            .into_make_service_with_connect_info::<Peer>();
        axum::serve(OwnerOnly { listener, uid }, service).await
    }
}
