//! Builds a state directory beside its place, and then gives it its name.

use std::{
    fs::{self, File},
    io::{ErrorKind, Read},
    os::unix::fs::PermissionsExt,
    path::{Path, PathBuf},
};

use tendle_core::{Code, Context, Error, Id, Name, Result, checkpoint::Checkpoint};
use tendle_private::make_folder;
use tendle_snapshot::{Progress, remove_tree};
use tendle_store::{
    DATABASE, SessionRecord, Store,
    layout::{ACP_SPOOL, SESSIONS, SNAPSHOTS, SPOOL},
};

use crate::{Manifest, archive::damaged, unpack::unpack};

/// In a session's folder: why it has no program, for the first engine to put on record.
pub const INTERRUPTED: &str = "interrupted";

/// A session whose program was running when the backup was made.
pub struct Interrupted {
    pub id: Id,
    pub name: Name,
    /// `None` for the local user's.
    pub account: Option<Name>,
    /// What brings it back.
    pub command: String,
}

/// `home` must be missing or empty. `owner` is as for [`tendle_snapshot::Store::new`].
pub fn restore(
    archive: impl Read,
    home: &Path,
    owner: Option<(u32, u32)>,
) -> Result<(Manifest, Vec<Interrupted>)> {
    let home = &fs::canonicalize(home).unwrap_or_else(|_| home.into());
    if fs::read_dir(home).is_ok_and(|mut entries| entries.next().is_some()) {
        return Err(in_use(home));
    }
    let parent = home.parent().ok_or_else(|| in_use(home))?;
    let draft = draft_in(parent).map_err(|error| Error { hint: ELSEWHERE.into(), ..error })?;
    let build = || {
        let manifest = unpack(archive, &draft)?;
        let interrupted = ready_sessions(&draft, &manifest, owner)?;
        let synced = File::open(&draft).and_then(|it| Ok(rustix::fs::syncfs(it)?));
        synced.doing("write the restored state to disk")?;
        match fs::rename(&draft, home) {
            Err(error) if error.kind() == ErrorKind::DirectoryNotEmpty => Err(in_use(home)),
            renamed => renamed
                .and_then(|()| File::open(parent)?.sync_all())
                .doing(format_args!("replace {}", home.display()))
                .map_err(|error| Error { hint: ELSEWHERE.into(), ..error }),
        }?;
        Ok((manifest, interrupted))
    };
    build().inspect_err(|_| drop(remove_tree(&draft)))
}

const ELSEWHERE: &str = "set TENDLE_HOME to a new folder inside one that you can write to";

fn in_use(home: &Path) -> Error {
    let hint =
        "set TENDLE_HOME to a new directory, or run `tendle daemon stop` and move this one away";
    Error::new(Code::WrongState, format!("{} is not empty", home.display()), hint)
}

fn draft_in(parent: &Path) -> Result<PathBuf> {
    make_folder(parent)?;
    let mut builder = tempfile::Builder::new();
    builder.prefix(".tendle-restoring-").permissions(fs::Permissions::from_mode(0o700));
    let made = builder.tempdir_in(parent);
    made.map(|it| it.keep()).doing(format_args!("make a folder in {}", parent.display()))
}

fn ready_sessions(
    home: &Path,
    manifest: &Manifest,
    owner: Option<(u32, u32)>,
) -> Result<Vec<Interrupted>> {
    if !home.join(DATABASE).is_file() {
        return Err(damaged("it has no database"));
    }
    let (_, contents) = Store::open(home)?;
    let snapshots = tendle_snapshot::Store::new(home.join(SNAPSHOTS), owner);
    let mut interrupted = Vec::new();
    for (record, _) in &contents.sessions {
        // One that was removed while the archive was written has no folder in it.
        let folder = home.join(SESSIONS).join(record.id.to_string());
        make_folder(&folder.join(SPOOL))?;
        if record.agent.is_some() {
            make_folder(&folder.join(ACP_SPOOL))?;
        }
        let checkpoints = contents.checkpoints.get(&record.id).map_or(&[][..], Vec::as_slice);
        let files = manifest.files.get(&record.id);
        let latest = files
            .and_then(|files| checkpoints.iter().find(|it| Some(it.number) == files.checkpoint))
            // Without files of its own, it woke or began while the backup was made.
            .or(checkpoints.last().filter(|_| files.is_none()));
        if let Some(sandbox) = record.sandbox.as_ref().filter(|_| !record.state.is_parked()) {
            let tree =
                files.map(|it| it.tree).or(latest.map(|it| it.files)).unwrap_or(sandbox.origin);
            snapshots.check_out(tree, &folder.join("files"), None, &Progress::default())?;
        }
        if record.state.has_keeper() {
            let command = way_back(record, latest);
            let cause =
                format!("it was restored from a backup without its program; run `{command}`");
            fs::write(folder.join(INTERRUPTED), cause).doing("mark a session as interrupted")?;
            let account =
                contents.accounts.iter().find(|it| it.id == record.owner).map(|it| it.name.clone());
            interrupted.push(Interrupted {
                id: record.id,
                name: record.name.clone(),
                account,
                command,
            });
        }
    }
    snapshots.sync().map(|()| interrupted)
}

fn way_back(record: &SessionRecord, checkpoint: Option<&Checkpoint>) -> String {
    match checkpoint {
        Some(checkpoint) => format!("tendle restore {} {}", record.name, checkpoint.number),
        None => format!("tendle start {}", record.name),
    }
}
