//! Lets SQLite recognise its open databases after a wake.
//!
//! It remembers each by device and inode, and a new sandbox has other numbers for the same files.
//! It would then refuse to write, or take a second connection for the only one and delete the
//! write-ahead log under the first. So the numbers are replaced in the image, where two of its
//! structures agree (see `os_unix.c`): a `unixInodeInfo` begins with them, and a `unixFile` has
//! two pointers, a pointer to that, and the descriptor.

use std::{
    collections::HashSet,
    ffi::OsString,
    fs::{self, File, Metadata},
    io::{self, Read},
    os::{
        fd::AsFd,
        unix::fs::{FileExt, MetadataExt},
    },
    path::Path,
};

use rustix::process::Pid;
use serde::{Deserialize, Serialize};

use super::mounts;
use crate::process::own_path;

const MAGIC: &[u8; 16] = b"SQLite format 3\0";
/// An image keeps each page whole, so this much of an address is known.
const IN_PAGE: u64 = 0xfff;

#[derive(Serialize, Deserialize)]
pub struct Database {
    path: OsString,
    descriptor: u32,
    is_writable: bool,
    identity: [u64; 2],
}

fn identity(metadata: &Metadata) -> [u64; 2] {
    [metadata.dev(), metadata.ino()]
}

/// Of processes that are held still.
pub fn open_in(processes: &[Pid]) -> Vec<Database> {
    let describe = |link: fs::DirEntry| {
        let metadata = fs::metadata(link.path()).ok().filter(Metadata::is_file)?;
        // A link's mode is its descriptor's.
        let mode = link.metadata().ok()?.mode() & 0o600;
        let mut header = [0; MAGIC.len()];
        let _ = File::open(link.path()).and_then(|mut file| file.read_exact(&mut header));
        // It has no header until it is first written.
        (header == *MAGIC || (metadata.len() == 0 && mode == 0o600)).then_some(Database {
            path: fs::read_link(link.path()).ok()?.into(),
            descriptor: link.file_name().to_str()?.parse().ok()?,
            is_writable: mode & 0o200 != 0,
            identity: identity(&metadata),
        })
    };
    let links = processes.iter().flat_map(|pid| fs::read_dir(format!("/proc/{pid}/fd"))).flatten();
    links.flatten().filter_map(describe).collect()
}

/// `root` is the new sandbox's.
pub fn renumber(databases: &[Database], root: &Path, image: &Path) -> io::Result<()> {
    let root = File::open(root)?;
    let renewed = |database: &Database| {
        let found = File::from(mounts::find(root.as_fd(), database.path.as_ref()).ok()?);
        found.metadata().ok().filter(Metadata::is_file)?;
        // Opening it for writing moves it to the upper layer, which can change its inode.
        let mut options = File::options();
        let file = options.read(true).write(database.is_writable).open(own_path(&found));
        Some(identity(&file.ok()?.metadata().ok()?)).filter(|new| *new != database.identity)
    };
    let changed: Vec<_> =
        databases.iter().filter_map(|each| Some((each, renewed(each)?))).collect();
    for entry in fs::read_dir(image)?.flatten().filter(|_| !changed.is_empty()) {
        if entry.file_name().as_encoded_bytes().starts_with(b"pages-") {
            rewrite(&File::options().read(true).write(true).open(entry.path())?, &changed)?;
        }
    }
    Ok(())
}

fn rewrite(mut pages: &File, changed: &[(&Database, [u64; 2])]) -> io::Result<()> {
    let is_pointer = |word: u64| word > 0xffff && word >> 48 == 0 && word.is_multiple_of(8);
    let (mut places, mut pointed_at) = (Vec::new(), HashSet::new());
    let (mut block, mut recent, mut end) = (Vec::new(), [0_u64; 4], 0_u64);
    while (&mut pages).take(1 << 20).read_to_end(&mut block)? > 0 {
        for word in block.as_chunks().0 {
            (recent, end) = ([recent[1], recent[2], recent[3], u64::from_ne_bytes(*word)], end + 8);
            // Nearly every word is neither an inode after a device, nor a small number after a pointer.
            if recent[3] == 0 || (recent[2] > 0xffff_ffff && recent[3] as u32 > 0xf_ffff) {
                continue;
            }
            for (database, new) in changed {
                if recent[2..] == database.identity {
                    places.push((end - 16, database.descriptor, *new));
                } else if recent[3] as u32 == database.descriptor
                    && recent[..3].iter().all(|it| is_pointer(*it))
                {
                    pointed_at.insert((recent[2] & IN_PAGE, database.descriptor));
                }
            }
        }
        block.clear();
    }
    places.retain(|(at, descriptor, _)| pointed_at.contains(&(at & IN_PAGE, *descriptor)));
    places.into_iter().try_for_each(|(at, _, new)| {
        pages.write_all_at(new.map(u64::to_ne_bytes).as_flattened(), at)
    })
}
