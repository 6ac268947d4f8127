//! The store, and what it does without checkouts.

use std::{
    io::Write,
    path::{Path, PathBuf},
    sync::{Arc, OnceLock},
    time::Instant,
};

use parking_lot::Mutex;
use tendle_core::{Code, Digest, Error, Result};

use crate::{
    Change, Item, Lease, Progress,
    claims::Claims,
    disk::{
        scan::{Scan, Source},
        stat_cache::StatCache,
        write::{Form, Writer},
    },
    lease::{Leases, Pins},
    objects::{Effort, Intake, Objects},
    record, remove_tree,
    tree::{self, changes, content, graft::graft, pairs::Comparer, reach::Reach, trail::Trail},
    workers,
};

pub struct Store {
    pub(crate) directory: PathBuf,
    pub(crate) owner: Option<(u32, u32)>,
    objects: OnceLock<Objects>,
    opening: Mutex<()>,
    pub(crate) leases: Arc<Leases>,
    pub(crate) pins: Pins,
    pub(crate) claims: Claims,
    /// Held while the trash is being emptied.
    pub(crate) emptying: Arc<Mutex<()>>,
    /// Uploads that no checkpoint may name yet, and when they arrived.
    pub(crate) received: Mutex<Vec<(Instant, Digest)>>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Saved {
    pub tree: Digest,
    /// All in the tree that is not a folder.
    pub files: u64,
    /// Their sizes, holes included.
    pub bytes: u64,
    /// How much the store grew by.
    pub added_bytes: u64,
}

impl Saved {
    pub(crate) fn new((tree, top): (Digest, Item), intake: &Intake) -> Self {
        Self { tree, files: top.below.files, bytes: top.size, added_bytes: intake.added_bytes() }
    }
}

impl Store {
    /// Does no I/O and starts no thread. `owner` is the user and group that unpacked files are
    /// given to, and is for root alone: it also says that overlays use `trusted.*` attributes.
    pub fn new(directory: PathBuf, owner: Option<(u32, u32)>) -> Self {
        Self {
            directory,
            owner,
            objects: OnceLock::new(),
            opening: Mutex::new(()),
            leases: Arc::default(),
            pins: Pins::default(),
            claims: Claims::default(),
            emptying: Arc::default(),
            received: Mutex::default(),
        }
    }

    /// Never blocks. Hold it from before a save until the tree is among the roots.
    pub fn lease(&self) -> Lease {
        self.leases.take()
    }

    /// Stores a folder of CRIU images. Not durable until `sync`.
    pub fn save_image(&self, directory: &Path, progress: &Progress) -> Result<Saved> {
        let _lease = self.lease();
        let (intake, cache) =
            (&Intake::new(self.objects()?, Effort::Memory), &StatCache::default());
        let scanned = Scan { intake, source: Source::Image, cache, progress }.run(directory)?;
        Ok(Saved::new(scanned, intake))
    }

    /// Everything stored so far, by anyone, survives a power cut when this returns.
    pub fn sync(&self) -> Result<()> {
        self.objects()?.sync()
    }

    /// Writes a tree or an image into a new or empty folder, which a failure removes.
    pub fn unpack(&self, tree: Digest, target: &Path, progress: &Progress) -> Result<()> {
        let (_lease, comparer) = (self.lease(), &Comparer::new(self.objects()?));
        let writer = Writer { comparer, form: Form::Layer, owner: self.owner, progress };
        let top = self.top(tree)?;
        fill_new(target, || writer.run(None, top, target))
    }

    /// Like `unpack`, but only what was added or changed, owned by us and without setuid bits.
    pub fn unpack_changes(&self, old: Digest, new: Digest, target: &Path) -> Result<()> {
        let (_lease, progress) = (self.lease(), &Progress::default());
        let comparer = &Comparer::new(self.objects()?);
        let writer = Writer { comparer, form: Form::Changes, owner: None, progress };
        let (old, new) = (self.top(old)?, self.top(new)?);
        fill_new(target, || writer.run(Some(old), new, target))
    }

    /// Every file or symlink that differs in more than its time, in path order. `enter` is asked
    /// before a folder that differs is entered.
    pub fn changes(
        &self,
        old: Digest,
        new: Digest,
        enter: &mut dyn FnMut(&Path) -> bool,
    ) -> Result<Vec<Change>> {
        let _lease = self.lease();
        changes::between(self.objects()?, self.top(old)?, self.top(new)?, enter)
    }

    /// `onto`, with whatever has a name in `new` and none in `old` or in `onto`.
    pub fn graft(&self, onto: Digest, old: Digest, new: Digest) -> Result<Digest> {
        let (_lease, objects) = (self.lease(), self.objects()?);
        let (intake, onto) = (&Intake::new(objects, Effort::Files), self.top(onto)?);
        let sides = [Some(self.top(old)?), Some(self.top(new)?)];
        let graft = || graft((objects, intake), onto, sides, &Trail::TOP)?.finish(intake);
        let (tree, _) = workers::run(graft)?;
        self.pins.pin(tree);
        Ok(tree)
    }

    /// Follows no symlink and no `..`. The empty path is the top.
    pub fn find(&self, tree: Digest, path: &Path) -> Result<Option<Item>> {
        let _lease = self.lease();
        tree::find(self.objects()?, self.top(tree)?, path)
    }

    /// A file's bytes, or a link's target. Other kinds have none.
    pub fn read(&self, item: &Item, into: &mut dyn Write) -> Result<()> {
        let _lease = self.lease();
        content::read(self.objects()?, item, into)
    }

    /// Reads everything that each root needs, once. There is one answer for each root.
    pub fn verify(&self, roots: &[Digest], progress: &Progress) -> Vec<Result<()>> {
        let _lease = self.lease();
        roots.iter().for_each(|&root| self.pins.pin(root));
        let answers = workers::run(|| {
            let objects = self.objects()?;
            objects.reopen_packs();
            let reach = Reach::reading(objects, progress);
            Ok(roots.iter().map(|&root| reach.tree(root)).collect())
        });
        answers.unwrap_or_else(|error| vec![Err(error); roots.len()])
    }

    /// Opens the store at its first use. After a failure, the next use tries again.
    pub(crate) fn objects(&self) -> Result<&Objects> {
        let _opening = self.opening.lock();
        match self.objects.get() {
            Some(objects) => Ok(objects),
            None => {
                Objects::open(&self.directory).map(|opened| self.objects.get_or_init(|| opened))
            }
        }
    }

    /// The top folder of a tree, all of which a running collection will now keep.
    pub(crate) fn top(&self, tree: Digest) -> Result<Item> {
        self.pins.pin(tree);
        tree::top(self.objects()?, tree)
    }
}

/// Makes a private folder for `fill`, and removes it if that fails.
pub(crate) fn fill_new(folder: &Path, fill: impl FnOnce() -> Result<()>) -> Result<()> {
    tendle_private::make_folder(folder)?;
    if !record::list_folder(folder)?.is_empty() {
        let message = format!("cannot unpack into {}: it is not empty", folder.display());
        return Err(Error::new(Code::Io, message, "move it away, then try again"));
    }
    fill().inspect_err(|_| drop(remove_tree(folder)))
}
