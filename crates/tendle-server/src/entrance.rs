//! The way in over TCP, for a team and for the console: a listener, the pages and OAuth routes that
//! lead to a token, and the check of that token before any other route.

pub(crate) mod audit;
pub(crate) mod bearer;
pub(crate) mod console;
mod line;
mod listener;
mod oauth;
mod pages;
mod setting;
mod site;
mod tls;
pub(crate) mod visitor;

use std::{
    io,
    path::PathBuf,
    sync::{Arc, OnceLock},
    time::{Duration, SystemTime},
};

use axum::{
    Extension, Router,
    middleware::{from_fn, from_fn_with_state},
};
pub use console::local::has_console;
use listener::Listener;
use setting::Setting;
pub use setting::is_serving;
use site::Site;
pub(crate) use site::is_on_loopback;
use tendle_accounts::{Accounts, Link, Purpose};
use tendle_api::serve::{Serve, Serving};
use tendle_core::{Code, Error, Moment, Owner, Result};

use crate::{Server, routes, table::Table};

const SETUP_LIFE: Duration = Duration::from_secs(86_400);
const LONGEST_RETRY: Duration = Duration::from_secs(60);

pub struct Entrance {
    pub(crate) home: PathBuf,
    /// Unopened on a machine that has never served.
    accounts: OnceLock<Arc<Accounts>>,
    listener: tokio::sync::Mutex<Option<Listener>>,
    console: tokio::sync::Mutex<Option<console::local::Local>>,
    /// Held while the first administrator is made, so that there is one.
    setup: tokio::sync::Mutex<()>,
}

/// Whose tokens a listener takes.
#[derive(Clone)]
pub(crate) struct Realm {
    accounts: Arc<Accounts>,
    /// Or else it is the console of the daemon's own user.
    is_team: bool,
}

impl Realm {
    fn admits(&self, server: &Server, owner: Owner) -> bool {
        !self.is_team || server.engine.account(owner).is_some_and(|it| !it.is_disabled)
    }
}

pub(crate) fn now() -> Moment {
    SystemTime::now().into()
}

fn not_serving() -> Error {
    Error::new(Code::WrongState, "this tendle serves no team", "run `tendle serve` on its machine")
}

impl Entrance {
    pub fn new(home: PathBuf) -> Self {
        Self {
            home,
            accounts: OnceLock::new(),
            listener: None.into(),
            console: None.into(),
            setup: ().into(),
        }
    }

    fn has_served(&self) -> bool {
        self.accounts.get().is_some() || self.home.join(tendle_accounts::DATABASE).exists()
    }

    pub(crate) fn accounts(&self) -> Result<&Arc<Accounts>> {
        if self.has_served() { self.open_accounts() } else { Err(not_serving()) }
    }

    fn open_accounts(&self) -> Result<&Arc<Accounts>> {
        match self.accounts.get() {
            Some(accounts) => Ok(accounts),
            None => {
                Accounts::open(&self.home).map(|opened| self.accounts.get_or_init(|| opened.into()))
            }
        }
    }

    /// What goes before the path of a link.
    pub(crate) async fn url(&self) -> Result<String> {
        let listener = self.listener.lock().await;
        listener.as_ref().map(|listener| listener.site().url.clone()).ok_or_else(not_serving)
    }

    /// Ends an account's tokens, its links and the connections that it has open.
    pub(crate) async fn revoke_all(&self, owner: Owner) -> Result<()> {
        if self.has_served() { self.accounts()?.revoke_all(owner).await } else { Ok(()) }
    }

    /// Writes what the audit log still has in memory.
    pub async fn close(&self) {
        if let Some(accounts) = self.accounts.get() {
            let _ = accounts.flush().await;
        }
    }
}

/// The routes that lead to a token. The socket has none of them.
pub(crate) fn sign_in() -> Table {
    pages::table().and(oauth::table()).all_up_to(visitor::MAX_FORM_BYTES).and(console::table())
}

/// The token is checked for every path that is not named here, and so also for a new route.
fn router(server: &Arc<Server>, realm: Realm) -> Router {
    let open = if realm.is_team { sign_in() } else { console::table() };
    routes::router()
        .layer(from_fn_with_state(server.clone(), audit::requests))
        .layer(from_fn_with_state(server.clone(), bearer::check))
        .layer(from_fn(visitor::screen))
        .merge(visitor::guarded(open.into_routes()))
        .layer(Extension(realm))
        .with_state(server.clone())
}

