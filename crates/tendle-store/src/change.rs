//! The units of writing. The journal holds them as JSON, so they are a format too.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tendle_core::{
    Id, Moment, Name, Owner,
    checkpoint::Checkpoint,
    event::Event,
    usage::{Charge, Tally},
};

use crate::{
    AccountRecord, Cursor, KeyRecord, NotifierRecord, Part, PoolRecord, SessionRecord, TeamRecord,
};

/// Who pays for something.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scope {
    pub owner: Owner,
    pub session: Id,
    pub name: Name,
    pub pools: Vec<Id>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub ancestors: Vec<Id>,
}

/// Stands for a session in the ledger, where memory has paid for embeddings.
pub(crate) const MEMORY: Id = Id(1);

impl Scope {
    /// Memory uses a key of the local user, whose pool `all` this is.
    pub fn of_memory(pool: Id) -> Self {
        let (owner, name) = (Owner::LOCAL, Name::resembling("memory"));
        Self { owner, session: MEMORY, name, pools: vec![pool], ancestors: Vec::new() }
    }

    /// The session, then its ancestors, then its pools.
    pub fn accounts(&self) -> impl Iterator<Item = Id> {
        [self.session].into_iter().chain(self.ancestors.iter().chain(&self.pools).copied())
    }

    /// The rows of the session, and those of its ancestors' forks. These have runs.
    pub(crate) fn lineage(&self) -> impl Iterator<Item = Id> {
        [self.session].into_iter().chain(self.ancestors.iter().copied().map(forks_of))
    }
}

/// Where the ledger sums what a session's forks spend, apart from its own.
pub(crate) fn forks_of(session: Id) -> Id {
    Id(!session.0)
}

impl From<&SessionRecord> for Scope {
    fn from(record: &SessionRecord) -> Self {
        let SessionRecord { owner, id, name, pools, ancestors, .. } = record.clone();
        Self { owner, session: id, name, pools, ancestors }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Posting {
    pub scope: Arc<Scope>,
    pub at: Moment,
    pub charge: Charge,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Change {
    Session(Arc<SessionRecord>),
    SessionRemoved(Id),
    /// A person has started the session, so its limits per run begin again.
    NewRun(Id),
    Checkpoint(Id, Checkpoint),
    CheckpointRemoved(Id, u64),
    Part(Id, Part),
    PartRemoved(Id, String),
    Pool(PoolRecord),
    Account(AccountRecord),
    Team(TeamRecord),
    Key(KeyRecord),
    KeyRemoved(Id),
    Notifier(NotifierRecord),
    NotifierRemoved(Owner),
    /// A call is about to go out. If it is never settled, the next start charges `posting`.
    Reserve {
        call: u64,
        posting: Posting,
    },
    Settle {
        call: u64,
        posting: Posting,
    },
    /// Usage lines of one model.
    Report {
        scope: Arc<Scope>,
        at: Moment,
        model: String,
        tally: Tally,
    },
    /// `sequences` are the words of the set of sequence numbers that have changed; 0 forgets one.
    Cursor {
        session: Id,
        cursor: Cursor,
        sequences: Vec<(u64, u64)>,
    },
    Event(Event),
}

impl Change {
    /// Who gets an event when this is committed.
    pub(crate) fn announced_to(&self) -> Option<Owner> {
        match self {
            Self::Event(event) => Some(event.owner),
            Self::Settle { posting, .. } => Some(posting.scope.owner),
            Self::Report { scope, .. } => Some(scope.owner),
            _ => None,
        }
    }

    /// Whether it comes in such numbers that it should wait for others to be committed with.
    pub(crate) fn is_bulk(&self) -> bool {
        matches!(
            self,
            Self::Reserve { .. }
                | Self::Settle { .. }
                | Self::Report { .. }
                | Self::Cursor { .. }
                | Self::Part(_, Part::Standing(_))
        )
    }
}
