"""A database server behind a SQLAlchemy URL."""

import re
import warnings
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from typing import Any

import pyarrow as pa
import sqlalchemy as sa
from sqlalchemy.engine.reflection import ObjectKind

from omop_pheno.dialects import DIALECTS
from omop_pheno.errors import InputError, PhenoError
from omop_pheno.threads import CORES
from omop_pheno.warehouse.database import (
    ARROW_TYPES,
    Database,
    FoundColumn,
    FoundTable,
    Transaction,
    first_line,
)
from omop_pheno.warehouse.server_backends import BACKENDS

_MAX_READERS = 4  # a shared warehouse has other users
_ROWS_PER_INSERT = 1000  # SQL Server's limit
_SECRET_KEY = re.compile(r"pass|pwd|token|secret|private_key|credentials_", re.IGNORECASE)
_ODBC_PASSWORD = re.compile(r"(?:pwd|password)=\{?((?<=\{).*?(?=\}(?:;|$))|[^;]+)", re.IGNORECASE)
_KINDS = {
    sa.Integer: "integer",
    sa.Double: "number",
    sa.DateTime: "timestamp",
    sa.Date: "date",
    sa.String: "text",
}


class Session:
    """One connection's work, in portable terms."""

    def __init__(self, connection: sa.Connection, backend: str) -> None:
        self.connection = connection.execution_options(no_parameters=True)
        self.dialect, self.backend = DIALECTS[backend], BACKENDS[backend]

    def start(self, writing: bool) -> None:
        """Prepare the transaction that has just begun."""
        if writing and self.backend.lock:
            self.execute(self.backend.lock)

    def tables(self, schema: str | None, names: Collection[str]) -> dict[str, FoundTable]:
        spellings = [spelling for name in names for spelling in (name, name.upper(), name.title())]
        return {
            table.lower(): FoundTable(
                self.dialect.quote(schema, table), {item.name.lower(): item for item in columns}
            )
            for table, columns in self._columns(schema, spellings).items()
        }

    def _columns(self, schema: str | None, spellings: list[str]) -> dict[str, list[FoundColumn]]:
        inspector = sa.inspect(self.connection)
        with warnings.catch_warnings(action="ignore", category=sa.exc.SAWarning):  # unknown types
            reflected = inspector.get_multi_columns(schema, spellings, ObjectKind.ANY)
        return {
            table: [FoundColumn(column["name"], _kind(column["type"])) for column in columns]
            for (_, table), columns in reflected.items()
        }

    def fetch(self, sql: str) -> pa.Table:
        result = self.connection.exec_driver_sql(self.dialect.for_driver(sql))
        described, rows = result.cursor.description or (), result.all()
        return pa.table(
            {
                column[0].lower(): self._typed([row[index] for row in rows], column)
                for index, column in enumerate(described)
            }
        )

    def _typed(self, values: list[Any], described: Sequence[Any]) -> pa.Array:
        """Take a column's type from the cursor, since no rows or only NULLs can't show it."""
        kind = self.backend.kinds.get(described[1])
        if kind == "decimal":
            kind = "integer" if described[5] == 0 else "number"
        if kind in ("integer", "number"):  # they may come as Decimals
            convert = int if kind == "integer" else float
            values = [None if value is None else convert(value) for value in values]
        return pa.array(values, ARROW_TYPES[kind] if kind else None)

    def fetch_batch(self, sql: str) -> pa.Table:
        return self.fetch(sql)

    def fetch_texts(self, sql: str) -> pa.Table:
        return self.fetch(sql)

    def stamp(self, table: FoundTable, person: str, by_person: bool) -> pa.Table | None:
        return None

    def execute(self, sql: str) -> None:
        self.connection.exec_driver_sql(self.dialect.for_driver(sql))

    def insert(self, table: FoundTable, rows: pa.Table) -> None:
        names = ", ".join(
            self.dialect.quote(table.columns[name].name) for name in rows.column_names
        )
        for batch in rows.to_batches(_ROWS_PER_INSERT):
            values = ", ".join(
                f"({self.dialect.literal(row.values())})" for row in batch.to_pylist()
            )
            self.execute(f"INSERT INTO {table.sql} ({names}) VALUES {values}")


