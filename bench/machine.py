"""The machine and the network namespace that the benchmark runs in."""

import fcntl
import os
import re
import resource
import socket
import struct
from pathlib import Path

from .process import command, require
from .tendle import binary

SIOCSIFFLAGS = 0x8914
IFF_UP = 1
# A proxy holds two sockets for each of 2,000 streams.
OPEN_FILES = 4500


def prepare() -> None:
    interfaces = [name for _, name in socket.if_nameindex()]
    routes = Path("/proc/net/route").read_text().splitlines()[1:]
    require(not routes, f"this network is not private ({interfaces}); run scripts/bench")
    with socket.socket() as handle:
        fcntl.ioctl(handle, SIOCSIFFLAGS, struct.pack("16sH22x", b"lo", IFF_UP))
    _, most = resource.getrlimit(resource.RLIMIT_NOFILE)
    require(most >= OPEN_FILES, f"`ulimit -Hn` is {most}; raise it to {OPEN_FILES}")
    resource.setrlimit(resource.RLIMIT_NOFILE, (most, most))


def describe() -> str:
    model = re.search(r"model name\s*: (.*)", Path("/proc/cpuinfo").read_text())
    return (
        f"{command([binary(), '--version']).output.strip()}, "
        f"on {len(os.sched_getaffinity(0))} cores of "
        f"{model[1] if model else os.uname().machine} that they share with the client and the "
        f"upstream. Linux {os.uname().release}; load average {os.getloadavg()[0]:.2f} at the start."
    )
