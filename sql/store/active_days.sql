-- One row: a unit in scope, and the date of one of its records or notes.
{% from "store/macros.sql" import events, in_scope with context %}
SELECT unit, start_date
FROM {{ in_scope("(SELECT person_id, visit_id, start_date FROM %s
    UNION ALL SELECT person_id, visit_id, start_date FROM cdm_note)" % events()) }}
WHERE {{ is_known }}
