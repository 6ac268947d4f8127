//! Git's ignore rules as they stand in one folder, on the host or in a session's tree.

use std::{ffi::OsStr, os::unix::ffi::OsStrExt, path::Path, sync::Arc};

use gix_glob::{Pattern, pattern::Case, wildmatch::Mode};

use crate::index::Index;

/// A folder that paths are relative to.
#[derive(Clone, Copy)]
struct Base(usize);

impl Base {
    fn of(folder: &Path) -> Self {
        let bytes = folder.as_os_str().as_bytes();
        Self(bytes.len() + usize::from(!bytes.ends_with(b"/")))
    }

    fn relative(self, path: &Path) -> &[u8] {
        path.as_os_str().as_bytes().get(self.0..).unwrap_or_default()
    }
}

struct Layer {
    base: Base,
    patterns: Vec<Pattern>,
    outer: Option<Arc<Layer>>,
}

/// Every path that is asked about must lie below every folder that was given.
#[derive(Clone, Default)]
pub struct Rules {
    innermost: Option<Arc<Layer>>,
    index: Option<(Base, Arc<Index>)>,
    /// The folder is itself ignored, and so is all in it that is not tracked.
    pub is_covered: bool,
}

impl Rules {
    /// At the top of a repository, where the rules of any repository around it end.
    pub fn of_repository(top: &Path, index: Index) -> Self {
        Self { index: Some((Base::of(top), Arc::new(index))), ..Self::default() }
    }

    /// Adds an ignore file that belongs to `folder`. It overrules the earlier ones.
    pub fn and(mut self, folder: &Path, file: &[u8]) -> Self {
        let patterns: Vec<_> = gix_ignore::parse(file, false).map(|line| line.0).collect();
        if !patterns.is_empty() {
            let layer = Layer { base: Base::of(folder), patterns, outer: self.innermost };
            self.innermost = Some(Arc::new(layer));
        }
        self
    }

    pub fn covered(&self, is_covered: bool) -> Self {
        Self { is_covered, ..self.clone() }
    }

    /// What is tracked is never ignored.
    pub fn ignores(&self, path: &Path, is_folder: bool) -> bool {
        !self.tracks(path) && (self.is_covered || self.matches(path, is_folder))
    }

    fn tracks(&self, path: &Path) -> bool {
        self.index.as_ref().is_some_and(|(base, index)| index.has(base.relative(path)))
    }

    pub fn tracks_below(&self, folder: &Path) -> bool {
        self.index.as_ref().is_some_and(|(base, index)| index.has_below(base.relative(folder)))
    }

    /// The top of the repository that tracks the secret `path`, and the blob in its index.
    pub fn staged_secret<'a>(&self, path: &'a Path) -> Option<(&'a Path, &str)> {
        let (base, index) = self.index.as_ref()?;
        let top = OsStr::from_bytes(path.as_os_str().as_bytes().get(..base.0)?);
        Some((top.as_ref(), index.secret(base.relative(path))?))
    }

    fn matches(&self, path: &Path, is_folder: bool) -> bool {
        let mut layers =
            std::iter::successors(self.innermost.as_ref(), |layer| layer.outer.as_ref());
        let decisive = layers.find_map(|layer| {
            let path = layer.base.relative(path);
            let name_at = path.iter().rposition(|byte| *byte == b'/').map(|slash| slash + 1);
            let (case, mode) = (Case::Sensitive, Mode::NO_MATCH_SLASH_LITERAL);
            layer.patterns.iter().rev().find(|pattern| {
                pattern.matches_repo_relative_path(
                    path.into(),
                    name_at,
                    Some(is_folder),
                    case,
                    mode,
                )
            })
        });
        decisive.is_some_and(|pattern| !pattern.is_negative())
    }
}

/// The lines of an ignore file that mean the same in any folder below its own.
pub fn unanchored(file: &[u8]) -> Vec<u8> {
    let floats = |line: &&[u8]| {
        let line = line.trim_ascii_end();
        line.starts_with(b"**/") || !line.strip_suffix(b"/").unwrap_or(line).contains(&b'/')
    };
    let lines = file.split(|byte| *byte == b'\n').filter(floats);
    lines.flat_map(|line| [line, b"\n"]).flatten().copied().collect()
}
