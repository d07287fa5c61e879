-- What was pulled from the warehouse. A later run keeps the rows whose hashes still hold.
CREATE TABLE IF NOT EXISTS format_version AS SELECT {{ format_version }} AS version;
CREATE TYPE IF NOT EXISTS cdm_table AS ENUM (
    'person', 'observation_period', 'condition_occurrence', 'drug_exposure', 'procedure_occurrence',
    'measurement', 'observation', 'device_exposure', 'visit_occurrence', 'visit_detail', 'note',
    'note_nlp'
);

-- One row: a query, and a person or text that it has covered, with its hash at the time.
CREATE TABLE IF NOT EXISTS ledger (part BIGINT, query BIGINT, covered BIGINT, hashes BIGINT);

CREATE TABLE IF NOT EXISTS cdm_person (
    source cdm_table, person_id BIGINT, gender_concept_id BIGINT, year_of_birth BIGINT,
    month_of_birth BIGINT, day_of_birth BIGINT
);
CREATE TABLE IF NOT EXISTS cdm_period (
    source cdm_table, person_id BIGINT, start_date DATE, end_date DATE
);
CREATE TABLE IF NOT EXISTS cdm_visit (
    source cdm_table, person_id BIGINT, visit_id BIGINT, concept_id BIGINT, start_date DATE,
    end_date DATE
);

-- The first pass: everyone's records that may belong to the definition's concepts.
CREATE TABLE IF NOT EXISTS candidate (
    source cdm_table, person_id BIGINT, visit_id BIGINT, start_date DATE, end_date DATE,
    moment TIMESTAMP, concept_id BIGINT, source_concept_id BIGINT, source_value TEXT, value DOUBLE,
    operator_concept_id BIGINT, value_concept_id BIGINT, value_source_value TEXT, value_string TEXT,
    unit_concept_id BIGINT, unit_source_value TEXT
);

-- The second pass: the population's whole record.
-- Left to itself, DuckDB tries every compression on each column, which doubles the cost of a row.
{% set event %}
    source cdm_table USING COMPRESSION rle, person_id BIGINT, visit_id BIGINT USING COMPRESSION rle,
    start_date DATE USING COMPRESSION bitpacking, concept_id BIGINT USING COMPRESSION bitpacking
{% endset %}
CREATE TABLE IF NOT EXISTS event ({{ event }});
CREATE TABLE IF NOT EXISTS lab ({{ event }}, value DOUBLE, unit_concept_id BIGINT, unit_source_value TEXT);
CREATE TABLE IF NOT EXISTS cdm_note (
    source cdm_table, person_id BIGINT, visit_id BIGINT, start_date DATE, note_id BIGINT,
    title TEXT, text_length BIGINT, text_hash BIGINT
);
{% for table in ["nlp_candidate", "nlp_event"] %}
CREATE TABLE IF NOT EXISTS {{ table }} (
    source cdm_table, person_id BIGINT, visit_id BIGINT, start_date DATE, note_id BIGINT,
    concept_id BIGINT, source_concept_id BIGINT, nlp_system TEXT, char_offset TEXT,
    term_exists TEXT, term_temporal TEXT, term_modifiers TEXT
);
{% endfor %}

-- What was found in each distinct text. Words are kept as hashes, and named only if common.
CREATE TABLE IF NOT EXISTS text_mention (
    text_hash BIGINT, concept_number INTEGER, start_char INTEGER, end_char INTEGER,
    first_word INTEGER, last_word INTEGER, negated BOOLEAN, historical BOOLEAN,
    hypothetical BOOLEAN, other_person BOOLEAN, variant TEXT
);
CREATE TABLE IF NOT EXISTS text_term (
    text_hash BIGINT, concept_number INTEGER, start_char INTEGER, end_char INTEGER
);
CREATE TABLE IF NOT EXISTS text_word (text_hash BIGINT, word_hash UBIGINT, count INTEGER);
CREATE TABLE IF NOT EXISTS common_word (word_hash UBIGINT, word TEXT);
CREATE TEMP TABLE seen_word (word_hash UBIGINT, word TEXT);
