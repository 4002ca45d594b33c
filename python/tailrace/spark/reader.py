"""What Spark calls to plan a scan on the driver, and to run its tasks on the executors."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import pyarrow as pa
from pyspark.sql.datasource import DataSourceReader, Filter, InputPartition
from pyspark.sql.pandas.types import to_arrow_schema
from pyspark.sql.types import StructType

from tailrace.channel import Channel
from tailrace.endpoint import Endpoint
from tailrace.errors import Error
from tailrace.spark.columns import converted, spark_type
from tailrace.spark.filters import condition
from tailrace.spark.locations import Scan
from tailrace.spark.pieces import Piece, divide
from tailrace.spark.shared_plan import MARKER, widened


class Reader(DataSourceReader):
    def __init__(
        self, scan: Scan, schema: StructType, types: dict[str, pa.DataType], filter_file: str | None
    ) -> None:
        """`types` are those on the server, of the schema's columns but for MARKER, which is last."""
        self._scan = scan
        self._schema = schema
        self._types = types
        self._filter_file = filter_file
        self._pushed: list[str] = []

    def pushFilters(self, filters: list[Filter]) -> Iterable[Filter]:
        self._pushed = [text for test in filters if (text := condition(test, self._types))]
        # The rows may be more than these pass: see shared_plan.py.
        return filters

    def partitions(self) -> Sequence[InputPartition]:
        with widened(self._filter_file, self._pushed) as wanted:
            scan = replace(self._scan, conditions=[*self._scan.conditions, wanted])
            return [InputPartition((scan, pieces)) for pieces in divide(scan) or [[]]]

    def read(self, partition: InputPartition) -> Iterator[pa.RecordBatch]:
        target = to_arrow_schema(self._schema, timezone="UTC")
        channels: dict[Endpoint, Channel] = {}
        scan, pieces = partition.value
        for piece in pieces:
            for batch in self._read_piece(scan, piece, channels):
                columns = list(map(converted, batch.columns, target.types))
                if MARKER in target.names:
                    columns.append(pa.repeat(True, batch.num_rows))
                yield pa.RecordBatch.from_arrays(columns, schema=target)

    def _read_piece(
        self, scan: Scan, piece: Piece, channels: dict[Endpoint, Channel]
    ) -> Iterator[pa.RecordBatch]:
        """Replicas give rows in different orders, so once any is out, only Spark can start again."""
        failures = []
        for endpoint in piece.replicas:
            channel = channels[endpoint] = channels.get(endpoint) or Channel(endpoint)
            has_begun = False
            try:
                piece.check(channel, scan.table)
                plan = channel.plan(piece.sql(scan, self._types))
                self._check_types(endpoint, plan.schema)
                for batch in channel.batches(plan):
                    has_begun = True
                    yield batch
                piece.check(channel, scan.table)
                return
            except Error as error:
                if has_begun:
                    raise
                failures.append(str(error))
        raise Error("; ".join(failures))

    def _check_types(self, endpoint: Endpoint, found: pa.Schema) -> None:
        for wanted, kind in zip(self._schema, found.types, strict=False):
            if wanted.dataType not in (spark_type(kind, nanos) for nanos in (False, True)):
                raise Error(
                    f"{endpoint.url}: column {wanted.name} is {kind} there, "
                    f"and the DataFrame has it as {wanted.dataType.simpleString()}"
                )
