-- One row: the stamp of the rows that the loader wrote, and the count of the others.
SELECT
    CAST(NULL AS BIGINT) AS person_id,
    row_count,
    {{ sql.hash({(identity ~ " " ~ loader) | literal: "text", "row_count": "integer"}) }} AS version_hash,
    all_rows - row_count AS other_rows
FROM (
    SELECT COUNT(*) AS all_rows, COUNT(*) FILTER (WHERE xmin = {{ loader | literal }}) AS row_count
    FROM {{ table }}
) t
