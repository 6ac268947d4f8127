//! Unpacked trees that overlays share as their lower layers.
//!
//! `bases/NAME/files` is never synced. `checked`, beside it, says in which boot it was last known
//! to be right, and its own mtime says when the base was last chosen.

mod choose;

use std::{
    cmp::Reverse,
    fs, iter,
    path::{Path, PathBuf},
};

use rustix::fs::CWD;
use tendle_core::{Context, Digest, Result};

use crate::{
    Progress, Store,
    disk::{
        access, linux,
        scan::{Scan, Source},
        stat_cache::StatCache,
        write::{Form, Writer},
    },
    objects::{Effort, Intake},
    record,
    store::fill_new,
    trash,
    tree::pairs::Comparer,
};

const FILES: &str = "files";
const UNFINISHED: &str = "new";
const CHECKED: &str = "checked";

/// How many unused bases an ordinary collection leaves.
const SPARE: usize = 3;

/// A full base holds all of its tree. A thin one holds only its difference from the full base of
/// `under`, so an overlay never has more than two lower layers.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Base {
    pub tree: Digest,
    pub under: Option<Digest>,
}

impl Base {
    fn full(tree: Digest) -> Self {
        Self { tree, under: None }
    }

    pub fn trees(self) -> impl Iterator<Item = Digest> {
        iter::once(self.tree).chain(self.under)
    }

    fn name(self) -> String {
        self.trees().map(|tree| tree.to_string()).collect::<Vec<_>>().join(".")
    }

    fn named(name: &str) -> Option<Self> {
        Some(match name.split_once('.') {
            Some((tree, under)) => {
                Self { tree: tree.parse().ok()?, under: Some(under.parse().ok()?) }
            }
            None => Self::full(name.parse().ok()?),
        })
    }
}

impl Store {
    /// Its layers, from the top down.
    pub(crate) fn ready_base(&self, base: Base, progress: &Progress) -> Result<Vec<PathBuf>> {
        self.pin_base(base);
        let layers = iter::once(base).chain(base.under.map(Base::full));
        // The bottom first: what it mends, the layer above may need.
        let mut layers: Vec<_> =
            layers.rev().map(|it| self.ready_layer(it, progress)).collect::<Result<_>>()?;
        layers.reverse();
        Ok(layers)
    }

    pub(crate) fn pin_base(&self, base: Base) {
        base.trees().for_each(|tree| self.pins.pin(tree));
    }

    /// How a layer that lies on this tree, or on nothing, is read.
    pub(crate) fn source_over(&self, lower: Option<Digest>) -> Result<Source> {
        let Some(lower) = lower else { return Ok(Source::Plain) };
        Ok(Source::Upper { base: self.top(lower)?, trusted: self.owner.is_some() })
    }

    /// One layer's files, checked or unpacked if need be. Afterwards the store has all of its tree,
    /// as far as is known: what was found damaged is stored again from these files.
    fn ready_layer(&self, base: Base, progress: &Progress) -> Result<PathBuf> {
        let (folder, objects) = (self.base_folder(base), self.objects()?);
        let (files, checked) = (folder.join(FILES), folder.join(CHECKED));
        let _claim = self.claims.wait_for(&folder);
        let losses = objects.losses().to_le_bytes();
        let (state, last) = (state_of(&files), record::read(&checked)?.unwrap_or_default());
        let last_losses = state.as_ref().and_then(|state| last.strip_prefix(state.as_bytes()));
        if last_losses == Some(&losses) {
            return Ok(files);
        }
        let intact = state.is_some() && {
            let (intake, cache) = (&Intake::new(objects, Effort::Files), &StatCache::default());
            let source = self.source_over(base.under)?;
            let (found, _) = Scan { intake, source, cache, progress }.run(&files)?;
            // One that was right in this boot may be mounted, and is not taken away.
            found == base.tree || last_losses.is_some()
        };
        if !intact {
            let unfinished = folder.join(UNFINISHED);
            self.discard(&unfinished)?;
            let (old, new) = (base.under.map(|it| self.top(it)).transpose()?, self.top(base.tree)?);
            let comparer = &Comparer::new(objects);
            let writer = Writer { comparer, form: Form::Layer, owner: self.owner, progress };
            fill_new(&unfinished, || writer.run(old, new, &unfinished))?;
            trash::remove(&files)?;
            fs::rename(&unfinished, &files).doing(format_args!("create {}", files.display()))?;
        }
        // Without the mark, as on a full disk, it is only checked once more.
        let _ = record::write(
            &checked,
            &[state_of(&files).unwrap_or_default().as_bytes(), &losses].concat(),
        );
        Ok(files)
    }

    /// Drops the bases that are not pinned, and pins those that it spares.
    pub(crate) fn drop_unused_bases(&self, thorough: bool) -> Result<()> {
        let bases = self.bases()?;
        let is_pinned = |base: Base| base.trees().all(|tree| self.pins.holds(tree));
        let unused = bases.iter().filter(|&&base| !is_pinned(base) && self.is_unpacked(base));
        unused.take(if thorough { 0 } else { SPARE }).for_each(|&base| self.pin_base(base));
        for base in bases {
            let folder = self.base_folder(base);
            // Whoever has claimed it has pinned it.
            let Some(_claim) = self.claims.if_free(&folder) else { continue };
            self.discard(&folder.join(UNFINISHED))?;
            if is_pinned(base) {
                continue;
            }
            // Half a base must never pass for a whole one.
            trash::remove(&folder.join(CHECKED))?;
            self.discard(&folder)?;
        }
        Ok(())
    }

    fn is_unpacked(&self, base: Base) -> bool {
        self.base_folder(base).join(FILES).exists()
    }

    fn base_folder(&self, base: Base) -> PathBuf {
        self.directory.join("bases").join(base.name())
    }

    /// The most recently chosen come first.
    fn bases(&self) -> Result<Vec<Base>> {
        let folders = record::list_folder(&self.directory.join("bases"))?;
        let named = folders.iter().filter_map(|folder| Base::named(folder.file_name().to_str()?));
        let mut bases: Vec<Base> = named.collect();
        let chosen = |base| self.base_folder(base).join(CHECKED).metadata()?.modified();
        bases.sort_by_cached_key(|&base| Reverse(chosen(base).ok()));
        Ok(bases)
    }
}

/// Changes with a reboot, and when someone removes the files or the folders at their top.
fn state_of(files: &Path) -> Option<String> {
    let top = access::status(CWD, files).ok()?;
    Some(format!("{} {} {}\n", linux::BOOT.trim(), top.inode.1, top.modified.as_nanos()))
}