impl Server {
    /// A setting that fails leaves the one before it at work.
    pub(crate) async fn start_serving(self: &Arc<Self>, wanted: Serve) -> Result<Serving> {
        let mut listener = self.entrance.listener.lock().await;
        let site = self.listen(&mut listener, Setting::after(&self.entrance.home, wanted)?).await?;
        let mut setup_link = None;
        if !self.has_administrator()? {
            let link =
                Link { purpose: Purpose::Setup, owner: None, expires: now().plus(SETUP_LIFE) };
            setup_link = Some(site.url.clone() + &self.entrance.accounts()?.make_link(link).await?);
        }
        let (listen, url) = (Some(site.setting.listen.to_string()), Some(site.url.clone()));
        Ok(Serving { listen, url, setup_link, ..Serving::default() })
    }

    pub(crate) async fn stop_serving(&self) -> Result<Serving> {
        let mut listener = self.entrance.listener.lock().await;
        Setting::turn_off(&self.entrance.home)?;
        if let Some(listener) = listener.take() {
            listener.close().await;
        }
        Ok(Serving::default())
    }

    /// For a new daemon. At boot the address or the certificate may not be there yet, so it persists.
    pub async fn resume_serving(self: &Arc<Self>) {
        let Err(error) = self.listen_as_stored().await else { return };
        tracing::error!("cannot serve the team, and will keep trying: {error}");
        let server = self.clone();
        tokio::spawn(async move {
            let mut pause = Duration::from_millis(100);
            while server.listen_as_stored().await.is_err() {
                tokio::time::sleep(pause).await;
                pause = LONGEST_RETRY.min(pause * 2);
            }
        });
    }

    async fn listen_as_stored(self: &Arc<Self>) -> Result<()> {
        let mut listener = self.entrance.listener.lock().await;
        match Setting::read(&self.entrance.home)? {
            Some(setting) if setting.is_on && listener.is_none() => {
                self.listen(&mut listener, setting).await.map(drop)
            }
            _ => Ok(()),
        }
    }

    async fn listen(
        self: &Arc<Self>,
        slot: &mut Option<Listener>,
        setting: Setting,
    ) -> Result<Arc<Site>> {
        let (home, address) = (&self.entrance.home, setting.listen);
        let site = Site::new(setting)?;
        let realm = Realm { accounts: self.entrance.open_accounts()?.clone(), is_team: true };
        // On the same address only the certificate and the like change, and connections stay.
        if let Some(listener) = slot.as_ref().filter(|it| it.site().setting.listen == address) {
            site.setting.write(home)?;
            return Ok(listener.adopt(site));
        }
        let mut bound = listener::bind(address);
        let is_in_use = bound.as_ref().is_err_and(|error| error.kind() == io::ErrorKind::AddrInUse);
        if let Some(old) =
            slot.take_if(|it| is_in_use && it.site().setting.listen.port() == address.port())
        {
            // Our own listener is in the way, as from 127.0.0.1 to 0.0.0.0.
            let former = old.site();
            old.close().await;
            bound = listener::bind(address);
            if let (Err(_), Ok((socket, _))) = (&bound, listener::bind(former.setting.listen)) {
                *slot = Some(Listener::start(socket, former, router(self, realm.clone())));
            }
        }
        let (socket, port) = bound.map_err(|error| {
            let hint = match error.kind() {
                std::io::ErrorKind::PermissionDenied => "a port below 1024 needs root; choose one such as 8443, or use a proxy with `--behind-proxy`",
                _ => "choose another address with `tendle serve --listen ADDR`",
            };
            Error::new(Code::Io, format!("cannot listen on {address}: {error}"), hint)
        })?;
        let site = Arc::new(site.on_port(port)?);
        site.setting.write(home)?;
        if let Some(old) = slot.replace(Listener::start(socket, site.clone(), router(self, realm)))
        {
            old.close().await;
        }
        Ok(site)
    }

    /// One who can sign in.
    fn has_administrator(&self) -> Result<bool> {
        let accounts = self.entrance.accounts()?;
        let mut all = self.engine.accounts().into_iter();
        Ok(all.any(|it| it.is_admin && !it.is_disabled && accounts.has_password(it.id)))
    }
}
