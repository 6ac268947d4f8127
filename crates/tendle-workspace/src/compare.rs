//! Which of a session's changes are work, as against what is ignored or installed.
//!
//! This runs beside the snapshot store, and reads nothing else.

mod secrets;

use std::{
    collections::{BTreeMap, HashMap},
    path::{Path, PathBuf},
};

use tendle_core::{
    Code, Digest, Error, Result,
    sandbox::{HOME, WORKSPACE},
};
use tendle_snapshot::{Change, Item, Kind, Store};

use self::secrets::History;
use crate::{
    index::Index,
    names::{GIT, GLOBAL_IGNORE_FILE, IGNORE_FILE, is_installed, is_reserved},
    rules::Rules,
};

/// A session can make these files any size. A larger one counts as empty.
const MAX_RULE_BYTES: u64 = 1 << 20;
const MAX_INDEX_BYTES: u64 = 256 << 20;
/// For all such files together, since they stay in memory.
const MAX_READ_BYTES: u64 = 512 << 20;
/// Each level costs stack, and a look at every level above it.
const MAX_LEVELS: usize = 256;

/// One state of the workspace, seen through its own ignore rules.
struct View<'a> {
    store: &'a Store,
    tree: Digest,
    /// `None` for a folder that shows nothing.
    folders: HashMap<PathBuf, Option<Rules>>,
    /// The first, kept since the store's callback cannot return it.
    failure: Option<Error>,
    read_bytes: u64,
    /// All that its rules so far depend on.
    consulted: Vec<(PathBuf, Option<Item>)>,
}

impl<'a> View<'a> {
    fn new(store: &'a Store, tree: Digest) -> Self {
        Self {
            store,
            tree,
            folders: HashMap::new(),
            failure: None,
            read_bytes: 0,
            consulted: Vec::new(),
        }
    }

    fn keep_failure<T: Default>(&mut self, outcome: Result<T>) -> T {
        outcome.unwrap_or_else(|error| {
            self.failure.get_or_insert(error);
            T::default()
        })
    }

    fn find(&mut self, path: &Path) -> Option<Item> {
        self.keep_failure(self.store.find(self.tree, path))
    }

    fn consult(&mut self, path: &Path) -> Option<Item> {
        let item = self.find(path);
        self.consulted.push((path.into(), item));
        item
    }

    /// In every folder that `other` has looked at.
    fn has_rules_of(&mut self, other: &View) -> bool {
        other.consulted.iter().all(|(path, theirs)| match (self.find(path), theirs) {
            (Some(ours), Some(theirs)) => {
                ours.same_content(theirs) || [ours.kind, theirs.kind] == [Kind::Directory; 2]
            }
            (ours, theirs) => ours.is_none() && theirs.is_none(),
        })
    }

    fn read(&mut self, path: &Path, max_bytes: u64) -> Vec<u8> {
        let (item, mut bytes) = (self.consult(path), Vec::new());
        let max_bytes = max_bytes.min(MAX_READ_BYTES - self.read_bytes);
        if let Some(item) = item.filter(|item| item.kind == Kind::File && item.size <= max_bytes) {
            self.read_bytes += item.size;
            self.keep_failure(self.store.read(&item, &mut bytes));
        }
        bytes
    }

    fn rules(&mut self, folder: &Path) -> Option<Rules> {
        if let Some(known) = self.folders.get(folder) {
            return known.clone();
        }
        let rules = self.rules_from_above(folder).map(|rules| self.with_own_rules(folder, rules));
        self.folders.insert(folder.into(), rules.clone());
        rules
    }

    fn rules_from_above(&mut self, folder: &Path) -> Option<Rules> {
        if folder == Path::new(WORKSPACE) {
            return Some(self.with_global_rules(folder, Rules::default()));
        }
        if folder.iter().count() > MAX_LEVELS {
            let start: PathBuf = folder.iter().skip(1).take(3).collect();
            let message = format!("{start:?} has more than {MAX_LEVELS} levels of folders");
            let hint = "with `tendle exec`, remove it or add it to the session's .gitignore";
            return self.keep_failure(Err(Error::new(Code::WorkspaceTooLarge, message, hint)));
        }
        folder.file_name().filter(|name| !is_reserved(name))?;
        let around = self.rules(folder.parent()?).filter(|_| self.find(folder).is_some())?;
        let is_ignored = around.ignores(folder, true);
        if around.tracks_below(folder) {
            return Some(around.covered(is_ignored));
        }
        let is_hidden = is_ignored || is_installed(folder, |mark| self.consult(mark).is_some());
        (!is_hidden).then(|| around.covered(false))
    }

    fn with_global_rules(&mut self, top: &Path, rules: Rules) -> Rules {
        rules.and(top, &self.read(&Path::new(HOME).join(GLOBAL_IGNORE_FILE), MAX_RULE_BYTES))
    }

    fn with_own_rules(&mut self, folder: &Path, mut rules: Rules) -> Rules {
        let git = folder.join(GIT);
        if !rules.is_covered && self.consult(&git).is_some() {
            let index = Index::read(|name| self.read(&git.join(name), MAX_INDEX_BYTES));
            rules = self.with_global_rules(folder, Rules::of_repository(folder, index));
            rules = rules.and(folder, &self.read(&git.join("info/exclude"), MAX_RULE_BYTES));
        }
        rules.and(folder, &self.read(&folder.join(IGNORE_FILE), MAX_RULE_BYTES))
    }

    fn shows(&mut self, file: &Path) -> bool {
        let rules = file.parent().and_then(|folder| self.rules(folder));
        let is_work = file.file_name().is_some_and(|name| !is_reserved(name));
        is_work && rules.is_some_and(|rules| !rules.ignores(file, false))
    }
}

/// The work from `applied` to `now`, with paths from the top of the workspace, in their order.
pub fn compare(store: &Store, origin: Digest, applied: Digest, now: Digest) -> Result<Vec<Change>> {
    let (mut before, mut after) = (View::new(store, applied), View::new(store, now));
    let mut enter = |folder: &Path| after.rules(folder).is_some() || before.rules(folder).is_some();
    let recent = store.changes(applied, now, &mut enter)?;
    let mut changes: BTreeMap<_, _> =
        recent.into_iter().map(|change| (change.path.clone(), change)).collect();
    // What was ignored at the last apply never reached the original, which may want it now.
    after.rules(WORKSPACE.as_ref());
    let earlier = match origin == applied || before.has_rules_of(&after) {
        true => Vec::new(),
        false => store.changes(origin, applied, &mut |folder| {
            before.rules(folder).is_some() || after.rules(folder).is_some()
        })?,
    };
    for earlier in earlier {
        if earlier.new.is_some() && !before.shows(&earlier.path) && after.shows(&earlier.path) {
            let new = changes.remove(&earlier.path).map_or(earlier.new, |recent| recent.new);
            changes
                .insert(earlier.path.clone(), Change { path: earlier.path, old: earlier.old, new });
        }
    }
    let work = changes.into_values().filter_map(|change| {
        // A deleted file took its rules with it.
        let view = if change.new.is_some() { &mut after } else { &mut before };
        let path = change.path.strip_prefix(WORKSPACE).ok().filter(|_| view.shows(&change.path))?;
        Some(Change { path: path.into(), ..change })
    });
    let shown: Vec<_> = work.collect();
    let (mut work, mut history) = (Vec::new(), History::new(store, origin));
    for change in shown {
        if !history.explains(&change, [&mut before, &mut after])? {
            work.push(change);
        }
    }
    before.failure.or(after.failure).map_or(Ok(work), Err)
}
