"""A rerun reuses what still holds, and nothing else."""

from contextlib import closing
from functools import partial

import pandas as pd
import psycopg2
import pytest

from omop_pheno import run, run_many
from omop_pheno.engines import WSSDL
from omop_pheno.features.readers import Panel
from omop_pheno.warehouse import Warehouse
from tests.cdm import define
from tests.postgres import execute
from tests.test_run import CONCEPTS, MAP, WIDE, clinic, cohort, gout, run_on


@pytest.fixture
def traffic(monkeypatch):
    """Record which templates are run for rows, and which texts are fetched."""
    seen = {"pulls": [], "texts": []}
    render, sift = Warehouse.render, Panel.sift

    def spy(self, template, /, **variables):
        if variables.get("batch") and template != "census":
            seen["pulls"].append(template)
        return render(self, template, **variables)

    monkeypatch.setattr(Warehouse, "render", spy)

    def fetched(self, notes):
        seen["texts"] += notes["note_text"].to_pylist()
        return sift(self, notes)

    monkeypatch.setattr(Panel, "sift", fetched)
    return seen


def test_a_rerun_pulls_only_what_changed_and_equals_a_fresh_run(load, tmp_path, traffic):
    source = load(clinic())
    rerun = partial(run_on, source, out=tmp_path / "run")
    before = rerun(gout()).scores
    (tmp_path / "run" / "labels.csv").write_text("kept")
    traffic["pulls"].clear(), traffic["texts"].clear()
    rerun(gout(population="age > 1", engine=MAP | {"surrogates": ["count(code)"]}))
    assert traffic == {"pulls": [], "texts": []}

    # The row count and the latest date stay as they were.
    execute(
        source,
        f"""UPDATE {source.cdm_schema}.condition_occurrence
        SET person_id = {WIDE + 17}, condition_start_date = condition_start_date - 3000
        WHERE person_id = {WIDE} AND condition_start_date < '2020-03-01';
        UPDATE {source.cdm_schema}.note SET note_text = 'Has gout. Zyxw.' WHERE note_id = 9;
        DELETE FROM {source.cdm_schema}.person WHERE person_id = {WIDE + 16}""",
    )
    again = rerun(gout())
    assert traffic["texts"] == ["Has gout. Zyxw."]
    fresh = run_on(source, gout(), tmp_path / "fresh")
    pd.testing.assert_frame_equal(again.scores, fresh.scores)
    assert (again.inputs.matrix != fresh.inputs.matrix).nnz == 0
    assert not again.scores["probability"].equals(before["probability"])
    assert (tmp_path / "run" / "labels.csv").read_text() == "kept"


def test_a_rerun_sees_a_changed_vocabulary_or_concept(load_duckdb, tmp_path):
    source = load_duckdb(clinic().concept(7, "SNOMED", "7").concept(8, "RxNorm", "8"))

    def days(concepts=CONCEPTS):
        signals = run_on(source, define(concepts, engine=MAP), tmp_path / "run").inputs.signals
        return signals.iloc[0, :2].tolist()

    assert days() == [6, 3]
    assert days(CONCEPTS.replace("[gout]", "[gout], assertion: any")) == [6, 4]
    assert days(CONCEPTS.replace("[gout]", "[no gout]")) == [6, 1]
    execute(source, "INSERT INTO concept_ancestor VALUES (7, 9)")
    assert days() == [10, 3]


def test_several_definitions_share_their_extraction(load_duckdb, tmp_path, traffic):
    source = load_duckdb(clinic())
    pain = define(
        "code: {concept_ids: 9}, text: {terms: [no gout], patterns: ['Zyx..'], exclude: word}, "
        "word: {terms: [Zyxwv]}",
        name="Pain too",
        cohort_id=2,
        engine=MAP,
    )
    together = run_many([gout(), pain], source, out=tmp_path / "runs")
    assert [each.folder.name for each in together] == ["test", "pain_too"]
    assert traffic["pulls"].count("event") == traffic["pulls"].count("candidate") == 1
    assert len(traffic["texts"]) == len(set(traffic["texts"])) == 7
    assert len(cohort(source, 1)) == 6
    for shared in together:
        alone = run(shared.definition, source.cdm, out=tmp_path / shared.folder.name)
        pd.testing.assert_frame_equal(shared.scores, alone.scores)
        assert shared.record["matches"] == alone.record["matches"]


