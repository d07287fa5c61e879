-- One row: a mention in a unit's notes, as NOTE_NLP has it but for the score. It has no snippet.
{% from "store/macros.sql" import affirmed, with_visit with context %}
WITH once AS (
    FROM mention WHERE source = 'note'
    UNION ALL
    FROM mention m
    ANTI JOIN (FROM mention WHERE source = 'note') ours USING (concept, note_id)
    WHERE m.source = 'note_nlp'
    QUALIFY nlp_system = MIN(nlp_system) OVER (PARTITION BY concept, note_id)
)
SELECT
    unit,
    note_id,
    LEFT(COALESCE(CAST(start_char AS TEXT), char_offset), 50) AS "offset",
    LEFT(COALESCE(variant, concept), 250) AS lexical_variant,
    COALESCE(concept_id, 0) AS note_nlp_concept_id,
    COALESCE(source_concept_id, 0) AS note_nlp_source_concept_id,
    CASE WHEN {{ affirmed() }} THEN 'Y' ELSE 'N' END AS term_exists,
    CASE WHEN historical THEN 'past' ELSE 'present' END AS term_temporal,
    FORMAT(
        'negated={},subject={},conditional={},concept={}',
        negated, CASE WHEN other_person THEN 'other' ELSE 'patient' END, hypothetical,
        LEFT(concept, 250)
    ) AS term_modifiers
FROM {{ with_visit("once") }} m
JOIN unit u ON u.person_id = m.person_id {{ "AND u.visit_id = m.visit_id" if by_visit }}
ORDER BY note_id, start_char, char_offset, concept
