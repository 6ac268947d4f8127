//! The namespaces that a keeper makes for its sandbox, with their clocks and network.

use std::{
    fs, io, mem,
    net::{Ipv4Addr, TcpListener},
    os::fd::{AsRawFd, OwnedFd},
};

use rustix::{
    net::{AddressFamily, SocketType},
    process::{getegid, geteuid},
    thread::{UnshareFlags, unshare_unsafe},
    time::{ClockId, clock_gettime},
};
use serde::{Deserialize, Serialize};
use tendle_core::{Code, Error, Result};

use super::Identity;
use crate::{
    process::checked,
    protocol::{GATEWAY_PORT, PROXY_PORT},
};

const NANOSECONDS: i64 = 1_000_000_000;

/// The monotonic and the boot clock, in nanoseconds. They stand still while a session is parked, so
/// that no timeout fires at a wake and no reboot turns them back.
#[derive(Clone, Copy, Default, Serialize, Deserialize)]
pub struct Clocks([i64; 2]);

impl Clocks {
    const IDS: [ClockId; 2] = [ClockId::Monotonic, ClockId::Boottime];

    fn of_host() -> [i64; 2] {
        Self::IDS.map(clock_gettime).map(|time| time.tv_sec * NANOSECONDS + time.tv_nsec)
    }

    /// What clocks with these offsets show.
    pub fn now(self) -> Self {
        let host = Self::of_host();
        Self([0, 1].map(|index| host[index] + self.0[index]))
    }
}

pub fn unshare(flags: UnshareFlags) -> io::Result<()> {
    // SAFETY: the table of descriptors is not among what is unshared.
    Ok(unsafe { unshare_unsafe(flags) }?)
}

pub fn enter(identity: &Identity) -> Result<()> {
    let enter = || {
        if !identity.is_root {
            let (uid, gid) = (geteuid().as_raw(), getegid().as_raw());
            unshare(UnshareFlags::NEWUSER)?;
            map_ids("self", [identity.uid, identity.gid], [uid, gid])?;
        }
        let own = UnshareFlags::NEWNET | UnshareFlags::NEWIPC | UnshareFlags::NEWUTS;
        unshare(own | UnshareFlags::NEWPID | UnshareFlags::NEWTIME)
    };
    enter().map_err(|error| unavailable(identity, &error))
}

/// Gives the new user namespace of a process one user and one group.
pub fn map_ids(process: &str, inside: [u32; 2], outside: [u32; 2]) -> io::Result<()> {
    fs::write(format!("/proc/{process}/setgroups"), "deny")?;
    fs::write(format!("/proc/{process}/uid_map"), format!("{} {} 1", inside[0], outside[0]))?;
    fs::write(format!("/proc/{process}/gid_map"), format!("{} {} 1", inside[1], outside[1]))
}

fn unavailable(identity: &Identity, error: &io::Error) -> Error {
    let is = |name: &str, value: &str| {
        let path = format!("/proc/sys/{}", name.replace('.', "/"));
        fs::read_to_string(path).is_ok_and(|text| text.trim() == value)
    };
    let switches = [
        ("kernel.apparmor_restrict_unprivileged_userns", "1", "0"),
        ("kernel.unprivileged_userns_clone", "0", "1"),
    ];
    let switch = switches.into_iter().find(|(name, off, _)| !identity.is_root && is(name, off));
    let (cause, fix) = match (switch, error.raw_os_error()) {
        (_, Some(libc::ENOSPC)) => (
            "a limit under /proc/sys/user is zero or reached".into(),
            "run `sudo sysctl -w user.max_user_namespaces=15000`".into(),
        ),
        (Some((name, off, on)), _) => {
            (format!("{name} is {off}"), format!("run `sudo sysctl -w {name}={on}`"))
        }
        (_, Some(libc::EINVAL)) => {
            ("the kernel lacks some kinds".into(), "use Linux 5.12 or later".into())
        }
        _ => (error.to_string(), "in a container, start it with `--privileged`".to_owned()),
    };
    let kind = if identity.is_root { "namespaces" } else { "user namespaces" };
    Error::new(
        Code::NoSandbox,
        format!("there can be no sandbox, since this machine refuses {kind}: {cause}"),
        format!("{fix}; or use `--isolation none`, which runs the program with your rights"),
    )
}

/// Makes the sandbox's clocks go on from `times`, and returns their offsets.
pub fn set_clocks(times: Option<Clocks>) -> io::Result<Clocks> {
    let Some(Clocks(times)) = times else { return Ok(Clocks::default()) };
    let host = Clocks::of_host();
    let offsets = [0, 1].map(|index| times[index] - host[index]);
    let line = |(clock, offset): (ClockId, i64)| {
        let (seconds, rest) = (offset.div_euclid(NANOSECONDS), offset.rem_euclid(NANOSECONDS));
        format!("{} {seconds} {rest}\n", clock as i32)
    };
    let lines: String = Clocks::IDS.into_iter().zip(offsets).map(line).collect();
    fs::write("/proc/self/timens_offsets", lines).map(|()| Clocks(offsets))
}

/// Brings the loopback up, which is all the network there is.
pub fn listen() -> io::Result<Vec<OwnedFd>> {
    let socket = rustix::net::socket(AddressFamily::INET, SocketType::DGRAM, None)?;
    // SAFETY: zeros are a valid `ifreq`, and it outlives the call.
    unsafe {
        let mut request: libc::ifreq = mem::zeroed();
        request.ifr_name[..2].copy_from_slice(&b"lo".map(|byte| byte as _));
        request.ifr_ifru.ifru_flags = libc::IFF_UP as _;
        checked(libc::ioctl(socket.as_raw_fd(), libc::SIOCSIFFLAGS as _, &request))?;
    }
    let listen = |port| {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, port))?;
        // Calls wait in this queue while there is no daemon.
        rustix::net::listen(&listener, i32::MAX)?;
        Ok(listener.into())
    };
    [GATEWAY_PORT, PROXY_PORT].into_iter().map(listen).collect()
}
