"""How fast sessions are saved, parked, woken and forked, beside bare CRIU, git and restic."""

from ... import report
from ...options import Options
from ...process import command
from . import files, memory


def run(options: Options) -> None:
    run_memory(options)
    run_files(options)
    run_many_files(options)


def run_memory(options: Options) -> None:
    report.text("## Checkpoints of memory")
    report.text(f"Beside CRIU {command(['criu', '--version']).output.split()[1]}.")
    report.targets(*memory.measure(options))


def run_files(options: Options) -> None:
    report.text("## Checkpoints of files")
    report.targets(*files.of_system_copy(options))


def run_many_files(options: Options) -> None:
    report.text("## Checkpoints of ten times the files")
    report.targets(*files.of_ten_times_as_many(options))
