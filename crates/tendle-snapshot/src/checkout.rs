//! A session's files: an upper layer, and the name of the base that it lies on.

use std::{
    ffi::OsString,
    fs,
    path::{Path, PathBuf},
};

use rustix::{
    fs::{CWD, RenameFlags, renameat_with},
    io::Errno,
};
use tendle_core::{Code, Context, Digest, Result};

use crate::{
    Progress, Saved, Store,
    bases::Base,
    disk::{
        scan::Scan,
        stat_cache::StatCache,
        write::{Form, Writer},
    },
    objects::{Effort, Intake, damaged},
    record,
    store::fill_new,
    tree::pairs::Comparer,
};

const UPPER: &str = "upper";
const WORK: &str = "work";
const BASE: &str = "base";
const STATS: &str = "stats";

#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Layers {
    /// One or two, from the top down.
    pub lower: Vec<PathBuf>,
    pub upper: PathBuf,
}

impl Store {
    /// Makes `directory` a checkout of `tree`, replacing what is there all or nothing. The base of
    /// `near`, another checkout, is tried first. The checkout may be renamed afterwards.
    pub fn check_out(
        &self,
        tree: Digest,
        directory: &Path,
        near: Option<&Path>,
        progress: &Progress,
    ) -> Result<()> {
        let (_lease, comparer) = (self.lease(), &Comparer::new(self.objects()?));
        let top = self.top(tree)?;
        let first = near.and_then(|near| base_of(near).ok()?);
        let base = self.choose_base(tree, top, first, comparer, progress)?;
        let old = base.map(|base| self.top(base.tree)).transpose()?;

        let _claim = self.claims.wait_for(directory);
        let staged = staging_for(directory);
        self.discard(&staged)?;
        fill_new(&staged, || {
            let (upper, cache) = (staged.join(UPPER), StatCache::default());
            tendle_private::make_folder(&upper)?;
            tendle_private::make_folder(&staged.join(WORK))?;
            let writer =
                Writer { comparer, form: Form::Upper(&cache), owner: self.owner, progress };
            writer.run(old, top, &upper)?;
            cache.keep(&staged.join(STATS));
            let trees = base.into_iter().flat_map(Base::trees);
            record::write(&staged.join(BASE), &trees.flat_map(|tree| tree.0).collect::<Vec<_>>())?;
            match renameat_with(CWD, &staged, CWD, directory, RenameFlags::EXCHANGE) {
                Err(Errno::NOENT) => fs::rename(&staged, directory),
                exchanged => exchanged.map_err(Into::into),
            }
            .doing(format_args!("create {}", directory.display()))
        })?;
        // The checkout stands, whatever becomes of the one that it replaced.
        let _ = self.discard_in_background(&staged);
        Ok(())
    }

    /// What to mount. A base that is gone, or that a power cut has torn, is unpacked again first.
    pub fn layers(&self, checkout: &Path) -> Result<Layers> {
        let _lease = self.lease();
        let lower = match base_of(checkout)? {
            Some(base) => self.ready_base(base, &Progress::default())?,
            None => {
                let empty = self.directory.join("empty");
                tendle_private::make_folder(&empty).map(|()| vec![empty])?
            }
        };
        Ok(Layers { lower, upper: checkout.join(UPPER) })
    }

    /// Stores what the checkout's overlay shows. Its programs may be running, but then the tree
    /// need not be of one instant. Not durable until `sync`.
    pub fn save(&self, checkout: &Path, progress: &Progress) -> Result<Saved> {
        let _lease = self.lease();
        // One at a time, or a save would see the modes that another has widened.
        let _claim = self.claims.wait_for(checkout);
        let (base, stats) = (base_of(checkout)?, checkout.join(STATS));
        let (intake, cache) =
            (&Intake::new(self.objects()?, Effort::Files), StatCache::load(&stats));
        let attempt = || {
            base.map(|base| self.ready_base(base, progress)).transpose()?;
            let source = self.source_over(base.map(|base| base.tree))?;
            Scan { intake, source, cache: &cache, progress }.run(&checkout.join(UPPER))
        };
        let scanned = match attempt() {
            // The damage is known now, so the base's files will mend it.
            Err(error) if error.code == Code::CheckpointDamaged => attempt(),
            scanned => scanned,
        }?;
        cache.keep(&stats);
        Ok(Saved::new(scanned, intake))
    }
}

/// `None` if all of it is in the upper layer.
pub fn base_of(checkout: &Path) -> Result<Option<Base>> {
    match record::read(&checkout.join(BASE))?.as_deref().map(<[u8]>::as_chunks) {
        Some(([], [])) => Ok(None),
        Some(([tree, under @ ..], [])) => {
            Ok(Some(Base { tree: Digest(*tree), under: under.first().copied().map(Digest) }))
        }
        _ => Err(damaged(format_args!("{} is not a whole checkout", checkout.display()))),
    }
}

/// Beside it, to be on its file system, and always the same, so that the next attempt clears
/// what a killed one left.
pub fn staging_for(checkout: &Path) -> PathBuf {
    let mut name = OsString::from(".");
    name.extend([checkout.file_name().unwrap_or_default(), ".new".as_ref()]);
    checkout.with_file_name(name)
}
