"""PostgreSQL's fast paths: COPY in both directions, with no Python object for a row."""

from io import BytesIO
from types import SimpleNamespace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv as csv

from omop_pheno.resources import render_sql
from omop_pheno.threads import in_threads
from omop_pheno.warehouse.database import ARROW_TYPES, FoundColumn, FoundTable
from omop_pheno.warehouse.server import Session

_KINDS_BY_OID: dict[object, str] = {
    **dict.fromkeys((20, 21, 23), "integer"),
    **dict.fromkeys((700, 701, 1700), "number"),
    1082: "date",
    1114: "timestamp",
}
# A table's column of any other type is cast.
_COLUMN_KINDS = {oid: _KINDS_BY_OID.get(oid, "text") for oid in (20, 23, 25, 701, 1043, 1082, 1114)}
_SETTINGS = """
    SET LOCAL jit = off;
    SET LOCAL work_mem = '128MB';
    SET LOCAL datestyle = ISO;
    SET LOCAL standard_conforming_strings = on
"""
_WRITERS_LOCK = 0x6F6D6F70  # any number that other tools are unlikely to use
# By a type's oid: its value in binary, with a stand-in for NULL so that all have one width.
_PACKED: dict[object, tuple[str, str]] = {
    20: ("int8send(COALESCE({}, -9223372036854775807 - 1))", ">i8"),
    **dict.fromkeys((21, 23), ("int4send(COALESCE({}, -2147483647 - 1))", ">i4")),
    **dict.fromkeys((700, 701, 1700), ("float8send(COALESCE(CAST({} AS float8), 'NaN'))", ">f8")),
    1082: ("date_send(COALESCE({}, '-infinity'))", ">i4"),
}
_PACKED_LENGTH = ("int4send(COALESCE(octet_length(textsend({})), -2147483647 - 1))", ">i4")
_HEADER_BYTES = 19  # of binary COPY, whose rows open with 2 bytes, and fields with 4
_TEXT_HASH, _TEXT_START = np.arange(6, 14), 18
_DAYS_TO_2000 = 10957
_ROWS_PER_COPY = 100_000


