//! Accepts a session's connections on the listeners that its keeper lends.

mod forward;
mod held;
mod policy;

use std::{io, net::SocketAddr, os::fd::OwnedFd, path::Path, sync::Arc, time::Duration};

pub use forward::Forwards;
pub use held::{Held, note_gone_out};
use tendle_gateway::{door::Door, egress};
use tokio::{
    net::{TcpListener, TcpStream},
    task::JoinSet,
    time::{sleep, timeout},
};

use crate::{Engine, purse::Purse, session::Session};

/// More wait in the kernel's queue, so one session cannot take all the daemon's descriptors.
const MAX_CALLS: usize = 4096;
const MAX_TUNNELS: usize = 512;
/// Long enough for another user to be told no.
const STRANGER_PATIENCE: Duration = Duration::from_millis(500);

/// Dropping it closes the session's connections.
pub struct Listener {
    tasks: JoinSet<()>,
    door: Arc<Door<Purse>>,
    recordings: held::Recordings,
    pub forwards: Forwards,
}

impl Listener {
    /// `sockets` are the gateway's listener, and in a sandbox the egress proxy's too.
    pub fn start(
        engine: &Arc<Engine>,
        session: &Arc<Session>,
        sockets: Vec<OwnedFd>,
    ) -> io::Result<Self> {
        let mut sockets = sockets.into_iter().map(|socket| {
            let socket = std::net::TcpListener::from(socket);
            socket.set_nonblocking(true).and_then(|()| TcpListener::from_std(socket))
        });
        let gateway = sockets.next().ok_or(io::ErrorKind::UnexpectedEof)??;
        let purse = Purse::new(engine.clone(), session.clone());
        let door = Door::new(engine.gateway.clone(), purse, session.record().token.clone());
        let (mut tasks, recordings) = (JoinSet::new(), held::Recordings::default());
        let (engine, for_calls) = (engine.clone(), door.clone());
        match sockets.next().transpose()? {
            None => {
                let serve = move |stream| serve_on_host(for_calls.clone(), stream);
                tasks.spawn(accept(engine, gateway, MAX_CALLS, serve));
            }
            Some(proxy) => {
                let policy = Arc::new(policy::Egress::new(engine.clone(), session.clone()));
                let serve = move |stream| egress::serve(policy.clone(), stream);
                tasks.spawn(accept(engine.clone(), proxy, MAX_TUNNELS, serve));
                let recordings = recordings.clone();
                let serve = move |stream| recordings.serve(for_calls.clone(), stream, Vec::new());
                tasks.spawn(accept(engine, gateway, MAX_CALLS, serve));
            }
        }
        Ok(Self { tasks, door, recordings, forwards: Forwards::default() })
    }

    /// Adds the calls that have had no answer yet to an image.
    pub fn save_calls(&self, image: &Path, with_those_gone_out: bool) -> io::Result<()> {
        self.recordings.save(image, with_those_gone_out)
    }

    /// Answers them, now that their program is back.
    pub fn take_up(&mut self, held: Held) {
        for (stream, request) in held.0 {
            self.tasks.spawn(self.recordings.serve(self.door.clone(), stream, request));
        }
    }
}

async fn accept<Served: Future<Output = ()> + Send + 'static>(
    engine: Arc<Engine>,
    socket: TcpListener,
    most: usize,
    serve: impl Fn(TcpStream) -> Served,
) {
    let (mut connections, mut closing) = (JoinSet::new(), engine.closing.subscribe());
    loop {
        let is_open = !*closing.borrow_and_update() && connections.len() < most;
        tokio::select! {
            biased;
            _ = closing.changed() => {}
            Some(_) = connections.join_next() => {}
            accepted = socket.accept(), if is_open => match accepted {
                Ok((stream, _)) => {
                    let _ = stream.set_nodelay(true);
                    connections.spawn(serve(stream));
                }
                // Out of descriptors, most likely. The connection stays in the queue.
                Err(_) => sleep(Duration::from_millis(50)).await,
            },
        }
    }
}

/// Every user of the machine can reach the host's loopback.
async fn serve_on_host(door: Arc<Door<Purse>>, stream: TcpStream) {
    match is_stranger(&stream) {
        true => drop(Box::pin(timeout(STRANGER_PATIENCE, door.serve(stream, true))).await),
        false => door.serve(stream, false).await,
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
