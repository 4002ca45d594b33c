"""A root that any release wrote opens whole, at another path and after another boot."""

import json
import shutil
import tarfile

import pytest

from harness import table_xml
from release_root import PACKED_COPIES, RELEASES, TABLE


def test_this_release_has_left_a_root(tailrace):
    version = tailrace.run("--version").stdout.split()[-1]
    assert (RELEASES / f"{version}.tar.gz").exists()


@pytest.mark.parametrize("archive", sorted(RELEASES.glob("*.tar.gz")), ids=lambda path: path.name)
def test_an_earlier_root_gives_its_answers_and_goes_on(tailrace, archive):
    with tarfile.open(archive) as files:
        files.extractall(tailrace.folder, filter="data")
    for visible in tailrace.root.glob("intraday/**/visible-*"):
        visible.rename(visible.with_name("visible-of-another-boot"))
    answers = json.loads((tailrace.folder / "answers.json").read_text())
    for query, rows in answers.items():
        assert tailrace.query(query)[0] == rows
        assert tailrace.query(query, "--no-index")[0] == rows
    tailrace.run("verify", TABLE)
    tailrace.run("locations", "validate", TABLE)
    tailrace.run("log", "verify", *tailrace.root.glob("logs/**/*.bin.*"))

    for command in ["ingest", "rebuild", "merge", "remerge", "purge"]:
        tailrace.run(command, TABLE, *(["2024-01-03"] if command == "rebuild" else []))
    ids = [n for n in range(80) if n // 10 not in (1, 5)] + sorted([*range(80, 90)] * PACKED_COPIES)
    assert tailrace.sql(f"SELECT Id FROM historical('{TABLE}') ORDER BY 1") == [(n,) for n in ids]
    query, rows = next(iter(answers.items()))
    assert [row for row in tailrace.query(query)[0] if row["Id"] < 70] == rows
    packed = f"SELECT DISTINCT Sym, Short, epoch_ns(Timestamp) % 1000 FROM {TABLE} WHERE Id = 82"
    assert tailrace.sql(packed) == [("Ä", 24600, 82)]
    tailrace.run("status")


def test_a_restored_copy_gets_the_later_rows_from_the_logs_that_survived(tailrace):
    tailrace.deploy(table_xml("My.Table", "Date:String:Partitioning Id:int"))
    tailrace.load("My.Table", "Id\n1\n", partition="2024-01-02")
    backup = shutil.copytree(tailrace.root, tailrace.folder / "backup")
    tailrace.load("My.Table", "Id\n2\n", partition="2024-01-02")
    tailrace.run("merge", "My.Table")
    tailrace.run("purge", "My.Table")
    lost = tailrace.root.rename(tailrace.folder / "lost")
    backup.rename(tailrace.root)
    shutil.copytree(lost / "logs", tailrace.root / "logs" / "survivors")
    tailrace.run("ingest")
    tailrace.run("verify", "My.Table")
    assert tailrace.sql("SELECT Id, _seq FROM My.Table") == [(1, 0), (2, 1)]
