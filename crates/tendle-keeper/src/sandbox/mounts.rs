//! Copies of the host's mounts, and their places under a sandbox's root.

use std::{
    fs::{self, File},
    io::{self, Read},
    os::{
        fd::{AsFd, AsRawFd, BorrowedFd, OwnedFd},
        unix::{fs::MetadataExt, net::UnixStream},
    },
    path::{Component, Path},
};

use rustix::{
    fs::{AtFlags, FileType, Mode, OFlags, RenameFlags},
    io::Errno,
    mount::{self, FsMountFlags, FsOpenFlags, MountAttrFlags, MoveMountFlags, OpenTreeFlags},
    process::{Gid, Pid, Uid, WaitOptions, waitpid},
    thread::UnshareFlags,
};
use tendle_core::{
    Context, Result,
    sandbox::{Mount, MountKind},
};

use super::{Identity, namespaces};
use crate::process::checked;

pub const READ_ONLY: MountAttrFlags = MountAttrFlags::MOUNT_ATTR_RDONLY;
pub const PLAIN: MountAttrFlags =
    MountAttrFlags::MOUNT_ATTR_NOSUID.union(MountAttrFlags::MOUNT_ATTR_NODEV);

/// For each mount, a user namespace that shows its owner's files as the sandbox's own. Only root
/// needs one: for what it has asked for by name, and for a tool in a private folder.
pub fn views(mounts: &[Mount], identity: &Identity) -> Result<Vec<Option<File>>> {
    let view = |mount: &Mount| {
        let metadata = fs::metadata(&mount.path).ok().filter(|_| identity.is_root)?;
        let is_needed = match mount.kind {
            MountKind::ReadOnly | MountKind::Writable => true,
            MountKind::Tool => metadata.mode() & 0o004 == 0,
            MountKind::Hidden => false,
        };
        is_needed.then(|| user_namespace([metadata.uid(), metadata.gid()], identity))
    };
    let views = mounts.iter().map(|mount| view(mount).transpose());
    views.collect::<io::Result<_>>().doing("make a user namespace for a mount")
}

fn user_namespace(owner: [u32; 2], identity: &Identity) -> io::Result<File> {
    let (mut ours, mut theirs) = UnixStream::pair()?;
    // SAFETY: there is no other thread, so the child may go on running any code.
    let Some(pid) = Pid::from_raw(checked(unsafe { libc::fork() })?) else {
        drop(ours);
        let _ = namespaces::unshare(UnshareFlags::NEWUSER);
        let _ = theirs.shutdown(std::net::Shutdown::Write).and_then(|()| theirs.read(&mut [0]));
        // SAFETY: it only ends the process.
        unsafe { libc::_exit(0) }
    };
    drop(theirs);
    let namespace = ours
        .read(&mut [0])
        .and_then(|_| namespaces::map_ids(&pid.to_string(), owner, [identity.uid, identity.gid]))
        .and_then(|()| File::open(format!("/proc/{pid}/ns/user")));
    drop(ours);
    waitpid(Some(pid), WaitOptions::empty())?;
    namespace
}

/// A mount that is not attached anywhere yet.
pub struct Detached(pub OwnedFd);

impl Detached {
    pub fn new(kind: &str, options: &[(&str, &str)], flags: MountAttrFlags) -> io::Result<Self> {
        let context = mount::fsopen(kind, FsOpenFlags::FSOPEN_CLOEXEC)?;
        for (key, value) in options {
            match *value {
                "" => mount::fsconfig_set_flag(&context, *key)?,
                _ => mount::fsconfig_set_string(&context, *key, *value)?,
            }
        }
        mount::fsconfig_create(&context)?;
        Ok(Self(mount::fsmount(context, FsMountFlags::FSMOUNT_CLOEXEC, flags)?))
    }

    /// With all that is mounted under `path`.
    pub fn copy(path: impl AsRef<Path>, flags: MountAttrFlags) -> io::Result<Self> {
        Self::copy_of(
            rustix::fs::open(path.as_ref(), OFlags::PATH | OFlags::CLOEXEC, Mode::empty())?,
            flags,
        )
    }

    pub fn copy_of(source: OwnedFd, flags: MountAttrFlags) -> io::Result<Self> {
        let how = OpenTreeFlags::OPEN_TREE_CLONE
            | OpenTreeFlags::OPEN_TREE_CLOEXEC
            | OpenTreeFlags::AT_EMPTY_PATH;
        let copy = Self(mount::open_tree(source, "", how | OpenTreeFlags::AT_RECURSIVE)?);
        set_attributes(copy.0.as_fd(), libc::AT_RECURSIVE, flags, None).map(|()| copy)
    }

