-- One row: a person, or NULL for everyone, with a hash of which transactions wrote how many of
-- their rows. An insert or update brings a new transaction's id, and a delete lowers a count.
{% set hashed = {"person_id": "integer", "writer": "text", "row_count": "integer"} %}
SELECT
    person_id,
    CAST(SUM(row_count) AS BIGINT) AS row_count,
    {{ sql.hash_sum.format(sql.hash(hashed)) }}
        # {{ sql.hash({identity | literal: "text"}) }} AS version_hash
FROM (
    SELECT
        CAST({{ person or "NULL" }} AS BIGINT) AS person_id,
        CAST(xmin AS TEXT) AS writer,
        COUNT(*) AS row_count
    FROM {{ table }}
    {% if loader %} WHERE xmin <> {{ loader | literal }} {% endif %}
    GROUP BY {{ "1," if person }} xmin
) t
GROUP BY person_id
