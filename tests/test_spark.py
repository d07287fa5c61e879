"""Spark as a source and a target, on a real server.

One test owns the server and runs the checks in turn, so that parallel workers start one JVM.
"""

import logging
import socket
import sys
from contextlib import closing
from datetime import datetime
from importlib.util import find_spec

import pyarrow as pa
import pytest

from omop_pheno import InputError, PhenoError, run
from omop_pheno.features.readers import MentionReader
from omop_pheno.refresh.schedule import schedule
from omop_pheno.refresh.worker import refresh
from omop_pheno.warehouse import Source
from tests.conftest import missing
from tests.spark import TOKEN, copy_to_spark, find_spark_submit, spark_server
from tests.test_dialects import (
    HOSTILE,
    UNSAID,
    WIDE,
    check_hashes,
    check_literals,
    check_same_run,
    check_templates,
    clinic,
    gout,
)


def a_run_equals_duckdbs(url, spark, folder):
    file, definition = clinic().save(folder / "cdm.duckdb"), gout()
    copy_to_spark(file, spark._session, "cdm")
    spark._session.execute("CREATE SCHEMA results")
    expected = run(definition, file, out=folder / "duckdb")

    received, to_table = [], type(spark._session.spark.client).to_table

    def spy(*arguments, **options):
        answer = to_table(*arguments, **options)
        received.append(str(answer[0].to_pydict()))
        return answer

    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(type(spark._session.spark.client), "to_table", spy)
        patch.setattr(MentionReader, "_read", None)  # here, and not on the executors
        found = run(definition, url, out=folder / "spark", results_schema="RESULTS")
    assert any("'Gout'" in rows for rows in received)
    assert not any(UNSAID in rows for rows in received)
    assert not any(TOKEN.encode() in path.read_bytes() for path in found.folder.iterdir())

    check_same_run(found, expected, spark)


def every_template_equals_duckdbs(url, spark, folder):
    check_templates(spark, folder / "cdm.duckdb")


def a_job_refreshes_beside_another_cohort(url, spark, folder):
    source = Source(url, "cdm", results_schema="results")
    schedule(gout().model_copy(update={"cohort_id": 2}), source, every="1d")
    assert [outcome.status for outcome in refresh(source, folder / "jobs")] == ["done"]
    assert refresh(source, folder / "jobs") == []
    ids = spark.fetch("SELECT cohort_definition_id FROM results.pheno_cohort")[0].to_pylist()
    assert sorted(ids) == [1] * 6 + [2] * 6


def literals_and_hashes_hold(url, spark, folder):
    check_literals(spark)
    check_hashes(spark)


def errors_show_no_secret(url, spark, folder):
    with pytest.raises(PhenoError, match="Can't connect to sc://localhost") as failure:
        Source(url.replace(TOKEN, "wr0ng")).connect()
    assert "wr0ng" not in str(failure.value)
    with pytest.raises(PhenoError, match="nowhere"):
        Source(f"{url};catalog=nowhere").connect()
    logged = []
    with (
        pytest.MonkeyPatch.context() as patch,
        pytest.raises(InputError, match="bad value") as failure,
    ):
        patch.setattr(logging.Logger, "callHandlers", lambda _, record: logged.append(record.msg))
        spark.fetch(f"SELECT CAST('{UNSAID}' AS BIGINT)")
    assert UNSAID not in f"{failure.value}{logged}"

    def quote_a_note(notes):
        raise KeyError(notes["note_text"][0].as_py())

    query, quote_a_note.schema = f"SELECT '{UNSAID}' AS note_text", pa.schema({"size": pa.int64()})
    with pytest.raises(PhenoError, match="executors failed.*KeyError") as failure:
        list(spark.map_batches([query], quote_a_note))
    assert UNSAID not in str(failure.value)


def batches_keep_their_order(url, spark, folder):
    queries = [f"SELECT id % 3 AS id FROM RANGE({size})" for size in (5, 0, 1)]

    def unchanged(rows):
        return rows

    unchanged.schema = pa.schema({"id": pa.int64()})
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("omop_pheno.warehouse.spark._QUERIES_PER_JOB", 2)
        found = list(spark.map_batches(queries, unchanged))
    assert [sorted(rows["id"].to_pylist()) for rows in found] == [[0, 1, 2], [], [0]]


class Killed(BaseException):
    pass


def replace_cohort(transaction, id, person):
    """Change two tables, as publishing does."""
    for table in transaction.tables("swap", ["cohort", "score"]).values():
        transaction.execute(f"DELETE FROM {table.sql} WHERE id = {id}")
        transaction.insert(table, pa.table({"id": [id], "person": [person]}))