    pub fn view_through(&self, namespace: &File) -> io::Result<()> {
        set_attributes(self.0.as_fd(), 0, MountAttrFlags::MOUNT_ATTR_IDMAP, Some(namespace))
    }

    pub fn attach(&self, target: impl AsFd) -> io::Result<()> {
        let how = MoveMountFlags::MOVE_MOUNT_F_EMPTY_PATH | MoveMountFlags::MOVE_MOUNT_T_EMPTY_PATH;
        Ok(mount::move_mount(&self.0, "", target, "", how)?)
    }

    /// Makes what is missing of `path`. A session has been able to write to some of the folders on
    /// the way, so no link is followed. On `own_device`, what it has put in the way is moved aside.
    pub fn place(
        &self,
        root: BorrowedFd,
        path: &str,
        identity: &Identity,
        own_device: u64,
    ) -> io::Result<()> {
        let (mut at, mut names) = (root.try_clone_to_owned()?, names(Path::new(path)).peekable());
        while let Some(name) = names.next() {
            let is_file = names.peek().is_none() && !is_directory(&self.0)?;
            let (kind, mode) = (FileType::RegularFile, Mode::from_raw_mode(0o755));
            let wanted = if is_file { kind } else { FileType::Directory };
            let found = rustix::fs::statat(&at, name, AtFlags::SYMLINK_NOFOLLOW);
            if found.is_ok_and(|found| FileType::from_raw_mode(found.st_mode) != wanted)
                && rustix::fs::fstat(&at)?.st_dev == own_device
            {
                let aside = |number| name.with_added_extension(format!("moved-{number}"));
                let mut attempts = (1..).map(|number| {
                    rustix::fs::renameat_with(&at, name, &at, aside(number), RenameFlags::NOREPLACE)
                });
                attempts.find(|outcome| *outcome != Err(Errno::EXIST)).transpose()?;
            }
            let made = match is_file {
                true => rustix::fs::mknodat(&at, name, kind, mode, 0),
                false => rustix::fs::mkdirat(&at, name, mode),
            };
            if made.is_ok() && identity.is_root {
                let (uid, gid) = (Uid::from_raw(identity.uid), Gid::from_raw(identity.gid));
                rustix::fs::chownat(&at, name, Some(uid), Some(gid), AtFlags::SYMLINK_NOFOLLOW)?;
            }
            at = step(&at, name)?;
        }
        self.attach(at)
    }
}

/// What is at `path` under `root`, reached through no link.
pub fn find(root: BorrowedFd, path: &Path) -> io::Result<OwnedFd> {
    names(path).try_fold(root.try_clone_to_owned()?, |at, name| step(&at, name))
}

fn names(path: &Path) -> impl Iterator<Item = &Path> {
    path.components().filter_map(|each| match each {
        Component::Normal(name) => Some(Path::new(name)),
        _ => None,
    })
}

fn step(from: &OwnedFd, name: &Path) -> io::Result<OwnedFd> {
    let flags = OFlags::PATH | OFlags::NOFOLLOW | OFlags::CLOEXEC;
    let next = rustix::fs::openat(from, name, flags, Mode::empty())?;
    match FileType::from_raw_mode(rustix::fs::fstat(&next)?.st_mode) {
        FileType::Symlink => Err(Errno::LOOP.into()),
        _ => Ok(next),
    }
}

pub fn is_directory(file: impl AsFd) -> io::Result<bool> {
    Ok(FileType::from_raw_mode(rustix::fs::fstat(file)?.st_mode).is_dir())
}

pub fn set_attributes(
    mount: BorrowedFd,
    reach: i32,
    flags: MountAttrFlags,
    namespace: Option<&File>,
) -> io::Result<()> {
    let userns_fd = namespace.map_or(0, |file| file.as_raw_fd() as u64);
    let wanted =
        libc::mount_attr { attr_set: flags.bits().into(), attr_clr: 0, propagation: 0, userns_fd };
    let (mount, how, size) = (mount.as_raw_fd(), libc::AT_EMPTY_PATH | reach, size_of_val(&wanted));
    // SAFETY: the path and the attributes outlive the call.
    checked(unsafe {
        libc::syscall(libc::SYS_mount_setattr, mount, c"".as_ptr(), how, &wanted, size)
    })
    .map(drop)
}
