//! What the forge said before, a file for each answer. Losing any of it costs only a request.

use std::{
    cmp::Reverse,
    fs::{self, File},
    io::{self, Write},
    path::{Path, PathBuf},
    time::SystemTime,
};

use serde::{Serialize, de::DeserializeOwned};
use tendle_core::provider::Secret;

/// A new version has other file names, and the old files age out.
const VERSION: &str = "tendle forge cache 1";
const MOST_FILES: usize = 2000;
const MOST_BYTES: u64 = 64 << 20;

pub struct Cache {
    folder: PathBuf,
    /// From the token, since another token may be shown other things.
    key: [u8; 32],
}

impl Cache {
    pub fn new(folder: &Path, token: &Secret) -> Self {
        Self { folder: folder.into(), key: blake3::derive_key(VERSION, token.0.as_bytes()) }
    }

    pub fn get<T: DeserializeOwned>(&self, name: &str) -> Option<T> {
        let path = self.path(name);
        let bytes = fs::read(&path).ok()?;
        let (hash, json) = bytes.split_first_chunk::<32>()?;
        // A damaged body under a good ETag would be believed for ever.
        if blake3::hash(json) != *hash {
            return None;
        }
        let _ = File::open(path).and_then(|file| file.set_modified(SystemTime::now()));
        serde_json::from_slice(json).ok()
    }

    pub fn put(&self, name: &str, value: &impl Serialize) {
        let _ = self.write(name, value).and_then(|()| self.trim());
    }

    fn write(&self, name: &str, value: &impl Serialize) -> io::Result<()> {
        tendle_private::make_folder(&self.folder).map_err(io::Error::other)?;
        let json = serde_json::to_vec(value)?;
        let mut file = tempfile::Builder::new().suffix(".answer").tempfile_in(&self.folder)?;
        file.write_all(blake3::hash(&json).as_bytes())?;
        file.write_all(&json)?;
        file.persist(self.path(name))?;
        Ok(())
    }

    /// Drops what was used longest ago.
    fn trim(&self) -> io::Result<()> {
        let mut files: Vec<_> = fs::read_dir(&self.folder)?
            .filter_map(|entry| {
                let entry = entry.ok()?;
                entry.path().extension().filter(|it| *it == "answer")?;
                let facts = entry.metadata().ok()?;
                Some((Reverse(facts.modified().ok()?), facts.len(), entry.path()))
            })
            .collect();
        files.sort();
        let mut bytes = 0;
        for (index, (_, size, path)) in files.into_iter().enumerate() {
            bytes += size;
            if index >= MOST_FILES || bytes > MOST_BYTES {
                fs::remove_file(path)?;
            }
        }
        Ok(())
    }

    fn path(&self, name: &str) -> PathBuf {
        let hash = blake3::keyed_hash(&self.key, name.as_bytes()).to_hex();
        self.folder.join(format!("{}.answer", &hash[..32]))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn old_answers_make_room_and_other_files_stay() {
        let folder = tempfile::tempdir().unwrap();
        let cache = Cache::new(folder.path(), &Secret("a".into()));
        for name in ["old.answer", "other"] {
            let file = File::create(folder.path().join(name)).unwrap();
            file.set_len(MOST_BYTES).unwrap();
            file.set_modified(SystemTime::UNIX_EPOCH).unwrap();
        }
        cache.put("new", &1);
        assert_eq!(cache.get("new"), Some(1));
        assert!(!folder.path().join("old.answer").exists() && folder.path().join("other").exists());
        assert_eq!(Cache::new(folder.path(), &Secret("b".into())).get::<u8>("new"), None);
    }
}
