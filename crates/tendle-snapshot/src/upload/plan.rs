//! Checks an untrusted listing, and makes a tree of it.

use std::fmt::Display;

use tendle_core::{Code, Error, Result};

use super::{Listed, What};
use crate::{
    Item, Kind,
    objects::Intake,
    tree::{self, MAX_DEPTH, draft::Draft, item::Time, trail::Trail},
    workers,
};

const MAX_ENTRIES: usize = 5_000_000;
const MAX_NAME: usize = 255;
pub const MAX_BYTES: u64 = 1 << 40;
/// The time of an empty folder that has none. The same listing must give the same tree, and zip
/// refuses anything before 1980.
const YEAR_2000: Time = Time { seconds: 946_684_800, nanos: 0 };

pub fn refused(cause: impl Display) -> Error {
    let hint = "run `tendle doctor` to check that the command and the daemon match";
    Error::new(Code::BadRequest, format!("the upload is refused: {cause}"), hint)
}

pub fn too_large(cause: impl Display) -> Error {
    let hint = "choose a smaller folder with `--workspace`, or use `--mount`";
    Error::new(Code::WorkspaceTooLarge, format!("the upload is too large: {cause}"), hint)
}

pub fn is_time(time: Time) -> bool {
    i128::from(time.nanos) < Time::NANOS
}

/// Returns the numbers of the entries in the order of a walk through the tree.
pub fn check(listing: &[Listed]) -> Result<Vec<usize>> {
    if listing.len() > MAX_ENTRIES {
        return Err(too_large(format_args!("it has more than {MAX_ENTRIES} entries")));
    }
    listing.iter().try_for_each(check_entry)?;
    let mut order: Vec<usize> = (0..listing.len()).collect();
    order.sort_by(|&a, &b| {
        let (a, b) = (&listing[a].path, &listing[b].path);
        let same = a.iter().zip(b).take_while(|(a, b)| a == b).count();
        let next = |path: &[u8]| path.get(same).map(|&byte| if byte == b'/' { 0 } else { byte });
        next(a).cmp(&next(b))
    });
    for pair in order.windows(2) {
        let (first, second) = (&listing[pair[0]], &listing[pair[1]]);
        let problem = match second.path.strip_prefix(first.path.as_slice()) {
            Some([]) => "is listed twice",
            Some([b'/', ..]) if !is_folder(first) => "is inside something that is not a folder",
            _ => continue,
        };
        return Err(refused(format_args!("{} {problem}", Trail::TOP.join(&second.path))));
    }
    Ok(order)
}

fn check_entry(entry: &Listed) -> Result<()> {
    let at = Trail::TOP.join(&entry.path);
    let names = entry.path.split(|&byte| byte == b'/');
    let is_top = entry.path.is_empty() && is_folder(entry);
    if !is_top && !names.clone().all(|name| tree::is_name(name) && name.len() <= MAX_NAME) {
        return Err(refused(format_args!("`{at}` is not a path within the tree")));
    }
    if names.count() > MAX_DEPTH {
        return Err(tree::too_deep(&at));
    }
    let sound = match entry.what {
        What::Folder { modified, .. } => modified.is_none_or(is_time),
        What::Bytes { modified, .. } => is_time(modified),
        What::Host(status) if status.size > MAX_BYTES => {
            return Err(too_large(format_args!("{at} is larger than 1 TiB")));
        }
        What::Host(status) => {
            is_time(status.modified) && matches!(status.kind(), Some(Kind::File | Kind::Symlink))
        }
    };
    if sound { Ok(()) } else { Err(refused(format_args!("{at} has an impossible time or kind"))) }
}

fn is_folder(entry: &Listed) -> bool {
    matches!(entry.what, What::Folder { .. })
}

/// An entry, with its draft if it is a file or a symlink.
pub type Planned<'a> = (&'a Listed, Option<Draft>);

/// Builds whatever is at `at`, from the entries at and below it in the order of a walk. The
/// first `length` bytes of their paths lead there.
pub fn build(intake: &Intake, entries: &mut [Planned], length: usize, at: &Trail) -> Result<Draft> {
    let (what, below) = match entries {
        [(own, draft), below @ ..] if own.path.len() == length => match draft.take() {
            Some(leaf) => return Ok(leaf),
            None => (Some(own.what), below),
        },
        below => (None, below),
    };
    let start = if at.depth == 0 { 0 } else { length + 1 };
    let groups = below.chunk_by_mut(|a, b| name_at(a.0, start) == name_at(b.0, start));
    let children = workers::map(at.depth, groups.collect(), |group| {
        let name = name_at(group[0].0, start);
        Ok((name.to_vec(), build(intake, group, start + name.len(), &at.join(name))?))
    })?;
    let (mode, modified) = match what {
        Some(What::Folder { mode, modified }) => (mode, modified),
        _ => (0o755, None),
    };
    let newest = children.iter().map(|(_, child)| child.item().modified).max();
    let item = Item::new(Kind::Directory, mode, modified.or(newest).unwrap_or(YEAR_2000));
    Draft::folder(intake, item, children, at)
}

fn name_at(entry: &Listed, start: usize) -> &[u8] {
    entry.path[start..].split(|&byte| byte == b'/').next().unwrap_or_default()
}