def _kind(column_type: sa.types.TypeEngine) -> str | None:
    if isinstance(column_type, sa.CHAR | sa.SmallInteger) or getattr(
        column_type, "timezone", False
    ):
        return None
    return next((kind for known, kind in _KINDS.items() if isinstance(column_type, known)), None)


def _secrets(url: sa.URL) -> list[str]:
    secrets = [str(url.password or "")]
    for key, values in url.normalized_query.items():
        for value in values:
            secrets += [value] if _SECRET_KEY.search(key) else _ODBC_PASSWORD.findall(value)
    return sorted(filter(None, secrets), key=len, reverse=True)


class Server(Database):
    readers = min(CORES, _MAX_READERS)

    def __init__(self, url: sa.URL, session: type[Session] = Session) -> None:
        self._name = url.get_backend_name()
        self.dialect, self._backend = DIALECTS[self._name], BACKENDS[self._name]
        bare = sa.URL.create(self._name, None, None, url.host, url.port, url.database)
        self.label = bare.render_as_string()
        self._secrets = _secrets(url)
        self._session_type = session
        title, driver = self._backend.title, url.drivername.partition("+")[2]
        if driver and driver not in self._backend.drivers:
            raise InputError(
                f"{title} is not read through '{driver}'. Start the URL with {self._name}://."
            )
        try:
            self._engine = sa.create_engine(url, pool_pre_ping=True, hide_parameters=True)
            self._engine.connect().close()
        except (sa.exc.NoSuchModuleError, ImportError) as error:
            raise InputError(
                f"{title} needs a driver: pip install {self._backend.packages}. "
                f"({self._reason(error)})"
            ) from None
        except Exception as error:  # the cloud drivers have errors of their own for credentials
            raise PhenoError(f"Can't connect to {self.label}: {self._reason(error)}") from None

    def _reason(self, error: Exception) -> str:
        reason = first_line(getattr(error, "orig", None) or error)
        for secret in self._secrets:
            reason = reason.replace(secret, "***")
        return reason

    @contextmanager
    def _session(self, writing: bool = False) -> Iterator[Session]:
        driver = self._engine.dialect.loaded_dbapi
        try:
            with self._engine.begin() as connection:
                session = self._session_type(connection, self._name)
                session.start(writing)
                yield session
        except (sa.exc.SQLAlchemyError, driver.Error) as error:
            cause = getattr(error, "orig", error)
            failure = InputError if isinstance(cause, driver.DataError) else PhenoError
            raise failure(f"A query on {self.label} failed: {self._reason(error)}") from None

    def schemas(self) -> list[str]:
        with self._session() as session:
            return sa.inspect(session.connection).get_schema_names()

    def tables(self, schema: str | None, names: Collection[str]) -> dict[str, FoundTable]:
        with self._session() as session:
            return session.tables(schema, names)

    def fetch(self, sql: str) -> pa.Table:
        with self._session() as session:
            return session.fetch(sql)

    def fetch_batch(self, sql: str) -> pa.Table:
        with self._session() as session:
            return session.fetch_batch(sql)

    def fetch_texts(self, sql: str) -> pa.Table:
        with self._session() as session:
            return session.fetch_texts(sql)

    def stamp(self, table: FoundTable, person: str, by_person: bool) -> pa.Table | None:
        with self._session() as session:
            return session.stamp(table, person, by_person)

    @contextmanager
    def transaction(self) -> Iterator[Transaction]:
        if not self._backend.has_transactions:
            raise InputError(
                f"{self._backend.title}'s driver has no transactions, so a cohort can't be "
                "replaced safely. Drop --results-schema, and load the tables from results.duckdb."
            )
        with self._session(writing=True) as session:
            yield session

    def close(self) -> None:
        self._engine.dispose()
