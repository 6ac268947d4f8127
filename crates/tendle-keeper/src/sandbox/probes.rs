//! What CRIU finds out about the kernel before it begins, kept so that it need not look again.
//!
//! CRIU probes while the session still runs, so the findings stay with that session and its forks.
//! They reach CRIU through descriptors, and are never at a path inside the sandbox.

use std::{
    fs::{self, File},
    io::{self, Write},
    os::{
        fd::{AsRawFd, OwnedFd},
        unix::{fs::MetadataExt, process::CommandExt},
    },
    path::Path,
    process::Command,
};

use rustix::{io::dup2, process::Pid};
use serde::{Deserialize, Serialize};

use super::{
    Identity, boot_id,
    mounts::{Detached, PLAIN},
};

/// Names the folder in which an unprivileged CRIU looks for `FILE`.
pub const VARIABLE: &str = "XDG_RUNTIME_DIR";
const FILE: &str = "criu.kdat";

#[derive(Clone, Serialize, Deserialize)]
pub struct Probes {
    conditions: String,
    findings: Vec<u8>,
}

/// Findings hold for one boot, one build of CRIU, and one set of seccomp filters.
pub fn conditions(criu: &File, filters: u32) -> io::Result<String> {
    let (boot, it) = (boot_id()?, criu.metadata()?);
    Ok(format!(
        "{} {} {} {}.{} {filters}",
        boot.trim(),
        it.dev(),
        it.ino(),
        it.ctime(),
        it.ctime_nsec()
    ))
}

impl Probes {
    pub fn hold_under(&self, conditions: &str) -> bool {
        self.conditions == conditions
    }

    pub fn put_in(&self, directory: &Path, identity: &Identity) -> io::Result<()> {
        let mut file = File::create(directory.join(FILE))?;
        file.write_all(&self.findings).and_then(|()| identity.give(file))
    }
}

/// Where a CRIU that has to probe leaves its findings.
pub struct Notebook {
    conditions: String,
    descriptor: i32,
}

impl Notebook {
    /// CRIU writes only to a tmpfs, and an ordinary user can make one only inside the sandbox. So
    /// the child makes it once it is there, and attaches it nowhere.
    pub fn give_to(command: &mut Command, conditions: String) -> io::Result<Self> {
        let mut slot = OwnedFd::from(File::open("/dev/null")?);
        let descriptor = slot.as_raw_fd();
        let make = move || Ok(dup2(Detached::new("tmpfs", &[], PLAIN)?.0, &mut slot)?);
        // SAFETY: this process has one thread.
        unsafe { command.pre_exec(make) }.env(VARIABLE, format!("/proc/self/fd/{descriptor}"));
        Ok(Self { conditions, descriptor })
    }

    /// While that CRIU lives.
    pub fn read(self, criu: Pid) -> Option<Probes> {
        let findings = fs::read(format!("/proc/{criu}/fd/{}/{FILE}", self.descriptor)).ok()?;
        Some(Probes { conditions: self.conditions, findings })
    }
}
