"""Notes as a source: mentions in rules, CUIs, NOTE_NLP and the features from text."""

import pytest

from omop_pheno.errors import InputError
from omop_pheno.features import notes_pass
from omop_pheno.features.matrix import build_matrix
from tests.cdm import Cdm, column, population_of, values
from tests.postgres import execute
from tests.test_features import cells

GOUT = "x: {terms: [gout]}"


def test_assertions(load):
    texts = ["Has GOUT, and gout.", "History of gout.", "No gout.", "Mother has gout.", "Goutweed."]
    cdm = Cdm().person(9)
    for person, text in enumerate(texts):
        cdm.note(person, text)
    concepts = (
        GOUT + ", now: {terms: [gout], assertion: current}, all: {terms: [gout], assertion: any}"
    )
    with population_of(load(cdm), concepts) as population:
        found = [
            list(column(population, rule).values())
            for rule in ("count(x)", "count(now)", "count(all)", "has_notes")
        ]
    assert found == [[2, 1, 0, 0, 0, 0], [2, 0, 0, 0, 0, 0], [2, 1, 1, 1, 0, 0], [1, 1, 1, 1, 1, 0]]


def test_near_counts_words_within_one_note(load):
    cdm = Cdm().note(1, "Naloxone given, then\nshe woke up.").note(2, "Woke up after naloxone.")
    cdm.note(3, "Naloxone given.").note(3, "Woke up.").note(4, "Naloxone given. Never woke up.")
    with population_of(load(cdm), "a: {terms: [naloxone]}, b: {terms: [woke up]}") as population:
        assert column(population, "near(a, b, 4)") == {1: 1, 2: 1, 3: 0, 4: 0}
        assert column(population, "near(a, b, 3)") == {1: 0, 2: 1, 3: 0, 4: 0}
        assert column(population, "near(a, a, 9)") == {1: 0, 2: 0, 3: 0, 4: 0}


def test_patterns_titles_exclusions_and_cues(load):
    cdm = Cdm().note(1, "SpO2 82% today", note_title="RESPIRATORY CARE note").note(2, "Pseudo gout")
    cdm.note(3, "Gout", note_title="Leaflet").note(4, "Gout").note(5, "Kein gout")
    concepts = (
        r"low: {patterns: ['SpO2 [0-8]\d%']}, care: {note_titles: [Respiratory Care]}, "
        "x: {terms: [gout], exclude: {terms: [pseudo gout], note_titles: [leaflet]}}"
    )
    with population_of(load(cdm), concepts, cues={"negated": ["kein"]}) as population:
        found = [
            list(column(population, f"count({name})").values()) for name in ("low", "care", "x")
        ]
    assert found == [[1, 0, 0, 0, 0], [1, 0, 0, 0, 0], [0, 0, 0, 1, 0]]


def test_copied_text_counts_on_each_date_and_in_each_visit(load):
    cdm = Cdm().visit(1, 10).visit(1, 11, "2021-01-01").note(1, "Gout", visit_id=10)
    source = load(cdm.note(1, "Gout", "2021-01-01").note(2, "Gout"))
    assert values(source, GOUT, "days(x)") == {1: 2, 2: 1}
    assert values(source, GOUT, "days(x)", unit="visit") == {10: 1, 11: 1}


def test_only_notes_that_can_matter_are_read(load):
    source = load(
        Cdm().condition(1, 7).note(1, "Gout").note(2, "Gout!").condition(3, 7).note(3, "Well")
    )
    for rule, persons, texts in [
        ("count(c) > 0", 2, 2),
        ("count(c) and count(x)", 1, 2),
        ("count(x) > 0", 2, 3),
    ]:
        with population_of(source, GOUT + ", c: {concept_ids: 7}", population=rule) as population:
            store = population.extraction.store.connection
            assert (len(population.units), len(store.table("cdm_note").fetchall())) == (
                persons,
                texts,
            )


