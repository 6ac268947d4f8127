//! An engineer for a repository that cannot exceed its policy.
//!
//! ```text
//!        ┌─► situation ─► tend ─► choose ─► turn ─► rest ─┐
//!        │   policy and   push,   a job     agent,        │
//!        │   target       merge             judge, check  │
//!        └────────────────────────────────────────────────┘
//! ```
//!
//! The loop is a session on the host and a client of the daemon. It may die at any instant: each
//! step is written in the book before it is taken, and can be taken twice. Calls block.

mod book;
mod choose;
mod control;
mod daemon;
mod dream;
pub mod eval;
pub mod history;
mod memory;
mod pace;
mod pilot;
mod prompt;
pub mod records;
mod repository;
mod sandbox;
pub mod setup;
mod situation;
pub mod status;
mod tend;
mod text;
mod turn;

use std::{
    cell::Cell,
    collections::BTreeMap,
    fs,
    path::{Path, PathBuf},
};

pub use control::{Launch, Pinned};
pub use dream::review::{Decided, Stats};
pub use prompt::brief::MAX_TASK_BYTES;
use tendle_api::{
    run::{Run, Start},
    session::Target,
};
use tendle_client::{home::Home, remote::Remote};
use tendle_core::{Code, Error, Name, Result, memory::Scope, sandbox::Mount};
use tendle_policy::Agent;
use tendle_snapshot::Listing;
pub use text::{counted, local_time};

use crate::{book::Book, daemon::Daemon, records::Orders};

const FOLDER: &str = "autopilot";

/// What only the command knows of this machine.
pub trait Host {
    fn variables(&self) -> &BTreeMap<String, String>;

    /// What any program gets, which includes no token.
    fn start(&self) -> Result<Start>;

    /// Makes `run` that of `agent`, adds to its home, and returns the tools that it is to see.
    fn fit(&self, run: &mut Run, files: &mut Listing, agent: Option<&Agent>) -> Result<Vec<Mount>>;

    /// Tells whoever watches. The text may be an agent's.
    fn say(&self, line: &str);
}

/// The autopilot of one repository, whether it runs or not. Clones share it, and so its caps.
pub struct Autopilot {
    /// Also that of the loop's session.
    pub name: Name,
    folder: PathBuf,
    book: Book,
    daemon: Daemon,
    /// How many of its writes the daemon has been told of.
    announced: Cell<u64>,
}

impl Autopilot {
    /// `scope` is that of the repository's memory.
    pub fn name_for(scope: &Scope) -> Name {
        let last = scope.as_str().rsplit_once('/').map(|(_, last)| last);
        let stem = last.filter(|it| !it.contains('@')).map(Name::resembling);
        let stem = stem.map_or(String::new(), |stem| format!("{stem}-"));
        let name = format!("autopilot-{stem}{:.6}", text::hash(&[scope.as_str()]).to_string());
        name.parse().expect("its parts are names")
    }

    /// Those that have been set up or started.
    pub fn names(home: &Home) -> Vec<Name> {
        let entries = fs::read_dir(home.0.join(FOLDER)).into_iter().flatten().flatten();
        entries.filter_map(|entry| entry.file_name().to_str()?.parse().ok()).collect()
    }

    pub fn open(home: &Home, name: Name) -> Result<Self> {
        let folder = home.0.join(FOLDER).join(name.as_str());
        tendle_private::make_folder(&folder)?;
        let (daemon, book) = (Daemon::new(Remote::local(home.clone()))?, Book::open(&folder)?);
        Ok(Self { name, announced: book.writes().into(), book, folder, daemon })
    }

    /// For the daemon itself: it opens only one that is there, and starts no other daemon.
    pub fn visit(home: &Home, name: Name) -> Result<Self> {
        if !home.0.join(FOLDER).join(name.as_str()).join(book::FILE).is_file() {
            return Err(Self::missing(&name));
        }
        Self::open(home, name).inspect(|it| it.daemon.is_patient.set(true))
    }

    pub fn missing(name: &Name) -> Error {
        let hint = "run `tendle autopilot setup` in a checkout";
        Error::new(Code::NotFound, format!("there is no autopilot '{name}'"), hint)
    }

    /// Tells those who watch, if it has written anything since it last did. They read everything
    /// anew when a daemon comes back, so it waits for none.
    fn announce(&self) {
        let writes = self.book.writes();
        if self.announced.replace(writes) != writes {
            self.with_daemon(async |remote| {
                if let Ok(Some(mut client)) = remote.connect_if_running().await {
                    let _ = client.announce_autopilot(&self.name).await;
                }
            });
        }
    }

    /// `checkout` becomes its own, unless it has one already.
    pub fn of(home: &Home, checkout: &Path, scope: Scope) -> Result<Self> {
        let autopilot = Self::open(home, Self::name_for(&scope))?;
        autopilot.book.update(|orders: &mut Orders| {
            if !orders.checkout.is_dir() {
                orders.checkout = checkout.into();
            }
            orders.scope = Some(scope);
        })?;
        autopilot.announce();
        Ok(autopilot)
    }

    /// For a command that has calls of its own to make.
    pub fn with_daemon<T>(&self, calls: impl AsyncFnOnce(&Remote) -> T) -> T {
        self.daemon.block_on(calls(&self.daemon.remote))
    }

    pub fn session(&self) -> Target {
        Target::Name(self.name.clone())
    }

    fn scope(&self) -> Result<Scope> {
        self.book.only::<Orders>()?.scope.ok_or_else(|| {
            Error::new(Code::NotFound, "it has never run", "run `tendle autopilot start`")
        })
    }
}
