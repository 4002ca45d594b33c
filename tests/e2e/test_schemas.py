"""Checking and deploying schemas: messages, encodings, add-index and the listener cache."""

import pytest

from harness import partition_index, table_xml

COLUMNS = "Date:String:Partitioning Timestamp:DateTime Sym:String Size:int"


def trades(extra="", columns=COLUMNS, name="Market.Trades", **attributes):
    return table_xml(name, columns, extra, **attributes)


def listener(body):
    return trades(f'<LoggerListener logFormat="1">{body}</LoggerListener>')


def check(tailrace, xml, status=1):
    tailrace.file("t.schema", xml)
    return tailrace.run("schema", "check", "t.schema", status=status)


FAULTY = """\
<Table namespace="Market" name="Trades" timeZone="America/New_Yrok">
  <Column name="Date" dataType="String" columnType="Partitioning"/>
  <Column name="Größe" dataType="duble"/>
  <Column name="Sym" dataType="String" columType="Grouping"/>
  <Column name="sym" dataType="String"/>
  <Column name="Size" dataType="int" owner="desk 4"/>
  <Listener>
    <Column name="Sym"/>
    <Column name="Size" dbSetter="Size &gt; 0
       &amp;&amp; Smy == null ? 1 : 0"/>
  </Listener>
</Table>
"""


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_all_problems_come_at_once_with_places_and_fixes(tailrace, encoding, line_end):
    lines = check(tailrace, FAULTY.replace("\n", line_end).encode(encoding)).stderr.splitlines()[1:]
    assert [(line.split(": ")[:2], line.split("; ")[-1][:31]) for line in lines] == [
        (["t.schema:1:41", "error"], "did you mean America/New_York?"),
        (["t.schema:3:24", "error"], "did you mean double?"),
        (["t.schema:4:40", "error"], "did you mean columnType?"),
        (["t.schema:5:11", "error"], "choose a name that differs by m"),
        (["t.schema:6:38", "warning"], "use one of name, dataType, colu"),
        (["t.schema:10:19", "error"], "did you mean Sym?"),
    ]


REFUSALS = {
    "not well-formed XML": trades("<Column name='A>"),
    "a schema is one <Table> element": "",
    "give each table a file of its own": trades() + trades(),
    "not CopyTable": '<CopyTable namespace="A" name="B"/>',
    "cannot be a table's name": trades().replace("Trades", "../../Trades"),
    "cannot be a column's name": trades(columns=COLUMNS + " a;b:int"),
    "already has the column _SEQ": trades(columns=COLUMNS + " _SEQ:long"),
    "dataType is given twice": trades('<Column name="A" dataType="int" dataType="long"/>'),
    "did you mean Column?": trades('<Colum name="A" dataType="int"/>'),
    "BigDecimal(20,4)": trades(columns=COLUMNS + " P:java.math.BigDecimal"),
    "cannot be partitioned by a double": trades(columns=COLUMNS + " P:double:Partitioning"),
    "a splayed table has no partitioning": trades(storageType="SplayedOnDisk"),
    "Sym is not a DateTime": trades(timeColumn="Sym"),
    "dayStart cannot be '25:00'": trades(dayStart="25:00"),
    "a unit is never guessed": listener('<Column name="Timestamp" intradayType="Long"/>'),
    "where DateTime is needed": listener(
        '<SystemInput name="Timestamp" type="long"/><Column name="Timestamp"/>'
    ),
    "disagree on the unit": listener(
        '<Column name="Timestamp" timePrecision="Millis" dbSetter="nanosToTime(Timestamp)"/>'
    ),
    "say so with a cast": listener('<Column name="Size" intradayType="Long"/>'),
    "no column Sise; did you mean Size?": listener('<Column name="Sise" intradayType="int"/>'),
    "no SystemInput is named Sym": listener('<SystemInput name="s" type="String"/>'),
    "cannot contain ;": listener('<Column name="Size" dbSetter="1); abort(); (1"/>'),
    "there is no function system": listener('<Column name="Size" dbSetter="system(`ls`)"/>'),
    "package or class is not a name": trades('<LoggerListener loggerPackage="a{} int b"/>'),
    "format 1 is already declared": trades('<LogFormat version="1"/><Listener logFormat="1"/>'),
    "Date is a partitioning column": listener(partition_index("Date")),
    "a table has one partition index": listener(partition_index("Sym") + partition_index("Size")),
    "must pick a writable partition": trades('<Partitions keyFormula="Sym"/>'),
    "did you mean ${autobalance_single}?": trades(
        '<Partitions keyFormula="${autobalance_singel}"/>'
    ),
    "limited to 100,000 tags": trades("<X/>" * 100_000),
    "codec cannot be 'LZO'": trades('<MergeAttributes codec="LZO"/>'),
    "type cannot be 'iceberg'": trades('<ExtendedStorage type="iceberg"/>'),
}


