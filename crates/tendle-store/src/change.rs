//! The units of writing. The journal holds them as JSON, so they are a format too.

use std::sync::Arc;

use serde::{Deserialize, Serialize};
use tendle_core::{
    Id, Moment, Name, Owner,
    event::Event,
    usage::{Charge, Tally},
};

use crate::{Cursor, KeyRecord, PoolRecord, SessionRecord};

/// Who pays for something.
#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub struct Scope {
    pub owner: Owner,
    pub session: Id,
    pub name: Name,
    pub pools: Vec<Id>,
}

impl Scope {
    /// The session, then its pools.
    pub fn accounts(&self) -> impl Iterator<Item = Id> {
        std::iter::once(self.session).chain(self.pools.iter().copied())
    }
}

impl From<&SessionRecord> for Scope {
    fn from(record: &SessionRecord) -> Self {
        let SessionRecord { owner, id, name, pools, .. } = record;
        Self { owner: *owner, session: *id, name: name.clone(), pools: pools.clone() }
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
    Pool(PoolRecord),
    Key(KeyRecord),
    KeyRemoved(Id),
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
    /// Whether it comes in such numbers that it should wait for others to be committed with.
    pub(crate) fn is_bulk(&self) -> bool {
        matches!(
            self,
            Self::Reserve { .. } | Self::Settle { .. } | Self::Report { .. } | Self::Cursor { .. }
        )
    }
}
