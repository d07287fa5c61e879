"""The result tables in one schema, seen from inside one transaction."""

from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

import pandas as pd
import pyarrow as pa

from omop_pheno.errors import InputError
from omop_pheno.publish.schema import COHORT, DEFAULTS, JOB_TABLES, KEYS, RESULT_TABLES, TABLES
from omop_pheno.resources import render_sql
from omop_pheno.warehouse import Database, Transaction
from omop_pheno.warehouse.database import ARROW_TYPES, FoundTable


@dataclass(frozen=True)
class Destination:
    database: Database
    schema: str | None
    cohort_table: str = COHORT

    @contextmanager
    def transaction(self) -> Iterator[Results]:
        with self.database.transaction() as transaction:
            yield Results(self, transaction)


class Results:
    """Tables go by their default names here and in the templates. Absent ones are created."""

    def __init__(self, destination: Destination, transaction: Transaction) -> None:
        self.destination = destination
        self._transaction = transaction
        self._tables: dict[str, FoundTable] = {}
        cohort_table = destination.cohort_table.lower()
        if cohort_table != COHORT and cohort_table in TABLES:
            raise InputError(f"'{cohort_table}' is another result table, and can't hold cohorts.")
        self._open({name: name for name in RESULT_TABLES} | {COHORT: cohort_table})

    def _open(self, names: Mapping[str, str]) -> None:
        schema = self.destination.schema
        found = self._transaction.tables(schema, names.values())
        for name, actual in names.items():
            if actual not in found:
                self.execute(
                    "create",
                    table=self.destination.database.qualify(schema, actual),
                    columns=TABLES[name],
                    defaults=DEFAULTS.get(name, {}),
                    key=KEYS.get(name),
                )
                found |= self._transaction.tables(schema, [actual])
            if absent := TABLES[name].keys() - found[actual].columns.keys():
                raise InputError(
                    f"The table {found[actual].sql} is not laid out as {name}: it lacks "
                    f"{', '.join(sorted(absent))}. Use another table or results schema."
                )
            self._tables[name] = found[actual]

    def _found(self, name: str) -> FoundTable:
        if name not in self._tables:
            self._open({name: name for name in JOB_TABLES})
        return self._tables[name]

    def table(self, name: str) -> str:
        return self._found(name).sql

    def column(self, table: str, name: str) -> str:
        """Quote a column as its table spells it. Only a study's own table may surprise us."""
        return self.destination.database.dialect.quote(self._found(table).columns[name].name)

    def _render(self, template: str, variables: Mapping[str, Any]) -> str:
        dialect = self.destination.database.dialect
        return render_sql(f"results/{template}", results=self, sql=dialect, **variables)

    def execute(self, template: str, /, **variables: Any) -> None:
        self._transaction.execute(self._render(template, variables))

    def fetch(self, template: str, /, **variables: Any) -> pa.Table:
        return self._transaction.fetch(self._render(template, variables))

    def insert(self, name: str, rows: pd.DataFrame | pa.Table, **constants: Any) -> None:
        self._transaction.insert(self._found(name), as_table(name, rows, **constants))

    def insert_row(self, name: str, **values: Any) -> None:
        self.insert(name, pa.table({"row": [1]}), **values)


def as_table(name: str, rows: pd.DataFrame | pa.Table, /, **constants: Any) -> pa.Table:
    """Give rows a result table's columns and types, and each constant in all of them."""
    given, columns = pa.table(rows), {}
    for column, kind in TABLES[name].items():
        arrow_type = ARROW_TYPES[kind.rstrip("*")]
        if column in constants:
            columns[column] = pa.repeat(pa.scalar(constants[column], arrow_type), len(rows))
        elif column in given.column_names:
            columns[column] = given[column].cast(arrow_type)
    return pa.table(columns)
