//! Writes a tree, or its difference from another, into an empty folder.

use std::{
    cell::RefCell,
    fs::File,
    os::{
        fd::{AsFd, BorrowedFd},
        unix::fs::FileExt,
    },
    path::Path,
};

use rustix::fs::{self, AtFlags, FileType, Gid, Mode, OFlags, Timespec, Timestamps, Uid};
use tendle_core::{Code, Context, Error, Result};

use super::{access, is_zero, links::Links, stat_cache::StatCache, status::Status};
use crate::{
    progress::Progress,
    tree::{
        content::{self, Extent},
        item::{Item, Kind},
        pairs::{Comparer, Pair},
        trail::Trail,
    },
    workers,
};

const BLOCK: usize = 4096;
/// Chunks are written together: the page cache takes a large write at a fraction of the cost.
const BATCH: u64 = 2 << 20;

thread_local! {
    static BUFFER: RefCell<Vec<u8>> = const { RefCell::new(Vec::new()) };
}

#[derive(Clone, Copy)]
pub enum Form<'a> {
    /// All of the tree, or a layer over the old one if there is one.
    Layer,
    /// A layer that will be saved. The cache learns what is written.
    Upper(&'a StatCache),
    /// What was added or changed, for a person to pick up.
    Changes,
}

pub struct Writer<'a> {
    pub comparer: &'a Comparer<'a>,
    pub form: Form<'a>,
    pub owner: Option<(u32, u32)>,
    pub progress: &'a Progress,
}

