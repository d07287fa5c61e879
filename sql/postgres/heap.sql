-- One row, for a plain table whose row versions we may see: what tells it from any other table.
-- A restart, as after restoring a backup, may reuse transaction ids, so that is part of it too.
SELECT CONCAT_WS(
    ' ', EXTRACT(EPOCH FROM pg_postmaster_start_time()), current_database(), c.oid,
    STRING_AGG(CONCAT_WS(' ', a.attnum, a.attname, a.xmin), ' ' ORDER BY a.attnum)
) AS identity,
pg_relation_size(c.oid) / CAST(current_setting('block_size') AS INTEGER) AS pages
FROM pg_class c
JOIN pg_am storage ON storage.oid = c.relam AND storage.amname = 'heap'
JOIN pg_attribute a ON a.attrelid = c.oid AND a.attnum > 0
WHERE c.oid = CAST({{ table | literal }} AS regclass) AND c.relkind = 'r'
    AND NOT c.relhassubclass AND NOT c.relrowsecurity AND has_table_privilege(c.oid, 'SELECT')
GROUP BY c.oid
-- A type of the site's own, such as an enum, can change its values without touching a row.
HAVING MAX(CAST(a.atttypid AS BIGINT)) < 16384
