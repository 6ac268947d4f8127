//! Files that entries cite. The store never opens one: only a client has them.

use std::{
    fs::File,
    path::{Component, Path, PathBuf},
};

use tendle_api::memory::Entry;
use tendle_core::{Code, Error, Result, memory::Source};

const MAX_FILE_BYTES: u64 = 16 << 20;

/// The top of a repository.
pub struct Folder(pub PathBuf);

impl Folder {
    fn hash(&self, path: &Path) -> Option<String> {
        let is_inside = path.components().all(|part| matches!(part, Component::Normal(_)));
        let path = is_inside.then(|| self.0.join(path))?;
        path.metadata().ok().filter(|it| it.is_file() && it.len() <= MAX_FILE_BYTES)?;
        let hash = blake3::Hasher::new().update_reader(File::open(path).ok()?).ok()?.finalize();
        Some(hash.to_hex()[..32].into())
    }

    /// A relative path starts at the top.
    pub fn cite(&self, path: &Path) -> Result<Source> {
        let whole = self.0.join(path).canonicalize().unwrap_or_default();
        let source = |inside: &Path| {
            Some(Source { name: inside.to_str()?.into(), hash: Some(self.hash(inside)?) })
        };
        whole.strip_prefix(&self.0).ok().and_then(source).ok_or_else(|| {
            let message =
                format!("{} is not a file of up to 16 MiB in {}", path.display(), self.0.display());
            Error::new(Code::NotFound, message, "check its path")
        })
    }

    pub fn flag(&self, entry: &mut Entry) {
        let changed = entry
            .sources
            .iter()
            .filter(|it| it.hash.is_some() && self.hash(it.name.as_ref()) != it.hash);
        entry.changed_files = changed.map(|it| it.name.clone()).collect();
    }
}
