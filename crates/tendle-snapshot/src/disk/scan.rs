//! Stores a folder as a tree. If it is an upper layer, the tree is what the overlay shows.

use std::{
    ffi::OsStr,
    fs::File,
    os::{
        fd::{AsFd, BorrowedFd},
        unix::ffi::OsStrExt,
    },
    path::Path,
};

use rayon::prelude::*;
use rustix::{
    fs::{self, CWD},
    io::Errno,
};
use tendle_core::{Context, Digest, Result};

use super::{
    access::{self, Folder},
    linux,
    pieces::{Cutting, Piece, Pieces},
    stat_cache::StatCache,
    status::Status,
};
use crate::{
    objects::Intake,
    progress::Progress,
    tree::{
        self, Entry, MAX_DEPTH,
        content::{self, Extent},
        draft::Draft,
        item::{Item, Kind},
        trail::Trail,
    },
    workers,
};

/// How often to look again at a name that a running program keeps replacing.
const ATTEMPTS: usize = 3;

#[derive(Clone, Copy)]
pub enum Source {
    Plain,
    Image,
    /// `base` is the top of the lower layer. Root's overlays keep their marks in `trusted.*`
    /// attributes, and there `user.*` ones are the program's own.
    Upper {
        base: Item,
        trusted: bool,
    },
}

pub struct Scan<'a> {
    pub intake: &'a Intake<'a>,
    pub source: Source,
    pub cache: &'a StatCache,
    pub progress: &'a Progress,
}