@pytest.mark.parametrize("message", REFUSALS)
def test_a_schema_that_cannot_be_honoured_is_refused_and_nothing_is_written(tailrace, message):
    error = tailrace.deploy(trades(name="Good.Table"), REFUSALS[message], status=1).stderr
    assert message in error
    assert "input-2.schema:" in error
    assert not tailrace.root.exists()


def test_an_input_that_is_never_logged_gets_a_warning(tailrace):
    inputs = '<SystemInput name="Sym" type="String"/><SystemInput name="Size" type="int"/>'
    warnings = check(tailrace, listener(inputs + '<Column name="Sym"/>'), status=0).stderr
    assert "warning: the input Size is never logged" in warnings


def test_versions_are_listed_and_shown(tailrace):
    wider = trades(columns=COLUMNS.replace("int", "long") + " Price:double")
    assert "deployed version 1" in tailrace.deploy(trades()).stdout
    assert "unchanged, at version 1" in tailrace.deploy(trades()).stdout
    changes = "version 2 (widened Size from int to long; added column Price)"
    assert changes in check(tailrace, wider, status=0).stdout
    assert changes in tailrace.deploy(wider).stdout
    assert tailrace.run("schema", "list").stdout == "Market.Trades\tversion 2\t5 columns\n"
    assert "Size       long" in tailrace.run("schema", "show", "market.trades").stdout
    assert (
        tailrace.run("schema", "show", "Market.Trades", "--version", 1, "--xml").stdout == trades()
    )
    assert "did you mean Market.Trades?" in tailrace.fails("schema", "show", "Trades")


UNSAFE = {
    "cannot change Size from int to short": trades(columns=COLUMNS.replace("int", "short")),
    "cannot change Size from int to float": trades(columns=COLUMNS.replace("int", "float")),
    'renamedFrom="Size"': trades(columns=COLUMNS.replace("Size", "Quantity")),
    "partitioning of a deployed table": trades(columns=COLUMNS + " Shard:int:Partitioning"),
    "has both Sym and Size": trades().replace('"int"', '"int" renamedFrom="Sym"'),
    "could not tell Market.TRADES from": trades(name="Market.TRADES"),
    "could not tell market.Quotes from": trades(name="market.Quotes"),
}


@pytest.mark.parametrize("message", UNSAFE)
def test_an_unsafe_change_is_refused_before_anything_is_touched(tailrace, message):
    tailrace.deploy(trades())
    before = sorted(tailrace.root.rglob("*"))
    assert message in tailrace.deploy(trades(name="Good.Table"), UNSAFE[message], status=1).stderr
    assert sorted(tailrace.root.rglob("*")) == before


def test_a_damaged_version_is_named_and_spares_other_tables(tailrace):
    tailrace.deploy(trades(), trades(name="Market.Quotes"))
    (tailrace.root / "schemas/Market.Trades.1.table").write_bytes(b"T")
    result = tailrace.run("schema", "list", status=1)
    assert "Market.Trades.1.table" in result.stderr
    assert "Market.Quotes" in result.stdout


@pytest.mark.parametrize("versions", [1, 2])
def test_a_lost_newest_version_is_named_until_it_is_restored(tailrace, versions):
    for columns in ["A:int", "A:int B:int"][:versions]:
        schema = table_xml("My.Table", "Date:String:Partitioning " + columns)
        tailrace.deploy(schema)
    tailrace.load("My.Table", "A\n1\n", partition="day")
    newest = tailrace.root / f"schemas/My.Table.{versions}.table"
    kept = newest.rename(tailrace.folder / "kept")

    missing = f"{newest}: this version of the schema is missing"
    assert missing in tailrace.fails("sql", "FROM My.Table")
    assert missing in tailrace.fails("merge", "My.Table")
    assert missing in tailrace.deploy(schema, status=1).stderr
    kept.rename(newest)
    assert tailrace.value("SELECT A FROM My.Table") == 1


