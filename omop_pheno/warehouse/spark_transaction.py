"""A transaction on tables that have no DELETE. Until it commits, a change is only a query."""

import re
from collections.abc import Collection
from contextlib import suppress
from typing import Any
from uuid import uuid4

import pyarrow as pa
import sqlglot
from sqlglot import exp

from omop_pheno.errors import InputError, PhenoError
from omop_pheno.warehouse.database import FoundTable
from omop_pheno.warehouse.spark_session import SQL, Session
from omop_pheno.warehouse.spark_versions import Versions


class SparkTransaction:
    """Our tables go by bare names, which a WITH before each query binds to their present rows."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._versions: Versions | None = None
        self._rows: dict[str, str] = {}  # a query for each of our tables
        self._described: dict[str, FoundTable] = {}  # no change alters a table's columns
        self._changed: set[str] = set()
        self._uploads: list[str] = []

    def _enter(self, schema: str | None) -> Versions:
        if self._versions is None:
            self._versions = Versions(self._session, schema)
            self._rows = {name: f"SELECT * FROM {at}" for name, at in self._versions.tables.items()}
        if self._versions.schema != schema:
            raise PhenoError("On Spark, a transaction keeps to one schema.")
        return self._versions

    def tables(self, schema: str | None, names: Collection[str]) -> dict[str, FoundTable]:
        others = self._enter(schema).others
        return {
            name: self._describe(name)
            if name in self._rows
            else self._session.describe(schema, name)
            for name in names
            if name in self._rows or name in others
        }

    def _describe(self, name: str) -> FoundTable:
        if name not in self._described:
            columns = self._session.columns(self._rows[name])
            self._described[name] = FoundTable(SQL.quote(name), columns)
        return self._described[name]

    def _bound(self, sql: str) -> str:
        steps = [
            f"{SQL.quote(name)} AS ({rows}\n)"
            for name, rows in self._rows.items()
            if SQL.quote(name) in sql
        ]
        return f"WITH {', '.join(steps)} SELECT * FROM ({sql}\n) q" if steps else sql

    def fetch(self, sql: str) -> pa.Table:
        return self._session.fetch(self._bound(sql))

    def execute(self, sql: str) -> None:
        statement: Any = sqlglot.parse_one(sql, SQL.name)
        if isinstance(statement, exp.Create) and isinstance(statement.this, exp.Schema):
            self._create(statement.this.this, statement.this.expressions)
            return
        if not isinstance(statement, exp.Insert | exp.Delete | exp.Update):
            raise PhenoError(f"On Spark, a transaction can't run {statement.key.upper()}.")
        name = self._ours(statement.this.find(exp.Table))
        table, where = SQL.quote(name), statement.args.get("where")
        matches = f"COALESCE({_write(where.this)}, FALSE)" if where else "TRUE"
        if isinstance(statement, exp.Delete):
            self._change(name, f"SELECT * FROM {table} WHERE NOT {matches}")
        elif isinstance(statement, exp.Update):
            pairs = [(item.this.name.lower(), item.expression) for item in statement.expressions]
            values = {key: f"IF({matches}, {_write(new)}, {SQL.quote(key)})" for key, new in pairs}
            self._change(name, f"SELECT {self._items(name, values, keep=True)} FROM {table}")
        else:
            listed = statement.this.expressions if isinstance(statement.this, exp.Schema) else []
            columns = [column.name.lower() for column in listed] or self._describe(name).columns
            self._append(name, _write(statement.expression), columns)

    def insert(self, table: FoundTable, rows: pa.Table) -> None:
        name = self._ours(exp.to_table(table.sql, dialect=SQL.name))
        if len(rows):
            self._uploads.append(upload := f"omop_pheno_{uuid4().hex}")
            self._session.upload(rows, upload)
            self._append(name, f"SELECT * FROM {upload}", rows.column_names)

    def _create(self, table: exp.Table, columns: list[exp.ColumnDef]) -> None:
        versions, name = self._enter(table.db or None), table.name.lower()
        if not re.fullmatch(r"\w+", name, re.ASCII):
            raise InputError(f"'{name}' can't name a table on Spark. Use letters, digits and _.")
        if name in self._rows or name in versions.others:
            raise PhenoError(f"The table {name} already exists.")
        items = (f"CAST(NULL AS {_write(c.args['kind'])}) AS {SQL.quote(c.name)}" for c in columns)
        self._change(name, f"SELECT {', '.join(items)} WHERE FALSE")

    def _ours(self, table: exp.Table) -> str:
        if table.db or table.name not in self._rows:
            raise InputError(
                f"omop-pheno did not create the table {table.name}, and on Spark it can't replace "
                "rows there safely, so it is left alone. Choose a new name with --cohort-table or "
                "another results schema, and copy the rows from there."
            )
        return table.name

    def _append(self, name: str, query: str, columns: Collection[str]) -> None:
        items = self._items(name, {column: SQL.quote(column) for column in columns}, keep=False)
        added = f"SELECT {items} FROM ({query}) added ({', '.join(map(SQL.quote, columns))})"
        self._change(name, f"SELECT * FROM {SQL.quote(name)} UNION ALL {added}")

    def _items(self, name: str, values: dict[str, str], keep: bool) -> str:
        """Give every column its type. One with no value keeps its own, or else is NULL."""
        items = []
        for key, column in self._describe(name).columns.items():
            value = values.get(key, SQL.quote(key) if keep else "NULL")
            items.append(
                f"{SQL.cast(value, column.kind) if column.kind else value} AS {SQL.quote(key)}"
            )
        return ", ".join(items)

    def _change(self, name: str, query: str) -> None:
        if self._versions and not self._changed:
            self._versions.check_rights()
        self._rows[name] = self._bound(query)
        self._changed.add(name)

    def commit(self) -> None:
        if self._versions and self._changed:
            self._versions.commit({name: self._rows[name] for name in sorted(self._changed)})

    def close(self) -> None:
        with suppress(PhenoError):  # they end with the session anyway
            for upload in self._uploads:
                self._session.execute(f"DROP VIEW IF EXISTS {upload}")


def _write(node: exp.Expression) -> str:
    return node.sql(SQL.name, comments=False)
