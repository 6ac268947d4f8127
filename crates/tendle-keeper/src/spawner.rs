//! The process that forks keepers. It reads requests from its stdin until the engine is gone.

use std::{
    ffi::OsStr,
    io,
    net::{Ipv4Addr, SocketAddr, TcpListener},
    os::{
        fd::OwnedFd,
        unix::{ffi::OsStrExt, net::UnixListener},
    },
    path::Path,
};

use rustix::net::{AddressFamily, SocketFlags, SocketType};

use crate::{init, keeper::Keeper, process, socket};

/// The engine's end of a spawner's stdin.
pub struct Requests(OwnedFd);

impl Requests {
    /// Returns both ends. The second is for the spawner's stdin.
    pub fn channel() -> io::Result<(Self, OwnedFd)> {
        let (family, kind) = (AddressFamily::UNIX, SocketType::SEQPACKET);
        let (ours, theirs) = rustix::net::socketpair(family, kind, SocketFlags::CLOEXEC, None)?;
        Ok((Self(ours), theirs))
    }

    /// Asks for a keeper that answers at `control` and writes to `spool`, and returns the address of
    /// its gateway. The sockets are made here, so from the moment a keeper can exist, any engine
    /// can reach it.
    pub fn spawn(&self, control: &Path, spool: &Path) -> io::Result<SocketAddr> {
        let gateway = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        // Calls wait in this queue while there is no daemon.
        rustix::net::listen(&gateway, i32::MAX)?;
        let (address, control) = (gateway.local_addr()?, socket::listen(control)?);
        socket::send_with(
            &self.0,
            spool.as_os_str().as_bytes(),
            &[control.into(), gateway.into()],
        )?;
        Ok(address)
    }
}

/// Serves requests, and returns when the engine has gone. The process must have only one thread.
///
/// A sandbox starts the same command as its init, and then this never returns.
pub fn serve() -> io::Result<()> {
    if std::env::var_os(init::VARIABLE).is_some() {
        std::process::exit(init::serve().is_err().into());
    }
    // Nobody waits for keepers, and so none is left as a zombie.
    process::ignore_signal(libc::SIGCHLD);
    let mut path = [0; 4096];
    loop {
        let (length, descriptors) = socket::receive_with(rustix::stdio::stdin(), &mut path)?;
        if length == 0 {
            // SAFETY: no handler is installed.
            unsafe { libc::signal(libc::SIGCHLD, libc::SIG_DFL) };
            return Ok(());
        }
        let Ok([control, gateway]) = <[OwnedFd; 2]>::try_from(descriptors) else { continue };
        // SAFETY: there is no other thread, so the child may go on running any code. If the fork
        // fails, dropping the sockets tells the engine.
        if unsafe { libc::fork() } == 0 {
            let spool = Path::new(OsStr::from_bytes(&path[..length]));
            let ended =
                Keeper::new(UnixListener::from(control), gateway, spool).and_then(Keeper::run);
            if let Err(error) = &ended {
                use io::Write;
                let _ = writeln!(io::stderr(), "the keeper of {} failed: {error}", spool.display());
            }
            std::process::exit(ended.is_err().into());
        }
    }
}
