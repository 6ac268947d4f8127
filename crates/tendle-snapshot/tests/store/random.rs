//! Random edits of a real folder.

use std::{
    ffi::OsStr,
    fs::{self, File, Permissions},
    io,
    os::unix::{
        ffi::OsStrExt,
        fs::{FileExt, PermissionsExt, symlink},
    },
    path::Path,
};

use fastrand::Rng;
use rustix::fs::{AtFlags, CWD, FileType, Mode, Timespec, Timestamps, mknodat, utimensat};

use crate::{fixture::noise, picture::walk};

/// Few, so that edits collide. Some sort differently as names and as parts of a path.
const NAMES: [&[u8]; 10] =
    [b"a", b"a.b", b"a b", b"d0", b"e1", b"-rf", b"new\nline", b"\xff\xfe", b".wh.a", &[b'n'; 255]];
const SIZES: [usize; 8] = [0, 1, 100, 4096, 5000, 256 << 10, (256 << 10) + 1, 600_000];

pub fn edit(top: &Path, rng: &mut Rng, count: usize) {
    let mut all: Vec<_> = walk(top).into_iter().collect();
    for _ in 0..count {
        let folders = all.iter().filter(|(_, metadata)| metadata.is_dir()).collect::<Vec<_>>();
        let name = OsStr::from_bytes(rng.choice(NAMES).unwrap());
        let new = rng.choice(&folders).unwrap().0.join(name);
        let old = match rng.u8(..3) {
            0 => rng.choice(&folders).map(|folder| &folder.0),
            1 => all.iter().rev().take(6).nth(rng.usize(..6)).map(|recent| &recent.0),
            _ => rng.choice(&all).map(|any| &any.0),
        };
        let old = old.filter(|old| old.parent().is_some()).unwrap_or(&new);
        // Many make no sense, such as a folder's move into itself, and the kernel refuses them.
        let _ = one_edit(&top.join(old), &top.join(&new), rng);
        all.extend(top.join(&new).symlink_metadata().map(|metadata| (new, metadata)));
    }
}

fn one_edit(old: &Path, new: &Path, rng: &mut Rng) -> io::Result<()> {
    let seen = old.symlink_metadata();
    let (is_file, is_dir) = seen.map_or((false, false), |seen| (seen.is_file(), seen.is_dir()));
    match rng.u8(..16) {
        0..3 => {
            File::create_new(new)?.write_all_at(&noise(rng.u64(..4), rng.choice(SIZES).unwrap()), 0)
        }
        3..5 => fs::create_dir(new),
        5 => symlink(["nowhere", "/nowhere/at/all"][rng.usize(..2)], new),
        6 => {
            let kind = [FileType::Fifo, FileType::Socket][rng.usize(..2)];
            Ok(mknodat(CWD, new, kind, Mode::from_raw_mode(0o640), 0)?)
        }
        7 => fs::hard_link(old, new),
        8..11 => fs::rename(old, new),
        11 if is_dir && old.components().count().is_multiple_of(2) => {
            fs::remove_dir_all(old)?;
            if rng.bool() { fs::create_dir(old) } else { fs::write(old, "was a folder") }
        }
        11 | 12 => fs::remove_file(old)
            .and_then(|()| if rng.bool() { fs::create_dir(old) } else { Ok(()) }),
        13 if is_file => {
            let file = File::options().write(true).open(old)?;
            file.write_all_at(&noise(rng.u64(..), 10), rng.u64(..700_000))?;
            if rng.bool() { file.set_len(rng.u64(..900_000)) } else { Ok(()) }
        }
        14 if is_file || is_dir => {
            fs::set_permissions(old, Permissions::from_mode(0o700 | rng.u32(..0o10000)))
        }
        _ => {
            let time = Timespec {
                tv_sec: rng.i64(-9999..1 << 31),
                tv_nsec: rng.i64(..).rem_euclid(1_000_000_000),
            };
            let times = Timestamps { last_access: time, last_modification: time };
            Ok(utimensat(CWD, old, &times, AtFlags::SYMLINK_NOFOLLOW)?)
        }
    }
}
