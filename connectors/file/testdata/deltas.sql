-- Writes deltas.parquet with DuckDB, whose differences of 32-bit numbers take 33 bits.
COPY (SELECT (4000000000 - i * i * 70000)::UINTEGER AS n FROM range(200) AS t(i))
TO 'deltas.parquet' (PARQUET_VERSION v2, COMPRESSION uncompressed);
