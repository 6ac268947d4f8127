"""Cuts this process and its descendants off from every network but a loopback of their own."""

import ctypes
import fcntl
import os
import socket
import struct
import sys
from pathlib import Path

CLONE_NEWUSER = 0x10000000
CLONE_NEWNET = 0x40000000
SIOCSIFFLAGS = 0x8914
IFF_UP = 1


def isolate() -> None:
    """Must be called before any thread is started. Needs no privilege, and keeps the user's id."""
    user, group = os.geteuid(), os.getegid()
    # Root's sandbox maps a range of ids, which a user namespace of one id would not have.
    # In a container, root may be refused this, and then goes the way of any other user.
    if user != 0 or not _unshare(CLONE_NEWNET):
        if not _unshare(CLONE_NEWUSER | CLONE_NEWNET):
            raise OSError(ctypes.get_errno(), os.strerror(ctypes.get_errno()))
        Path("/proc/self/setgroups").write_text("deny")
        Path("/proc/self/uid_map").write_text(f"{user} {user} 1")
        Path("/proc/self/gid_map").write_text(f"{group} {group} 1")
    with socket.socket() as handle:
        fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))


def _unshare(namespaces: int) -> bool:
    return bool(ctypes.CDLL(None, use_errno=True).unshare(namespaces) == 0)


if __name__ == "__main__":
    isolate()
    os.execv(sys.argv[1], sys.argv[1:])
