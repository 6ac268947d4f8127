//! Unix sockets: their paths, and descriptors sent over them.

use std::{
    fs::{self, File},
    io::{self, IoSlice, IoSliceMut},
    mem::MaybeUninit,
    os::{
        fd::{AsFd, OwnedFd},
        unix::{
            fs::PermissionsExt,
            net::{UnixListener, UnixStream},
        },
    },
    path::Path,
};

use rustix::net::{
    RecvAncillaryBuffer, RecvAncillaryMessage, RecvFlags, SendAncillaryBuffer,
    SendAncillaryMessage, SendFlags, recvmsg, sendmsg,
};

use crate::process::own_path;

const DESCRIPTOR_SPACE: usize = rustix::cmsg_space!(ScmRights(2));

/// A socket's path may have only 107 bytes, so it is reached through its open directory.
fn shortened<T>(path: &Path, with: impl FnOnce(&Path) -> io::Result<T>) -> io::Result<T> {
    let (directory, name) =
        path.parent().zip(path.file_name()).ok_or(io::ErrorKind::InvalidInput)?;
    let directory = File::open(directory)?;
    with(&Path::new(&own_path(&directory)).join(name))
}

/// Replaces whatever is at `path` with an owner-only socket, in one step.
pub fn listen(path: &Path) -> io::Result<UnixListener> {
    let draft = path.with_extension("new");
    let _ = fs::remove_file(&draft);
    let listener = shortened(&draft, |path| UnixListener::bind(path))?;
    fs::set_permissions(&draft, fs::Permissions::from_mode(0o600))?;
    fs::rename(draft, path).map(|()| listener)
}

pub fn connect(path: &Path) -> io::Result<UnixStream> {
    shortened(path, |path| UnixStream::connect(path))
}

pub fn send_with(socket: impl AsFd, bytes: &[u8], descriptors: &[OwnedFd]) -> io::Result<()> {
    let descriptors: Vec<_> = descriptors.iter().map(AsFd::as_fd).collect();
    let mut space = [MaybeUninit::uninit(); DESCRIPTOR_SPACE];
    let mut control = SendAncillaryBuffer::new(&mut space);
    control.push(SendAncillaryMessage::ScmRights(&descriptors));
    sendmsg(socket, &[IoSlice::new(bytes)], &mut control, SendFlags::NOSIGNAL)?;
    Ok(())
}

/// Returns how many bytes were read, and the descriptors that came with them.
pub fn receive_with(socket: impl AsFd, bytes: &mut [u8]) -> io::Result<(usize, Vec<OwnedFd>)> {
    let mut space = [MaybeUninit::uninit(); DESCRIPTOR_SPACE];
    let mut control = RecvAncillaryBuffer::new(&mut space);
    let flags = RecvFlags::CMSG_CLOEXEC;
    let received = recvmsg(socket, &mut [IoSliceMut::new(bytes)], &mut control, flags)?;
    let mut descriptors = Vec::new();
    for message in control.drain() {
        if let RecvAncillaryMessage::ScmRights(each) = message {
            descriptors.extend(each);
        }
    }
    Ok((received.bytes, descriptors))
}