class PostgresSession(Session):
    def start(self, writing: bool) -> None:
        self._cursor = self.connection.connection.cursor()
        lock = f"SELECT pg_advisory_xact_lock({_WRITERS_LOCK})"
        self._cursor.execute(f"{lock if writing else 'SET TRANSACTION READ ONLY'}; {_SETTINGS}")

    def _columns(self, schema: str | None, spellings: list[str]) -> dict[str, list[FoundColumn]]:
        """One query, where SQLAlchemy's reflection takes several."""
        self._cursor.execute(
            render_sql("postgres/columns", sql=self.dialect, schema=schema, spellings=spellings)
        )
        found: dict[str, list[FoundColumn]] = {}
        for table, column, oid in self._cursor.fetchall():
            found.setdefault(table, []).append(FoundColumn(column, _COLUMN_KINDS.get(oid)))
        return found

    def _types(self, sql: str) -> dict[str, object]:
        self._cursor.execute(f"SELECT * FROM ({sql}\n) q WHERE FALSE")
        return {item[0]: item[1] for item in self._cursor.description}

    def _copy_out(self, sql: str, options: str) -> list[bytes]:
        """Return a piece for each row. In binary, the first also holds the header."""
        pieces: list[bytes] = []
        file: Any = SimpleNamespace(write=pieces.append)
        self._cursor.copy_expert(f"COPY ({sql}\n) TO STDOUT ({options})", file)
        return pieces

    def fetch(self, sql: str) -> pa.Table:
        schema = pa.schema({name: _arrow_type(oid) for name, oid in self._types(sql).items()})
        data = b"".join(self._copy_out(sql, "FORMAT csv, ENCODING 'UTF8', HEADER"))
        return csv.read_csv(
            pa.py_buffer(data),
            csv.ReadOptions(block_size=min(len(data), 2**30)),  # a note must fit in one block
            csv.ParseOptions(newlines_in_values=True, ignore_empty_lines=False),
            csv.ConvertOptions(
                column_types=schema,
                null_values=[""],
                strings_can_be_null=True,
                quoted_strings_can_be_null=False,
            ),
        )

    def fetch_batch(self, sql: str, apart_by: str = "") -> pa.Table:
        """Have the server pack each column into one string, which NumPy reads in place.

        A string holds 1 GB, so more rows than a batch's must be kept `apart_by` some key.
        """
        types = self._types(sql)
        texts = [name for name, oid in types.items() if oid not in _PACKED]
        items = [_PACKED.get(oid, _PACKED_LENGTH)[0].format(name) for name, oid in types.items()]
        packed = ", ".join(f"string_agg({item}, '')" for item in items + texts)
        grouping = f"GROUP BY {apart_by or '()'}"
        tables = []
        for row in self._binary_rows(f"SELECT {packed} FROM ({sql}\n) q {grouping}") or [b""]:
            fields = _fields(memoryview(row), len(items + texts))
            letters = dict(zip(texts, fields[len(types) :], strict=True))
            columns = zip(types.items(), fields, strict=False)
            unpacked = {
                name: _unpack(field, oid, letters.get(name)) for (name, oid), field in columns
            }
            tables.append(pa.table(unpacked))
        return pa.concat_tables(tables)

    def fetch_texts(self, sql: str) -> pa.Table:
        """In binary, neither side need search the texts for quotes."""
        pieces = self._binary_rows(sql)
        starts = np.cumsum([0, *map(len, pieces)])
        data = np.frombuffer(b"".join(pieces), np.uint8)
        hashes = data[starts[:-1, None] + _TEXT_HASH].view(">i8").ravel().astype(np.int64)
        buffers = [None, pa.py_buffer(starts), pa.py_buffer(data)]
        rows = pa.Array.from_buffers(pa.large_binary(), len(pieces), buffers)
        texts = pc.binary_replace_slice(rows, 0, _TEXT_START, b"").cast(pa.string())
        return pa.table({"text_hash": hashes, "note_text": texts})

    def _binary_rows(self, sql: str) -> list[Any]:
        rows = self._copy_out(sql, "FORMAT binary")[:-1]  # less the trailer
        return [memoryview(rows[0])[_HEADER_BYTES:], *rows[1:]] if rows else []

    def stamp(self, table: FoundTable, person: str, by_person: bool) -> pa.Table | None:
        """Each row names the transaction that wrote it, which costs far less than a hash."""
        known: dict[str, Any] = {"sql": self.dialect, "table": table.sql, "loader": None}

        def sql(template: str, **variables: Any) -> str:
            return render_sql(f"postgres/{template}", **known, **variables)

        def each_person() -> pa.Table:
            return self.fetch_batch(sql("stamp", person=person), apart_by="person_id % 16")

        if not (heaps := self.fetch(sql("heap")).to_pylist()):
            return None
        known |= heaps[0]
        if not (loaders := self.fetch(sql("loader")).to_pylist()):
            return each_person() if by_person else self.fetch(sql("stamp", person=None))
        # Most tables are one load, which need only be counted, and perhaps a few later rows.
        known |= loaders[0]
        load = self.fetch(sql("load"))
        later = [each_person()] if load["other_rows"][0].as_py() else []
        return pa.concat_tables([load.drop_columns("other_rows"), *later])

    def insert(self, table: FoundTable, rows: pa.Table) -> None:
        names = ", ".join(
            self.dialect.quote(table.columns[name].name) for name in rows.column_names
        )
        statement = f"COPY {table.sql} ({names}) FROM STDIN (FORMAT csv, ENCODING 'UTF8')"

        def as_csv(start: int) -> BytesIO:
            buffer = BytesIO()
            csv.write_csv(
                rows.slice(start, _ROWS_PER_COPY), buffer, csv.WriteOptions(include_header=False)
            )
            buffer.seek(0)
            return buffer

        # The next rows are written out while the server takes these in.
        for buffer in in_threads(as_csv, range(0, len(rows), _ROWS_PER_COPY), 1):
            self._cursor.copy_expert(statement, buffer, size=2**20)


def _arrow_type(oid: object) -> pa.DataType:
    return ARROW_TYPES[_KINDS_BY_OID.get(oid, "text")]


def _fields(row: memoryview, count: int) -> list[memoryview]:
    """Split a row of binary COPY. NULL, or no row at all, gives empty fields."""
    fields, position = [], 2
    for _ in range(count):
        size = max(int.from_bytes(row[position : position + 4], signed=True), 0)
        fields.append(row[position + 4 : position + 4 + size])
        position += 4 + size
    return fields


def _unpack(field: memoryview, oid: object, letters: memoryview | None) -> pa.Array:
    wire, kind = np.dtype(_PACKED.get(oid, _PACKED_LENGTH)[1]), _arrow_type(oid)
    values = np.frombuffer(field, wire).astype(wire.newbyteorder("="))
    missing = np.isnan(values) if wire.kind == "f" else values == np.iinfo(values.dtype).min
    if letters is not None:
        offsets = np.append(0, np.cumsum(np.where(missing, 0, values))).astype(np.int32)
        buffers = (np.packbits(~missing, bitorder="little"), offsets, bytes(letters))
        return pa.Array.from_buffers(pa.string(), len(values), list(map(pa.py_buffer, buffers)))
    if kind == pa.date32():
        values += _DAYS_TO_2000
    return pa.array(values, mask=missing if missing.any() else None).cast(kind)
