"""The Python package installs into a clean virtual environment, and works without the checkout."""

import os
import re
import shutil
import sys
import zipfile
from pathlib import Path

import pytest

from harness import CACHE, CHECKOUT, run

pytestmark = pytest.mark.slow

MAIN_JOB = """
import datetime, sys, tailrace

assert tailrace.__file__.startswith(sys.prefix)
db = tailrace.connect()
with db.follow("Market.Trades", snapshot=False) as trades:
    with tailrace.Logger(sys.argv[1], source="py") as log:
        log.log(datetime.datetime(2024, 5, 2, 1), "AIG", 49.5, 100, None)
    next(update for update in trades if update.rows)
print(db.sql("SELECT Date, Sym FROM Market.Trades WHERE Size = ?", [100]).to_pylist())
print(open("/proc/self/maps").read())
"""


@pytest.fixture(scope="module")
def env():
    """As a user's shell: nothing of ./dev's is on PATH."""
    path = [folder for folder in os.get_exec_path() if not folder.startswith(str(CACHE))]
    kept = {k: v for k, v in os.environ.items() if not k.startswith(("CCACHE", "PYTHON"))}
    return kept | {"PATH": os.pathsep.join(path), "PIP_NO_COMPILE": "0"}


def new_python(folder, env):
    """Of the system's own Python, if that will do."""
    check = "import sys, ensurepip; assert sys.version_info >= (3, 11)"
    system = shutil.which("python3", path=env["PATH"])
    will_do = system and run(system, "-c", check, env=env, status=None).returncode == 0
    run(system if will_do else sys.executable, "-m", "venv", folder / "venv", env=env)
    return folder / "venv/bin/python"


def check_main_job(tailrace, python, env):
    schema = shutil.copy(CHECKOUT / "examples/schemas/Market.Trades.schema", tailrace.folder)
    tailrace.deploy(Path(schema))
    tailrace.serve()
    tailrace.endpoint("flight")
    env = env | {"TAILRACE_ROOT": str(tailrace.root)}
    printed = run(python, "-c", MAIN_JOB, schema, cwd=tailrace.folder, env=env).stdout
    assert "[{'Date': '2024-05-01', 'Sym': 'AIG'}]" in printed
    assert str(CACHE / "extension") not in printed and str(CHECKOUT / "python") not in printed


def test_from_a_wheel(tailrace, repository, env):
    python, clone = new_python(tailrace.folder, env), tailrace.folder / "clone"
    run("git", "clone", repository, clone)
    wheels = tailrace.folder / "dist"
    run(python, "-m", "pip", "wheel", "--no-deps", "--wheel-dir", wheels, ".", cwd=clone, env=env)
    shutil.rmtree(clone)
    [wheel] = wheels.iterdir()
    assert {"tailrace/py.typed", "tailrace/_native.pyi"} <= set(zipfile.ZipFile(wheel).namelist())
    run(python, "-m", "pip", "install", wheel, env=env)
    check_main_job(tailrace, python, env)

    [module] = tailrace.folder.glob("venv/lib/*/site-packages/tailrace/_native.*.so")
    linked = run(next(CACHE.glob("extension/bin/*readelf")), "--dynamic", module).stdout
    assert not re.search(r"arrow|grpc|duckdb|stdc\+\+|" + re.escape(str(CACHE)), linked)


def test_from_a_git_url(tailrace, repository, env):
    python = new_python(tailrace.folder, env)
    run(python, "-m", "pip", "install", f"git+file://{repository}", env=env)
    check_main_job(tailrace, python, env)
