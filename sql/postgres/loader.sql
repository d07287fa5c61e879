-- One row, if a sample shows one: the transaction that wrote most of the table.
-- A wrong guess costs time, and never hides a change.
SELECT loader
FROM (
    SELECT CAST(xmin AS TEXT) AS loader, COUNT(*) / SUM(COUNT(*)) OVER () AS share
    FROM {{ table }} TABLESAMPLE SYSTEM ({{ 100 * 200 / [pages, 200] | max }}) REPEATABLE (0)
    GROUP BY xmin
) t
WHERE share > 0.5
