//! What a sandbox is made of.

use serde::{Deserialize, Serialize};

/// The folders at the top of a session's tree of files.
pub const WORKSPACE: &str = "workspace";
pub const HOME: &str = "home";
pub const TMP: &str = "tmp";
pub const SHM: &str = "shm";

/// What every sandbox sees of the host, read-only.
pub const SYSTEM: [&str; 10] =
    ["/usr", "/etc", "/opt", "/nix", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32"];

/// A path of the host that a sandbox sees under the same name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Mount {
    pub path: String,
    pub kind: MountKind,
}

crate::words! {
    pub enum MountKind {
        /// Read-only, and left out once it no longer exists.
        Tool = "tool",
        ReadOnly = "ro",
        Writable = "rw",
        /// Covered with an empty file or folder, since it lies in another mount.
        Hidden = "hidden",
    }
}
