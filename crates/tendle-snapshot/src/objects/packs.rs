//! The pack files. Nothing else knows that they are files.
//!
//! All writers append to one `N.open`. A sync adds its table, waits for the disk, and only then
//! renames it to `N.pack`, which never changes again. So the table of a `.pack` can be believed,
//! while an `.open` that is found at a start is checked frame by frame.

use std::{
    collections::{BTreeMap, HashMap},
    fs::{self, File},
    io::{self, ErrorKind},
    mem,
    os::unix::fs::{FileExt, OpenOptionsExt},
    path::{Path, PathBuf},
    sync::Arc,
};

use parking_lot::Mutex;
use tendle_core::{Context, Digest, Error, Result};

use super::{
    damage::Damage,
    frame,
    index::{Index, PackId, Place},
    pack::{self, Table},
};
use crate::{disk::linux, record};

pub const FULL: u64 = 64 << 20;
/// The disk is set to work after this many bytes, so that a sync finds little left to do.
const WRITE_BEHIND: u64 = 2 << 20;
const OPEN_READERS: usize = 64;
const OPEN: &str = "open";
const SEALED: &str = "pack";

pub struct Packs {
    folder: PathBuf,
    tail: Mutex<Tail>,
    /// The folders whose entries are not yet durable. Held for the whole of a sync.
    unsynced_folders: Mutex<Vec<PathBuf>>,
    readers: Mutex<HashMap<PackId, Arc<File>>>,
}

struct Tail {
    last: PackId,
    current: Option<Unsynced>,
    closed: Vec<Unsynced>,
}

struct Unsynced {
    id: PackId,
    file: File,
    end: u64,
    table: Table,
    /// After a failed sync the kernel takes its pages for clean, and a second would succeed.
    sync_failed: bool,
}

impl Packs {
    pub fn open(folder: PathBuf, damage: &Damage) -> Result<(Self, Index)> {
        tendle_private::make_folder(&folder)?;
        let found = list(&folder)?;
        let rows = |path| {
            let file = File::open(path).ok()?;
            Some(pack::trailer(&file, file.metadata().ok()?.len()).ok()??.0)
        };
        let sealed = found.values().filter(|path| is_sealed(path));
        let mut index = Index::with_capacity(sealed.filter_map(rows).sum());
        let mut closed = Vec::new();
        for (&id, path) in &found {
            closed.extend(load(id, path, &mut index, damage)?);
        }
        let last = found.keys().next_back().copied().unwrap_or(0);
        let is_new = !found.values().any(|path| is_sealed(path));
        let parents = folder.ancestors().skip(1).take(if is_new { 2 } else { 0 });
        let parents = parents.map(|parent| Path::new(".").join(parent)).collect();
        let packs = Self {
            tail: Mutex::new(Tail { last, current: None, closed }),
            unsynced_folders: Mutex::new(parents),
            readers: Mutex::default(),
            folder,
        };
        Ok((packs, index))
    }

    pub fn append(&self, digest: Digest, frame: &[u8]) -> io::Result<Place> {
        let tail = &mut *self.tail.lock();
        tail.closed.extend(tail.current.take_if(|pack| pack.end >= FULL));
        let pack = match &mut tail.current {
            Some(pack) => pack,
            none => {
                tail.last += 1;
                none.insert(self.begin(tail.last)?)
            }
        };
        pack.file.write_all_at(frame, pack.end)?;
        let place = Place { pack: pack.id, offset: pack.end as u32, length: frame.len() as u32 };
        pack.table.push(digest, place);
        let before = pack.end / WRITE_BEHIND * WRITE_BEHIND;
        pack.end += frame.len() as u64;
        let after = pack.end / WRITE_BEHIND * WRITE_BEHIND;
        if after > before {
            linux::start_writing(&pack.file, before..after);
        }
        Ok(place)
    }

    pub fn read(&self, place: Place) -> io::Result<Vec<u8>> {
        pack::read_at(&*self.reader(place.pack)?, place.offset.into(), place.length as usize)
    }

    pub fn sync(&self, damage: &Damage) -> Result<()> {
        let mut folders = self.unsynced_folders.lock();
        let mut waiting = {
            let tail = &mut *self.tail.lock();
            tail.closed.extend(tail.current.take());
            mem::take(&mut tail.closed)
        };
        if !waiting.is_empty() && !folders.contains(&self.folder) {
            folders.push(self.folder.clone());
        }
        while let Some(pack) = waiting.last_mut() {
            if let Err(error) = self.seal(pack, damage) {
                self.tail.lock().closed.append(&mut waiting);
                return Err(error).doing("write the snapshot store to disk");
            }
            waiting.pop();
        }
        while let Some(folder) = folders.last() {
            let synced = File::open(folder).and_then(|folder| folder.sync_all());
            synced.doing(format_args!("write {} to disk", folder.display()))?;
            folders.pop();
        }
        Ok(())
    }

    pub fn close_readers(&self) {
        self.readers.lock().clear();
    }

    /// The number of the latest pack to have been begun.
    pub fn last(&self) -> PackId {
        self.tail.lock().last
    }

