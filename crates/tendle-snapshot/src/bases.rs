//! Unpacked trees that overlays share as their lower layer.
//!
//! `bases/TREE/files` is never synced. `checked`, beside it, says in which boot it was last known
//! to be right, and its own mtime says when the base was last chosen.

use std::{
    cmp::Reverse,
    fs::{self, File},
    path::{Path, PathBuf},
    time::SystemTime,
};

use rustix::fs::CWD;
use tendle_core::{Context, Digest, Result};

use crate::{
    Item, Progress, Store,
    disk::{
        access, linux,
        scan::{Scan, Source},
        stat_cache::StatCache,
        write::shows_through,
    },
    objects::{Effort, Intake, Objects, unless_damaged},
    record, trash,
    tree::{self, Pair},
};

const FILES: &str = "files";
const UNFINISHED: &str = "new";
const CHECKED: &str = "checked";

/// A tree under both of these needs no base.
const SMALL_ENTRIES: u64 = 1000;
const SMALL_BYTES: u64 = 16 << 20;
/// Work is counted in files created. Writing this many bytes takes about as long as one.
const BYTES_PER_FILE: u64 = 32 << 10;
/// A difference is quick to write if it is this much work, or this small a share of a new base.
const QUICK: u64 = 600;
const QUICK_SHARE: u64 = 200;
const CANDIDATES: usize = 8;
/// How many unused bases an ordinary collection leaves.
const SPARE: usize = 3;

fn work(item: &Item) -> u64 {
    1 + item.below.files + item.below.folders + item.size / BYTES_PER_FILE
}

impl Store {
    /// Readies the base for a checkout of `tree`: none, one that is cached, or else `tree` itself.
    pub(crate) fn choose_base(
        &self,
        tree: Digest,
        top: Item,
        first: Option<Digest>,
        progress: &Progress,
    ) -> Result<Option<Digest>> {
        if top.below.files + top.below.folders < SMALL_ENTRIES && top.size < SMALL_BYTES {
            return Ok(None);
        }
        let mut cached = self.bases()?;
        cached.retain(|&base| self.base_folder(base).join(FILES).exists());
        cached.sort_by_key(|&base| (base != tree, Some(base) != first));
        let allowed = QUICK.max(work(&top) / QUICK_SHARE);
        let choose = |base| {
            let checked = self.ready_base(base, progress)?.with_file_name(CHECKED);
            let _ = File::open(checked).and_then(|file| file.set_modified(SystemTime::now()));
            Ok(Some(base))
        };
        for base in cached.into_iter().take(CANDIDATES) {
            let near = self.top(base).and_then(|old| is_near(self.objects()?, old, top, allowed));
            let chosen = near.and_then(|near| if near { choose(base) } else { Ok(None) });
            if let Some(Some(base)) = unless_damaged(chosen)? {
                return Ok(Some(base));
            }
        }
        choose(tree)
    }

    /// The base's files, checked or unpacked if need be. Afterwards the store has all of its tree,
    /// as far as is known: what was found damaged is stored again from these files.
    pub(crate) fn ready_base(&self, base: Digest, progress: &Progress) -> Result<PathBuf> {
        let (folder, objects) = (self.base_folder(base), self.objects()?);
        let (files, checked) = (folder.join(FILES), folder.join(CHECKED));
        self.pins.pin(base);
        let _claim = self.claims.wait_for(&folder);
        let losses = objects.losses().to_le_bytes();
        let (state, last) = (state_of(&files), record::read(&checked)?.unwrap_or_default());
        let last_losses = state.as_ref().and_then(|state| last.strip_prefix(state.as_bytes()));
        if last_losses == Some(&losses) {
            return Ok(files);
        }
        let intact = state.is_some() && {
            let (intake, cache) = (&Intake::new(objects, Effort::Files), &StatCache::default());
            let (found, _) = Scan { intake, source: Source::Plain, cache, progress }.run(&files)?;
            // One that was right in this boot may be mounted, and is not taken away.
            found == base || last_losses.is_some()
        };
        if !intact {
            let unfinished = folder.join(UNFINISHED);
            self.discard(&unfinished)?;
            self.unpack(base, &unfinished, progress)?;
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
        let mut spare = if thorough { 0 } else { SPARE };
        for base in self.bases()? {
            let folder = self.base_folder(base);
            // Whoever has claimed it has pinned it.
            let Some(_claim) = self.claims.if_free(&folder) else { continue };
            self.discard(&folder.join(UNFINISHED))?;
            if self.pins.holds(base) {
                continue;
            }
            if spare > 0 && folder.join(FILES).exists() {
                spare -= 1;
                self.pins.pin(base);
                continue;
            }
            // Half a base must never pass for a whole one.
            trash::remove(&folder.join(CHECKED))?;
            self.discard(&folder)?;
        }
        Ok(())
    }

    fn base_folder(&self, base: Digest) -> PathBuf {
        self.directory.join("bases").join(base.to_string())
    }

    /// The most recently chosen come first.
    fn bases(&self) -> Result<Vec<Digest>> {
        let folders = record::list_folder(&self.directory.join("bases"))?;
        let named = folders.iter().filter_map(|folder| folder.file_name().to_str()?.parse().ok());
        let mut bases: Vec<Digest> = named.collect();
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

/// Whether the upper layer would take no more than `allowed` work. Files with several names are
/// not counted where the base has them too, since they are written whatever the base.
fn is_near(objects: &Objects, old: Item, new: Item, allowed: u64) -> Result<bool> {
    let mut waiting = vec![Pair { name: Vec::new(), old: Some(old), new: Some(new) }];
    let mut spent = 0;
    while let Some(pair) = waiting.pop() {
        spent += match (&pair.old, &pair.new) {
            (old, new) if old == new => 0,
            _ if pair.same_inside() => 1,
            (Some(old), Some(new)) if old.is_folder() && new.is_folder() => {
                let inner = tree::pairs(objects, Some(old), Some(new))?;
                waiting.extend(inner.into_iter().filter(|pair| !shows_through(pair)));
                2
            }
            (_, new) => new.as_ref().map_or(1, work),
        };
        if spent > allowed {
            return Ok(false);
        }
    }
    Ok(true)
}
