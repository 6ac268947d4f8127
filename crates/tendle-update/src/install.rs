//! Puts a release in the place of a binary, in one rename, once nothing else can go wrong.

use std::{
    env::consts::{ARCH, OS},
    fs::{self, File, TryLockError},
    io::{self, Read, Seek},
    os::unix::fs::OpenOptionsExt,
    path::Path,
    process::{Command, Stdio},
    sync::mpsc,
    thread,
    time::Duration,
};

use semver::Version;
use tendle_core::{Context, Result};

use crate::{Source, archive, bad_release, failed};

/// Always the same, so that the next update clears up after one that was killed.
const DRAFT: &str = ".tendle.update";
const TO_ANSWER: Duration = Duration::from_secs(20);
const BUILD_IT: &str = "build it for this machine with `cargo install`";

pub fn install(source: &Source, version: &Version, binary: &Path) -> Result<()> {
    if !matches!((OS, ARCH), ("linux", "x86_64" | "aarch64")) {
        return Err(failed(format!("no release is built for {OS} on {ARCH}"), BUILD_IT));
    }
    let name = format!("tendle-{version}-{ARCH}-unknown-linux-gnu");
    let folder = binary.parent().unwrap_or(Path::new("/"));
    let unwritable = |cause: io::Error| {
        let hint = "run `tendle update` as the folder's owner, then `tendle daemon restart`";
        failed(format!("cannot write to {}: {cause}", folder.display()), hint)
    };
    let lock = File::open(folder).map_err(unwritable)?;
    // Some network file systems cannot lock a folder, which is no reason to give up.
    if let Err(TryLockError::WouldBlock) = lock.try_lock() {
        return Err(failed("another update is under way", "let it end, then run `tendle version`"));
    }
    let mut download = tempfile::tempfile_in(folder).map_err(unwritable)?;
    source.download(version, &name, &mut download)?;
    download.rewind().doing("read the download")?;

    let draft = folder.join(DRAFT);
    let _ = fs::remove_file(&draft);
    let file = File::options().write(true).create_new(true).mode(0o700).open(&draft);
    let file = file.map_err(unwritable)?;
    let replace = || {
        archive::extract(download, &name, &file)?;
        let mode = fs::metadata(binary).and_then(|old| file.set_permissions(old.permissions()));
        mode.and_then(|()| file.sync_all()).doing("write the new binary")?;
        // A file that is open for writing cannot be run.
        drop(file);
        prove(&draft, version)?;
        fs::rename(&draft, binary).map_err(unwritable)
    };
    replace().inspect_err(|_| drop(fs::remove_file(&draft)))?;
    // Either binary is whole after a power cut, so a failure here is harmless.
    let _ = lock.sync_all();
    Ok(())
}

/// It may need a newer libc than this machine has, or be another release under a wrong name.
fn prove(draft: &Path, version: &Version) -> Result<()> {
    let dead = |cause: &dyn std::fmt::Display| {
        failed(format!("tendle {version} does not run here: {cause}"), BUILD_IT)
    };
    let (reader, writer) = io::pipe().doing("make a pipe")?;
    let mut child = Command::new(draft)
        .arg("--version")
        .env_clear()
        .stdin(Stdio::null())
        .stderr(writer.try_clone().doing("make a pipe")?)
        .stdout(writer)
        .spawn()
        .map_err(|cause| dead(&cause))?;
    let (sender, answer) = mpsc::channel();
    thread::spawn(move || sender.send(io::read_to_string(reader.take(512)).unwrap_or_default()));
    let said = answer.recv_timeout(TO_ANSWER);
    let _ = child.kill();
    let _ = child.wait();
    let said = said.map_err(|_| dead(&"it does not answer"))?;
    match said.trim().strip_prefix("tendle ").map(Version::parse) {
        Some(Ok(found)) if found == *version => Ok(()),
        Some(Ok(found)) => Err(bad_release(format!("the archive of {version} holds {found}"))),
        _ => Err(dead(&said.lines().next().unwrap_or("it ends without a word"))),
    }
}
