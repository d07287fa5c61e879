"""The CDM inside a database: its tables under uniform names, and hashes of their content."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import contextmanager
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from omop_pheno.errors import InputError, PhenoError, suggest
from omop_pheno.resources import render_sql
from omop_pheno.warehouse.database import Database, FoundTable
from omop_pheno.warehouse.schema import (
    EVENT_COLUMNS,
    EVENT_TABLES,
    TABLES,
    VOCABULARY_TABLES,
    required_columns,
)

_PATIENCE = 0.02  # seconds


class Batch(NamedTuple):
    """A range of person ids, and the wanted ones where the range holds others too."""

    first: int
    last: int
    only: np.ndarray | None = None

    @classmethod
    def of(cls, persons: np.ndarray) -> Batch:
        return cls(int(persons.min()), int(persons.max()), persons)


class Census(NamedTuple):
    """Persons in order of id, with the count of their rows and a hash that changes when they do."""

    persons: np.ndarray
    rows: np.ndarray
    hashes: np.ndarray
    is_whole: bool = True  # or it is of some persons only

    @classmethod
    def of(cls, found: pa.Table, is_whole: bool = True) -> Census:
        columns = found.sort_by("person_id").columns
        persons, rows, hashes = (np.asarray(column, dtype=np.int64) for column in columns)
        return cls(persons, rows, hashes, is_whole)


class Warehouse:
    """What it learns of the CDM it keeps, so open one for each run or batch of runs."""

    def __init__(
        self, database: Database, cdm_schema: str | None, vocabulary_schema: str | None
    ) -> None:
        self.database = database
        self.dialect = database.dialect
        self.cdm_schema = find_schema(database, cdm_schema) or self._schema_with_persons()
        self.vocabulary_schema = find_schema(database, vocabulary_schema) or self.cdm_schema
        self._tables: dict[str, FoundTable | None] = {}
        self._censuses: dict[str, Census] = {}
        self._stamps: dict[str, pa.Table | None] = {}
        self.answers: dict[str, pa.Table] = {}  # of the vocabulary, by their SQL
        self.require("person")
        if vocabulary_schema:
            self.require("concept")

    def _schema_with_persons(self) -> str | None:
        if self.database.tables(None, ["person"]):
            return None
        found = [name for name in self.database.schemas() if self.database.tables(name, ["person"])]
        if len(found) > 1:
            raise InputError(f"Choose a CDM with --cdm-schema: one of {', '.join(found)}.")
        return found[0] if found else None

    def find(self, table: str) -> FoundTable | None:
        """Return a table, or None where it is absent. One that can't be read is an error."""
        if table not in self._tables:
            schema = self.vocabulary_schema if table in VOCABULARY_TABLES else self.cdm_schema
            found = self.database.tables(schema, [table]).get(table)
            self._tables[table] = found and self._checked(table, found)
        return self._tables[table]

    def _checked(self, table: str, found: FoundTable) -> FoundTable | None:
        rows = len(self.database.fetch(self.render("probe", table=found.sql)))
        absent = [name for name in required_columns(table) if name not in found.columns]
        if absent and rows > 1:
            raise InputError(f"The table {table.upper()} lacks the columns {', '.join(absent)}.")
        # Loaders leave such shells for empty tables, with at most their header as a row.
        return None if absent else found

    def require(self, table: str, reason: str = "") -> None:
        if self.find(table) is None:
            schema = f" in the schema {self.cdm_schema}" if self.cdm_schema else ""
            raise InputError(
                f"{self.database.label} has no usable {table.upper()} table{schema}. "
                + (reason or "Check --cdm and the schema options.")
            )

    def has(self, table: str, column: str | None = None) -> bool:
        found = self.find(table)
        return found is not None and (column is None or column in self.kinds(table))

    def fault_in(self, table: str) -> str | None:
        """Say why an optional table can't be read, if it can't."""
        try:
            self.find(table)
        except PhenoError as error:
            if not isinstance(error, InputError) and "permission" not in str(error).lower():
                raise
            return str(error)
        return None

    def kinds(self, table: str) -> dict[str, str]:
        """Return the kind of each column that exists here, by its name in the templates."""
        found = self.find(table)
        return {
            alias: column.kind
            for alias, column in TABLES[table].items()
            if found and column.name in found.columns
        }

    def table(self, table: str) -> str:
        """Return a subquery with uniform names and types, and NULL for an absent column."""
        found, kinds = self.find(table), self.kinds(table)
        shape = EVENT_COLUMNS if table in EVENT_TABLES else TABLES[table]
        items = []
        for alias, column in shape.items():
            absent = self.dialect.cast("NULL", column.kind)
            items.append(f"{self._value(table, alias) if alias in kinds else absent} AS {alias}")
        origin = f"FROM {found.sql}" if found else "FROM (SELECT 1 AS one) nothing WHERE 1 = 0"
        return f"(SELECT {', '.join(items)} {origin})"

    def _value(self, table: str, alias: str) -> str:
        found, column = self.find(table), TABLES[table][alias]
        assert found
        actual = found.columns[column.name]
        value = self.dialect.quote(actual.name)
        if actual.kind == column.kind:
            return value
        value = f"NULLIF({value}, '')" if actual.kind == "text" else value
        return self.dialect.cast(value, column.kind)

    def render(self, template: str, /, **variables: Any) -> str:
        return render_sql(f"warehouse/{template}", cdm=self, sql=self.dialect, **variables)

    def query(self, template: str, /, **variables: Any) -> pa.Table:
        return self.database.fetch(self.render(template, **variables))

    def look_up(self, template: str, /, **variables: Any) -> pa.Table:
        """Query the vocabulary, asking each question once."""
        sql = self.render(template, **variables)
        if sql not in self.answers:
            self.answers[sql] = self.database.fetch(sql)
        return self.answers[sql]

    def census(self, table: str, among: np.ndarray | None = None) -> Census:
        """Show any change to a person's rows. Given `among`, it may leave the others out."""
        if table in self._censuses:
            return self._censuses[table]
        if (census := self._stamp(table)) is None:
            batch = None
            if among is not None and 0 < len(among) < len(self.census("person").persons) / 2:
                batch = Batch.of(among)
            census = Census.of(self.query("census", table=table, batch=batch), batch is None)
        if census.is_whole:
            self._censuses[table] = census
        return census

    @contextmanager
    def stamping(self, tables: Iterable[str]) -> Iterator[Callable[[], bool]]:
        """Have the server stamp tables while the block runs. It yields a test for being at it."""
        with ThreadPoolExecutor(self.database.readers) as pool:
            work: list[Future[Any]] = [pool.submit(self.census, "person")]
            work += [pool.submit(self._stamps_of, table) for table in filter(self.has, tables)]
            yield lambda: bool(wait(work, _PATIENCE).not_done)
        for done in work:
            done.result()

    def _stamps_of(self, table: str) -> pa.Table | None:
        # PERSON's census lists the persons for the others, and NOTE_NLP's rows stand on NOTE's.
        found = None if table in ("person", "note_nlp") else self.find(table)
        if found and table not in self._stamps:
            # Notes are few and long, so for them it pays to know whose have changed.
            person = self._value(table, "person_id")
            self._stamps[table] = self.database.stamp(found, person, by_person=table == "note")
        return self._stamps.get(table)

    def _stamp(self, table: str) -> Census | None:
        if (stamps := self._stamps_of(table)) is None:
            return None
        is_shared = pc.field("person_id").is_null()
        own = Census.of(stamps.filter(~is_shared))
        persons = self.census("person").persons
        shared = stamps.filter(is_shared)["version_hash"].to_numpy()
        hashes = np.full(len(persons), np.bitwise_xor.reduce(shared))
        _, among_all, among_own = np.intersect1d(persons, own.persons, True, return_indices=True)
        hashes[among_all] ^= own.hashes[among_own]
        # The rows are shared out evenly, which is near enough for sizing batches.
        total = stamps["row_count"].to_numpy().sum()
        rows = np.diff(np.arange(len(persons) + 1) * total // max(len(persons), 1))
        return Census(persons, rows, hashes)

    def recount(self, table: str) -> int:
        """Return how many rows the table's whole census would count now."""
        counted = self.query(
            "row_count", table=table, every_row=self._stamps.get(table) is not None
        )
        return counted[0][0].as_py()

    def table_rows(self) -> dict[str, int]:
        """Return the size of each table whose whole census has been taken."""
        return {table: int(census.rows.sum()) for table, census in sorted(self._censuses.items())}

    def versions(self) -> dict[str, str | None]:
        """Return what the warehouse says of its own release and its vocabulary's."""
        versions: dict[str, str | None] = {}
        for table in ("cdm_source", "vocabulary"):
            if not self.fault_in(table) and self.has(table):
                versions |= next(iter(self.query(f"{table}_version").to_pylist()), {})
        return versions


def find_schema(database: Database, name: str | None) -> str | None:
    """Return a schema as the database spells it."""
    if name is None:
        return None
    schemas = database.schemas()
    spellings = [schema for schema in schemas if schema.lower() == name.lower()]
    if not spellings:
        raise InputError(
            f"{database.label} has no schema '{name}'. {suggest(name, schemas)} "
            "A new results schema needs a CREATE SCHEMA first."
        )
    return name if name in spellings else spellings[0]
