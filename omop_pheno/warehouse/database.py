"""What every kind of database offers, whatever its driver."""

from abc import ABC, abstractmethod
from collections.abc import Collection, Iterable, Iterator
from contextlib import AbstractContextManager
from itertools import chain, islice
from typing import NamedTuple, Protocol

import pyarrow as pa

from omop_pheno.dialects import Dialect
from omop_pheno.threads import in_processes, in_threads

ARROW_TYPES = {
    "integer": pa.int64(),
    "number": pa.float64(),
    "date": pa.date32(),
    "timestamp": pa.timestamp("us"),
    "text": pa.string(),
}


class FoundColumn(NamedTuple):
    name: str  # as the database spells it
    kind: str | None  # a key of ARROW_TYPES, or None for any other type


class FoundTable(NamedTuple):
    sql: str  # its quoted, qualified name
    columns: dict[str, FoundColumn]  # by lower-case name


class Transaction(Protocol):
    """Changes that all become visible at once, or not at all."""

    def tables(self, schema: str | None, names: Collection[str]) -> dict[str, FoundTable]: ...

    def fetch(self, sql: str) -> pa.Table: ...

    def execute(self, sql: str) -> None: ...

    def insert(self, table: FoundTable, rows: pa.Table) -> None:
        """Load rows in bulk. Their columns have the table's names, in lower case."""


class TextFunction(Protocol):
    schema: pa.Schema  # of its result

    def sift(self, notes: pa.Table) -> pa.Table:
        """Drop rows that would add nothing to the result. This step may be left out."""

    def __call__(self, notes: pa.Table) -> pa.Table: ...


class Database(ABC):
    dialect: Dialect
    label: str  # safe to show: it holds no password
    readers = 1  # how many queries are worth running at once
    groups_rows = False  # whether dropping repeated rows there is cheaper than sending them

    @abstractmethod
    def schemas(self) -> list[str]: ...

    @abstractmethod
    def tables(self, schema: str | None, names: Collection[str]) -> dict[str, FoundTable]:
        """Find those of the named tables that exist, in any letter case."""

    @abstractmethod
    def fetch(self, sql: str) -> pa.Table:
        """Run a query that changes nothing. Several threads may call this at once."""

    @abstractmethod
    def transaction(self) -> AbstractContextManager[Transaction]:
        """Start writing. Other writers of ours wait until this ends."""

    @abstractmethod
    def close(self) -> None: ...

    def qualify(self, schema: str | None, table: str) -> str:
        return self.dialect.quote(schema, table)

    def fetch_batch(self, sql: str) -> pa.Table:
        """Fetch a few million rows at most, of numbers, dates and text."""
        return self.fetch(sql)

    def fetch_texts(self, sql: str) -> pa.Table:
        """Fetch rows of `text_hash` and `note_text`."""
        return self.fetch(sql)

    def stamp(self, table: FoundTable, person: str, by_person: bool) -> pa.Table | None:
        """Count the rows, with a hash that changes when they do, if that needs no look at values.

        Each result is for a `person_id`, which the SQL `person` gives, or for everyone if that is
        NULL. `by_person` says that the former is worth a slower query.
        """
        return None

    def map_batches(self, queries: Iterable[str], function: TextFunction) -> Iterator[pa.Table]:
        """Apply a function to each query's texts, on all cores."""
        queries = iter(queries)
        first = list(islice(queries, 3))
        apply = in_processes if len(first) == 3 else map  # two batches are read before those start

        def fetch(sql: str) -> pa.Table:
            return function.sift(self.fetch_texts(sql))

        return apply(function, in_threads(fetch, chain(first, queries), self.readers))


def first_line(error: BaseException) -> str:
    """Later lines of a database's error may quote a row."""
    return next(iter(str(error).strip().splitlines()), type(error).__name__)