def test_a_narrow_population_has_only_its_own_notes_hashed(load_duckdb, tmp_path, traffic):
    source = load_duckdb(clinic().condition(WIDE + 16, 7).condition(WIDE + 16, 7, "2021-01-01"))
    narrow = gout(population="count(code) > 1")
    assert "note" not in run_on(source, narrow, tmp_path).record["table_rows"]
    assert execute(tmp_path / "features.duckdb", "SELECT COUNT(*) FROM cdm_note") == [(7,)]
    traffic["pulls"].clear()
    execute(source, "UPDATE note SET note_text = 'Gout!' WHERE note_id = 18")
    run_on(source, narrow, tmp_path)
    assert traffic["pulls"] == []
    execute(source, "UPDATE note SET note_text = 'Gout!' WHERE note_id = 1")
    assert run_on(source, narrow, tmp_path).inputs.signals["count(text)"][0] == 1


def test_rows_that_came_before_their_person_count_once(load, tmp_path):
    source = load(clinic())
    person = f"{source.cdm_schema}.person"
    execute(source, f"DELETE FROM {person} WHERE person_id = {WIDE + 1}")
    definition = gout(engine=MAP | {"surrogates": ["count(code)", "count(text)"]})
    run_on(source, definition, tmp_path)
    execute(source, f"INSERT INTO {person} (person_id) VALUES ({WIDE + 1})")
    assert run_on(source, definition, tmp_path).inputs.signals.iloc[1, :2].tolist() == [7, 4]


TABLE = "cdm.condition_occurrence"


def hashes(source):
    with source.open() as warehouse:
        return warehouse.census("condition_occurrence").hashes.tolist()


def test_postgres_shows_every_change_without_reading_values(load_postgres):
    source = load_postgres(clinic())
    seen = [hashes(source)]
    assert len(set(seen[0])) == 1  # one stamp serves everyone
    for upkeep in ("VACUUM FREEZE", "VACUUM FULL", "ANALYZE"):
        execute(source, f"{upkeep} {TABLE}")
        assert hashes(source) == seen[0], upkeep

    with closing(psycopg2.connect(source.cdm)) as slow:
        slow.cursor().execute(f"UPDATE {TABLE} SET condition_concept_id = 1 WHERE ctid = '(0,1)'")
        execute(source, f"UPDATE {TABLE} SET condition_concept_id = 2 WHERE ctid = '(0,2)'")
        seen.append(hashes(source))
        slow.commit()  # an older transaction, which ends later
    seen.append(hashes(source))
    for change in (
        f"DELETE FROM {TABLE} WHERE ctid = '(0,3)'",
        f"ALTER TABLE {TABLE} ADD other BIGINT DEFAULT 7",
        f"ALTER TABLE {TABLE} DROP condition_concept_id;"
        f"ALTER TABLE {TABLE} RENAME other TO condition_concept_id",
        f"ALTER TABLE {TABLE} ALTER person_id TYPE BIGINT USING person_id + 1",
        f"TRUNCATE {TABLE}",
    ):
        execute(source, change)
        seen.append(hashes(source))
    assert len({each[0] for each in seen}) == len(seen)


def test_postgres_knows_who_has_rows_from_after_the_load(load_postgres):
    source = load_postgres(clinic())

    def changed_by(sql):
        before = hashes(source)
        execute(source, sql)
        return [place for place, hash in enumerate(hashes(source)) if hash != before[place]]

    late = f"INSERT INTO {TABLE} (person_id, condition_concept_id) "
    assert changed_by(late + f"VALUES ({WIDE + 2}, 1), ({WIDE + 4}, 2), (5, 3)") == [2, 4]
    moved = f"UPDATE {TABLE} SET person_id = {WIDE + 7} WHERE condition_concept_id = 1"
    assert changed_by(moved) == [2, 7]
    assert changed_by(f"DELETE FROM {TABLE} WHERE condition_concept_id = 2") == [4]
    with source.open() as warehouse:
        assert warehouse.census("condition_occurrence").rows.sum() == 182
        assert warehouse.recount("condition_occurrence") == 182

    # With no transaction that wrote most rows, the table has one stamp.
    for _ in range(2):
        execute(source, late + f"SELECT {WIDE}, 4 FROM generate_series(1, 180)")
    assert len(changed_by(late + f"VALUES ({WIDE}, 5)")) == 18
    assert len(changed_by(f"DELETE FROM {TABLE} WHERE condition_concept_id = 5")) == 18
    assert changed_by(f"VACUUM FULL {TABLE}") == []


