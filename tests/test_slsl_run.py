"""SLSL on a warehouse: what it learns from, what it must not see, and the list that it leaves."""

from dataclasses import replace
from datetime import date, timedelta
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from omop_pheno import InputError, engines, run
from omop_pheno.features.matrix import build_matrix
from omop_pheno.pipeline.methods import method_for
from omop_pheno.pipeline.methods.matching import match_controls
from omop_pheno.warehouse import Source
from tests.cdm import Cdm, define, population_of

DISEASE, LOOK_ALIKE, TREATMENT, CHECK_UP, LAB = 7, 8, 9, 10, 11
SIGNS, FEMALE, MALE = range(20, 30), 8532, 8507
PEOPLE, CASES = range(300), range(30)
CONFIRMED, SUSPECTS, UNDIAGNOSED = range(6), [*range(6, 12), *range(30, 40)], range(12, 30)
KNOWN, MIMICS = [*CONFIRMED, *SUSPECTS], range(40, 70)
# They are given the disease's treatment for another reason.
DECOYS = range(70, 80)
FIRST_THOUGHT = 500  # days after the first record

CONCEPTS = (
    f"code: {{concept_ids: {DISEASE}}}, text: {{terms: [porphyria]}}, "
    f"alike: {{concept_ids: {LOOK_ALIKE}}}"
)
ENGINE = {
    "kind": "slsl",
    "confirmed": "days(code) >= 2",
    "suspected": "count(code) + count(text) >= 1",
    "mimics": "count(alike) >= 1",
    "prevalence": 0.1,
}
PRIOR = [{"among": "female", "times": 3}, {"among": "age < 50", "times": 2}]


def rare(**changes):
    return define(CONCEPTS, engine=ENGINE | changes)


def clinic(people=PEOPLE):
    """Everyone known is treated from the day of first thought. Only cases show signs before it."""
    cdm = Cdm().concept(DISEASE, "SNOMED", "7", "Porphyria")
    cdm.concept(LOOK_ALIKE, "SNOMED", "8", "Fibromyalgia")
    for person in people:
        rng = np.random.default_rng(person)
        first = date(2010, 1, 1) + timedelta(int(rng.integers(2_000)))

        def day(number, first=first):
            return str(first + timedelta(int(number)))

        cdm.person(person, 1940 + person % 50, FEMALE if person % 3 else MALE)
        cdm.note(person, "Routine visit.", day(0))
        for number in (FIRST_THOUGHT - 1, FIRST_THOUGHT, 900):
            cdm.procedure(person, CHECK_UP, day(number))
        chances = np.full(len(SIGNS), 0.8 if person in CASES else 0.08)
        for sign in np.array(SIGNS)[rng.random(len(SIGNS)) < chances]:
            cdm.condition(person, int(sign), day(rng.integers(FIRST_THOUGHT)))
        if person % 2:
            cdm.lab(person, LAB, day(0), value=float(rng.normal(100, 10)))
        if person in MIMICS:
            cdm.condition(person, LOOK_ALIKE, day(9)).note(person, "Fibromyalgia.", day(9))
        if person in CONFIRMED:
            cdm.condition(person, DISEASE, day(FIRST_THOUGHT)).condition(person, DISEASE, day(700))
        if person in SUSPECTS:
            cdm.note(person, "Porphyria.", day(FIRST_THOUGHT))
        for number in range(FIRST_THOUGHT, 900, 100) if person in (*KNOWN, *DECOYS) else ():
            cdm.drug(person, TREATMENT, day(number)).note(person, "Hemin infusion.", day(number))
    return cdm


