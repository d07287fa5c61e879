"""PostgreSQL."""

from collections.abc import Mapping
from typing import Any

from omop_pheno.dialects.base import WIDENING_SUM, Dialect

# Each column's hash seeds the next, which costs far less than hashing a ROW().
_HASHES = {
    "integer": "hashint8extended(COALESCE({}, -1), {})",
    "number": "hashfloat8extended(COALESCE({}, CAST('NaN' AS float8)), {})",
    "date": "hashint4extended(COALESCE({} - DATE '1970-01-01', -1000000), {})",
    "timestamp": "timestamp_hash_extended(COALESCE({}, TIMESTAMP '-infinity'), {})",
    "text": "hashtextextended(COALESCE({}, ''), {})",
}


class _PostgreSQL(Dialect):
    def hash(self, columns: Mapping[str, str]) -> str:
        seed = "1"
        for column, kind in columns.items():
            seed = _HASHES[kind].format(column, seed)
        return seed

    def _wants_id_list(self, values: Any) -> bool:
        # The array takes the column's type, which may be INTEGER.
        return super()._wants_id_list(values) and abs(values).max() < 2**31


# One array is planned sooner than a list. It is untyped because, against an INTEGER column, an
# array of BIGINT would not be hashed, but searched from its start for every row.
POSTGRESQL = _PostgreSQL("postgres", "", WIDENING_SUM, id_list="{column} = ANY('{{{ids}}}')")
