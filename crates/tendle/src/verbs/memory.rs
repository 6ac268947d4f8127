//! The memory verbs, and the scope that they are for.

mod attach;
mod entry;
pub mod model;
mod overview;
mod prune;
mod recall;
mod transfer;

use std::path::Path;

use tendle_api::memory::{Change, In, Link, Whole};
use tendle_core::{
    Context, Result,
    memory::{Relation, Scope},
};
use tendle_memory::cite::Folder;

use crate::{cli, home::Home, output::Printer, remote::Remote};

/// Outside any repository.
const DEFAULT_SCOPE: &str = "default";
/// In the state directory.
const SCOPES: &str = "scopes";

#[derive(clap::Args)]
pub struct Args {
    /// Use this scope, and not the repository's
    #[arg(long, global = true)]
    scope: Option<Scope>,
    #[command(subcommand)]
    verb: Verb,
}

#[derive(clap::Subcommand)]
enum Verb {
    /// Remember something
    Write(entry::Write),
    /// Find what is remembered, best match first
    Recall(recall::Args),
    /// Add the entries of a JSON Lines file, all or none. `-` is stdin
    Import { file: std::path::PathBuf },
    /// Print every entry
    Export(transfer::Export),
    /// Show an entry with its history
    Inspect { id: String },
    /// Show the edges around an entry
    Graph { id: String },
    /// Make an entry fade later
    Reinforce { id: String },
    /// Replace an entry's text. Its id and history stay
    Revise(entry::Revise),
    /// Move an entry to the long-term tier
    Promote { id: String },
    /// Move an entry to the short-term tier
    Demote { id: String },
    /// Delete an entry, with its history and edges
    Forget { id: String },
    /// Propose an edge between two entries
    Link {
        from: String,
        #[arg(value_name = "related|supports|contradicts|refines|supersedes")]
        relation: Relation,
        to: String,
    },
    /// Accept a proposed edge
    Accept { edge: String },
    /// Reject an edge
    Reject { edge: String },
    /// Delete what is archived or superseded
    Prune {
        /// Do not ask first
        #[arg(short, long)]
        yes: bool,
    },
    /// Count the entries, and list the scopes
    Stats,
    /// Show or choose what turns entries into vectors
    Model(model::Args),
    /// Make every vector again
    Reindex,
    /// Give a session the memory tools, or a place for its own memory
    Attach(attach::Args),
    /// Take that away. What it has stored stays
    Detach {
        #[arg(value_parser = cli::session)]
        name: tendle_api::session::Target,
    },
}

pub struct Place {
    pub scope: Scope,
    folder: Folder,
}

/// The one around `start` or the current folder, or else that folder itself.
pub fn repository(start: Option<&Path>) -> Result<Folder> {
    let here = start.unwrap_or(".".as_ref()).canonicalize().doing("find the folder to work in")?;
    Ok(Folder(tendle_workspace::top_of(&here).unwrap_or(&here).into()))
}

impl Place {
    pub fn find(named: Option<Scope>) -> Result<Self> {
        Self::of(None, named)
    }

    pub fn of(start: Option<&Path>, named: Option<Scope>) -> Result<Self> {
        let folder = repository(start)?;
        let own = || {
            tendle_workspace::identity(&folder.0, &Home::locate()?.0.join(SCOPES))?
                .unwrap_or(DEFAULT_SCOPE.into())
                .try_into()
        };
        Ok(Self { scope: named.map_or_else(own, Ok)?, folder })
    }

    fn with<T>(&self, request: T) -> In<T> {
        In { scope: self.scope.clone(), request }
    }

    fn whole(&self) -> Whole {
        Whole { scope: self.scope.clone() }
    }
}

pub async fn execute(Args { scope, verb }: Args, remote: &Remote, out: Printer) -> Result<()> {
    let place = || Place::find(scope.clone());
    let change = async |change| entry::change(change, &place()?, remote, out).await;
    let link = async |link| overview::link(link, &place()?, remote, out).await;
    match verb {
        Verb::Write(args) => entry::write(args, &place()?, remote, out).await,
        Verb::Recall(args) => recall::execute(args, &place()?, remote, out).await,
        Verb::Import { file } => transfer::import(&file, &place()?, remote, out).await,
        Verb::Export(args) => transfer::export(args, &place()?, remote).await,
        Verb::Inspect { id } => entry::inspect(id, &place()?, remote, out).await,
        Verb::Graph { id } => overview::graph(id, &place()?, remote, out).await,
        Verb::Reinforce { id } => change(Change::Reinforce { id }).await,
        Verb::Revise(args) => change(args.into_change(&repository(None)?)?).await,
        Verb::Promote { id } => change(Change::Promote { id }).await,
        Verb::Demote { id } => change(Change::Demote { id }).await,
        Verb::Forget { id } => change(Change::Forget { id }).await,
        Verb::Link { from, relation, to } => link(Link::Propose { from, relation, to }).await,
        Verb::Accept { edge } => link(Link::Accept { id: edge }).await,
        Verb::Reject { edge } => link(Link::Reject { id: edge }).await,
        Verb::Prune { yes } => prune::execute(yes, &place()?, remote, out).await,
        Verb::Stats => overview::stats(&place()?, remote, out).await,
        Verb::Model(args) => model::execute(args, remote, out).await,
        Verb::Reindex => model::reindex(remote, out).await,
        Verb::Attach(args) => attach::attach(args, scope, remote, out).await,
        Verb::Detach { name } => attach::detach(name, remote, out).await,
    }
}
