import shutil
import sys

import pytest

pytest.register_assert_rewrite("harness")

from harness import CHECKOUT, Tailrace, run  # noqa: E402


@pytest.fixture
def tailrace(tmp_path):
    with Tailrace(tmp_path) as instance:
        yield instance


@pytest.fixture(scope="module")
def module_tailrace(tmp_path_factory):
    """One root for a whole module, for data that its tests only read."""
    with Tailrace(tmp_path_factory.mktemp("module")) as instance:
        yield instance


@pytest.fixture(scope="session")
def shared_data():
    """Outside data that is kept beside the checkout."""
    folder = CHECKOUT.parent / "shared" / "data"
    if not folder.is_dir():
        pytest.skip(f"{folder} is absent")
    return folder


@pytest.fixture(scope="session")
def ticks_csv(shared_data, tmp_path_factory):
    """A folder with the real trades and quotes as CSV files."""
    folder = tmp_path_factory.mktemp("ticks")
    run(sys.executable, shared_data / "ticks_to_csv.py", shared_data / "ticks", folder)
    return folder


@pytest.fixture(scope="session")
def repository(tmp_path_factory):
    """The working tree as a repository of its own, so that edits count before they are committed."""
    folder = tmp_path_factory.mktemp("repository")
    listing = run(
        "git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=CHECKOUT
    )
    for name in listing.stdout.split("\0"):
        if (CHECKOUT / name).is_file():
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(CHECKOUT / name, folder / name)
    identity = ("-c", "user.name=Test", "-c", "user.email=test@example.invalid")
    for command in (
        ["init", "--initial-branch=main"],
        ["add", "."],
        [*identity, "commit", "-m", "Copy"],
    ):
        run("git", *command, cwd=folder)
    return folder
