//! Files that entries cite. The store never opens one: whoever has the files asks them.

use std::{fs::File, io, path::{Component, Path}};

use tendle_api::memory::Entry;
use tendle_core::{Code, Error, Result, memory::Source};

/// A larger one cannot be cited.
pub const MAX_FILE_BYTES: u64 = 16 << 20;

/// The files of one repository.
pub trait Files {
    fn top(&self) -> &Path;
    /// Writes the file at a path from the top. An error if there is none that can be cited.
    fn read(&self, path: &Path, into: &mut dyn io::Write) -> io::Result<()>;

    fn hash(&self, path: &Path) -> Option<String> {
        let mut hasher = blake3::Hasher::new();
        let is_inside = path.components().all(|part| matches!(part, Component::Normal(_)));
        is_inside.then(|| self.read(path, &mut hasher).ok()).flatten()?;
        Some(hasher.finalize().to_hex()[..32].into())
    }

    fn cite(&self, path: &Path) -> Result<Source> {
        let inside = path.strip_prefix(self.top()).or(path.strip_prefix(".")).unwrap_or(path);
        let hash = self.hash(inside).ok_or_else(|| {
            let message = format!("{} is not a file of up to 16 MiB in {}", path.display(), self.top().display());
            Error::new(Code::NotFound, message, "check its path")
        })?;
        Ok(Source { name: inside.to_string_lossy().into(), hash: Some(hash) })
    }

    fn flag(&self, entry: &mut Entry) {
        let changed = entry.sources.iter().filter(|it| it.hash.is_some() && self.hash(it.name.as_ref()) != it.hash);
        entry.changed_files = changed.map(|it| it.name.clone()).collect();
    }
}

pub struct Folder(pub std::path::PathBuf);

impl Files for Folder {
    fn top(&self) -> &Path {
        &self.0
    }

    fn read(&self, path: &Path, into: &mut dyn io::Write) -> io::Result<()> {
        let path = self.0.join(path);
        let metadata = path.metadata()?;
        (metadata.is_file() && metadata.len() <= MAX_FILE_BYTES).then_some(()).ok_or(io::ErrorKind::InvalidInput)?;
        io::copy(&mut File::open(path)?, into).map(drop)
    }
}