impl Scan<'_> {
    /// Returns the tree and its top folder.
    pub fn run(&self, path: &Path) -> Result<(Digest, Item)> {
        let top = access::status(CWD, path).and_then(|seen| Folder::open(CWD, path, seen));
        let top = top.doing(format_args!("open {}", path.display()))?;
        let lower = match self.source {
            Source::Upper { base, .. } => Some(base),
            _ => None,
        };
        workers::run(|| self.folder(&top, lower, &Trail::TOP)?.finish(self.intake))
    }

    fn folder(&self, folder: &Folder, lower: Option<Item>, at: &Trail) -> Result<Draft> {
        let fd = folder.fd.as_fd();
        let names = access::names(fd).doing(format_args!("list {at}"))?;
        if at.depth == MAX_DEPTH && !names.is_empty() {
            return Err(tree::too_deep(at));
        }
        let lower = tree::entries(self.intake.objects, lower.as_ref())?;
        let upper = workers::map(at.depth, names, |name| {
            let draft = self.entry(fd, &lower, &at.join(&name))?;
            Ok((name, draft))
        })?;
        let mut lower = lower.into_iter().map(|e| (e.name, Draft::Done(e.item))).peekable();
        let mut children = Vec::with_capacity(upper.len().max(lower.len()));
        let mut files = 0;
        for (name, draft) in upper {
            children.extend(std::iter::from_fn(|| lower.next_if(|(other, _)| *other < name)));
            lower.next_if(|(hidden, _)| *hidden == name);
            files += usize::from(draft.as_ref().is_some_and(|draft| !draft.item().is_folder()));
            children.extend(draft.map(|draft| (name, draft)));
        }
        children.extend(lower);
        self.progress.add_files(files);
        Draft::folder(self.intake, folder.status.item(Kind::Directory), children, at)
    }

    /// `None` for a whiteout, or for something that has vanished.
    fn entry(&self, parent: BorrowedFd, lower: &[Entry], at: &Trail) -> Result<Option<Draft>> {
        for _ in 0..ATTEMPTS {
            let Some(seen) = unless_replaced(access::status(parent, at.name), at)? else { break };
            let Some(kind) = seen.kind() else { break };
            let draft = match kind {
                Kind::Directory => self.subfolder(parent, seen, lower, at)?,
                Kind::Fifo | Kind::Socket => Some(Draft::leaf(seen.item(kind), seen.shared())),
                _ => match self.cache.recall(self.intake.objects, &seen) {
                    Some(content) => Some(seen.draft(kind, seen.size, content)),
                    None if kind == Kind::File => self.file(parent, at)?,
                    None => self.symlink(parent, seen, at)?,
                },
            };
            if draft.is_some() {
                return Ok(draft);
            }
        }
        Ok(None)
    }

    fn subfolder(
        &self,
        parent: BorrowedFd,
        seen: Status,
        lower: &[Entry],
        at: &Trail,
    ) -> Result<Option<Draft>> {
        let Some(folder) = unless_replaced(Folder::open(parent, at.name, seen), at)? else {
            return Ok(None);
        };
        self.folder(&folder, self.merged_with(&folder, lower, at)?, at).map(Some)
    }

    /// What in the base shows through this folder, given the base's side of its parent.
    fn merged_with(&self, folder: &Folder, siblings: &[Entry], at: &Trail) -> Result<Option<Item>> {
        let Source::Upper { base, trusted } = self.source else { return Ok(None) };
        let mark = |name: &str| {
            let mut value = Vec::with_capacity(4096);
            match fs::fgetxattr(&folder.fd, name, rustix::buffer::spare_capacity(&mut value)) {
                Err(Errno::NODATA | Errno::NOTSUP) => Ok(None),
                read => read.map(|_| Some(value)).doing(format_args!("read the marks of {at}")),
            }
        };
        // Without `trusted.*` an overlay neither makes redirects nor follows them.
        let redirect = if trusted { mark("trusted.overlay.redirect")? } else { None };
        let merged = match redirect {
            Some(path) if path.starts_with(b"/") => {
                tree::find(self.intake.objects, base, Path::new(OsStr::from_bytes(&path)))?
            }
            name => tree::named(siblings, name.as_deref().unwrap_or(at.name)),
        };
        let opaque = if trusted { "trusted.overlay.opaque" } else { "user.overlay.opaque" };
        Ok(if merged.is_some() && mark(opaque)?.is_some_and(|v| v == b"y") { None } else { merged })
    }

    fn file(&self, parent: BorrowedFd, at: &Trail) -> Result<Option<Draft>> {
        let Some((file, status)) = unless_replaced(access::open_file(parent, at.name), at)? else {
            return Ok(None);
        };
        let settled = status.has_settled() && linux::has_writer(&file) == Some(false);
        let (size, content) = self.bytes(&file, status.size, at)?;
        if settled && size == status.size {
            self.cache.learn(&status, content);
        }
        Ok(Some(status.draft(Kind::File, size, content)))
    }

    fn bytes(&self, file: &File, size: u64, at: &Trail) -> Result<(u64, Digest)> {
        let paged = matches!(self.source, Source::Image) && at.name.starts_with(b"pages-");
        let mut pieces =
            Pieces::new(file, size, if paged { Cutting::Pages } else { Cutting::Fixed });
        let put = |piece: std::io::Result<Piece>| -> Result<Vec<Extent>> {
            let piece = piece.doing(format_args!("read {at}"))?;
            let chunks = piece.chunks().inspect(|(_, bytes)| self.progress.add_bytes(bytes.len()));
            chunks.map(|(offset, bytes)| Extent::put(self.intake, offset, bytes)).collect()
        };
        let extents: Result<Vec<_>> = if content::is_list(size) && workers::may_share(at.depth) {
            pieces.by_ref().par_bridge().map(put).collect()
        } else {
            pieces.by_ref().map(put).collect()
        };
        Ok((pieces.size, content::put(self.intake, pieces.size, extents?.concat(), at)?))
    }

    fn symlink(&self, parent: BorrowedFd, seen: Status, at: &Trail) -> Result<Option<Draft>> {
        let settled = seen.has_settled();
        let Some(target) = unless_replaced(fs::readlinkat(parent, at.name, []), at)? else {
            return Ok(None);
        };
        let (size, content) = (target.count_bytes() as u64, self.intake.put(target.as_bytes())?);
        // It was read by its name, which may have been another link's by then.
        if settled && access::status(parent, at.name).is_ok_and(|now| now.stamp() == seen.stamp()) {
            self.cache.learn(&seen, content);
        }
        Ok(Some(seen.draft(Kind::Symlink, size, content)))
    }
}

fn unless_replaced<T>(outcome: rustix::io::Result<T>, at: &Trail) -> Result<Option<T>> {
    match outcome {
        Err(error) if access::is_replaced(error) => Ok(None),
        outcome => outcome.map(Some).doing(format_args!("read {at}")),
    }
}
