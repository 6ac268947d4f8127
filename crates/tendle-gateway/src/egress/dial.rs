//! From a target to its addresses, and from those very addresses to a connection.

use std::{
    io,
    net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr, ToSocketAddrs, UdpSocket},
    time::Duration,
};

use futures_util::{StreamExt, stream::FuturesUnordered};
use tendle_core::{
    Result,
    host::{Host, Target, is_public},
};
use tokio::{
    net::{TcpSocket, TcpStream},
    sync::Semaphore,
    task::spawn_blocking,
    time::timeout,
};

use super::refusal::{failed, stalled};

/// For the look-up, and again for connecting.
const TIMEOUT: Duration = Duration::from_secs(20);
/// How long an address has to itself before the next is tried beside it. See RFC 8305.
const HEAD_START: Duration = Duration::from_millis(250);

/// A look-up holds a blocking thread and cannot be cancelled. The daemon needs such threads too.
static LOOKUPS: Semaphore = Semaphore::const_new(32);

pub async fn resolve(target: &Target) -> Result<Vec<SocketAddr>> {
    let name_and_port = match &target.host {
        Host::Address(address) => return Ok(vec![SocketAddr::new(*address, target.port)]),
        Host::Name(name) => (name.clone(), target.port),
    };
    in_time(target, async {
        let permit = LOOKUPS.acquire().await;
        spawn_blocking(move || {
            let _permit = permit;
            name_and_port.to_socket_addrs().map(Vec::from_iter)
        })
        .await?
    })
    .await
}

/// This machine's own address may be public, but from here no firewall stands before it.
pub fn is_on_the_internet(address: &SocketAddr) -> bool {
    is_public(address.ip()) && !is_own(SocketAddr::new(address.ip().to_canonical(), address.port()))
}

/// Connecting a UDP socket sends nothing. It only picks the address to send from.
pub(super) fn is_own(address: SocketAddr) -> bool {
    let any: IpAddr =
        if address.is_ipv4() { Ipv4Addr::UNSPECIFIED.into() } else { Ipv6Addr::UNSPECIFIED.into() };
    let source = UdpSocket::bind((any, 0))
        .and_then(|socket| socket.connect(address).and_then(|()| socket.local_addr()));
    source.is_ok_and(|source| source.ip() == address.ip())
}

pub async fn connect(target: &Target, addresses: Vec<SocketAddr>) -> Result<TcpStream> {
    let mut untried = addresses.into_iter();
    let mut attempts = FuturesUnordered::new();
    let mut failure = io::Error::other("it has no address");
    in_time(target, async move {
        loop {
            attempts.extend(untried.next().map(attempt));
            match timeout(HEAD_START, attempts.next()).await {
                Ok(Some(Ok(stream))) => return Ok(stream),
                Ok(Some(Err(error))) => failure = error,
                Ok(None) => return Err(failure),
                Err(_still_trying) => {}
            }
        }
    })
    .await
}

async fn attempt(address: SocketAddr) -> io::Result<TcpStream> {
    let socket = if address.is_ipv4() { TcpSocket::new_v4() } else { TcpSocket::new_v6() }?;
    // Otherwise a server that vanished would hold its tunnel for ever.
    socket.set_keepalive(true)?;
    socket.set_nodelay(true)?;
    socket.connect(address).await
}

async fn in_time<T>(target: &Target, step: impl Future<Output = io::Result<T>>) -> Result<T> {
    let outcome = timeout(TIMEOUT, step).await.map_err(|_| stalled(target, TIMEOUT))?;
    outcome.map_err(|error| failed(target, error))
}
