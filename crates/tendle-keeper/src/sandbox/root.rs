//! What a sandbox sees: an empty root, with the system, the session's files and its mounts on it.

use std::{
    fs::{self, File},
    io,
    os::{
        fd::{AsFd, BorrowedFd},
        unix::fs::{PermissionsExt, symlink},
    },
    path::{Path, PathBuf},
};

use rustix::{
    fs::Mode,
    mount::{self, MountAttrFlags, MountPropagationFlags, UnmountFlags},
    process,
    thread::UnshareFlags,
};
use tendle_core::{
    Code, Context, Error, Result,
    sandbox::{HOME, MountKind, SHM, SYSTEM, TMP, WORKSPACE},
};

use super::{
    INIT_PID, Identity, criu,
    identity::set_last_pid,
    mounts::{self, Detached, PLAIN, READ_ONLY},
    namespaces,
};
use crate::{process::own_path, protocol::Enclosure};

pub const INIT: &str = "/.tendle/init";
const WORKSPACE_LINK: &str = "/workspace";
const DEVICES: [&str; 6] = ["null", "zero", "full", "random", "urandom", "tty"];
const LINKS: [(&str, &str); 6] = [
    (".tendle/bin/tendle", INIT),
    ("dev/ptmx", "pts/ptmx"),
    ("dev/fd", "/proc/self/fd"),
    ("dev/stdin", "/proc/self/fd/0"),
    ("dev/stdout", "/proc/self/fd/1"),
    ("dev/stderr", "/proc/self/fd/2"),
];

type Plan = Vec<(String, Detached)>;

/// Makes it the root of this process, in a new mount namespace.
pub fn build(enclosure: &Enclosure, identity: &Identity, views: Vec<Option<File>>) -> Result<()> {
    let root = begin(&enclosure.scratch).map_err(|error| refused("mount a file system", error))?;
    let root = root.0.as_fd();
    let mut plan =
        system(enclosure).map_err(|error| refused("mount the system's folders", error))?;
    let own = files(enclosure, identity).map_err(|error| {
        let hint = "set TENDLE_HOME to a folder on a local disk, such as ext4, XFS or Btrfs";
        Error { hint: hint.into(), ..refused("mount an overlay in the state directory", error) }
    })?;
    let own_mounts =
        own.iter().map(|(_, mount)| mount.0.try_clone()).collect::<io::Result<Vec<_>>>();
    let own_mounts = own_mounts.doing("hold the session's files")?;
    let device = rustix::fs::fstat(&own_mounts[0])
        .map_err(io::Error::from)
        .doing("look at the session's files")?
        .st_dev;
    plan.extend(own);
    plan.extend(extras(enclosure, views)?);
    plan.sort_by_key(|(path, _)| Path::new(path).components().count());
    for (path, mount) in plan {
        mount
            .place(root, &path, identity, device)
            .doing(format_args!("mount {path} in the sandbox"))?;
    }
    for mount in own_mounts.iter().filter(|_| enclosure.is_read_only) {
        mounts::set_attributes(mount.as_fd(), 0, READ_ONLY, None)
            .doing("protect the session's files")?;
    }
    hide(enclosure, root).doing("hide a path from the sandbox")?;
    finish(enclosure, identity, root).map_err(|error| refused("change the root", error))
}

fn refused(what: &str, error: io::Error) -> Error {
    let hint = "in a container, start it with `--privileged`; or use `--isolation none`";
    match Err::<(), _>(error).doing(what).expect_err("it is one") {
        Error { code: Code::Io, message, .. } => {
            Error::new(Code::NoSandbox, format!("there can be no sandbox: {message}"), hint)
        }
        other => other,
    }
}

/// Returns the new root, which is the current directory from here on.
fn begin(scratch: &Path) -> io::Result<Detached> {
    namespaces::unshare(UnshareFlags::NEWNS)?;
    mount::mount_change("/", MountPropagationFlags::PRIVATE | MountPropagationFlags::REC)?;
    process::umask(Mode::from_raw_mode(0o022));
    let root = Detached::new("tmpfs", &[("mode", "755")], PLAIN)?;
    fs::create_dir_all(scratch.join("root"))?;
    fs::create_dir(scratch.join("work"))?;
    root.attach(File::open(scratch.join("root"))?)?;
    process::fchdir(&root.0)?;
    ["dev", "var", ".tendle", ".tendle/files", ".tendle/empty", ".tendle/bin"]
        .into_iter()
        .try_for_each(fs::create_dir)?;
    LINKS.into_iter().try_for_each(|(link, target)| symlink(target, link))?;
    Ok(root)
}

