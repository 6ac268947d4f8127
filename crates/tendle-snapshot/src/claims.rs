//! A lock for each path.

use std::path::{Path, PathBuf};

use parking_lot::{Condvar, Mutex};

#[derive(Default)]
pub struct Claims {
    held: Mutex<Vec<PathBuf>>,
    released: Condvar,
}

pub struct Claim<'a> {
    claims: &'a Claims,
    path: PathBuf,
}

impl Claims {
    pub fn wait_for(&self, path: &Path) -> Claim<'_> {
        let mut held = self.held.lock();
        self.released.wait_while(&mut held, |held| held.iter().any(|other| other == path));
        self.grant(&mut held, path)
    }

    pub fn if_free(&self, path: &Path) -> Option<Claim<'_>> {
        let mut held = self.held.lock();
        held.iter().all(|other| other != path).then(|| self.grant(&mut held, path))
    }

    fn grant(&self, held: &mut Vec<PathBuf>, path: &Path) -> Claim<'_> {
        held.push(path.into());
        Claim { claims: self, path: path.into() }
    }
}

impl Drop for Claim<'_> {
    fn drop(&mut self) {
        self.claims.held.lock().retain(|path| *path != self.path);
        self.claims.released.notify_all();
    }
}