def test_batches_on_all_cores_give_the_same_mentions(load, monkeypatch):
    cdm = Cdm()
    for person in range(40):
        cdm.note(person, f'Visit {person}, "né"\r\n' + "Gout. " * (person % 4), note_id=person // 2)
    monkeypatch.setattr(notes_pass, "CHARS_PER_BATCH", 200)
    assert values(load(cdm), GOUT, "count(x)") == {person: person % 4 for person in range(40)}


def nlp(cdm, concept=100, **more):
    return cdm.add("note_nlp", note_id=len(cdm.rows["note"]), concept_id=concept, **more)


def test_the_sites_note_nlp_rows_are_mentions(load):
    cdm = Cdm().concept(100, "SNOMED", "90560007")
    rows = [
        {"term_exists": "Y"},
        {"term_modifiers": "negated=no,subject=patient,conditional=false"},
        {"term_exists": "t", "term_temporal": "Past"},
        {"term_exists": "n"},
        {"term_modifiers": "Negated=true"},
        {"term_exists": "Y", "term_modifiers": "subject=family_member"},
        {"nlp_system": "omop-pheno 0.1.0 cohort 1"},
    ]
    for person, row in enumerate(rows):
        nlp(cdm.note(person, "redacted"), **row)
    source = load(cdm)

    def counts(more="", **keys):
        return list(values(source, f"x: {{snomed: [90560007]{more}}}", "count(x)", **keys).values())

    assert counts() == [1, 1, 1, 0, 0, 0, 0]
    assert counts(", assertion: current") == [1, 1, 0, 0, 0, 0, 0]
    assert counts(blank_term_exists=False) == [1, 0, 1, 0, 0, 0, 0]
    assert counts(", note_nlp: false") == [0] * 7


DICTIONARIES = {
    "terms.csv": "CUI;Term;SAB;Code\nC0018099;Gout;SNOMEDCT_US;90560007\nC0018099;podagra;;\n",
    "MRCONSO.RRF": "".join(
        f"C0018099|{language}|P|L1|PF|S1|Y|A1||||{source}|PT|{code}|{term}|0|{suppress}|256|\n"
        for language, source, code, term, suppress in [
            ("ENG", "SNOMEDCT_US", "90560007", "Gout (disorder)", "N"),
            ("ENG", "CHV", "1", "podagra", "N"),
            ("ENG", "CHV", "1", 'the "king', "N"),
            ("ENG", "CHV", "1", "drop", "O"),
            ("GER", "MSHGER", "2", "Gicht", "N"),
        ]
    ),
}


@pytest.mark.parametrize("name", DICTIONARIES)
def test_cuis_go_through_the_dictionary_and_count_once(load, tmp_path, name):
    (tmp_path / name).write_text(DICTIONARIES[name])
    cdm = Cdm().concept(100, "SNOMED", "90560007").note(1, "Podagra. Gicht. Drop.")
    nlp(nlp(cdm.note(2, "Gout"), char_offset="0"), char_offset="0")
    nlp(nlp(cdm.note(3, "redacted"), nlp_system="one"), nlp_system="two")
    keys = {"dictionary": str(tmp_path / name), "features": {"min_patients": 1}}
    with population_of(load(cdm), "x: {cui: [C0018099]}", **keys) as population:
        assert column(population, "count(x)") == {1: 1, 2: 1, 3: 1}
        assert cells(build_matrix(population))["note_concepts:C0018099"] == [1, 1, 1]


def test_notes_become_features_unasked(load):
    cdm = Cdm().concept(100, "SNOMED", "1", "Chest pain").person(99)
    cdm.add("concept_synonym", concept_id=100, concept_synonym_name="Thoracalgia (finding)")
    for person in range(12):
        cdm.note(person, "No chest pain." if person else "Chest pain, thoracalgia. Zyxwv.")
    source = load(cdm)
    with population_of(
        source, "", features={"min_patients": 1, "bag_of_words": True}
    ) as population:
        found = cells(build_matrix(population))
    assert found["note_concepts:100"] == [1] + [0] * 12
    assert found["note_counts:total_length"] == [31] + [14] * 11 + [0]
    assert {key for key in found if key.startswith("words:")} == {
        "words:chest",
        "words:pain",
        "words:no",
    }
    features = {"min_patients": 1, "bag_of_words": True, "exclude": ["x"]}
    with population_of(
        source, "x: {terms: [chest pain], concept_ids: 100}", features=features
    ) as population:
        keys = list(cells(build_matrix(population)))
    assert [key for key in keys if key.startswith(("words", "note_concepts"))] == ["words:no"]


@pytest.mark.parametrize("damage", ["DROP TABLE {}.note", "ALTER TABLE {}.note DROP note_date"])
def test_a_bad_note_table_matters_only_to_those_who_need_it(load, damage):
    source = load(Cdm().condition(1, 7).note(1, "Gout").note(1, "More"))
    execute(source, damage.format(source.cdm_schema))
    assert values(source, "x: {concept_ids: 7}", "count(x)") == {1: 1}
    with pytest.raises(InputError, match="line .*NOTE table"):
        values(source, GOUT, "count(x)")


def test_an_empty_dictionary_is_refused(load_duckdb, tmp_path):
    (tmp_path / "terms.csv").write_text("cui,term\n")
    keys = {"dictionary": str(tmp_path / "terms.csv")}
    with pytest.raises(InputError, match="no usable terms"):
        values(load_duckdb(Cdm().note(1, "Gout")), "x: {terms: [gout]}", "count(x)", **keys)
