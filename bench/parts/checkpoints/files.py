"""Saves, wakes and forks a shell whose workspace is large."""

import os
from collections.abc import Callable
from pathlib import Path
from statistics import median

from ... import report, tendle
from ...options import Options
from ...process import scratch
from ...report import Target
from . import peers, tree
from .tree import CHANGED, Tree
from .witness import SHELL, Session

MANY_SAVES = 200
WAKE_MS = 100


def of_system_copy(options: Options) -> list[Target]:
    return _measure(options, f"A copy of `{tree.SYSTEM}`", tree.copy_system)


def of_ten_times_as_many(options: Options) -> list[Target]:
    count = 10 * len(tree.files_in(tree.SYSTEM))
    title = f"Generated, with text in one file of {tree.FILLED_ONE_IN} and the others empty"
    return _measure(options, title, lambda root: tree.generate(root, count))


def _measure(options: Options, title: str, make: Callable[[Path], None]) -> list[Target]:
    # Two stores, so that neither session finds its files stored already.
    with scratch() as folder, tendle.start() as one, tendle.start() as other:
        make(folder / "tree")
        files = Tree(folder / "tree")
        mib = sum((files.root / path).stat().st_size for path in files.files) / 2**20
        report.text(f"{title}: {len(files.files):,} files, {mib:.0f} MiB. {peers.versions()}.")
        git, restic = peers.Git(folder / "git", files.root), peers.Restic(folder / "r", files.root)
        first = {"git": _settled(git.save), "restic": _settled(restic.save)}

        os.sync()
        copied = Session.start(one, "copied", SHELL, files.root)
        first["copied"] = copied.start_ms + copied.save()
        (folder / "empty").mkdir()
        written = Session.start(other, "written", SHELL, folder / "empty", f"--mount={files.root}")
        written.execute("cp", "-a", f"{files.root}/.", ".")
        first["written"] = _settled(written.save)

        saves = {"git": git.save, "copied": copied.save, "written": written.save}
        later = _after_changes(options, files, [copied, written], saves)
        # Once, since it is slow and no target depends on it.
        restic_later_ms = _settled(restic.save)
        first_fork = written.fork()
        files.check_changes(first_fork)
        files.check_count(first_fork)
        first_fork.stop()
        written.stop()

        os.sync()
        fresh = _wakes_and_forks(options, files, copied, "")
        for _ in range(MANY_SAVES):
            files.change([copied])
            copied.save()
        aged = f", after {MANY_SAVES} saves"
        later["aged"] = _after_changes(options, files, [copied], {"aged": copied.save})["aged"]
        old = _wakes_and_forks(options, files, copied, aged)
        cold = _cold(files, copied, folder)

    report.table(
        ["Measure", "Time"],
        (
            [label, f"{ms:,.0f} ms"]
            for label, ms in [
                ("git: first save", first["git"]),
                ("restic: first save", first["restic"]),
                (f"git: a save after {CHANGED} changes", later["git"]),
                ("restic: one save after all those changes", restic_later_ms),
                ("tendle: `run` alone, which stores and unpacks the tree", copied.start_ms),
                ("tendle: first fork of a tree that the program wrote", first_fork.start_ms),
                *cold,
            ]
        ),
    )
    changes, own = f"A save after {CHANGED} changes", ", of a tree that the program wrote"
    return [
        _share("`run` and the first save", first["copied"], "restic", first["restic"], 0.5),
        _share(f"The first save{own}", first["written"], "restic", first["restic"], 0.5),
        _share(changes, later["copied"], "git", later["git"], 0.25),
        _share(changes + own, later["written"], "git", later["git"], 0.25),
        _share(changes + aged, later["aged"], "git", later["git"], 0.25),
        *fresh,
        *old,
    ]


def _settled(save: Callable[[], float]) -> float:
    """So that nobody pays for what another has left unwritten."""
    os.sync()
    return save()


def _after_changes(
    options: Options, files: Tree, sessions: list[Session], saves: dict[str, Callable[[], float]]
) -> dict[str, float]:
    times: dict[str, list[float]] = {name: [] for name in saves}
    for turn, name in enumerate(options.interleave(list(saves))):
        if turn % len(saves) == 0:
            files.change(sessions)
        times[name].append(_settled(saves[name]))
    return {name: median(each) for name, each in times.items()}


def _wakes_and_forks(options: Options, files: Tree, session: Session, when: str) -> list[Target]:
    """A fork of a running session includes its save."""
    wakes, forks = [], []
    for _ in range(options.rounds):
        files.change([session])
        session.park()
        wakes.append(session.wake())
        files.change([session])
        fork = session.fork()
        forks.append(fork.start_ms)
        files.check_changes(fork)
        fork.stop()
    return [
        report.under(f"Wake{when}", median(wakes), WAKE_MS, "ms", digits=0),
        report.under(f"Fork{when}", median(forks), WAKE_MS, "ms", digits=0),
    ]


def _cold(files: Tree, session: Session, folder: Path) -> list[tuple[str, float]]:
    """Without any unpacked base, but with the packs in the page cache."""
    session.park()
    session.tendle.bases.rename(folder / "bases-before-wake")
    wake_ms = _settled(session.wake)
    files.check_changes(session)
    session.park()
    session.tendle.bases.rename(folder / "bases-before-fork")
    os.sync()
    fork = session.fork()
    files.check_changes(fork)
    files.check_count(fork)
    return [("tendle: cold wake", wake_ms), ("tendle: cold fork", fork.start_ms)]


def _share(measure: str, ms: float, peer: str, peer_ms: float, share: float) -> Target:
    result = f"{ms:,.0f} ms ({report.ratio(ms, peer_ms)})"
    return Target(measure, result, f"under {share:g}x {peer}", ms < share * peer_ms)
