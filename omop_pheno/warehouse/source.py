"""Where a warehouse is, and which kind of database serves it."""

import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import dataclass, field
from os import PathLike
from pathlib import Path

from omop_pheno.errors import InputError, suggest
from omop_pheno.warehouse.cdm import Warehouse
from omop_pheno.warehouse.database import Database, first_line
from omop_pheno.warehouse.duck import DuckDB
from omop_pheno.warehouse.files import Files
from omop_pheno.warehouse.server_backends import BACKENDS


@dataclass(frozen=True)
class Source:
    """A server's or Spark's URL, a DuckDB file, or a folder or zip of tables; and its schemas."""

    cdm: str | PathLike[str] = field(repr=False)  # it may hold a password
    cdm_schema: str | None = None
    vocabulary_schema: str | None = None
    results_schema: str | None = None

    @contextmanager
    def open(self) -> Iterator[Warehouse]:
        with closing(self.connect()) as database:
            yield Warehouse(database, self.cdm_schema, self.vocabulary_schema)

    def connect(self) -> Database:
        location = str(self.cdm).removeprefix("duckdb:///")
        if location.startswith("sc://"):
            return _connect_to_spark(location)
        if "://" in location:
            return _connect_to_server(location)
        path = Path(location).expanduser()
        if not path.exists():
            shown = "That source" if any(sign in location for sign in "@=") else f"'{location}'"
            raise InputError(
                f"{shown} is no file or folder. Give a DuckDB file, a folder or zip of tables, "
                "or a URL such as postgresql://user@host/database."
            )
        if path.is_file() and path.suffix.lower() != ".zip":
            return DuckDB(path, writable=self.results_schema is not None)
        if self.cdm_schema or self.vocabulary_schema or self.results_schema:
            raise InputError(
                f"{path} holds files, which have no schemas. Drop the schema options. For "
                "scheduled jobs, or results beside the CDM, load it into DuckDB or PostgreSQL."
            )
        return Files(path)


def _connect_to_spark(url: str) -> Database:
    try:
        # pyspark warns about versions of pandas, which our Arrow tables never pass through.
        with warnings.catch_warnings(action="ignore", category=FutureWarning):
            from omop_pheno.warehouse.spark import Spark
    except ImportError as error:
        raise InputError(
            "Spark needs an extra. In omop-pheno's folder, run: pip install '.[spark]' "
            f"({first_line(error)})"
        ) from None
    return Spark(url)


def _connect_to_server(location: str) -> Database:
    import sqlalchemy as sa  # files need not wait for it

    from omop_pheno.warehouse.postgres import PostgresSession
    from omop_pheno.warehouse.server import Server

    try:
        url = sa.make_url(location)
        if "@" in f"{url.host}{url.database}":
            raise ValueError
    except sa.exc.ArgumentError, ValueError:
        raise InputError(
            "The warehouse's URL can't be read. Write it like postgresql://user:password@host/db, "
            "with @ in a password as %40."
        ) from None
    backend = url.get_backend_name()
    if backend in ("postgres", "postgresql"):
        url = url.set(drivername="postgresql+psycopg2")
        defaults = {"connect_timeout": "15", "application_name": "omop-pheno"}
        query = {**defaults, **url.query, "client_encoding": "utf8"}
        return Server(url.set(query=query), PostgresSession)
    if backend in ("spark", "databricks"):
        raise InputError("Spark and Databricks are reached through Spark Connect: sc://host:port.")
    if backend == "duckdb":
        raise InputError("Give a DuckDB file by its path.")
    if backend not in BACKENDS:
        raise InputError(f"'{backend}' is not a supported database. {suggest(backend, BACKENDS)}")
    return Server(url)