    pub fn sizes(&self) -> Result<BTreeMap<PackId, u64>> {
        // A sync renames packs, which could hide them from the listing.
        let _no_sync = self.unsynced_folders.lock();
        let size = |(id, path): (_, PathBuf)| Some((id, path.metadata().ok()?.len()));
        Ok(list(&self.folder)?.into_iter().filter_map(size).collect())
    }

    pub fn link_into(&self, folder: &Path, last: PackId) -> Result<()> {
        let _no_sync = self.unsynced_folders.lock();
        tendle_private::make_folder(folder)?;
        list(&self.folder)?.range(..=last).try_for_each(|(_, path)| {
            let name = path.file_name().unwrap_or_default();
            fs::hard_link(path, folder.join(name)).doing("set a pack aside")
        })
    }

    pub fn delete(&self, id: PackId) -> Result<()> {
        let deleted = self.by_either_name(id, fs::remove_file);
        self.readers.lock().remove(&id);
        deleted.doing("delete a pack")
    }

    fn path(&self, id: PackId, state: &str) -> PathBuf {
        self.folder.join(format!("{id:08}.{state}"))
    }

    /// Tries the names in the order of the rename, so that one of them is always right.
    fn by_either_name<T>(
        &self,
        id: PackId,
        act: impl Fn(PathBuf) -> io::Result<T>,
    ) -> io::Result<T> {
        match act(self.path(id, OPEN)) {
            Err(error) if error.kind() == ErrorKind::NotFound => act(self.path(id, SEALED)),
            done => done,
        }
    }

    fn reader(&self, id: PackId) -> io::Result<Arc<File>> {
        let mut readers = self.readers.lock();
        if let Some(file) = readers.get(&id) {
            return Ok(file.clone());
        }
        if readers.len() == OPEN_READERS {
            readers.clear();
        }
        let file = Arc::new(self.by_either_name(id, File::open)?);
        readers.insert(id, file.clone());
        Ok(file)
    }

    fn begin(&self, id: PackId) -> io::Result<Unsynced> {
        let path = self.path(id, OPEN);
        let file =
            File::options().read(true).write(true).create_new(true).mode(0o600).open(&path)?;
        file.write_all_at(&pack::HEADER, 0).inspect_err(|_| drop(fs::remove_file(&path)))?;
        let end = pack::HEADER.len() as u64;
        Ok(Unsynced { id, file, end, table: Table::default(), sync_failed: false })
    }

    /// Needs no free space: a pack with no room for its table is durable all the same, and stays
    /// `.open`. That lets a collection work on a full disk.
    fn seal(&self, pack: &mut Unsynced, damage: &Damage) -> io::Result<()> {
        if pack.sync_failed {
            pack.write_again(damage)?;
        }
        let table = pack.table.encode();
        let written = pack.file.write_all_at(&table, pack.end);
        let tabled = written.and_then(|()| pack.file.set_len(pack.end + table.len() as u64));
        pack.file.sync_data().inspect_err(|_| pack.sync_failed = true)?;
        if tabled.is_ok() {
            let _ = fs::rename(self.path(pack.id, OPEN), self.path(pack.id, SEALED));
        }
        Ok(())
    }
}

impl Unsynced {
    /// Fails once if the kernel has meanwhile dropped pages that never reached the disk.
    fn write_again(&self, damage: &Damage) -> io::Result<()> {
        let mut outcome = Ok(());
        for (digest, place) in self.table.rows(self.id).filter(|row| !damage.is_at(row.1)) {
            let frame = pack::read_at(&self.file, place.offset.into(), place.length as usize);
            match frame.ok().and_then(|frame| frame::checked(frame, digest)) {
                Some(frame) => self.file.write_all_at(&frame, place.offset.into())?,
                None => {
                    damage.note(place);
                    outcome = Err(io::Error::other("the disk lost some of what was written"));
                }
            }
        }
        outcome
    }
}

fn is_sealed(path: &Path) -> bool {
    path.extension().is_some_and(|state| state == SEALED)
}

fn list(folder: &Path) -> Result<BTreeMap<PackId, PathBuf>> {
    let pack = |entry: fs::DirEntry| {
        let name = entry.file_name();
        let (id, OPEN | SEALED) = name.to_str()?.split_once('.')? else { return None };
        Some((id.parse().ok()?, entry.path()))
    };
    Ok(record::list_folder(folder)?.into_iter().filter_map(pack).collect())
}

/// Indexes one pack, and returns it if the next sync must give it a table.
fn load(id: PackId, path: &Path, index: &mut Index, damage: &Damage) -> Result<Option<Unsynced>> {
    let reading = format!("read {}", path.display());
    let file = File::options().read(true).write(true).open(path).doing(&reading)?;
    let end = file.metadata().doing(&reading)?.len();
    let mut add = |table: &Table| table.rows(id).for_each(|(digest, at)| index.insert(digest, at));
    if is_sealed(path)
        && let Ok(Some(table)) = Table::read(&file, end)
    {
        add(&table);
        return Ok(None);
    }
    if pack::is_too_new(&file) {
        return Err(Error::too_new(path.display()));
    }
    if is_sealed(path) {
        damage.note_unknown();
    }
    let table = Table::recover(&file, end, id).doing(&reading)?;
    add(&table);
    Ok(Some(Unsynced { id, file, end, table, sync_failed: false }))
}
