//! What an autopilot has done, a page at a time.

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use tendle_api::Version;
use tendle_core::{Code, Error, Result};

use crate::{
    Autopilot,
    book::Record,
    records::{Change, Dream, Turn},
    status::{ChangeView, TurnView},
};

const USUAL_LIMIT: u32 = 20;
const MAX_LIMIT: u32 = 100;

#[derive(Clone, Copy, Debug, Default, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Paging {
    /// The `next` of the page before.
    pub before: Option<u64>,
    /// From 1 to 100. Without it, 20.
    pub limit: Option<u32>,
}

#[derive(Debug, Serialize, JsonSchema)]
#[schemars(rename = "{T}Page")]
pub struct Page<T> {
    pub schema_version: Version<1>,
    /// Newest first.
    pub items: Vec<T>,
    /// Null on the last page.
    pub next: Option<u64>,
}

impl Autopilot {
    pub fn turns(&self, paging: Paging) -> Result<Page<TurnView>> {
        self.page::<Turn, _>(paging)
    }

    pub fn changes(&self, paging: Paging) -> Result<Page<ChangeView>> {
        self.page::<Change, _>(paging)
    }

    pub fn dreams(&self, paging: Paging) -> Result<Page<Dream>> {
        self.page::<Dream, _>(paging)
    }

    fn page<T: Record, View: From<T>>(&self, paging: Paging) -> Result<Page<View>> {
        let limit = paging.limit.unwrap_or(USUAL_LIMIT);
        if !(1..=MAX_LIMIT).contains(&limit) {
            let message = format!("a page has from 1 to {MAX_LIMIT} items");
            return Err(Error::new(Code::InvalidValue, message, "ask for a `limit` in that range"));
        }
        let mut records = self.book.before::<T>(paging.before.unwrap_or(u64::MAX), limit + 1)?;
        let has_more = records.len() > limit as usize;
        records.truncate(limit as usize);
        let next = records.last().map(Record::id).filter(|_| has_more);
        let items = records.into_iter().map(View::from).collect();
        Ok(Page { schema_version: Version, items, next })
    }
}
