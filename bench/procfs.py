"""What the kernel knows about a process."""

import time
from pathlib import Path


def _field(pid: int, file: str, key: str) -> str:
    lines = Path(f"/proc/{pid}/{file}").read_text().splitlines()
    return next(line.split()[1] for line in lines if line.startswith(f"{key}:"))


def name(pid: int) -> str:
    return _field(pid, "status", "Name")


def parent(pid: int) -> int:
    return int(_field(pid, "status", "PPid"))


def rss_mib(pid: int) -> float:
    return int(_field(pid, "status", "VmRSS")) / 1024


def peak_rss_mib(pid: int) -> float:
    return int(_field(pid, "status", "VmHWM")) / 1024


def pss_mib(pid: int) -> float:
    return int(_field(pid, "smaps_rollup", "Pss")) / 1024


def anonymous_pss_mib(pid: int) -> float:
    """Without the pages of binaries, of which the kernel maps more or fewer from run to run."""
    return int(_field(pid, "smaps_rollup", "Pss_Anon")) / 1024


def cpu_ms(pid: int) -> float:
    """Reads the clock that clock_getcpuclockid(3) names, since `stat` counts in 10 ms ticks."""
    return time.clock_gettime_ns(~pid << 3 | 2) / 1e6
