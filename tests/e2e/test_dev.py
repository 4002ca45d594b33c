"""./dev's set-up, against stand-ins for the programs and downloads that it uses."""

import hashlib
import shutil
from pathlib import Path

import pytest

from harness import CHECKOUT, run

INSTALL = 'set -euo pipefail; source scripts/environment.sh; need_conda "$cache/env" "$0"'
STAND_IN = '#!/bin/sh\necho "$@" >>"$CALLS"\nmkdir -p "$5/conda-meta"\nexit "${STATUS:-0}"\n'
TOOLS = "sh basename chmod cmp cp curl flock mkdir mv rm sed sha256sum uname"


class Machine:
    """Has an empty cache and no package manager."""

    def __init__(self, folder):
        self.folder = folder
        self.bin = folder / "bin"
        self.bin.mkdir()
        for tool in TOOLS.split():
            (self.bin / tool).symlink_to(shutil.which(tool))
        self.packages = folder / "environment.yml"
        self.packages.write_text("channels:\n  - conda-forge\ndependencies:\n  - one=1.0 # why\n")
        self.release = folder / "mirror" / "2.9.0-0"
        self.release.mkdir(parents=True)

    def add_program(self, name):
        (self.bin / name).write_text(STAND_IN)
        (self.bin / name).chmod(0o755)

    def publish_micromamba(self, content):
        for platform in ("linux-64", "linux-aarch64"):
            (self.release / f"micromamba-{platform}").write_bytes(content)

    def bash(self, script, status=0, **env):
        env |= {
            "PATH": str(self.bin),
            "XDG_CACHE_HOME": str(self.folder / "cache"),
            "CALLS": str(self.folder / "calls"),
            "TAILRACE_MICROMAMBA_MIRROR": self.release.parent.as_uri(),
        }
        bash = shutil.which("bash")
        return run(bash, "-c", script, self.packages, cwd=CHECKOUT, env=env, status=status)

    def calls(self):
        return [line.split() for line in (self.folder / "calls").read_text().splitlines()]


@pytest.fixture
def machine(tmp_path):
    return Machine(tmp_path)


@pytest.mark.parametrize("program", ["micromamba", "mamba", "conda"])
def test_packages_are_installed_once_for_each_version_of_the_list(machine, program):
    machine.add_program(program)
    machine.bash(INSTALL)
    machine.bash(INSTALL)
    machine.packages.write_text(machine.packages.read_text() + "  - two\n")
    machine.bash(INSTALL)

    first, second = machine.calls()
    assert (first[0], first[-2:]) == ("create", ["conda-forge", "one=1.0"])
    assert (second[0], second[-2:]) == ("install", ["one=1.0", "two"])


def test_a_failed_installation_is_tried_again(machine):
    machine.add_program("micromamba")
    machine.bash(INSTALL, status=3, STATUS="3")
    machine.bash(INSTALL)
    assert len(machine.calls()) == 2


def test_a_micromamba_with_the_wrong_checksum_is_neither_run_nor_kept(machine):
    machine.publish_micromamba(STAND_IN.encode())
    assert "does not have the SHA-256 checksum" in machine.bash(INSTALL, status=1).stderr
    assert not (machine.folder / "calls").exists()
    assert not list((machine.folder / "cache").rglob("micromamba*"))


def test_a_failed_download_says_what_to_install(machine):
    assert "install micromamba, mamba or conda" in machine.bash(INSTALL, status=1).stderr


def test_the_pinned_micromamba_is_accepted(machine):
    found = shutil.which("micromamba")
    content = Path(found).read_bytes() if found else b""
    if hashlib.sha256(content).hexdigest() not in (CHECKOUT / "scripts/environment.sh").read_text():
        pytest.skip("there is no local copy of the pinned micromamba")
    machine.publish_micromamba(content)
    script = 'source scripts/environment.sh; fetch_micromamba "$0.bin"; "$0.bin" --version'
    assert machine.bash(script).stdout == "2.9.0\n"


def test_a_prefix_where_the_compiler_would_fail_is_refused(tmp_path):
    assert "with a space" in run(CHECKOUT / "dev", "install", tmp_path / "a b", status=1).stderr
    assert not list(tmp_path.iterdir())


def test_a_wrong_call_shows_the_usage():
    assert "install PREFIX" in run(CHECKOUT / "dev", "install", status=2).stderr
