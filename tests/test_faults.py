"""Kills, lost connections, full disks, missing rights and rival runs lose nothing."""

import json
import multiprocessing
import os
import resource
import signal
import threading
from contextlib import contextmanager
from functools import partial
from pathlib import Path

import pytest

from omop_pheno import InputError, PhenoError
from omop_pheno.journal import Journal
from omop_pheno.publish.results import Results
from omop_pheno.runs.folder import Run
from omop_pheno.warehouse import Source
from tests.postgres import execute
from tests.test_run import clinic, cohort, gout, run_on

# Children come from a server that has imported the product once and holds no database.
PROCESSES = multiprocessing.get_context("forkserver")
PROCESSES.set_forkserver_preload([__name__, "omop_pheno.engines.map"])
SMALLER = {"entry": "drug"}  # with it, nobody enters the cohort


def in_child(function, *arguments):
    child = PROCESSES.Process(target=function, args=arguments)
    child.start()
    child.join(120)
    return child.exitcode


def die_at(point, source, folder):
    """Run, and be killed on reaching a stage, a table's insert or a file's move."""

    def trap(owner, method, name_of):
        original = getattr(owner, method)

        def trapped(self, target, *arguments, **options):
            if name_of(target) == point:
                os.kill(os.getpid(), signal.SIGKILL)
            return original(self, target, *arguments, **options)

        setattr(owner, method, trapped)

    trap(Journal, "stage", str)
    trap(Results, "insert", str)
    trap(Path, "replace", lambda target: target.parent == folder and target.name)
    run_on(source, gout(**SMALLER), folder)


def first_run(source, tmp_path):
    finished = run_on(source, gout(), tmp_path / "run")
    (finished.folder / "labels.csv").write_text("kept")
    return finished


def assert_unharmed(source, before):
    after = Run(before.folder)
    assert after.record == before.record and after.scores["in_cohort"].sum() == 6
    assert (before.folder / "labels.csv").read_text() == "kept"
    assert len(cohort(source)) == 6


def assert_next_run_succeeds(source, folder):
    assert (
        run_on(source, gout(**SMALLER), folder).record["cohort_count"] == len(cohort(source)) == 0
    )


def test_a_kill_at_any_stage_leaves_the_last_run_whole(load, tmp_path):
    source = load(clinic())
    before = first_run(source, tmp_path)
    stages = list(before.record["timings"])
    assert len(stages) > 8
    for point in [*stages, "pheno_score", "pheno_run"]:
        assert in_child(die_at, point, source, before.folder) == -signal.SIGKILL, point
        assert_unharmed(source, before)
    assert_next_run_succeeds(source, before.folder)


def test_a_kill_while_files_move_in_leaves_the_new_run_whole(load_duckdb, tmp_path):
    source = load_duckdb(clinic())
    folder = first_run(source, tmp_path).folder
    assert in_child(die_at, "scores.parquet", source, folder) == -signal.SIGKILL
    assert Run(folder).record["cohort_count"] == Run(folder).scores["in_cohort"].sum() == 0


def run_with_little_room(limit, source, folder):
    resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
    with pytest.raises((OSError, PhenoError), match="File too large"):
        run_on(source, gout(**SMALLER, population="age > 1"), folder)


