-- One row: a text that was read in another way than now.
SELECT covered FROM ledger WHERE part = {{ part.number }} AND query <> {{ part.query }}
