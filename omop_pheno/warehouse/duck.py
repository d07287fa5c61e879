"""A DuckDB file, as a warehouse or as the home of result tables."""

from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

import duckdb
import pyarrow as pa

from omop_pheno.dialects import DIALECTS
from omop_pheno.errors import InputError, PhenoError
from omop_pheno.threads import CORES
from omop_pheno.warehouse.database import (
    Database,
    FoundColumn,
    FoundTable,
    Transaction,
    first_line,
)

_THREADS = min(CORES, 16)
# Beyond this DuckDB spills to disk, which leaves the memory to the engines. Each thread needs some.
_MEMORY_LIMIT = f"{1280 + 128 * _THREADS}MiB"
_KINDS = {
    "BIGINT": "integer",
    "DOUBLE": "number",
    "DATE": "date",
    "TIMESTAMP": "timestamp",
    "VARCHAR": "text",
}


def open_duckdb(
    path: Path | None, spill: Path, read_only: bool, logged: bool = True
) -> duckdb.DuckDBPyConnection:
    """Open a file as a catalog whose name can't clash with a schema's.

    Unless `logged`, a crash loses the changes since the last CHECKPOINT.
    """
    settings: dict[str, str | bool | int | float | list[str]] = {
        "autoinstall_known_extensions": False,
        "memory_limit": _MEMORY_LIMIT,
        "threads": _THREADS,
        "temp_directory": str(spill),
    }
    connection = duckdb.connect(config=settings)
    file = DIALECTS["duckdb"].literal(str(path or ":memory:"))
    options = f"READ_ONLY {read_only}, RECOVERY_MODE {'default' if logged else 'no_wal_writes'!r}"
    try:
        connection.execute(f"ATTACH {file} AS omop_pheno_db (TYPE DUCKDB, {options})")
    except duckdb.Error as error:
        connection.close()
        if "lock" in str(error) or "already attached" in str(error):
            raise PhenoError(f"{path} is open in another program. Close it there.") from None
        raise InputError(f"{path} can't be opened as a DuckDB file: {first_line(error)}") from None
    return _in_catalog(connection)


def _in_catalog(connection: duckdb.DuckDBPyConnection) -> duckdb.DuckDBPyConnection:
    return connection.execute("USE omop_pheno_db; SET enable_progress_bar = false")


class DuckDB(Database):
    dialect = DIALECTS["duckdb"]

    def __init__(self, path: Path | None, writable: bool = False) -> None:
        self.label = str(path)
        self._scratch = TemporaryDirectory(prefix="omop-pheno-")
        self._connection = open_duckdb(path, Path(self._scratch.name) / "spill", not writable)

    @contextmanager
    def _session(self) -> Iterator[_Session]:
        try:
            with self._connection.cursor() as cursor:
                yield _Session(_in_catalog(cursor))
        except duckdb.ConversionException as error:
            raise InputError(f"{self.label} holds a bad value: {first_line(error)}") from None
        except duckdb.Error as error:
            raise PhenoError(f"A query on {self.label} failed: {first_line(error)}") from None

    def schemas(self) -> list[str]:
        sql = "SELECT schema_name FROM duckdb_schemas() WHERE database_name = current_database()"
        return self.fetch(sql)[0].to_pylist()

    def tables(self, schema: str | None, names: Collection[str]) -> dict[str, FoundTable]:
        with self._session() as session:
            return session.tables(schema, names)

    def fetch(self, sql: str) -> pa.Table:
        with self._session() as session:
            return session.fetch(sql)

    @contextmanager
    def transaction(self) -> Iterator[Transaction]:
        with self._session() as session:  # closing a session rolls it back
            session.execute("BEGIN")
            yield session
            session.execute("COMMIT")

    def close(self) -> None:
        self._connection.close()
        self._scratch.cleanup()


class _Session:
    def __init__(self, cursor: duckdb.DuckDBPyConnection) -> None:
        self.cursor = cursor

    def tables(self, schema: str | None, names: Collection[str]) -> dict[str, FoundTable]:
        rows = self.cursor.execute(
            "SELECT table_name, column_name, data_type FROM duckdb_columns() "
            "WHERE database_name = current_database() AND lower(schema_name) = lower(?)",
            [schema or "main"],
        )
        found: dict[str, FoundTable] = {}
        for table, column, type_name in rows.fetchall():
            if table.lower() in names:
                empty = FoundTable(DuckDB.dialect.quote(schema, table), {})
                columns = found.setdefault(table.lower(), empty).columns
                columns[column.lower()] = FoundColumn(column, _KINDS.get(type_name))
        return found

    def fetch(self, sql: str) -> pa.Table:
        return self.cursor.sql(sql).to_arrow_table()

    def execute(self, sql: str) -> None:
        self.cursor.execute(sql)

    def insert(self, table: FoundTable, rows: pa.Table) -> None:
        self.cursor.register("incoming", rows)
        self.cursor.execute(f"INSERT INTO {table.sql} BY NAME SELECT * FROM incoming")
        self.cursor.unregister("incoming")
