-- One row: a text that was read in another way than now, or that no note has any more.
SELECT covered
FROM ledger
WHERE part = {{ part.number }}
    AND (query <> {{ part.query }} OR covered NOT IN (SELECT text_hash FROM cdm_note))
