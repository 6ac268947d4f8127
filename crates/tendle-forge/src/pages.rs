//! Reads a list to its end. One that is too long is an error, never a shorter list.

use std::time::{Duration, Instant};

use serde::de::DeserializeOwned;
use serde_json::Value;
use tendle_core::Result;

use crate::{Forge, Kind, reply::Reply};

const MOST_PAGES: usize = 100;
const MOST_BYTES: usize = 128 << 20;
const PATIENCE: Duration = Duration::from_secs(300);

/// The address of a list's first page.
pub struct List {
    pub url: String,
    size: usize,
    /// Where the items are, if a page is an object.
    field: Option<&'static str>,
    /// Whether a page can be asked for by its number.
    is_numbered: bool,
}

impl List {
    pub fn within(self, field: &'static str) -> Self {
        Self { field: Some(field), ..self }
    }

    pub fn by_cursor(self) -> Self {
        Self { is_numbered: false, ..self }
    }
}

impl Forge {
    pub(crate) fn list(&self, path: &str) -> List {
        self.list_at(&self.url(path))
    }

    pub(crate) fn list_at(&self, url: &str) -> List {
        let (key, size) = match self.place.kind {
            Kind::GitHub => ("per_page", 100),
            Kind::Gitea => ("limit", 50),
        };
        let joint = if url.contains('?') { '&' } else { '?' };
        List { url: format!("{url}{joint}{key}={size}"), size, field: None, is_numbered: true }
    }

    pub(crate) fn all<T: DeserializeOwned>(&self, list: List) -> Result<Vec<T>> {
        self.read_on(&list, self.fetch(&list.url)?)
    }

    /// `None` if the list is withheld, which is then believed for a `while_`.
    pub(crate) fn all_if_shown<T: DeserializeOwned>(
        &self,
        list: List,
        while_: Duration,
    ) -> Result<Option<Vec<T>>> {
        let first = self.fetch_sparingly(&list.url, while_)?;
        if first.is_withheld() { Ok(None) } else { self.read_on(&list, first).map(Some) }
    }

    fn read_on<T: DeserializeOwned>(&self, list: &List, mut reply: Reply) -> Result<Vec<T>> {
        let (started, mut items, mut bytes) = (Instant::now(), Vec::new(), 0);
        for number in 1..=MOST_PAGES {
            let mut page: Value = self.read(&reply)?;
            if let Some(field) = list.field {
                page = page.get_mut(field).ok_or_else(|| self.garbled(&reply))?.take();
            }
            // Gitea writes an empty list as null.
            let page = serde_json::from_value::<Option<Vec<T>>>(page);
            let page = page.map_err(|_| self.garbled(&reply))?.unwrap_or_default();
            let count = page.len();
            items.extend(page);

            // An ETag covers only the body, so a full last page stays the same when another follows.
            let is_full = count >= list.size && list.is_numbered;
            let following = format!("{}&page={}", list.url, number + 1);
            let next = match self.place.kind {
                Kind::GitHub => reply.next.take().or(is_full.then_some(following)),
                // Its links name the address that it believes it has, and some lists have none.
                // The total counts items that it leaves out, so even an empty page may not be last.
                Kind::Gitea => {
                    let total = reply.total.unwrap_or(0);
                    let is_short = total > if count > 0 { items.len() } else { number * list.size };
                    (reply.next.is_some() || is_full || is_short).then_some(following)
                }
            };
            let Some(next) = next else { return Ok(items) };
            bytes += reply.body.len();
            if bytes > MOST_BYTES || started.elapsed() > PATIENCE {
                break;
            }
            reply = self.fetch(&next)?;
        }
        Err(self.unavailable(format!("the list at {} is too long to read", reply.asked)))
    }
}
