//! A stream of changes that has arrived, checked because its sender is not trusted.

use std::{
    collections::HashSet,
    fs::File,
    io::{self, BufRead, BufReader, Read, Seek},
    os::unix::fs::FileExt,
    path::{Path, PathBuf},
    sync::Arc,
};

use tendle_api::changes::{Changes, Node};
use tendle_core::{Code, Context, Error, Result};

use crate::{names::is_reserved, tree::stays_inside};

/// Larger files are treated as binary, and never held in memory.
const MAX_TEXT_BYTES: u64 = 64 << 20;
const MAX_LINK_BYTES: u64 = 4096;
const BLOCK_BYTES: u64 = 256 << 10;

tendle_core::words! {
    pub enum Status {
        Added = "added",
        Modified = "modified",
        Deleted = "deleted",
    }
}

impl Status {
    pub(crate) fn between(existed: bool, exists: bool) -> Self {
        match (existed, exists) {
            (false, _) => Self::Added,
            (_, false) => Self::Deleted,
            _ => Self::Modified,
        }
    }
}

/// One version of a file or symlink.
#[derive(Clone)]
pub struct Content {
    pub node: Node,
    source: Source,
}

#[derive(Clone)]
enum Source {
    File { file: Arc<File>, offset: u64 },
    Memory(Arc<Vec<u8>>),
}

impl Content {
    pub(crate) fn in_file(node: Node, file: Arc<File>, offset: u64) -> Self {
        Self { node, source: Source::File { file, offset } }
    }

    pub(crate) fn in_memory(is_link: bool, mode: u32, bytes: Vec<u8>) -> Self {
        let node = Node { is_link, mode, size: bytes.len() as u64 };
        Self { node, source: Source::Memory(bytes.into()) }
    }

    pub fn is_executable(&self) -> bool {
        !self.node.is_link && self.node.mode & 0o100 != 0
    }

    /// The whole content, a bounded part at a time.
    pub fn blocks(&self) -> impl Iterator<Item = io::Result<Vec<u8>>> {
        (0..self.node.size).step_by(BLOCK_BYTES as usize).map(|start| {
            let mut block = vec![0; BLOCK_BYTES.min(self.node.size - start) as usize];
            match &self.source {
                Source::File { file, offset } => file.read_exact_at(&mut block, offset + start)?,
                Source::Memory(bytes) => (&bytes[start as usize..]).read_exact(&mut block)?,
            }
            Ok(block)
        })
    }

    /// `None` if it is binary.
    pub fn text(&self) -> io::Result<Option<Vec<u8>>> {
        if self.node.size > MAX_TEXT_BYTES {
            return Ok(None);
        }
        let mut text = Vec::new();
        for block in self.blocks() {
            let block = block?;
            if block.contains(&0) {
                return Ok(None);
            }
            text.extend(block);
        }
        Ok(Some(text))
    }

    /// Whatever their modes.
    pub fn is_same(&self, other: &Self) -> io::Result<bool> {
        if (self.node.is_link, self.node.size) != (other.node.is_link, other.node.size) {
            return Ok(false);
        }
        for (one, other) in self.blocks().zip(other.blocks()) {
            if one? != other? {
                return Ok(false);
            }
        }
        Ok(true)
    }
}

pub struct Change {
    /// Inside the workspace, and through nothing that is reserved.
    pub path: PathBuf,
    pub old: Option<Content>,
    pub new: Option<Content>,
}

impl Change {
    pub fn status(&self) -> Status {
        Status::between(self.old.is_some(), self.new.is_some())
    }

    /// As in git, the only part of a mode that counts is whether it is executable.
    fn is_real(&self) -> io::Result<bool> {
        Ok(match (&self.old, &self.new) {
            (Some(old), Some(new)) => {
                old.is_executable() != new.is_executable() || !old.is_same(new)?
            }
            (old, new) => old.is_some() || new.is_some(),
        })
    }
}

pub struct ChangeSet {
    /// Without its files.
    pub header: Changes,
    pub changes: Vec<Change>,
}

fn refusal(cause: impl std::fmt::Display) -> Error {
    let message = format!("the daemon's list of changes cannot be used: {cause}");
    Error::new(Code::Damaged, message, "nothing was changed; run `tendle doctor`")
}

impl ChangeSet {
    /// `spool` holds what `Client::changes` wrote.
    pub fn read(mut spool: File) -> Result<Self> {
        let mut line = Vec::new();
        let first_line =
            spool.rewind().and_then(|()| BufReader::new(&spool).read_until(b'\n', &mut line));
        let mut offset = first_line.doing("read the changes")? as u64;
        let mut header: Changes = serde_json::from_slice(&line).map_err(refusal)?;
        let spool = Arc::new(spool);
        let mut content = |node: Node| {
            let start = offset;
            offset = offset.saturating_add(node.size);
            Content::in_file(node, spool.clone(), start)
        };
        let listed = header.files.drain(..).map(|file| Change {
            path: file.path.as_path().into(),
            old: file.old.map(&mut content),
            new: file.new.map(&mut content),
        });
        let listed: Vec<_> = listed.collect();
        if offset != spool.metadata().doing("read the changes")?.len() {
            return Err(refusal("its contents have the wrong length"));
        }
        check(&listed)?;
        let mut changes = Vec::new();
        for change in listed {
            if change.is_real().doing("read the changes")? {
                changes.push(change);
            }
        }
        Ok(Self { header, changes })
    }
}

fn check(changes: &[Change]) -> Result<()> {
    let made = changes.iter().filter(|change| change.new.is_some());
    let made: HashSet<&Path> = made.map(|change| change.path.as_path()).collect();
    let mut seen = HashSet::new();
    for Change { path, new, .. } in changes {
        let cause = if !stays_inside(path) || path.iter().any(is_reserved) {
            "is outside the workspace, or in git's own files"
        } else if !seen.insert(path) {
            "is listed twice"
        } else if new.is_some() && path.ancestors().skip(1).any(|folder| made.contains(folder)) {
            "is below a file or a symlink"
        } else if new.as_ref().is_some_and(|new| new.node.is_link && new.node.size > MAX_LINK_BYTES)
        {
            "is too long for a symlink"
        } else {
            continue;
        };
        return Err(refusal(format_args!("{path:?} {cause}")));
    }
    Ok(())
}