impl Writer<'_> {
    pub fn run(&self, old: Option<Item>, new: Item, path: &Path) -> Result<()> {
        let writing = format!("write {}", path.display());
        let top = fs::open(path, access::FOLDER, Mode::empty()).doing(&writing)?;
        let pair = Pair::top(old, new);
        workers::run(|| {
            let mut linked = Vec::new();
            self.find_linked(&pair, &mut linked)?;
            let links = (!linked.is_empty()).then(|| Links::new(top.as_fd(), &new, linked));
            let links = links.transpose().doing(&writing)?;
            if let Some(links) = &links {
                workers::map(0, links.files.iter().collect(), |(item, name)| {
                    let at = Trail::TOP.join(b"a file with several names");
                    self.leaf(links.folder(), name.as_bytes(), item, &at)
                })?;
            }
            self.fill(top.as_fd(), &pair, links.as_ref(), &Trail::TOP)?;
            let learn = |status, item: &Item| self.learn(item, || Ok(status));
            links.map_or(Ok(()), |links| links.remove(learn)).doing(&writing)
        })?;
        match self.form {
            // It stays private, whatever the modes within.
            Form::Changes => Ok(()),
            _ => self.finish(top.as_fd(), &new).doing(&writing),
        }
    }

    /// The entries of a folder for which something must be written.
    fn work_in(&self, folder: &Pair) -> Result<Vec<Pair>> {
        if folder.same_inside() && !folder.new.is_some_and(|item| item.has_links()) {
            return Ok(Vec::new());
        }
        let mut pairs = self.comparer.inside(folder)?;
        pairs.retain(|pair| match (self.form, pair.old, pair.new) {
            (Form::Changes, _, None) => false,
            (Form::Changes, Some(old), Some(new)) => !old.same_but_for_time(&new),
            _ => true,
        });
        Ok(pairs)
    }

    fn find_linked(&self, pair: &Pair, found: &mut Vec<Item>) -> Result<()> {
        match pair.new.filter(Item::has_links) {
            Some(item) if item.is_folder() => {
                self.work_in(pair)?.iter().try_for_each(|inner| self.find_linked(inner, found))?;
            }
            file => found.extend(file),
        }
        Ok(())
    }

    /// Returns whether anything was written.
    fn fill(
        &self,
        folder: BorrowedFd,
        pair: &Pair,
        links: Option<&Links>,
        at: &Trail,
    ) -> Result<bool> {
        let written = workers::map(at.depth, self.work_in(pair)?, |pair| {
            let (name, at) = (pair.name.as_slice(), &at.join(&pair.name));
            match (&pair.new, links) {
                (Some(item), _) if item.is_folder() => {
                    return self.subfolder(folder, &pair, item, links, at);
                }
                (Some(item), Some(links)) if item.has_links() => {
                    links.link(item, folder, name).doing(format_args!("write {at}"))?;
                }
                (Some(item), _) => self.leaf(folder, name, item, at)?,
                (None, _) => fs::mknodat(folder, name, FileType::CharacterDevice, Mode::empty(), 0)
                    .doing(format_args!("write a whiteout for {at}"))?,
            }
            Ok(true)
        })?;
        Ok(written.contains(&true))
    }

    fn subfolder(
        &self,
        parent: BorrowedFd,
        pair: &Pair,
        item: &Item,
        links: Option<&Links>,
        at: &Trail,
    ) -> Result<bool> {
        let made = fs::mkdirat(parent, at.name, Mode::RWXU);
        let folder = made.and_then(|()| fs::openat(parent, at.name, access::FOLDER, Mode::empty()));
        let folder = folder.doing(format_args!("create {at}"))?;
        let filled = self.fill(folder.as_fd(), pair, links, at)?;
        let is_new = !pair.old.is_some_and(|old| old.is_folder());
        let wanted = filled || is_new || !matches!(self.form, Form::Changes);
        let done = match wanted {
            true => self.finish(folder.as_fd(), item),
            false => fs::unlinkat(parent, at.name, AtFlags::REMOVEDIR),
        };
        done.map(|()| wanted).doing(format_args!("write {at}"))
    }

    fn leaf(&self, parent: BorrowedFd, name: &[u8], item: &Item, at: &Trail) -> Result<()> {
        let written = match item.kind {
            Kind::File => self.file(parent, name, item, at),
            _ => self.node(parent, name, item, at),
        };
        written.map_err(|error| match error.code {
            Code::CheckpointDamaged => {
                Error { message: format!("{} ({at})", error.message), ..error }
            }
            _ => error,
        })?;
        self.progress.add_files(1);
        if !item.has_links() {
            self.learn(item, || access::status(parent, name));
        }
        Ok(())
    }

    fn file(&self, parent: BorrowedFd, name: &[u8], item: &Item, at: &Trail) -> Result<()> {
        let flags = OFlags::WRONLY | OFlags::CREATE | OFlags::EXCL | OFlags::CLOEXEC;
        let file = fs::openat(parent, name, flags, Mode::RUSR | Mode::WUSR);
        let file = File::from(file.doing(format_args!("create {at}"))?);
        let extents = content::extents(self.comparer.objects, item.size, item.content())?;
        let batches = extents.chunk_by(|a, b| a.offset / BATCH == b.offset / BATCH);
        let ends = workers::map(at.depth, batches.collect(), |batch| self.batch(&file, batch, at))?;
        if ends.last().copied().unwrap_or(0) != item.size {
            file.set_len(item.size).doing(format_args!("write {at}"))?;
        }
        self.finish(file.as_fd(), item).doing(format_args!("write {at}"))
    }

    /// Returns where the last write ended, or 0.
    fn batch(&self, file: &File, extents: &[Extent], at: &Trail) -> Result<u64> {
        BUFFER.with_borrow_mut(|bytes| {
            let start = extents[0].offset;
            bytes.clear();
            for extent in extents {
                bytes.resize((extent.offset - start) as usize, 0);
                self.progress.add_bytes(self.comparer.objects.get_onto(extent.chunk(), bytes)?);
            }
            write_sparsely(file, start, bytes).doing(format_args!("write {at}"))
        })
    }

    /// What cannot be opened is finished by name. Nobody else can reach the folder yet.
    fn node(&self, parent: BorrowedFd, name: &[u8], item: &Item, at: &Trail) -> Result<()> {
        let mut target = Vec::new();
        content::read(self.comparer.objects, item, &mut target)?;
        let make = || {
            match item.kind {
                Kind::Symlink => fs::symlinkat(target, parent, name)?,
                Kind::Fifo => fs::mknodat(parent, name, FileType::Fifo, Mode::empty(), 0)?,
                _ => fs::mknodat(parent, name, FileType::Socket, Mode::empty(), 0)?,
            }
            if let Some((user, group)) = self.ids() {
                fs::chownat(parent, name, user, group, AtFlags::SYMLINK_NOFOLLOW)?;
            }
            if item.kind != Kind::Symlink {
                fs::chmodat(parent, name, self.mode(item), AtFlags::empty())?;
            }
            fs::utimensat(parent, name, &times(item), AtFlags::SYMLINK_NOFOLLOW)
        };
        make().doing(format_args!("write {at}"))
    }

    /// The owner comes first, since changing it clears setuid bits.
    fn finish(&self, fd: BorrowedFd, item: &Item) -> rustix::io::Result<()> {
        if let Some((user, group)) = self.ids() {
            fs::fchown(fd, user, group)?;
        }
        fs::fchmod(fd, self.mode(item))?;
        fs::futimens(fd, &times(item))
    }

    fn learn(&self, item: &Item, status: impl FnOnce() -> rustix::io::Result<Status>) {
        // It has not settled, but a write in this same tick would still move an older mtime.
        if let Form::Upper(cache) = self.form
            && item.has_bytes()
            && let Ok(status) = status()
            && status.modified < status.changed
        {
            cache.learn(&status, item.content());
        }
    }

    fn ids(&self) -> Option<(Option<Uid>, Option<Gid>)> {
        self.owner.map(|(user, group)| (Some(Uid::from_raw(user)), Some(Gid::from_raw(group))))
    }

    fn mode(&self, item: &Item) -> Mode {
        let mode = Mode::from_raw_mode(item.mode);
        if matches!(self.form, Form::Changes) { mode - Mode::SUID - Mode::SGID } else { mode }
    }
}

fn times(item: &Item) -> Timestamps {
    let modified = Timespec { tv_sec: item.modified.seconds, tv_nsec: item.modified.nanos.into() };
    let last_access = Timespec { tv_sec: 0, tv_nsec: fs::UTIME_OMIT };
    Timestamps { last_access, last_modification: modified }
}

/// Leaves holes for blocks of zeros. Returns where the last write ended, or 0.
fn write_sparsely(file: &File, offset: u64, bytes: &[u8]) -> std::io::Result<u64> {
    let (mut start, mut end) = (0, 0);
    let zeros: Vec<bool> = bytes.chunks(BLOCK).map(is_zero).collect();
    for run in zeros.chunk_by(|a, b| a == b) {
        let stop = bytes.len().min(start + run.len() * BLOCK);
        if !run[0] {
            file.write_all_at(&bytes[start..stop], offset + start as u64)?;
            end = offset + stop as u64;
        }
        start = stop;
    }
    Ok(end)
}
