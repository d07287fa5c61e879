-- One row: a distinct text among the units' notes, and one note that has it. `readers` has a bit
-- for each of the parts that lacks the text.
WITH own AS (
    SELECT text_hash, person_id, note_id, text_length
    FROM cdm_note
    WHERE text_length > 0 AND person_id IN (SELECT person_id FROM unit)
),
wanted AS (
    SELECT *, 0
    {% for part in parts %}
        + IF(text_hash IN (SELECT covered FROM ledger WHERE query = {{ part.query }}), 0, {{ 2 ** loop.index0 }})
    {% endfor %}
        AS readers
    FROM own
)
SELECT text_hash, readers, first.person_id AS person_id, first.note_id AS note_id, size
FROM (
    SELECT text_hash, readers, MIN({'person_id': person_id, 'note_id': note_id}) AS first, MAX(text_length) AS size
    FROM wanted
    WHERE readers > 0
    GROUP BY ALL
)
ORDER BY person_id, note_id
