//! Joins ports of the host's loopback and a sandbox's.

use std::{
    collections::{BTreeMap, BTreeSet},
    io,
    net::{IpAddr, Ipv4Addr, Ipv6Addr},
    path::PathBuf,
    sync::Arc,
};

use tendle_core::{Code, Error, Result, config::Network, host::HostPattern, sandbox::Publication};
use tokio::{
    io::copy_bidirectional,
    net::{TcpListener, TcpSocket, TcpStream},
    task::JoinSet,
};

use super::{MAX_TUNNELS, accept};
use crate::{Engine, channel, session::Session};

/// A server that binds `localhost` may have either.
const LOOPBACKS: [IpAddr; 2] = [IpAddr::V4(Ipv4Addr::LOCALHOST), IpAddr::V6(Ipv6Addr::LOCALHOST)];

#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
enum Route {
    In(Publication),
    /// Tools send nothing for `localhost` to a proxy, and a database client knows of none.
    Out(u16),
}

#[derive(Default)]
pub struct Forwards(BTreeMap<Route, JoinSet<()>>);

impl Forwards {
    /// Opens and closes ports to match the config. Without `inside`, none is taken in the sandbox yet.
    pub async fn update(
        &mut self,
        engine: &Arc<Engine>,
        session: &Session,
        inside: bool,
    ) -> Result<()> {
        let (record, channels) = (session.record(), session.channels());
        let Network { allowed, published } = &record.config.settings().network;
        let member = engine.team.member(record.owner);
        let may_pass =
            |host: &&HostPattern| member.as_ref().is_none_or(|it| host.may_pass(&it.limits.hosts));
        let outward = allowed
            .iter()
            .filter(may_pass)
            .filter_map(HostPattern::loopback_port)
            .filter(|_| inside);
        let wanted: BTreeSet<_> =
            published.iter().copied().map(Route::In).chain(outward.map(Route::Out)).collect();
        for (_, mut tasks) in
            self.0.extract_if(.., |route, _| !wanted.contains(route)).collect::<Vec<_>>()
        {
            // Its port may be wanted for another.
            tasks.shutdown().await;
        }
        let mut outcome = Ok(());
        for route in wanted {
            if !self.0.contains_key(&route) {
                let opened = route.listen(&channels).await.map(|listener| {
                    let channels = channels.clone();
                    let serve = move |stream| route.relay(channels.clone(), stream);
                    self.0.entry(route).or_default().spawn(accept(
                        engine.clone(),
                        listener,
                        MAX_TUNNELS,
                        serve,
                    ));
                });
                outcome = outcome.and(opened.map_err(|error| route.failure(error)));
            }
        }
        outcome
    }
}

async fn socket(sandbox: Option<&PathBuf>, address: IpAddr) -> io::Result<TcpSocket> {
    match sandbox {
        Some(channels) => {
            channel::socket(channels, address.is_ipv6()).await.map(TcpSocket::from_std_stream)
        }
        None if address.is_ipv6() => TcpSocket::new_v6(),
        None => TcpSocket::new_v4(),
    }
}

impl Route {
    async fn listen(self, channels: &PathBuf) -> io::Result<TcpListener> {
        let (sandbox, port) = match self {
            Self::In(publication) => (None, publication.host),
            Self::Out(port) => (Some(channels), port),
        };
        let socket = socket(sandbox, LOOPBACKS[0]).await?;
        socket.set_reuseaddr(true)?;
        socket.bind((LOOPBACKS[0], port).into())?;
        socket.listen(1024)
    }

    async fn relay(self, channels: PathBuf, mut from: TcpStream) {
        let (sandbox, port) = match self {
            Self::In(publication) => (Some(&channels), publication.inside),
            Self::Out(port) => (None, port),
        };
        for address in LOOPBACKS {
            if let Ok(socket) = socket(sandbox, address).await
                && let Ok(mut to) = socket.connect((address, port).into()).await
            {
                let _ = to.set_nodelay(true);
                return drop(copy_bidirectional(&mut from, &mut to).await);
            }
        }
    }

    fn failure(self, error: io::Error) -> Error {
        let (message, hint) = match self {
            Self::In(Publication { host, inside }) => (
                format!("cannot publish port {host} on this host: {error}"),
                format!(
                    "free it, or choose another, as in `--publish 18080:{inside}` or the config key network.publish"
                ),
            ),
            Self::Out(port) => (
                format!("cannot offer the host's port {port} in the sandbox: {error}"),
                "have the program leave that port free".into(),
            ),
        };
        Error::new(Code::StartFailed, message, hint)
    }
}
