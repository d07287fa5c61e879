"""The sparse matrix: what enters it, and what must not."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from omop_pheno.features import pull
from omop_pheno.features.counting import count_days, count_persons, span_days
from omop_pheno.features.matrix import build_matrix
from tests.cdm import Cdm, population_of, values
from tests.postgres import execute

EVERY = {"min_patients": 1}


def cells(matrix):
    return dict(zip(matrix.features["key"], matrix.values.toarray().T.tolist(), strict=True))


def drugs():
    ingredient = {"concept_class_id": "Ingredient", "domain_id": "Drug"}
    cdm = Cdm().concept(900, "RxNorm", "900", **ingredient)
    cdm.concept(800, "RxNorm Extension", "800", **ingredient).concept(
        901, "RxNorm", "901", parents=[900]
    )
    return cdm.concept(902, "RxNorm", "902", parents=[900]).concept(
        903, "RxNorm", "903", parents=[900, 800]
    )


def test_each_domain_is_counted_by_distinct_dates(load):
    cdm = drugs().condition(1, 5).condition(1, 5).condition(1, 5, "2021-01-01").condition(2, 0)
    cdm.condition(2, 0, source_concept_id=6).procedure(2, 7).observation(1, 8).lab(1, 9)
    cdm.drug(1, 901).drug(1, 903).drug(2, 903).drug(2, 555).visit(2, 1)
    with population_of(load(cdm), "", features=EVERY) as population:
        matrix = build_matrix(population)
    found = cells(matrix)
    assert np.sign(found.pop("age")).tolist() == [1, -1]
    assert found == {
        "female": [1, 1],
        "utilization": [2, 1],
        "diagnoses:5": [2, 0],
        "diagnoses:6": [0, 1],
        "drugs:555": [0, 1],
        "drugs:800": [1, 1],
        "drugs:900": [1, 1],
        "procedures:7": [0, 1],
        "observations:8": [1, 0],
        "visits:9201": [0, 1],
        "labs:9": [1, 0],
    }
    assert matrix.features.set_index("key").loc["drugs:900", "name"] == "Name of 900"


def test_a_removed_concept_does_not_return_through_its_parent(load):
    cdm = drugs().drug(2, 901, "2020-01-01")
    for day in ("2020-01-02", "2020-01-03"):
        cdm.drug(1, 901, day).drug(2, 902, day)
    concepts = "gone: {concept_ids: 901}, parent: {concept_ids: 900}"
    with population_of(
        load(cdm.drug(1, 901)), concepts, features=EVERY | {"exclude": "gone"}
    ) as population:
        found = cells(build_matrix(population))
    assert found["drugs:900"] == found["concepts:parent"] == [0, 2]
    assert "concepts:gone" not in found


def test_lab_values_keep_units_and_bounds_apart(load):
    cdm = Cdm().lab(1, 9, value=100, unit_concept_id=1).lab(2, 9, value=200, unit_concept_id=1)
    cdm.lab(2, 9, value=400, unit_concept_id=1).lab(3, 9, value=5, unit_source_value="µmol/L")
    cdm.lab(4, 9, value=9999, unit_concept_id=1, operator_concept_id=4172704)
    with population_of(
        load(cdm), "", features=EVERY | {"families": ["labs", "lab_values"]}
    ) as population:
        matrix = build_matrix(population)
    features, found = matrix.features.set_index("key"), cells(matrix)
    center, scale = features.loc["lab_values:9:1", ["center", "scale"]]
    assert center + scale * np.array(found["lab_values:9:1"]) == pytest.approx([100, 300, 200, 200])
    assert features.loc["lab_values:9:µmol/l", "center"] == 5
    assert found["labs:9"] == [1, 1, 1, 1]


def test_only_the_populations_records_are_pulled(load, monkeypatch):
    cdm = Cdm()
    for person in range(30):
        cdm.condition(person, 1 + person % 3).procedure(person, 10 + person % 3)
    monkeypatch.setattr(pull, "ROWS_PER_BATCH", 4)
    with population_of(load(cdm), "x: {concept_ids: 1}", population="count(x) > 0") as population:
        pulled = population.extraction.store.connection.sql(
            "SELECT person_id FROM event"
        ).fetchall()
        assert sorted(pulled) == [(person,) for person in range(0, 30, 3) for _ in range(2)]
        assert cells(build_matrix(population))["procedures:10"] == [1] * 10


def test_rare_features_are_left_out_by_patients_not_visits(load_duckdb):
    cdm = Cdm()
    for visit in range(6):
        cdm.visit(1, visit).condition(1, 5, visit_id=visit)
        cdm.visit(10 + visit, 10 + visit).condition(10 + visit, 6)
    with population_of(load_duckdb(cdm), "", unit="visit") as population:
        found = cells(build_matrix(population))
    assert "diagnoses:5" not in found
    assert found["diagnoses:6"] == [0] * 6 + [1] * 6


def test_cutoffs_and_an_earlier_matrixs_columns(load_duckdb):
    cdm = (
        Cdm()
        .condition(1, 5, "2019-01-01")
        .condition(1, 6, "2020-01-01")
        .condition(2, 6, "2019-01-01")
    )
    with population_of(load_duckdb(cdm), "", features=EVERY) as population:
        whole = build_matrix(population)
        cutoffs = pd.Series(pd.to_datetime(["2020-01-01"]), index=[0])
        cut = cells(build_matrix(population, cutoffs=cutoffs, like=whole.features))
    assert list(cut) == list(cells(whole))
    assert (cut["diagnoses:5"], cut["diagnoses:6"], cut["utilization"]) == ([1], [0], [1])


def test_records_wait_until_the_notes_have_narrowed_the_population(load_duckdb):
    cdm = Cdm()
    for person, text in enumerate(["gout", "no gout", "gout", "well"]):
        cdm.person(person, born=[1960, 2019][person // 2]).note(person, text).condition(person, 1)
    rule = "age > 18 and count(x) > 0"
    with population_of(load_duckdb(cdm), "x: {terms: [gout]}", population=rule) as population:
        pulled = population.extraction.store.connection.sql("SELECT person_id FROM event")
        assert sorted(pulled.fetchall()) == [(0,), (2,)]
        assert population.units["person_id"].tolist() == [0]


@pytest.mark.parametrize("kind", ["SMALLINT", "INTEGER"])
@pytest.mark.parametrize("largest", [2**31 - 1, 2**31])
def test_a_long_list_of_ids_meets_a_narrow_column(load_postgres, kind, largest):
    source = load_postgres(Cdm().condition(1, 7).condition(2, 5000))
    execute(source, f"ALTER TABLE cdm.condition_occurrence ALTER condition_concept_id TYPE {kind}")
    ids = [*range(1, 1100), largest]
    assert values(source, f"x: {{concept_ids: {ids}}}", "count(x)") == {1: 1, 2: 0}


@given(
    st.lists(
        st.tuples(*map(st.integers, (0, 0, -700_000), (5, 3, 3_000_000), strict=True)), min_size=1
    ),
    st.sampled_from([4, 100_000]),
)
@example([(0, 1, 1 - 2**31), (0, 1, 18_000), (0, 0, 18_000)], 4)  # DuckDB's -infinity
def test_days_and_persons_are_counted_as_by_sets(records, width):
    records += [(unit, column, day + 1) for unit, column, day in records[::2]] + records[::3]
    counts = count_days(*np.array(records, np.int32).T, (6, width))
    persons = np.array([0, 0, 1, 2, 2, 2])
    pairs = {(persons[unit], column) for unit, column, _ in records}
    expected = np.bincount([column for _, column in pairs], minlength=width)
    assert np.array_equal(count_persons(counts, persons), expected)
    assert dict(counts.todok()) == Counter((unit, column) for unit, column, _ in set(records))

    units, _, days = np.array(records, np.int32).T
    own = {unit: set(days[units == unit]) for unit in sorted(set(units))}
    spans = [(unit, len(found), min(found), max(found)) for unit, found in own.items()]
    assert list(zip(*span_days(units, days), strict=True)) == spans


def test_days_are_counted_where_no_integer_could_hold_a_cell_and_its_date():
    last = 2**30
    records = [(5, last, 2**31 - 1), (5, last, 1 - 2**31), (5, last, 1 - 2**31), (1, 7, 0)]
    counts = count_days(*np.array(records, np.int32).T, (6, last + 1))
    assert dict(counts.todok()) == {(5, last): 2, (1, 7): 1}
