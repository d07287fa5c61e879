"""Spark as a warehouse, through Spark Connect. Notes are read where they lie."""

from collections.abc import Collection, Iterable, Iterator
from contextlib import closing, contextmanager
from itertools import batched

import pyarrow as pa
import pyarrow.compute as pc
from pyspark.sql.pandas.types import from_arrow_schema

from omop_pheno.warehouse.database import Database, FoundTable, TextFunction, Transaction
from omop_pheno.warehouse.spark_executor import BATCH, OnExecutor
from omop_pheno.warehouse.spark_session import SQL, Session
from omop_pheno.warehouse.spark_transaction import SparkTransaction

_QUERIES_PER_JOB = 64


class Spark(Database):
    dialect = SQL
    readers = 4  # the cluster does the work, so this machine's cores set no limit
    groups_rows = True

    def __init__(self, url: str) -> None:
        self._session = Session(url)
        self.label = self._session.label

    def schemas(self) -> list[str]:
        return [name.strip("`") for name in self.fetch("SHOW SCHEMAS")[0].to_pylist()]

    def tables(self, schema: str | None, names: Collection[str]) -> dict[str, FoundTable]:
        listed = self._session.names("TABLES", schema)
        return {
            name: self._session.describe(schema, listed[name]) for name in names if name in listed
        }

    def fetch(self, sql: str) -> pa.Table:
        return self._session.fetch(sql)

    def map_batches(self, queries: Iterable[str], function: TextFunction) -> Iterator[pa.Table]:
        """Apply the function on the executors, to many queries' distinct rows in one job."""
        schema = function.schema
        numbered = schema.append(pa.field(BATCH, pa.int32()))
        for group in batched(queries, _QUERIES_PER_JOB, strict=False):
            # The function sees a query's rows in parts, so it can't drop repeats itself.
            union = "\nUNION ALL\n".join(
                f"SELECT DISTINCT *, {number} AS {BATCH} FROM ({sql}\n) q"
                for number, sql in enumerate(group)
            )
            with self._session.errors():
                rows = self._session.spark.sql(union)
                found = rows.mapInArrow(OnExecutor(function), from_arrow_schema(numbered)).toArrow()
            for number in range(len(group)):
                yield found.filter(pc.field(BATCH) == number).drop_columns(BATCH).cast(schema)

    @contextmanager
    def transaction(self) -> Iterator[Transaction]:
        """Spark has no locks, so the later of two overlapping writers fails instead of waiting."""
        with closing(SparkTransaction(self._session)) as transaction:
            yield transaction
            transaction.commit()

    def close(self) -> None:
        self._session.close()
