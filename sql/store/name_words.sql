-- One row: a word that enough persons have for it to identify none of them.
INSERT INTO common_word
SELECT DISTINCT word_hash, word
FROM seen_word
ANTI JOIN common_word USING (word_hash)
SEMI JOIN (
    SELECT word_hash
    FROM (
        SELECT DISTINCT word_hash, person_id
        FROM text_word JOIN cdm_note USING (text_hash)
        WHERE word_hash IN (SELECT word_hash FROM seen_word)
    )
    GROUP BY word_hash
    HAVING COUNT(*) >= {{ min_patients }}
) USING (word_hash);
DELETE FROM seen_word
