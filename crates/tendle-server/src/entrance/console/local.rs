//! The console of the daemon's own user, on 127.0.0.1. Its tokens are in a folder of their own, so
//! they open nothing on a team's listener, and a machine that has them has not served.
//!
//! While no daemon listens, another user can take the port and be sent an open page's token. So
//! the tokens and the port outlive only a daemon that was replaced at once.

use std::{
    fs, io,
    net::Ipv4Addr,
    path::{Path, PathBuf},
    sync::Arc,
};

use serde::{Deserialize, Serialize};
use tendle_accounts::Accounts;
use tendle_core::{Code, Context, Error, Owner, Result};
use tokio::net::TcpListener;

use crate::{
    Server,
    entrance::{
        Realm,
        listener::{self, Listener},
        now, router,
        setting::Setting,
        site::Site,
    },
};

const FOLDER: &str = "console";
const FILE: &str = "listener.json";
const VERSION: u32 = 1;

pub struct Local {
    listener: Listener,
    accounts: Arc<Accounts>,
}

/// Not synced, since it means nothing after a reboot.
#[derive(Serialize, Deserialize)]
struct Place {
    version: u32,
    port: u16,
    boot: String,
}

fn folder(home: &Path) -> PathBuf {
    home.join(FOLDER)
}

fn boot() -> Result<String> {
    tendle_keeper::sandbox::boot_id().doing("tell this boot from others")
}

fn stored_port(home: &Path) -> Option<u16> {
    let place: Place = serde_json::from_slice(&fs::read(folder(home).join(FILE)).ok()?).ok()?;
    (place.version == VERSION && place.boot == boot().ok()?).then_some(place.port)
}

/// Whether a page may be waiting for this state directory's daemon.
pub fn has_console(home: &Path) -> bool {
    stored_port(home).is_some()
}

fn forget(home: &Path) -> Result<()> {
    match fs::remove_dir_all(folder(home)) {
        Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(()),
        outcome => outcome.doing("remove the console's tokens"),
    }
}

fn bind(port: u16) -> Result<(TcpListener, u16)> {
    listener::bind((Ipv4Addr::LOCALHOST, port).into()).map_err(|error| {
        let message = format!("cannot listen on 127.0.0.1:{port}: {error}");
        Error::new(Code::Io, message, "choose another port with `tendle console --port PORT`")
    })
}

impl Local {
    fn start(server: &Arc<Server>, (socket, port): (TcpListener, u16)) -> Result<Self> {
        let folder = folder(&server.entrance.home);
        let place = Place { version: VERSION, port, boot: boot()? };
        fs::create_dir_all(&folder)
            .and_then(|()| fs::write(folder.join(FILE), serde_json::to_vec(&place)?))
            .doing("store the console's port")?;
        let accounts = Arc::new(Accounts::open(&folder)?);
        let site = Arc::new(Site::new(Setting::on_loopback(port))?);
        let router = router(server, Realm { accounts: accounts.clone(), is_team: false });
        Ok(Self { listener: Listener::start(socket, site, router), accounts })
    }

    /// Returns how many tokens it had.
    async fn close(self) -> usize {
        let count = self.accounts.tokens(None, now()).len();
        self.listener.close().await;
        // They go with the folder in any case.
        let _ = self.accounts.revoke_all(Owner::LOCAL).await;
        count
    }
}

impl Server {
    /// Listens, unless it does already. Another port ends the tokens of the one before.
    pub(crate) async fn open_console(
        self: &Arc<Self>,
        port: Option<u16>,
    ) -> Result<(Arc<Site>, Arc<Accounts>)> {
        let mut slot = self.entrance.console.lock().await;
        let is_there = |local: &&Local| {
            port.is_none_or(|port| [0, local.listener.site().setting.listen.port()].contains(&port))
        };
        let local = match slot.as_ref().filter(is_there) {
            Some(local) => local,
            None => {
                let bound = bind(port.unwrap_or(0))?;
                self.end_console(slot.take()).await?;
                slot.insert(Local::start(self, bound)?)
            }
        };
        Ok((local.listener.site(), local.accounts.clone()))
    }

    /// Returns how many browsers were signed in.
    pub async fn close_console(&self) -> Result<usize> {
        let mut slot = self.entrance.console.lock().await;
        self.end_console(slot.take()).await
    }

    async fn end_console(&self, local: Option<Local>) -> Result<usize> {
        let count = match local {
            Some(local) => local.close().await,
            None => 0,
        };
        forget(&self.entrance.home).map(|()| count)
    }

    /// For a new daemon. `was_stopped`: the one before it neither died nor became this one.
    pub async fn resume_console(self: &Arc<Self>, was_stopped: bool) {
        let (home, mut slot) = (&self.entrance.home, self.entrance.console.lock().await);
        if let Some(port) = stored_port(home).filter(|_| !was_stopped) {
            match bind(port).and_then(|bound| Local::start(self, bound)) {
                Ok(local) => return *slot = Some(local),
                Err(error) => tracing::error!("the console is closed, and signed out: {error}"),
            }
        }
        if let Err(error) = forget(home) {
            tracing::error!("{error}");
        }
    }

    pub(crate) async fn console_accounts(&self) -> Option<Arc<Accounts>> {
        self.entrance.console.lock().await.as_ref().map(|local| local.accounts.clone())
    }
}