fn system(enclosure: &Enclosure) -> io::Result<Plan> {
    let no_setuid = MountAttrFlags::MOUNT_ATTR_NOSUID;
    let terminals = [("ptmxmode", "666"), ("mode", "600")];
    let mut plan = vec![
        ("/proc".into(), Detached::new("proc", &[], PLAIN | MountAttrFlags::MOUNT_ATTR_NOEXEC)?),
        (
            "/sys".into(),
            Detached::new("sysfs", &[], PLAIN | READ_ONLY | MountAttrFlags::MOUNT_ATTR_NOEXEC)?,
        ),
        ("/dev/pts".into(), Detached::new("devpts", &terminals, no_setuid)?),
        (INIT.into(), Detached::copy(&enclosure.init, PLAIN | READ_ONLY)?),
    ];
    match enclosure.is_read_only {
        true => plan.push(("/var/tmp".into(), Detached::new("tmpfs", &[("mode", "1777")], PLAIN)?)),
        false if uses_var_tmp(enclosure) => {}
        false => symlink("/tmp", "var/tmp")?,
    }
    for path in DEVICES.map(|name| format!("/dev/{name}")) {
        plan.push((path.clone(), Detached::copy(path, no_setuid)?));
    }
    for path in SYSTEM.into_iter().filter(|path| Path::new(path).exists()) {
        match fs::read_link(path) {
            Ok(target) if Path::new("/").join(&target).starts_with("/usr") => {
                symlink(target, &path[1..])?
            }
            _ => plan.push((path.into(), Detached::copy(path, PLAIN | READ_ONLY)?)),
        }
    }
    Ok(plan)
}

/// Nothing is mounted through a link, so then /var/tmp is a second mount of /tmp.
fn uses_var_tmp(enclosure: &Enclosure) -> bool {
    let mounted = enclosure.mounts.iter().map(|mount| &mount.path);
    let mut places = mounted.chain([&enclosure.home, &enclosure.workspace]);
    !enclosure.is_read_only && places.any(|path| Path::new(path).starts_with("/var/tmp"))
}

fn files(enclosure: &Enclosure, identity: &Identity) -> io::Result<Plan> {
    // By descriptor, since a comma or colon in a path would be taken for syntax.
    let layers = enclosure.lower.iter().map(File::open).collect::<io::Result<Vec<_>>>()?;
    let own = [File::open(&enclosure.upper)?, File::open(enclosure.scratch.join("work"))?];
    let lower = layers.iter().map(own_path).collect::<Vec<_>>().join(":");
    let [upper, work] = own.each_ref().map(own_path);
    let options = [
        ("lowerdir", lower.as_str()),
        ("upperdir", &upper),
        ("workdir", &work),
        ("index", "off"),
        ("metacopy", "off"),
        if identity.is_root { ("redirect_dir", "on") } else { ("userxattr", "") },
    ];
    Detached::new("overlay", &options, PLAIN)?.attach(File::open(".tendle/files")?)?;
    let places = [
        (TMP, "/tmp"),
        (SHM, "/dev/shm"),
        (HOME, &enclosure.home),
        (WORKSPACE, &enclosure.workspace),
    ];
    let copy = |(name, path): (&str, &str)| {
        Ok((path.into(), Detached::copy(Path::new(".tendle/files").join(name), PLAIN)?))
    };
    let second_tmp = uses_var_tmp(enclosure).then_some((TMP, "/var/tmp"));
    let plan = second_tmp.into_iter().chain(places).map(copy).collect();
    mount::unmount(".tendle/files", UnmountFlags::DETACH)?;
    fs::remove_dir(".tendle/files").and(plan)
}

