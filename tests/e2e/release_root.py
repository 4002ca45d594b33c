"""Writes releases/<version>.tar.gz: a root with every stored format, and what it must answer.

Run it once for each release, and never again for that one: python tests/e2e/release_root.py
"""

import json
import shutil
import tarfile
import tempfile
from pathlib import Path

from harness import Tailrace, table_xml

RELEASES = Path(__file__).with_name("releases")
TABLE = "Old.Events"
COLUMNS = (
    "Date:String:Partitioning Timestamp:DateTime Sym:String:Grouping Id:int Flag:Boolean Byte:byte"
    " Short:short Long:long Float:float Double:double Char:char Text:String Bytes:byte[]"
    " Day:LocalDate Clock:LocalTime Longs:long[] Texts:String[]"
)
EXTRA = """<Column name="Money" dataType="BigDecimal" precision="20" scale="4"/>
<DataIndexes><DataIndex columns="Id"/></DataIndexes>
<ImportState importStateType="ImportStatePartitionIndex" stateUpdateCall="newRow(Sym)"/>
<ImportState importStateType="LastByTableImportState" stateUpdateCall="newRow(Sym)"/>"""
# With this many of each row, a frame has narrowed numbers and dictionaries.
PACKED_COPIES = 4
QUERIES = [
    f"SELECT *, _source, _seq FROM {TABLE} ORDER BY Date, _source, _seq",
    f"SELECT Id FROM historical('{TABLE}') ORDER BY 1",
    f"SELECT Sym, Text FROM {TABLE} WHERE Id IN (3, 25, 47, 61) ORDER BY Id",
    f"FROM {TABLE}Index ORDER BY ALL",
    f"FROM last_by('{TABLE}', 'Sym')",
    f"SELECT Id FROM incremental('{TABLE}', 'job', 'DAY') ORDER BY 1",
]


def events(day, first, **more):
    """Ten rows as JSON Lines; every third has only nulls."""

    def row(n):
        keys = {"Timestamp": f"2024-01-0{day}T10:00:00.{n:09}Z", "Sym": "AÄB"[n % 3], "Id": n}
        values = {
            **{"Flag": n % 2 == 0, "Byte": -n, "Short": 300 * n, "Long": -(2**63) + n},
            **{"Float": n / 4, "Double": n / 3, "Char": "é", "Text": "text " * n, "Bytes": "ab"},
            **{"Day": "1969-12-31", "Clock": "23:59:59.999999999", "Money": f"-{n}.0001"},
            **{"Longs": [n, None][: n % 4], "Texts": ["", None, "x"], **more},
        }
        return keys | (values if n % 3 else {})

    return "".join(json.dumps(row(n)) + "\n" for n in range(first, first + 10))


def fill(tailrace):
    def add(*command, day, first, **more):
        tailrace.run(*command, TABLE, tailrace.file("rows.jsonl", events(day, first, **more)))

    tailrace.deploy(table_xml(TABLE, COLUMNS, EXTRA))
    add("import", day=1, first=0)
    tailrace.run("merge", TABLE)
    tailrace.run("purge", TABLE)
    add("import", day=2, first=10)
    add("import", "--mode", "replace", day=2, first=20)
    tailrace.run("merge", TABLE)
    add("sidefill", day=1, first=30)
    tailrace.deploy(table_xml(TABLE, COLUMNS.replace(":float", ":double") + " Added:int", EXTRA))
    add("import", day=3, first=40, Added=7)
    tailrace.sql(QUERIES[-1], "--commit", "job")
    add("import", "--source", "late", day=2, first=60)
    answers = {query: tailrace.query(query)[0] for query in QUERIES}
    # These logs are left for the later release to take in.
    add("log", "write", "--source", "unread", day=3, first=70)
    packed = tailrace.file("packed.jsonl", events(3, 80) * PACKED_COPIES)
    tailrace.run("log", "write", "--source", "packed", TABLE, packed)
    return answers


def main():
    with tempfile.TemporaryDirectory() as folder, Tailrace(Path(folder)) as tailrace:
        tailrace.file("answers.json", json.dumps(fill(tailrace), indent=1))
        shutil.rmtree(tailrace.root / "listeners", ignore_errors=True)
        version = tailrace.run("--version").stdout.split()[-1]
        with tarfile.open(RELEASES / f"{version}.tar.gz", "x:gz") as archive:
            for name in ["root", "answers.json"]:
                archive.add(tailrace.folder / name, name)


if __name__ == "__main__":
    main()
