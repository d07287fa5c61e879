"""The local DuckDB file that holds what was pulled from the warehouse. It holds no note text."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import duckdb
import numpy as np
import pandas as pd
import pyarrow as pa

from omop_pheno.errors import PhenoError
from omop_pheno.resources import render_sql
from omop_pheno.warehouse.database import first_line
from omop_pheno.warehouse.duck import open_duckdb

FORMAT_VERSION = 1
_ROW_GROUP = 122_880  # DuckDB's. Rows that come in several pieces are written on several cores.


class Store:
    """`context` holds the variables that every template may use."""

    def __init__(self, connection: duckdb.DuckDBPyConnection) -> None:
        self.connection = connection
        self.context: dict[str, Any] = {}
        self.shrunk: set[str] = set()  # tables that have lost rows

    def run(self, template: str, /, **variables: Any) -> duckdb.DuckDBPyConnection:
        return self.connection.execute(render_sql(template, **(self.context | variables)))

    def _select(self, template: str, variables: dict[str, Any]) -> duckdb.DuckDBPyRelation:
        return self.connection.sql(render_sql(template, **(self.context | variables)))

    def frame(self, template: str, /, **variables: Any) -> pd.DataFrame:
        return self._select(template, variables).df()

    def arrays(self, template: str, /, **variables: Any) -> dict[str, Any]:
        return self._select(template, variables).fetchnumpy()

    def arrow(self, template: str, /, **variables: Any) -> pa.Table:
        return self._select(template, variables).to_arrow_table()

    def lend(self, name: str, rows: pd.DataFrame | pa.Table | dict[str, np.ndarray]) -> None:
        """Let templates read rows under a name, without storing them."""
        self.connection.register(name, pa.table(rows) if isinstance(rows, dict) else rows)

    def content_hash(self, rows: str | pd.DataFrame | pa.Table) -> tuple[int, str | None]:
        """Hash a table of the store's, or some rows, whatever their order."""
        if not isinstance(rows, str):
            self.lend("hashed", rows)
        table = rows if isinstance(rows, str) else "hashed"
        return self._select("store/content_hash", {"table": table}).fetchall()[0]

    def append(self, table: str, rows: pa.Table, source: str | None = None) -> None:
        self.lend("incoming", pa.Table.from_batches(rows.to_batches(_ROW_GROUP), rows.schema))
        self.run("store/append", table=table, source=source)
        self.connection.unregister("incoming")


@contextmanager
def open_store(path: Path, read_only: bool = False) -> Iterator[Store]:
    # A store that was not finished is dropped, so it needs no log.
    connection = open_duckdb(path, path.with_suffix(".spill"), read_only, logged=False)
    try:
        store = Store(connection)
        if not read_only:
            store.run("store/schema", format_version=FORMAT_VERSION)
        yield store
        if not read_only:
            connection.execute("CHECKPOINT")  # closing would hide a full disk
    except (duckdb.IOException, duckdb.FatalException, duckdb.TransactionException) as error:
        raise PhenoError(f"The store {path} can't be written: {first_line(error)}") from None
    finally:
        connection.close()


def is_current(path: Path) -> bool:
    """Tell whether a store can seed a new one. Any other is pulled afresh."""
    try:
        with open_store(path, read_only=True) as store:
            return store.connection.sql("FROM format_version").fetchall() == [(FORMAT_VERSION,)]
    except PhenoError, duckdb.Error:
        return False
