# Writes encodings.parquet with pyarrow: each encoding and compression, in data pages of version 2.
from decimal import Decimal

import pyarrow as pa
import pyarrow.parquet as pq

numbers, texts = [-(2**31), None, 2**31 - 1], ["prefix", None, "prefer é"]
columns = [
    ("delta", pa.array(numbers, pa.int32()), "DELTA_BINARY_PACKED", "gzip"),
    ("split", pa.array(numbers, pa.int64()), "BYTE_STREAM_SPLIT", "brotli"),
    ("prefixes", pa.array(texts), "DELTA_BYTE_ARRAY", "none"),
    ("lengths", pa.array(texts), "DELTA_LENGTH_BYTE_ARRAY", "none"),
    ("runs", pa.array([True, None, False]), "RLE", "zstd"),
    ("half", pa.array([1.5, None, -65504.0], pa.float32()).cast(pa.float16()), "PLAIN", "lz4"),
    ("long", pa.array([Decimal("1.25"), None, Decimal("-1e40")], pa.decimal256(50, 2)), "PLAIN", "snappy"),
    ("half", pa.nulls(3), "PLAIN", "lz4"),
]
pq.write_table(
    pa.table([c[1] for c in columns], names=[c[0] for c in columns]),
    "encodings.parquet",
    column_encoding={c[0]: c[2] for c in columns},
    compression={c[0]: c[3] for c in columns},
    use_dictionary=False,
    data_page_version="2.0",
    store_schema=False,
    write_statistics=False,
)
