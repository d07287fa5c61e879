-- One row: the count and the hash of a table's rows, whatever their order.
SELECT COUNT(*), CAST(SUM(HASH(HASH(t))) AS TEXT) FROM {{ table }} t