def test_what_was_found_in_a_note_goes_with_it(load_duckdb, tmp_path, traffic):
    source = load_duckdb(
        clinic().drug(WIDE, 8).concept(9, "SNOMED", "9", "Zyxwv").note(WIDE, "Zyxwv, gout")
    )

    def texts_held(**keys):
        store = run_on(source, gout(**keys), tmp_path).folder / "features.duckdb"
        sql = "SELECT COUNT(DISTINCT text_hash) FROM text_{}"
        return [execute(store, sql.format(table))[0][0] for table in ("mention", "term", "word")]

    assert texts_held(features={"bag_of_words": True}) == [8, 2, 8]
    assert len(traffic["texts"]) == 8  # one fetch serves all three readers
    execute(source, "DELETE FROM note WHERE note_id = 19")
    assert texts_held() == [7, 1, 7]


def test_postgres_knows_whose_notes_changed_though_they_came_in_many_loads(load_postgres):
    source, seen = load_postgres(clinic()), []
    for third in range(2):
        execute(source, f"UPDATE cdm.note SET note_title = 'x' WHERE note_id % 3 = {third}")
    execute(source, "INSERT INTO cdm.note (note_id) VALUES (99)")
    for change in ("SELECT 1", "UPDATE cdm.note SET note_text = 'x' WHERE note_id = 3"):
        execute(source, change)
        with source.open() as warehouse:
            seen.append(warehouse.census("note").hashes)
            assert warehouse.recount("note") == warehouse.table_rows()["note"] == 19
    assert (seen[0] != seen[1]).nonzero()[0].tolist() == [2]


@pytest.mark.parametrize(
    "change",
    [
        f"ALTER TABLE {TABLE} RENAME TO hidden; CREATE VIEW {TABLE} AS TABLE cdm.hidden",
        f"CREATE TABLE cdm.child () INHERITS ({TABLE})",
        f"ALTER TABLE {TABLE} ENABLE ROW LEVEL SECURITY",
        f"CREATE TYPE cdm.mood AS ENUM ('a'); ALTER TABLE {TABLE} ADD mood cdm.mood",
    ],
    ids=["view", "parent", "row security", "enum"],
)
def test_postgres_hashes_values_where_row_versions_could_hide_a_change(load_postgres, change):
    source = load_postgres(clinic())
    execute(source, change)
    assert len(set(hashes(source))) == 18


def test_new_labels_reuse_the_network_and_equal_a_fresh_fit(simulated, tmp_path, monkeypatch):
    path, truth = simulated
    fits, fit = [], WSSDL.fit
    monkeypatch.setattr(WSSDL, "fit", lambda *given: fits.append(1) or fit(*given))
    again = partial(run, "rheumatoid_arthritis", path, out=tmp_path / "run")
    labels = again().scores[["person_id"]].merge(truth.persons).head(60)
    labels = labels.assign(label=labels["rheumatoid_arthritis"], split=["development", "test"] * 30)
    reused = again(labels=labels)
    assert (len(fits), reused.record["labels_used"]) == (1, 30)

    # Test labels never reach a fit, so flipping them changes nothing either.
    flipped = labels.assign(label=labels["label"] ^ (labels["split"] == "test"))
    fresh = again(labels=flipped, out=tmp_path / "fresh")
    pd.testing.assert_frame_equal(reused.scores, fresh.scores, check_exact=True)
    assert not again(labels=flipped.drop(columns="split")).scores.equals(fresh.scores)
    assert len(fits) == 2
    again(seed=1)
    assert len(fits) == 3
