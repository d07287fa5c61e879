"""A folder's matrix serves again only where a fresh run would build the same."""

import shutil

import pandas as pd
import pytest

from omop_pheno import run
from omop_pheno.features import matrix, reuse
from tests.cdm import define
from tests.postgres import execute
from tests.test_run import CONCEPTS, MAP, WIDE, clinic

KEYS = {"engine": MAP, "features": {"min_patients": 1}}
INGREDIENT = {"concept_class_id": "Ingredient", "domain_id": "Drug"}


@pytest.fixture(scope="module", autouse=True)
def every_size():
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(reuse, "MIN_UNITS", 0)
        yield


@pytest.fixture(scope="module")
def first(tmp_path_factory):
    folder, cdm = tmp_path_factory.mktemp("first"), clinic()
    cdm.concept(7, "SNOMED", "7").concept(9, "SNOMED", "9", "Zyxwv").concept(5, "UCUM", "mg")
    cdm.concept(20, "RxNorm", "20", **INGREDIENT).concept(21, "RxNorm", "21", domain_id="Drug")
    cdm.drug(WIDE, 21).drug(WIDE + 1, 8).lab(WIDE, 30, value=1.0, unit_concept_id=5)
    run(define(CONCEPTS, **KEYS), cdm.save(folder / "cdm.duckdb"), out=folder / "run")
    return folder


@pytest.fixture
def rerun(first, tmp_path, monkeypatch):
    """Change the warehouse or the definition, and tell whether the matrix was built again."""
    shutil.copytree(first, tmp_path, dirs_exist_ok=True)
    builds, count = [], matrix._count
    monkeypatch.setattr(matrix, "_count", lambda *given: builds.append(1) or count(*given))

    def check(sql="SELECT 1", concepts=CONCEPTS, **keys):
        execute(cdm := tmp_path / "cdm.duckdb", sql)
        definition = define(concepts, **KEYS | keys)
        again = run(definition, cdm, out=tmp_path / "run")
        was_built = bool(builds)
        fresh = run(definition, cdm, out=tmp_path / "fresh")
        pd.testing.assert_frame_equal(again.inputs.features, fresh.inputs.features)
        assert (again.inputs.matrix != fresh.inputs.matrix).nnz == 0
        pd.testing.assert_frame_equal(again.scores, fresh.scores)
        return was_built

    return check


def test_it_outlasts_an_edit_that_leaves_its_cells_alone(rerun):
    engine = MAP | {"surrogates": ["count(code)", "days(text)"]}
    assert not rerun(engine=engine, threshold=0.3, population="age > 1")


CHANGES = {
    "a record": {"sql": "UPDATE drug_exposure SET drug_concept_id = 20 WHERE drug_concept_id = 21"},
    "a note": {"sql": "UPDATE note SET note_text = 'Nothing here.' WHERE note_id = 18"},
    "an ingredient": {"sql": "INSERT INTO concept_ancestor VALUES (20, 21)"},
    "a descendant": {"sql": "INSERT INTO concept_ancestor VALUES (7, 9)"},
    "a term": {"sql": "UPDATE concept SET concept_name = 'Other' WHERE concept_id = 9"},
    "a name": {"sql": "UPDATE concept SET concept_name = 'Pill' WHERE concept_id = 21"},
    "a unit": {"sql": "UPDATE concept SET concept_code = 'g' WHERE concept_id = 5"},
    "the population": {"population": "count(code) > 0"},
    "what is hidden": {"engine": MAP | {"surrogates": ["days(code)"]}},
    "a concept": {"concepts": CONCEPTS.replace("concept_ids: 8", "concept_ids: 21")},
    "the features": {"features": {"min_patients": 2}},
    "the date": {"as_of": "2020-05-15"},
}


@pytest.mark.parametrize("change", CHANGES)
def test_it_is_built_again_after_a_change_to(rerun, change):
    assert rerun(**CHANGES[change])


@pytest.mark.parametrize("name", ["matrix.npz", "columns.parquet", "features.duckdb"])
def test_it_is_built_again_where_a_file_is_lost_or_damaged(rerun, tmp_path, name):
    file = tmp_path / "run" / name
    file.unlink() if name == "features.duckdb" else file.write_bytes(file.read_bytes()[:200])
    assert rerun()
