//! Accepts a session's model calls on the listener that its keeper lends.

use std::{io, net::SocketAddr, os::fd::OwnedFd, sync::Arc, time::Duration};

use tendle_gateway::door::Door;
use tokio::{
    net::{TcpListener, TcpStream},
    task::{JoinHandle, JoinSet},
    time::{sleep, timeout},
};

use crate::{Engine, purse::Purse, session::Session};

/// More wait in the kernel's queue, so one session cannot take all the daemon's descriptors.
const MAX_CONNECTIONS: usize = 4096;
/// Long enough for another user to be told no.
const STRANGER_PATIENCE: Duration = Duration::from_millis(500);

/// Dropping it closes the session's connections.
pub struct Listener(JoinHandle<()>);

impl Listener {
    pub fn start(
        engine: &Arc<Engine>,
        session: &Arc<Session>,
        socket: OwnedFd,
    ) -> io::Result<Self> {
        let socket = std::net::TcpListener::from(socket);
        socket.set_nonblocking(true)?;
        let socket = TcpListener::from_std(socket)?;
        let purse = Purse::new(engine.clone(), session.clone());
        let door = Door::new(engine.gateway.clone(), purse, session.record().token.clone());
        Ok(Self(tokio::spawn(accept(engine.clone(), door, socket))))
    }
}

impl Drop for Listener {
    fn drop(&mut self) {
        self.0.abort();
    }
}

async fn accept(engine: Arc<Engine>, door: Arc<Door<Purse>>, socket: TcpListener) {
    let (mut connections, mut closing) = (JoinSet::new(), engine.closing.subscribe());
    loop {
        let is_open = !*closing.borrow_and_update() && connections.len() < MAX_CONNECTIONS;
        tokio::select! {
            biased;
            _ = closing.changed() => {}
            Some(_) = connections.join_next() => {}
            accepted = socket.accept(), if is_open => match accepted {
                Ok((stream, _)) if is_stranger(&stream) => {
                    let refusal = timeout(STRANGER_PATIENCE, door.clone().serve(stream, true));
                    connections.spawn(async { drop(refusal.await) });
                }
                Ok((stream, _)) => drop(connections.spawn(door.clone().serve(stream, false))),
                // Out of descriptors, most likely. The call stays in the queue.
                Err(_) => sleep(Duration::from_millis(50)).await,
            },
        }
    }
}

/// On a kernel that cannot tell, the token in the base URL is what keeps other users out.
fn is_stranger(stream: &TcpStream) -> bool {
    let (Ok(SocketAddr::V4(peer)), Ok(SocketAddr::V4(local))) =
        (stream.peer_addr(), stream.local_addr())
    else {
        return true;
    };
    tendle_keeper::peer::is_stranger(peer, local).unwrap_or(false)
}