@pytest.fixture(scope="module", autouse=True)
def _quickly():
    """Reports refit the model in folds, and are tested elsewhere."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("omop_pheno.pipeline.job.write_report", lambda *_: None)
        patch.setattr(engines, "SLSL", partial(engines.SLSL, n_estimators=25))
        yield


@pytest.fixture(scope="module")
def warehouse(tmp_path_factory):
    return clinic().save(tmp_path_factory.mktemp("clinic") / "cdm.duckdb")


@pytest.fixture(scope="module")
def finished(warehouse):
    return run(rare(), warehouse, out=warehouse.parent / "run")


@pytest.fixture(scope="module")
def unconfirmed(warehouse):
    return run(rare(confirmed=None, prior=PRIOR), warehouse, out=warehouse.parent / "unconfirmed")


def table(matrix, features):
    return pd.DataFrame(matrix.toarray(), columns=features["key"])


def test_what_follows_a_diagnosis_is_not_learnt(finished):
    inputs, planted = finished.inputs, [f"drugs:{TREATMENT}", "words:hemin", "words:infusion"]
    assert (table(inputs.matrix, inputs.features).loc[KNOWN, planted] == 4).all(axis=None)
    assert (table(inputs.extra["cut"], inputs.features).loc[KNOWN, planted] == 0).all(axis=None)
    assert finished.scores["rank"][DECOYS].min() > len(CASES)
    assert finished.scores["in_cohort"][UNDIAGNOSED].mean() > 0.85

    # The plant is potent: a model that sees whole records falls for it.
    method = method_for(finished.definition)
    leaky = method.fit(replace(inputs, extra={"cut": inputs.matrix}), finished.units, 0)
    ranks = method.score(leaky, inputs)["rank"]
    assert ranks[DECOYS].max() < ranks[UNDIAGNOSED].min()


def test_the_codes_and_words_that_select_anyone_are_no_features(finished):
    keys = {*finished.inputs.features["key"]}
    assert {"diagnoses:20", "order:20", "words:routine", "confusion:longest_run"} < keys
    gone = {str(DISEASE), str(LOOK_ALIKE), "porphyria", "fibromyalgia", "code", "text", "alike"}
    assert not {key for key in keys if key.partition(":")[2] in gone}


def test_cases_and_controls_are_seen_for_the_same_time(finished):
    signals, inputs = finished.inputs.signals, finished.inputs
    assert signals.index[signals["confirmed"]].tolist() == [*CONFIRMED]
    assert signals.index[signals["suspected"]].tolist() == SUSPECTS
    assert signals["control"][MIMICS].all() and not signals["control"][KNOWN].any()
    check_ups = table(inputs.extra["cut"], inputs.features)[f"procedures:{CHECK_UP}"]
    assert {*check_ups[signals["control"]]} == {*check_ups[KNOWN]} == {1}


def test_a_missing_lab_value_is_marked(finished):
    cells, is_tested = table(finished.inputs.matrix, finished.inputs.features), np.r_[PEOPLE] % 2
    assert cells[f"labs:{LAB}"].tolist() == is_tested.tolist()
    assert cells.filter(like="lab_values").any(axis=1).tolist() == is_tested.tolist()


def test_controls_match_on_sex_age_and_first_record():
    units = pd.DataFrame(
        [
            (True, 40, "2010-01-01"),  # a case
            (False, 70, "2015-01-01"),  # a case
            (False, 40, "2010-01-01"),  # like the first but for sex
            (True, 75, "2010-01-01"),  # but for age
            (True, 40, "2018-01-01"),  # but for the first record
            (True, 40, "2010-01-01"),  # but not in the pool
            (True, 40, None),
            (True, 42, "2010-03-01"),
            (False, 69, "2014-06-01"),
        ],
        columns=["female", "age", "first_record"],
    ).astype({"first_record": "datetime64[us]"})
    units["last_record"] = pd.Timestamp("2020-01-01")
    cutoffs = pd.Series(pd.to_datetime(["2010-01-11", "2015-01-21"]))
    pool = ~units.index.isin([0, 1, 5])
    matched = match_controls(units, cutoffs, pool, per_case=1)
    assert matched.astype(str).to_dict() == {7: "2010-03-11", 8: "2014-06-21"}
    assert sorted(match_controls(units, cutoffs, pool, per_case=9).index) == [2, 3, 4, 7, 8]


def test_cases_who_are_alike_each_get_their_controls():
    day = pd.Timestamp("2010-01-01")
    units = pd.DataFrame(
        {"female": True, "age": 40, "first_record": day, "last_record": day}, range(200)
    )
    cutoffs = pd.Series(day + pd.to_timedelta(range(1, 21), "D"))
    matched = match_controls(units, cutoffs, units.index >= 20, per_case=5)
    assert matched.index.is_unique and matched.value_counts().tolist() == [5] * 20


def test_candidates_go_down_to_the_breakpoint_and_are_marked(finished):
    listed, scores = pd.read_csv(finished.folder / "candidates.csv"), finished.scores
    assert scores["person_id"].tolist() == [*PEOPLE]
    assert sorted(scores["rank"]) == [*range(1, len(PEOPLE) + 1)]
    assert scores["probability"].mean() == pytest.approx(0.1, rel=1e-3)
    assert finished.threshold == finished.model.estimator.threshold_
    assert listed["rank"].tolist() == [*range(1, scores["in_cohort"].sum() + 1)]
    assert listed["probability"].is_monotonic_decreasing
    assert len({*listed["person_id"]} ^ {*CASES}) <= 3
    marks = dict.fromkeys(CONFIRMED, "confirmed") | dict.fromkeys(SUSPECTS, "suspected")
    assert listed["status"].tolist() == [marks.get(id, "new") for id in listed["person_id"]]
    assert listed["status"].nunique() == 3


def test_a_prior_by_age_and_sex_stands_in_for_confirmed_cases(unconfirmed):
    scores, units = unconfirmed.scores, unconfirmed.units
    assert not scores["confirmed"].any()
    odds = scores["baseline"] / (1 - scores["baseline"])
    expected = np.where(units["female"], 3, 1) * np.where(units["age"] < 50, 2, 1)
    assert (odds / odds.min()).to_numpy() == pytest.approx(expected)
    assert scores["probability"].mean() == pytest.approx(0.1, rel=1e-3)


def test_a_long_record_does_not_pass_for_the_disease(unconfirmed):
    """New finds teach with whole records, and no one's is longer than a decoy's."""
    assert unconfirmed.scores["rank"][DECOYS].min() > len(CASES)
    assert unconfirmed.scores.nsmallest(20, "rank")["person_id"].isin(CASES).all()


def test_a_stored_model_scores_a_few_people_as_it_did_among_all(unconfirmed, tmp_path):
    few = [*range(15, 20), *range(100, 104)]
    cdm = clinic(few).save(tmp_path / "few.duckdb")
    with pytest.raises(InputError, match="`prior` must be the model's, which is: 3 times among"):
        run(rare(confirmed=None), cdm, out=tmp_path / "run", model=unconfirmed.folder)
    with pytest.raises(InputError, match="no one to learn from"):
        run(rare(), cdm, out=tmp_path / "run")
    scores = run(unconfirmed.definition, cdm, out=tmp_path / "run", model=unconfirmed.folder).scores
    before = unconfirmed.scores.loc[few]
    assert scores["probability"].tolist() == pytest.approx(before["probability"].tolist())
    assert scores["in_cohort"].tolist() == before["in_cohort"].tolist()


def test_review_grades_retrain_on_the_plausible_cases(finished, warehouse, tmp_path):
    grades = {12: "likely", 13: "likely", 14: "possible", 6: "possible", 15: "unable to assess"}
    grades |= {30: "unlikely", 31: "not", 0: "highly unlikely"}
    labels = pd.DataFrame({"person_id": list(grades), "label": list(grades.values())})
    rerun = run(rare(), warehouse, out=tmp_path, labels=labels)
    status = rerun.candidates.set_index("person_id")["status"]
    assert status[[12, 14, 6, 11, 15]].tolist() == [*["confirmed"] * 3, "suspected", "new"]
    assert not rerun.scores.loc[[0, 30, 31], ["confirmed", "suspected"]].any(axis=None)
    assert not rerun.inputs.signals["control"][[12, 13, 14]].any()
    before, after = (each.scores["baseline"] for each in (finished, rerun))
    assert after[[12, 13, 14]].mean() > before[[12, 13, 14]].mean() and after[0] < before[0]


def test_reviewed_cases_are_enough_to_learn_from(warehouse, tmp_path):
    labels = pd.DataFrame({"person_id": range(12, 20), "label": "likely"})
    definition = define("", engine={"kind": "slsl", "prevalence": 0.1})
    scores = run(definition, warehouse, out=tmp_path, labels=labels).scores
    assert scores["rank"][range(20, 30)].median() < len(CASES)


def test_the_journey_of_a_tiny_record(tmp_path):
    cdm = Cdm().concept(50, "SNOMED", "50", "Referral to neurology", domain_id="Procedure")
    cdm.concept(51, "SNOMED", "51", "Appendectomy", domain_id="Procedure")
    cdm.concept(60, "RxNorm", "60", concept_class_id="Ingredient", domain_id="Drug")
    cdm.concept(61, "RxNorm", "61", parents=[60]).concept(62, "RxNorm", "62", parents=[60])
    for month, code in enumerate([21, 22, 21, 23, DISEASE, 24, 23, 25], start=1):
        cdm.condition(1, code, f"2020-{month:02}-01")
    for month, code in ((2, 50), (2, 50), (3, 51), (9, 50)):
        cdm.procedure(1, code, f"2020-{month:02}-01")
    cdm.drug(1, 61).drug(1, 62).drug(1, 63, "2020-09-01")
    cdm.note(1, "a" * 10).note(1, "a" * 30, "2020-09-01")
    cdm.condition(2, 25).condition(2, 21, "2021-01-01")
    features = {"families": ["order", "confusion"], "min_patients": 1}
    definition = define(f"code: {{concept_ids: {DISEASE}}}", features=features)
    with population_of(Source(cdm.save(tmp_path / "cdm.duckdb")), definition) as population:
        whole = build_matrix(population, left_out=["code"])
        cutoffs = pd.Series([pd.Timestamp("2020-04-01")])
        cut = build_matrix(population, left_out=["code"], cutoffs=cutoffs)

    def first_person(matrix):
        features = matrix.features.set_index("key")
        return (features["center"] + features["scale"] * matrix.values[0].toarray()[0]).to_dict()

    def expected(places, **signs):
        order = {f"order:{code}": place for code, place in enumerate(places, start=21)}
        return pytest.approx(order | {f"confusion:{k}": v for k, v in signs.items()}, abs=1e-3)

    assert first_person(whole) == expected(
        [0, 25, 50, 75, 100], longest_run=4, diagnoses=5, drugs=2, referrals=2, note_length=20
    )
    assert first_person(cut) == expected(
        [0, 100], longest_run=2, diagnoses=2, drugs=1, referrals=1, note_length=10
    )


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"prevalence": 1}, "prevalence"),
        ({"prior": [{"among": "female", "times": 0}]}, "times"),
        ({"prior": [{"among": "count(cod) > 0", "times": 2}]}, "cod"),
        ({"prior": [PRIOR[0], PRIOR[0]]}, "twice"),
    ],
)
def test_a_bad_engine_section_is_refused(change, message):
    with pytest.raises(InputError, match=message):
        rare(**change)


def test_the_lipodystrophy_definition_runs(simulated, tmp_path):
    definition = Path(__file__).parents[1] / "cohort_definitions" / "lipodystrophy.yaml"
    finished = run(definition, simulated[0], out=tmp_path)
    cases = simulated[1].persons.query("lipodystrophy == 1")["person_id"]
    assert len(finished.candidates) >= 20
    assert finished.scores["probability"].mean() == pytest.approx(3e-6, rel=1e-3)
    assert finished.candidates["person_id"].isin(cases).any()
