//! Where this program is installed, as opposed to the file that this process runs from.

use std::{
    env,
    ffi::OsStr,
    io,
    os::unix::ffi::OsStrExt,
    path::{Path, PathBuf},
    sync::OnceLock,
};

/// The path at which to start this program again. After an upgrade it leads to the new binary.
pub fn path() -> io::Result<&'static Path> {
    // Kept, since the kernel's answer follows the old file if an installer moves that aside.
    static FOUND: OnceLock<PathBuf> = OnceLock::new();
    if let Some(path) = FOUND.get() {
        return Ok(path);
    }
    let running = env::current_exe()?;
    Ok(FOUND.get_or_init(|| lasting(&running)))
}

fn lasting(running: &Path) -> PathBuf {
    let name = running.as_os_str().as_bytes();
    // The kernel's mark on a file that has been replaced.
    let unmarked = name.strip_suffix(b" (deleted)").filter(|_| !running.exists());
    let path = Path::new(OsStr::from_bytes(unmarked.unwrap_or(name)));
    through_homebrew(path).unwrap_or_else(|| path.into())
}

/// Homebrew deletes `Cellar/NAME/VERSION` after an upgrade, and keeps `opt/NAME` current.
fn through_homebrew(path: &Path) -> Option<PathBuf> {
    let keg = path.parent()?.parent()?;
    let rack = keg.parent()?;
    let prefix = rack.parent().filter(|cellar| cellar.ends_with("Cellar"))?.parent()?;
    let linked = prefix.join("opt").join(rack.file_name()?).join(path.strip_prefix(keg).ok()?);
    linked.exists().then_some(linked)
}
