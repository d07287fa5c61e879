import gc
import os
import shutil
import uuid
from pathlib import Path

import pytest
from click.testing import CliRunner
from hypothesis import settings

from omop_pheno.warehouse import Source
from tests.cdm import Cdm
from tests.postgres import copy_to_postgres, execute, find_binaries, postgres_server

gc.set_threshold(200_000)  # as the program does
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=50)
settings.load_profile("seeded")


def pytest_collection_modifyitems(items):
    """Start the longest test first, so that no worker is left alone with it at the end."""
    items.sort(key=lambda item: item.name != "test_on_a_spark_server")


def missing(what):
    """Skip loudly on a developer's machine, and fail in CI."""
    if os.environ.get("CI"):
        pytest.fail(f"CI needs {what}")
    pytest.skip(f"NOT TESTED: needs {what}")


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        missing("the public data sets in ../shared/data")
    return folder


@pytest.fixture(scope="session")
def postgres():
    if not find_binaries():
        missing("PostgreSQL's server programs (apt-get install postgresql)")
    with postgres_server() as url:
        yield url


@pytest.fixture
def load_postgres(postgres, tmp_path):
    """Put a Cdm or a DuckDB file into a new database, with the schemas cdm and results."""

    def load(cdm):
        name = f"db_{uuid.uuid4().hex}"
        execute(postgres, f"CREATE DATABASE {name}")
        url = f"{postgres.rpartition('/')[0]}/{name}"
        copy_to_postgres(cdm.save(tmp_path / name) if isinstance(cdm, Cdm) else cdm, url)
        execute(url, "CREATE SCHEMA results")
        return Source(url, "cdm", results_schema="results")

    return load


@pytest.fixture
def load_duckdb(tmp_path):
    """Put a Cdm or a DuckDB file into a new file, with a results schema."""

    def load(cdm):
        path = tmp_path / f"db_{uuid.uuid4().hex}.duckdb"
        cdm.save(path) if isinstance(cdm, Cdm) else shutil.copyfile(cdm, path)
        execute(path, "CREATE SCHEMA results")
        return Source(path, "main", results_schema="results")

    return load


@pytest.fixture(params=["duckdb", "postgres"])
def load(request):
    """Run a test on both databases."""
    return request.getfixturevalue(f"load_{request.param}")


@pytest.fixture(scope="session")
def simulated(tmp_path_factory):
    """A small simulated warehouse, which tests must not change: its file and its truth."""
    from omop_pheno.simulate import simulate

    path = tmp_path_factory.mktemp("simulated") / "warehouse.duckdb"
    return path, simulate(path, persons=4000, background_codes=300)


@pytest.fixture
def cli(tmp_path, monkeypatch):
    """Call the command line in process, in an empty folder."""
    from omop_pheno.cli import main

    monkeypatch.chdir(tmp_path)
    monkeypatch.delenv("OMOP_PHENO_CDM", raising=False)

    def call(*arguments, status=0):
        result = CliRunner().invoke(main, [str(argument) for argument in arguments])
        assert result.exit_code == status, result.output
        return result.output

    return call
