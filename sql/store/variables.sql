-- One row: a unit in scope, with what rules and features may ask about it.
{% from "store/macros.sql" import in_scope with context %}
WITH dated AS (
    SELECT
        s.*, a.* EXCLUDE (unit), p.* EXCLUDE (person_id),
        -- Someone with no record at all is as old as when they were last observed.
        COALESCE(s.start_date, a.last_record, CASE WHEN o.last_day IS NOT NULL THEN LEAST(o.last_day, s.last_date) END) AS age_date
    FROM scope s
    JOIN person p USING (person_id)
    LEFT JOIN activity a USING (unit)
    LEFT JOIN (SELECT person_id, MAX(end_date) AS last_day FROM cdm_period GROUP BY ALL) o USING (person_id)
)
SELECT
    person_id,
    visit_id AS visit_occurrence_id,
    CAST(
        YEAR(age_date) - NULLIF(year_of_birth, 0) - CAST(
            MONTH(age_date) * 100 + DAY(age_date)
                < COALESCE(month_of_birth, 1) * 100 + COALESCE(day_of_birth, 1) AS INTEGER
        ) AS DOUBLE
    ) AS age,
    gender_concept_id IS NOT DISTINCT FROM {{ female }} AS female,
    gender_concept_id IS NOT DISTINCT FROM {{ male }} AS male,
    unit IN (SELECT unit FROM {{ in_scope("(FROM cdm_note WHERE text_length > 0 OR %s)" % (not reads_text)) }}) AS has_notes,
    COALESCE(days, 0) AS utilization,
    first_record,
    last_record
FROM dated
ORDER BY unit
