"""Several definitions in one run overlap, and still act as if they ran in turn."""

import pytest

from omop_pheno import InputError, Run, run_many
from tests.postgres import execute
from tests.test_run import MAP, clinic, cohort, gout, run_on

FAULTS = {
    "its cohort id": ({"cohort_id": 9}, "belongs to"),
    "its extraction": ({"population": "age > 900"}, "No person"),
    "its fit": ({"engine": MAP | {"surrogates": ["count(drug)"]}}, "count\\(drug\\)"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_failure_keeps_those_before_it_and_starts_none_after(load_duckdb, tmp_path, fault):
    source, (keys, message), shown = load_duckdb(clinic()), FAULTS[fault], []
    run_on(source, gout(cohort_id=9), tmp_path / "other")
    before = run_on(source, gout(name="c", cohort_id=3), tmp_path / "c").record
    batch = [gout(name="a"), gout(**{"name": "b", "cohort_id": 2} | keys)]
    batch.append(gout(name="c", cohort_id=3, population="count(code) > 0"))
    with pytest.raises(InputError, match=message):
        run_many(batch, source, out=tmp_path, on_finish=shown.append)
    assert [each.folder.name for each in shown] == ["a"]
    assert (len(cohort(source, 1)), len(cohort(source, 2))) == (6, 0)
    assert Run(tmp_path / "c").record == before
    assert not list(tmp_path.glob("*/.building"))
    assert len(run_many([batch[0], batch[2]], source, out=tmp_path)) == 2  # no lock is left


def test_one_may_start_from_the_cohort_of_the_one_before(load, tmp_path, caplog):
    source = load(clinic())
    later = gout(name="Later", cohort_id=2, from_cohort=1)
    first, second = run_many([gout(), later], source, out=tmp_path)
    assert (len(first.scores), len(second.scores)) == (18, 6)
    assert execute(source, "SELECT COUNT(*) FROM results.pheno_run") == [(2,)]
    assert "Later: drug has no records or mentions." in caplog.messages
    assert "drug has no records or mentions." in second.record["warnings"]
