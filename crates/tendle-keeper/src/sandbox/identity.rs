//! Who a sandbox's processes are, and what they may do.

use std::{
    fs::{self, File},
    io::{self, Write},
    os::fd::{AsFd, BorrowedFd, OwnedFd},
};

use rustix::{
    io::{FdFlags, fcntl_setfd},
    process::{Gid, Uid, getegid, geteuid},
    thread::{self, CapabilitySet, CapabilitySets},
};
use seccompiler::{BpfProgram, SeccompAction, SeccompFilter};
use tendle_core::{Code, Error, Result};

/// Root's programs run under this id, which no distribution gives out.
const UNPRIVILEGED: u32 = 65_521;

/// They fail as on a kernel that lacks them. CRIU cannot save a ring; it loses protection keys, of
/// which node dies later; and key rings are shared with the user's processes on the host.
const REFUSED_CALLS: [i64; 5] = [
    libc::SYS_io_uring_setup,
    libc::SYS_pkey_alloc,
    libc::SYS_keyctl,
    libc::SYS_add_key,
    libc::SYS_request_key,
];

#[derive(Clone, Copy)]
pub struct Identity {
    /// The keeper is the machine's root, and so needs no user namespace.
    pub is_root: bool,
    pub uid: u32,
    pub gid: u32,
}

/// How a process enters the sandbox.
pub struct Entry {
    pub entrances: Vec<File>,
    pub capabilities: CapabilitySet,
    pub is_filtered: bool,
    /// The next process gets the id after this.
    pub last_pid: Option<u32>,
    /// Descriptors that stay open.
    pub kept: Vec<OwnedFd>,
}

impl Entry {
    pub fn with(capabilities: CapabilitySet) -> Self {
        Self {
            entrances: Vec::new(),
            capabilities,
            is_filtered: true,
            last_pid: None,
            kept: Vec::new(),
        }
    }
}

/// The user and group that a sandbox's files must belong to, unless that is us.
pub fn file_owner() -> Option<(u32, u32)> {
    Identity::find().ok().filter(|it| it.is_root).map(|it| (it.uid, it.gid))
}

impl Identity {
    pub fn find() -> Result<Self> {
        if !geteuid().is_root() {
            return Ok(Self { is_root: false, uid: geteuid().as_raw(), gid: getegid().as_raw() });
        }
        let map = fs::read_to_string("/proc/self/uid_map").unwrap_or("0 0 4294967295".into());
        let is_root = match map.split_whitespace().collect::<Vec<_>>()[..] {
            ["0", "0", "4294967295"] => true,
            // An ordinary user, under another name.
            ["0", outside, "1"] if outside != "0" => false,
            _ => {
                return Err(Error::new(
                    Code::NoSandbox,
                    "as the root of a user namespace, tendle cannot keep root's files from a sandbox",
                    "run tendle as an ordinary user here, or use `--isolation none`",
                ));
            }
        };
        Ok(Self { is_root, uid: UNPRIVILEGED, gid: UNPRIVILEGED })
    }

    pub fn give(&self, file: impl AsFd) -> io::Result<()> {
        std::os::unix::fs::fchown(file, Some(self.uid), self.is_root.then_some(self.gid))
    }

    /// What a new child does before its exec.
    pub fn entering(
        self,
        mounts: File,
        entry: Entry,
    ) -> io::Result<impl FnMut() -> io::Result<()> + use<>> {
        let filter = entry.is_filtered.then(filter).transpose().map_err(io::Error::other)?;
        Ok(move || {
            entry.entrances.iter().try_for_each(|mut entrance| entrance.write_all(b"0"))?;
            entry.kept.iter().try_for_each(|kept| fcntl_setfd(kept, FdFlags::empty()))?;
            self.enter(mounts.as_fd(), &entry)?;
            filter.as_deref().map_or(Ok(()), seccompiler::apply_filter).map_err(io::Error::other)
        })
    }

    fn enter(self, mounts: BorrowedFd, entry: &Entry) -> io::Result<()> {
        thread::move_into_link_name_space(mounts, None)?;
        entry.last_pid.map_or(Ok(()), set_last_pid)?;
        if self.is_root {
            let (uid, gid) = (Uid::from_raw(self.uid), Gid::from_raw(self.gid));
            thread::set_keep_capabilities(true)?;
            thread::set_thread_groups(&[])?;
            thread::set_thread_res_gid(gid, gid, gid)?;
            thread::set_thread_res_uid(uid, uid, uid)?;
        }
        let granted = entry.capabilities & thread::capabilities(None)?.permitted;
        let sets = CapabilitySets { effective: granted, permitted: granted, inheritable: granted };
        thread::set_capabilities(None, sets)?;
        granted
            .iter()
            .try_for_each(|each| thread::configure_capability_in_ambient_set(each, true))?;
        Ok(thread::set_no_new_privs(true)?)
    }
}

pub fn set_last_pid(pid: u32) -> io::Result<()> {
    fs::write("/proc/sys/kernel/ns_last_pid", pid.to_string())
}

fn filter() -> Result<BpfProgram, seccompiler::BackendError> {
    let rules = REFUSED_CALLS.map(|call| (call, Vec::new())).into();
    let refusal = SeccompAction::Errno(libc::ENOSYS as u32);
    SeccompFilter::new(rules, SeccompAction::Allow, refusal, std::env::consts::ARCH.try_into()?)?
        .try_into()
}