def publishing_is_atomic(url, spark, folder):
    session = spark._session
    session.execute("CREATE SCHEMA swap")

    def names():
        return set(session.names("TABLES", "swap"))

    def shown():
        both = "SELECT id, person FROM swap.cohort UNION ALL SELECT id, person FROM swap.score"
        rows = sorted((row["id"], row["person"]) for row in spark.fetch(both).to_pylist())
        assert rows[::2] == rows[1::2]
        return dict(rows)

    def create(transaction):
        for name in ("cohort", "score"):
            transaction.execute(f"CREATE TABLE swap.{name} (id BIGINT, person BIGINT NOT NULL)")
        replace_cohort(transaction, 1, 10)

    with pytest.raises(ZeroDivisionError), spark.transaction() as transaction:
        create(transaction)
        raise ZeroDivisionError
    assert names() == set()
    with spark.transaction() as transaction:
        create(transaction)
        replace_cohort(transaction, 2, WIDE)
    assert shown() == {1: 10, 2: WIDE}

    def kill_at(words, person):
        """Nothing that a killed process would have sent afterwards arrives."""
        execute, dead = session.execute, []

        def until_killed(sql):
            if dead or sql.startswith(words):
                dead.append(sql)
                raise Killed
            execute(sql)

        with (
            pytest.MonkeyPatch.context() as patch,
            pytest.raises(Killed),
            spark.transaction() as transaction,
        ):
            patch.setattr(session, "execute", until_killed)
            replace_cohort(transaction, 1, person)

    kill_at("CREATE VIEW", 11)
    assert shown() == {1: 10, 2: WIDE}
    kill_at("ALTER VIEW", 12)
    assert shown() == {1: 10, 2: WIDE}

    # The next writer finishes the killed one's commit. Of two writers, the later one is told.
    with pytest.raises(PhenoError, match="Another run"), spark.transaction() as slower:
        replace_cohort(slower, 2, 20)
        assert shown() == {1: 12, 2: WIDE}
        with closing(Source(url).connect()) as rival, rival.transaction() as faster:
            replace_cohort(faster, 3, 30)
    assert shown() == {1: 12, 2: WIDE, 3: 30}
    assert len([name for name in names() if name.startswith("pheno_data")]) == 4  # two versions

    def commit_with(around_claim, person):
        execute = session.execute

        def send(sql):
            around_claim(execute, sql) if "TBLPROPERTIES" in sql else execute(sql)

        with pytest.MonkeyPatch.context() as patch, spark.transaction() as transaction:
            patch.setattr(session, "execute", send)
            replace_cohort(transaction, 2, person)

    def stall_until_the_number_is_free_again(execute, sql):
        with closing(Source(url).connect()) as rival:
            for person in (31, 32, 33):
                with rival.transaction() as faster:
                    replace_cohort(faster, 3, person)
        execute(sql)

    def lose_the_answer(execute, sql):
        execute(sql)
        raise PhenoError("The connection was lost.")

    with pytest.raises(PhenoError, match="Another run"):
        commit_with(stall_until_the_number_is_free_again, 21)
    assert shown() == {1: 12, 2: WIDE, 3: 33}
    commit_with(lose_the_answer, 22)
    assert shown() == {1: 12, 2: 22, 3: 33}


def a_transaction_reads_its_own_changes(url, spark, folder):
    with pytest.raises(ZeroDivisionError), spark.transaction() as transaction:
        transaction.execute("CREATE TABLE results.job (id BIGINT, name STRING, due TIMESTAMP_NTZ)")
        (job,) = transaction.tables("results", ["job"]).values()
        due, text = datetime(2020, 9, 27, 2, 30), spark.dialect.literal("".join(HOSTILE))
        transaction.insert(job, pa.table({"id": [1, 2, None], "due": [due] * 3}))
        transaction.execute(f"INSERT INTO {job.sql} (id) SELECT MAX(id) + 1 FROM {job.sql}")
        transaction.execute(f"UPDATE {job.sql} SET name = {text}, id = id + 10 WHERE id = 1")
        transaction.execute(f"DELETE FROM {job.sql} WHERE id = 2")
        assert transaction.fetch(f"SELECT * FROM {job.sql}").sort_by("id").to_pydict() == {
            "id": [3, 11, None],
            "name": [None, "".join(HOSTILE), None],
            "due": [None, due, due],
        }
        raise ZeroDivisionError


def a_studys_table_is_left_alone(url, spark, folder):
    spark._session.execute(
        "CREATE TABLE results.study AS SELECT 5 AS cohort_definition_id, 3 AS subject_id, "
        "DATE '2020-01-01' AS cohort_start_date, DATE '2020-01-01' AS cohort_end_date"
    )
    options = {"cdm_schema": "cdm", "results_schema": "results", "cohort_table": "study"}
    with pytest.raises(InputError, match="did not create the table study"):
        run(gout(), url, out=folder / "study", **options)
    assert spark.fetch("SELECT subject_id FROM results.study")[0].to_pylist() == [3]


CHECKS = [
    a_run_equals_duckdbs,
    every_template_equals_duckdbs,
    a_job_refreshes_beside_another_cohort,
    literals_and_hashes_hold,
    errors_show_no_secret,
    batches_keep_their_order,
    publishing_is_atomic,
    a_transaction_reads_its_own_changes,
    a_studys_table_is_left_alone,
]


def test_on_a_spark_server(tmp_path, subtests):
    if not find_spark_submit():
        missing("Java 17 and pyspark (pip install '.[spark]')")
    with spark_server() as url, closing(Source(url).connect()) as spark:
        for check in CHECKS:
            with subtests.test(check.__name__):
                check(url, spark, tmp_path)


def test_a_missing_extra_is_named(monkeypatch):
    for name in [name for name in sys.modules if name.startswith("omop_pheno.warehouse.spark")]:
        monkeypatch.delitem(sys.modules, name)
    monkeypatch.setitem(sys.modules, "pyspark.sql.pandas.types", None)
    with pytest.raises(InputError, match=r"pip install '.\[spark\]'"):
        Source("sc://localhost").connect()


@pytest.mark.parametrize(
    ("rest", "message"),
    [
        ("/;token=s3cret", "No Spark Connect server answers"),
        (";token=s3cret", "can't be read"),
        ("/;token=s3cret==", "can't be read"),
        ("/s3cret", "can't be read"),
    ],
)
def test_a_bad_url_fails_at_once_and_hides_its_token(rest, message):
    if not find_spec("pyspark"):
        missing("pyspark (pip install '.[spark]')")
    with socket.socket() as closed:  # bound, so that nothing else can answer there
        closed.bind(("127.0.0.1", 0))
        with pytest.raises(PhenoError, match=message) as failure:
            Source(f"sc://localhost:{closed.getsockname()[1]}{rest}").connect()
    assert "s3cret" not in str(failure.value)