def test_a_data_file_given_for_a_schema_leads_to_infer(tailrace):
    assert "`tailrace schema infer`" in tailrace.deploy("A,B\n1,2\n", status=1).stderr


BASE = """\
<?xml version="1.0"?>
<!-- Größe: owned by the desk -->
<Table namespace="Market" name="Trades">
\t<Column name="Date" dataType="String" columnType="Partitioning"/>
\t<Column name='Sym'   dataType="String"/> <!-- not <ImportState/> -->
\t<Column name="Size" dataType="int"/>
\t<LoggerListener logFormat="2" description="a > b" />
\t<Listener logFormat="1"/>
</Table>
"""


@pytest.mark.parametrize(("encoding", "line_end"), [("utf-8", "\n"), ("utf-16", "\r\n")])
def test_add_index_keeps_the_file_as_it_was(tailrace, encoding, line_end):
    def saved(text):
        return text.replace("\n", line_end).encode(encoding)

    def with_keys(keys):
        state = partition_index(keys).replace("/>", " />")
        state = state.replace(
            "ImportStateP", "com.illumon.iris.db.tables.dataimport.logtailer.ImportStateP"
        )
        return saved(BASE.replace('b" />', f'b">\n\t\t{state}\n\t</LoggerListener>'))

    path = tailrace.file("schemas/Market.Trades.schema", saved(BASE))
    assert "did you mean Sym?" in tailrace.fails("schema", "add-index", path, "Smy")
    assert path.read_bytes() == saved(BASE)
    tailrace.run("schema", "add-index", path, "sym")
    assert path.read_bytes() == with_keys("Sym")
    tailrace.deploy(path.parent)
    tailrace.run("schema", "add-index", path, "Size", "Sym")
    assert path.read_bytes() == with_keys("Size,Sym")
    assert "has no column Size (int)" in tailrace.deploy(path, status=1).stderr
    tailrace.deploy(path.parent)
    tailrace.load("Market.Trades", "Sym,Size\nA,1\nA,1\n", partition="p")
    assert tailrace.sql("SELECT Date, InternalPartition, Size, Sym FROM Market.TradesIndex") == [
        ("p", "feed", 1, "A")
    ]


def test_an_index_table_neither_takes_nor_hides_rows(tailrace):
    columns = "Date:String:Partitioning InternalPartition:String Sym:String"
    rows = "InternalPartition,Sym\nx,A\n"
    tailrace.deploy(trades(partition_index("Sym")), table_xml("Market.TradesIndex", columns))
    assert (
        "takes no rows"
        in tailrace.write("Market.TradesIndex", rows, partition="p", status=1).stderr
    )
    tailrace.deploy(table_xml("Market.QuotesIndex", columns))
    tailrace.load("Market.QuotesIndex", rows, partition="p")
    refused = tailrace.deploy(trades(partition_index("Sym"), name="Market.Quotes"), status=1)
    assert "would hide the rows" in refused.stderr


def test_a_listener_is_cached_and_rebuilt_by_itself(tailrace):
    del tailrace.env["TAILRACE_LISTENER_CACHE"]
    failed = tailrace.deploy(trades(), status=1, env={"TAILRACE_CXX": "/no/such/c++"})
    assert "cannot compile the listener with /no/such/c++" in failed.stderr
    assert not tailrace.root.exists()

    tailrace.deploy(trades())
    [library] = (tailrace.root / "listeners").iterdir()
    inode = library.stat().st_ino
    tailrace.deploy(trades(name="Same.Shape"))
    assert [path.stat().st_ino for path in library.parent.iterdir()] == [inode]
    for rows, damage in enumerate(
        [lambda: library.write_bytes(library.read_bytes()[:5000]), library.unlink], 1
    ):
        damage()
        tailrace.load("Market.Trades", "Timestamp,Sym,Size\n2024-01-02T10:00:00Z,A,1\n")
        assert tailrace.value("SELECT count(*) FROM Market.Trades") == rows
