-- One row: a text that was read, and that no note has any more.
SELECT covered FROM ledger ANTI JOIN cdm_note ON text_hash = covered WHERE part = {{ part.number }}
