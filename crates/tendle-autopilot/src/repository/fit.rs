//! How a commit stands to the target. Every poll asks this of every open branch.

use std::collections::HashMap;

use tendle_core::Result;

use super::Repository;

#[derive(Clone)]
pub struct Fit {
    pub is_merged: bool,
    /// The first path that has one.
    pub conflict: Option<String>,
}

/// For one target, by commit.
#[derive(Default)]
pub(super) struct Fits {
    target: String,
    known: HashMap<String, Fit>,
}

impl Repository {
    pub fn fit(&self, commit: &str, target: &str) -> Result<Fit> {
        let mut fits = self.fits.borrow_mut();
        if fits.target != target {
            *fits = Fits { target: target.into(), known: HashMap::new() };
        }
        if let Some(known) = fits.known.get(commit) {
            return Ok(known.clone());
        }
        let merged = self.merge(commit, target)?;
        let conflict = merged.conflicts.into_iter().next();
        // A squash or a rebase leaves nothing to merge either.
        let is_merged = self.descends(target, commit)
            || (conflict.is_none() && merged.tree == self.tree_of(target)?);
        Ok(fits.known.entry(commit.into()).or_insert(Fit { is_merged, conflict }).clone())
    }
}
