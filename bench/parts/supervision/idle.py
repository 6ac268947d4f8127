"""What a supervisor costs while its programs do nothing."""

import time
from collections.abc import Sequence

from ... import procfs, report
from ...report import Target
from ...supervisors.base import Supervisor

SECONDS = 5


def measure(supervisors: Sequence[Supervisor], sessions: int) -> Target:
    groups: dict[str, set[int]] = {}
    for each in supervisors:
        roles = each.processes()
        groups[each.name] = set().union(*roles.values())
        if len(roles) > 1:
            groups |= {f"{each.name}'s {role}": pids for role, pids in roles.items()}
    everyone = set().union(*groups.values())
    # Lets the last writes reach the disk, which is not idling.
    time.sleep(2)
    before = {pid: procfs.cpu_ms(pid) for pid in everyone}
    time.sleep(SECONDS)
    cpu_ms = {pid: procfs.cpu_ms(pid) - before[pid] for pid in everyone}
    pss = {label: sum(map(procfs.pss_mib, pids)) for label, pids in groups.items()}
    smaller = min(pss[each.name] for each in supervisors if each.name != "tendle")
    rows = []
    for label, pids in groups.items():
        ms = sum(cpu_ms[pid] for pid in pids)
        ratio = report.ratio(pss[label], smaller) if label == "tendle" else ""
        cpu = f"{ms:.2f} ms ({ms / SECONDS / 1000:.3%})"
        anonymous = f"{sum(map(procfs.anonymous_pss_mib, pids)):.1f} MiB"
        rows.append([label, str(len(pids)), f"{pss[label]:.1f} MiB", ratio, anonymous, cpu])
    report.text(f"{sessions} idle sessions of `sleep`, not counting the programs themselves.")
    header = ["", "Processes", "PSS", "vs the smaller peer", "Anonymous", f"CPU in {SECONDS} s"]
    report.table(header, rows)
    return report.under(f"PSS with {sessions} sessions", pss["tendle"], 25, "MiB")
