-- One row: a unit of measure that some result in the store has.
SELECT DISTINCT unit_concept_id FROM lab WHERE unit_concept_id <> 0
