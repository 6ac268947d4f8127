//! What a sandbox is made of.

use std::collections::BTreeMap;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};

/// The folders at the top of a session's tree of files.
pub const WORKSPACE: &str = "workspace";
pub const HOME: &str = "home";
pub const TMP: &str = "tmp";
pub const SHM: &str = "shm";

/// For a session on a server, where there is nothing better.
pub const USUAL_PATH: &str = "/usr/local/bin:/usr/bin:/bin";

/// What every sandbox sees of the host, read-only.
pub const SYSTEM: [&str; 10] =
    ["/usr", "/etc", "/opt", "/nix", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/libx32"];

/// A path of the host that a sandbox sees under the same name.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, JsonSchema)]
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

/// What a server's sandboxes get of its tools, since a client on another machine knows only its own.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Toolbox {
    pub environment: BTreeMap<String, String>,
    pub mounts: Vec<Mount>,
    /// By kind.
    pub agents: BTreeMap<String, Programs>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Programs {
    /// What speaks ACP.
    pub command: Vec<String>,
    /// The agent's own.
    pub program: String,
}

/// A port inside that is reachable on the host's loopback.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Publication {
    pub host: u16,
    pub inside: u16,
}

impl std::str::FromStr for Publication {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        let (host, inside) = text.split_once(':').unwrap_or((text, text));
        let port = |text: &str| text.parse().ok().filter(|port| *port != 0);
        let ports = port(host).zip(port(inside)).map(|(host, inside)| Self { host, inside });
        ports.ok_or("expected PORT, or HOST_PORT:PORT")
    }
}