fn extras(enclosure: &Enclosure, views: Vec<Option<File>>) -> Result<Plan> {
    let mut plan = Plan::new();
    for (mount, view) in enclosure.mounts.iter().zip(views) {
        let flags = match mount.kind {
            MountKind::Hidden => continue,
            kind if !Path::new(&mount.path).exists() => {
                match kind == MountKind::Tool || enclosure.is_read_only {
                    true => continue,
                    false => {
                        let message =
                            format!("{}, which the session mounts, no longer exists", mount.path);
                        return Err(Error::new(
                            Code::StartFailed,
                            message,
                            "put it back, or make an empty one",
                        ));
                    }
                }
            }
            MountKind::Writable if !enclosure.is_read_only => PLAIN,
            _ => PLAIN | READ_ONLY,
        };
        // Below a writable mount, a fork that is running could put a link on the way.
        let writable = enclosure
            .mounts
            .iter()
            .filter(|it| it.kind == MountKind::Writable && it.path != mount.path);
        let copy = match writable
            .filter_map(|it| Some((&it.path, Path::new(&mount.path).strip_prefix(&it.path).ok()?)))
            .min()
        {
            Some((top, rest)) => File::open(top)
                .and_then(|top| Detached::copy_of(mounts::find(top.as_fd(), rest)?, flags)),
            None => Detached::copy(&mount.path, flags),
        };
        let copy = copy.doing(format_args!("mount {}", mount.path))?;
        // Without a view, what everyone may read can still be read.
        let viewed = view.map_or(Ok(()), |view| copy.view_through(&view));
        if mount.kind == MountKind::Writable {
            viewed.doing(format_args!("give the sandbox's user {}", mount.path))?;
        }
        plan.push((mount.path.clone(), copy));
    }
    Ok(plan)
}

/// Covers the hidden paths, and the state directory wherever a mount of the host would show it.
fn hide(enclosure: &Enclosure, root: BorrowedFd) -> io::Result<()> {
    let state = enclosure.state_directory.canonicalize()?;
    let (hidden, shown): (Vec<_>, Vec<_>) =
        enclosure.mounts.iter().partition(|mount| mount.kind == MountKind::Hidden);
    let shown = shown.into_iter().map(|mount| Path::new(&mount.path)).chain(SYSTEM.map(Path::new));
    let state_in =
        |path: &Path| Some(path.join(state.strip_prefix(path.canonicalize().ok()?).ok()?));
    let hidden = hidden.into_iter().map(|mount| PathBuf::from(&mount.path));
    fs::write(".tendle/blank", "")?;
    for path in shown.filter_map(state_in).chain(hidden) {
        let Ok(target) = mounts::find(root, &path) else { continue };
        let cover = if mounts::is_directory(&target)? { ".tendle/empty" } else { ".tendle/blank" };
        Detached::copy(cover, READ_ONLY)?.attach(target)?;
    }
    Ok(())
}

fn finish(enclosure: &Enclosure, identity: &Identity, root: BorrowedFd) -> io::Result<()> {
    introduce_user(enclosure, identity, root)?;
    for (path, contents) in criu::HELPERS {
        fs::write(&path[1..], contents)?;
        fs::set_permissions(&path[1..], fs::Permissions::from_mode(0o755))?;
    }
    // The name is taken if the workspace is there already.
    let _ = symlink(&enclosure.workspace, &WORKSPACE_LINK[1..]);
    mounts::set_attributes(root, 0, READ_ONLY, None)?;
    process::pivot_root(".", ".")?;
    mount::unmount(".", UnmountFlags::DETACH)?;
    process::chdir("/")?;
    if enclosure.image.is_none() {
        // A kernel without this file cannot save memory, and the sandbox works all the same.
        let _ = set_last_pid(INIT_PID - 1);
    }
    Ok(())
}

/// Many tools fail for a user without a name, and the host may have none for this one, or keep it
/// on a server.
fn introduce_user(enclosure: &Enclosure, identity: &Identity, root: BorrowedFd) -> io::Result<()> {
    let (Identity { uid, gid, .. }, home) = (identity, enclosure.home.replace([':', '\n'], "_"));
    for (name, id, line) in [
        ("passwd", uid, format!("sandbox:x:{uid}:{gid}::{home}:/bin/sh\n")),
        ("group", gid, format!("sandbox:x:{gid}:\n")),
    ] {
        let (path, copy) = (Path::new("/etc").join(name), Path::new(".tendle").join(name));
        let (Ok(target), Ok(known)) = (mounts::find(root, &path), fs::read(&path)) else {
            continue;
        };
        let id = id.to_string();
        let is_ours =
            |entry: &[u8]| entry.split(|byte| *byte == b':').nth(2) == Some(id.as_bytes());
        if !known.split(|byte| *byte == b'\n').any(is_ours) {
            fs::write(&copy, [line.as_bytes(), &known].concat())?;
            Detached::copy(copy, READ_ONLY)?.attach(target)?;
        }
    }
    Ok(())
}
