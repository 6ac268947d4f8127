"""The scripts that the release workflow runs."""

import hashlib
import platform
import re
import shutil
import subprocess
import tarfile
from pathlib import Path

import pytest

from harness.releases import build, folder_of, script, stand_in
from harness.tendle import REPOSITORY, Tendle

ADDRESS = "https://forge.invalid/someone/tendle/releases"
ARCHIVE = f"{folder_of('1.2.3')}.tar.gz"


@pytest.fixture
def binary(tmp_path: Path) -> Path:
    path = tmp_path / "tendle"
    path.write_bytes(stand_in("1.2.3"))
    path.chmod(0o700)
    return path


def test_an_archive_is_complete_checkable_and_the_same_each_time(
    binary: Path, tmp_path: Path
) -> None:
    first, second = build(binary, tmp_path / "first"), build(binary, tmp_path / "second")
    assert (first / ARCHIVE).read_bytes() == (second / ARCHIVE).read_bytes()
    subprocess.run(["sha256sum", "--check", f"{ARCHIVE}.sha256"], cwd=first, check=True)
    with tarfile.open(first / ARCHIVE) as archive:
        modes = {Path(each.name).name: each.mode for each in archive if each.isfile()}
    texts = dict.fromkeys(["README.md", "CHANGELOG.md", "LICENSE", "LICENSE-prices"], 0o644)
    assert modes == {"tendle": 0o755, "install-criu": 0o755} | texts


def test_the_tag_must_be_the_version(binary: Path, tmp_path: Path) -> None:
    packing = ("--binary", binary, "--out", tmp_path / "dist")
    for how in (packing, ()):
        assert "the tag is v1.2.4, but" in script("release", "--tag", "v1.2.4", *how).stderr
    assert not (tmp_path / "dist").exists()
    assert script("release", "--tag", "v1.2.3", *packing).returncode == 0


def test_an_address_cannot_put_code_into_the_installer(binary: Path, tmp_path: Path) -> None:
    refused = script("release", "--binary", binary, "--out", tmp_path, address=f"{ADDRESS}';id'")
    assert refused.returncode == 1 and not (tmp_path / "install.sh").exists()


def test_the_formula_needs_both_archives_and_gives_each_its_checksum(
    binary: Path, tmp_path: Path
) -> None:
    dist = build(binary, tmp_path / "dist")
    lacking = script("formula", dist, address=ADDRESS)
    assert (lacking.returncode, lacking.stdout) == (1, "")

    names = [ARCHIVE.replace(platform.machine(), each) for each in ("aarch64", "x86_64")]
    sums = [hashlib.sha256(name.encode()).hexdigest() for name in names]
    for name, checksum in zip(names, sums, strict=True):
        (dist / name).write_text(name)
        (dist / f"{name}.sha256").write_text(f"{checksum}  {name}\n")
    formula = script("formula", dist, address=ADDRESS).stdout
    found = re.findall(r'(arm\?|else)\n +url "(.*)"\n +sha256 "(.*)"', formula)
    urls = [f"{ADDRESS}/download/v1.2.3/{name}" for name in names]
    assert found == list(zip(["arm?", "else"], urls, sums, strict=True))
    assert 'version "1.2.3"' in formula

    (dist / names[0]).write_text("changed")
    assert "does not match" in script("formula", dist, address=ADDRESS).stderr


def test_a_release_takes_the_unreleased_notes_once(tmp_path: Path) -> None:
    changelog = tmp_path / "CHANGELOG.md"
    older = "- New.\n\n## 1.0.0 (2030-01-01)\n\n- Old.\n"
    changelog.write_text(f"# Changelog\n\n## Unreleased\n\n{older}")
    assert script("changelog", "notes", cwd=tmp_path).stdout == "- New.\n"
    assert "already" in script("changelog", "close", "1.0.0", "2030-02-02", cwd=tmp_path).stderr
    script("changelog", "close", "1.1.0", "2030-02-02", cwd=tmp_path)
    assert changelog.read_text().endswith(f"## Unreleased\n\n## 1.1.0 (2030-02-02)\n\n{older}")
    assert "says nothing" in script("changelog", "notes", cwd=tmp_path).stderr


def test_the_workflow_builds_with_the_rust_that_the_crates_ask_for() -> None:
    wanted = re.findall(r'rust-version = "(.*)"', (REPOSITORY / "Cargo.toml").read_text())
    workflow = (REPOSITORY / ".github/workflows/release.yml").read_text()
    assert re.findall(r"container: rust:([\d.]+)-", workflow) == wanted


def test_the_binary_carries_the_installer_of_criu(keyless: Tendle, tmp_path: Path) -> None:
    # Without apt the script stops at once, before it could install anything.
    (tmp_path / "bash").symlink_to(shutil.which("bash") or "/bin/bash")
    stopped = keyless.on_host("env", f"PATH={tmp_path}", keyless.binary, "install-criu")
    assert stopped.returncode == 1 and "install CRIU 4.2 or later" in stopped.stderr
