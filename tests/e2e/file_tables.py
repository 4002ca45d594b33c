"""Tables, and ways to look at logs, for the tests of files."""

import json
import shutil

from harness import table_xml

TRADES = table_xml(
    "Files.Trades",
    "Date:String:Partitioning Timestamp:DateTime Sym:String Price:double Size:int Odd:Boolean",
    timeZone="America/New_York",
)
TYPES = table_xml(
    "Files.Types",
    "Id:int Flag:Boolean Byte:byte Short:short Long:long Float:float Double:double Char:char"
    " Text:String Bytes:byte[] Time:DateTime Day:LocalDate Clock:LocalTime Longs:long[]"
    " Doubles:double[] Texts:String[]",
    '<Column name="Money" dataType="BigDecimal" precision="20" scale="4"/>',
    storageType="SplayedOnDisk",
    timeZone="America/New_York",
)
HEADER = "Timestamp,Sym,Price,Size,Odd\n"
ROW = "2013-10-07 09:30:00,IBM,182.5,100,true\n"
CLEAN = HEADER + ROW + "2013-10-07 09:30:01.25,007,0.25,-5,false\n2013-10-08 10:00:00,NA,,7,\n"
CLEAN_ROWS = [
    ("2013-10-07T13:30:00Z", "IBM", 182.5, 100, True),
    ("2013-10-07T13:30:01.250Z", "007", 0.25, -5, False),
    ("2013-10-08T14:00:00Z", "NA", None, 7, None),
]


def logs(tailrace):
    return sorted((tailrace.root / "logs").glob("**/*.bin.*"))


def cat(tailrace, *flags, **parsing):
    """The rows of all logs, as dictionaries."""
    if not (files := logs(tailrace)):
        return []
    text = tailrace.run("log", "cat", "--format", "json", *flags, *files).stdout
    return [json.loads(line, **parsing) for line in text.split("\n") if line]


def partitions(tailrace):
    lines = tailrace.run("log", "cat", "--format", "header", *logs(tailrace)).stdout.splitlines()
    return [",".join(json.loads(line)["partition"]) for line in lines]


def write(tailrace, content, *flags, table="Files.Trades", name="in.csv", status=0):
    """`log write` into an empty folder of logs. A refusal must leave it so."""
    shutil.rmtree(tailrace.root / "logs", ignore_errors=True)
    tailrace.file(name, content)
    result = tailrace.run("log", "write", table, name, "--source", "s", *flags, status=status)
    if status != 0:
        assert not logs(tailrace)
        assert not list(tailrace.root.glob("logs/.staging*"))
    return result.stderr


def read(tailrace, content, *flags, **options):
    """The rows that a file gives, as tuples."""
    write(tailrace, content, *flags, **options)
    return [tuple(row.values()) for row in cat(tailrace)]


def refusal(tailrace, content, *flags, **options):
    return write(tailrace, content, *flags, status=1, **options)
