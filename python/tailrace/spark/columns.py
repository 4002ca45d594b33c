"""Tailrace's columns as Spark's. A Spark timestamp has microseconds, so nanoseconds are longs."""

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql.pandas.types import from_arrow_type
from pyspark.sql.types import ArrayType, DataType, LongType, StructField, StructType, TimestampType


def spark_type(arrow_type: pa.DataType, nanos: bool) -> DataType:
    if pa.types.is_list(arrow_type) or pa.types.is_large_list(arrow_type):
        return ArrayType(spark_type(arrow_type.value_type, nanos))
    if pa.types.is_timestamp(arrow_type):
        return LongType() if nanos else TimestampType()
    return LongType() if pa.types.is_time(arrow_type) else from_arrow_type(arrow_type)


def spark_schema(schema: pa.Schema, nanos: bool) -> StructType:
    return StructType([StructField(field.name, spark_type(field.type, nanos)) for field in schema])


def converted(column: pa.Array, target: pa.DataType) -> pa.Array:
    """`target` is the Arrow type of what `spark_type` gave."""
    if pa.types.is_list(target):
        elements = converted(column.values, target.value_type)
        offsets = column.offsets.cast(pa.int32())
        return pa.ListArray.from_arrays(offsets, elements, target, mask=column.is_null())
    if not pa.types.is_timestamp(target):
        return column.cast(target)
    # A cast rounds towards 1970, which would put an earlier time in the wrong second.
    nanos = column.cast(pa.int64())
    micros = pc.divide(nanos, 1000)
    if (pc.min(nanos).as_py() or 0) < 0:
        micros = pc.subtract(micros, pc.less(nanos, pc.multiply(micros, 1000)).cast(pa.int64()))
    return micros.cast(target)
