-- One row: a column of one of the named tables or views.
SELECT c.relname AS table_name, a.attname AS column_name, CAST(a.atttypid AS BIGINT) AS type_oid
FROM pg_class c
JOIN pg_namespace n ON n.oid = c.relnamespace
JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0 AND NOT a.attisdropped
WHERE c.relname IN ({{ spellings | literal }}) AND c.relkind IN ('r', 'p', 'f', 'v', 'm')
    AND {{ "n.nspname = %s" % (schema | literal) if schema else "pg_table_is_visible(c.oid)" }}
ORDER BY c.relname, a.attnum