def test_a_full_disk(load_postgres, tmp_path):
    source = load_postgres(clinic())
    before = first_run(source, tmp_path)
    store = before.folder / "features.duckdb"
    assert in_child(run_with_little_room, store.stat().st_size // 2, source, before.folder) == 0
    store.unlink()  # so that it is DuckDB that runs out of room, and not the copy
    assert in_child(run_with_little_room, 100_000, source, before.folder) == 0
    assert_unharmed(source, before)
    assert_next_run_succeeds(source, before.folder)


@contextmanager
def before_calling(owner, method, point, action):
    original = getattr(owner, method)

    def wrapped(self, target, *arguments, **options):
        if target == point:
            action()
        return original(self, target, *arguments, **options)

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(owner, method, wrapped)
        yield


def test_a_connection_lost_while_writing(load_postgres, tmp_path):
    source = load_postgres(clinic())
    before = first_run(source, tmp_path)
    others = "datname = current_database() AND pid <> pg_backend_pid()"
    drop = partial(
        execute,
        source,
        f"SELECT pg_terminate_backend(pid, 5000) FROM pg_stat_activity WHERE {others}",
    )
    with (
        before_calling(Results, "insert", "pheno_score", drop),
        pytest.raises(PhenoError, match="connection"),
    ):
        run_on(source, gout(**SMALLER), before.folder)
    assert_unharmed(source, before)
    # One that is lost between two queries is simply made again.
    with before_calling(Journal, "stage", "Pulling the population's records", drop):
        assert_next_run_succeeds(source, before.folder)


@pytest.mark.parametrize("right", ["INSERT", "DELETE"])
def test_missing_rights_show_before_the_long_work(load_postgres, tmp_path, right):
    source = load_postgres(clinic())
    before = first_run(source, tmp_path)
    role = source.cdm.rpartition("/")[2]
    execute(
        source,
        f"CREATE ROLE {role} LOGIN PASSWORD 'x'; GRANT USAGE ON SCHEMA cdm, results TO {role};"
        f"GRANT ALL ON ALL TABLES IN SCHEMA cdm, results TO {role};"
        f"REVOKE {right} ON results.pheno_score FROM {role}",
    )
    limited = Source(
        f"postgresql://{role}:x@{source.cdm.rpartition('@')[2]}", "cdm", None, "results"
    )
    with (
        before_calling(Journal, "stage", "Looking up the concepts", pytest.fail),
        pytest.raises(PhenoError, match="permission denied for table pheno_score"),
    ):
        run_on(limited, gout(**SMALLER), before.folder)
    assert_unharmed(source, before)


def test_two_runs_on_one_folder(load_postgres, tmp_path):
    source = load_postgres(clinic())

    def rival():
        with pytest.raises(PhenoError, match="Another run is writing"):
            run_on(source, gout(**SMALLER), tmp_path / "run")

    with before_calling(Journal, "stage", "Fitting", rival):
        before = first_run(source, tmp_path)
    assert_unharmed(source, before)


@pytest.mark.parametrize("names", [("Gout", "Gout"), ("Gout", "Asthma")])
def test_two_runs_on_one_cohort_id(load_postgres, tmp_path, names):
    source, both_ready, refusals = load_postgres(clinic()), threading.Barrier(2, timeout=60), []

    def attempt(number):
        try:
            run_on(source, gout(name=names[number]), tmp_path / str(number))
        except InputError as error:
            refusals.append(error)

    with before_calling(Journal, "stage", "Writing the result tables", both_ready.wait):
        threads = [threading.Thread(target=attempt, args=[number]) for number in (0, 1)]
        [thread.start() for thread in threads]
        [thread.join() for thread in threads]
    assert len(refusals) == len(set(names)) - 1
    assert len(cohort(source)) == 6
    assert execute(source, "SELECT COUNT(*), COUNT(DISTINCT run_id) FROM results.pheno_score") == [
        (18, 1)
    ]


def test_a_damaged_store_is_pulled_afresh_and_foreign_files_are_left(load_duckdb, tmp_path):
    source = load_duckdb(clinic())
    folder = first_run(source, tmp_path).folder
    (folder / "features.duckdb").write_bytes(b"junk")
    assert_next_run_succeeds(source, folder)
    (tmp_path / "report.html").write_text("mine")
    with pytest.raises(InputError, match="report.html that no run wrote"):
        run_on(source, gout(), tmp_path)


def test_a_later_format_is_refused(load_duckdb, tmp_path):
    source = load_duckdb(clinic())
    before = first_run(source, tmp_path)
    (before.folder / "run.json").write_text(json.dumps(before.record | {"format_version": 2}))
    with pytest.raises(InputError, match="format 2"):
        Run(before.folder)
    execute(source, "UPDATE results.pheno_run SET format_version = 2")
    with pytest.raises(InputError, match="format 2"):
        run_on(source, gout(), tmp_path / "other")
