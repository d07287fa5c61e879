import duckdb
import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import cross_val_predict

from omop_pheno.definition import load_definition
from omop_pheno.errors import InputError
from omop_pheno.notes import find_mentions
from omop_pheno.resources import bundled
from omop_pheno.simulate import simulate, warehouse

SMALL = {"persons": 300, "background_codes": 50, "rare_cases": 12, "rare_suspects": 8}
EVENTS = """
    CREATE TEMP VIEW event (id, person_id, visit, concept, source, code, day) AS
""" + " UNION ALL ".join(
    f"""SELECT {table}_id, person_id, visit_occurrence_id, {prefix}_concept_id,
        {prefix}_source_concept_id, {prefix}_source_value, {date} FROM {table}"""
    for table, prefix, date in [
        ("condition_occurrence", "condition", "condition_start_date"),
        ("drug_exposure", "drug", "drug_exposure_start_date"),
        ("procedure_occurrence", "procedure", "procedure_date"),
        ("measurement", "measurement", "measurement_date"),
        ("observation", "observation", "observation_date"),
    ]
)


class Simulation:
    def __init__(self, path, **options):
        self.truth = simulate(path, **options)
        self.persons = self.truth.persons.set_index("person_id")
        self.sql = duckdb.connect(path, read_only=True).sql
        self.sql(EVENTS)

    def one(self, query):
        return self.sql(query).fetchall()[0][0]

    def days(self, codes):
        """Each person's days with a code that starts as the pattern does."""
        query = f"""SELECT person_id, count(DISTINCT day) FROM event
                    WHERE regexp_matches(code, '^({codes})') GROUP BY ALL"""
        return pd.Series(dict(self.sql(query).fetchall())).reindex(self.persons.index, fill_value=0)

    def mentions(self, term):
        notes = self.sql(f"FROM note WHERE note_text ILIKE '%{term}%'").df()
        found = find_mentions(list(notes.note_text), {"term": [term]})
        affirmed = found[~(found.negated | found.hypothetical | found.other_person)]
        counts = notes.person_id[affirmed.text_index].value_counts()
        return counts.reindex(self.persons.index, fill_value=0)

    def suspects(self):
        return self.days("277.1|E80|2811-8") + self.mentions("porphyria") > 0

    def fingerprint(self):
        tables = [name for (name,) in self.sql("SHOW TABLES").fetchall()]
        return {name: self.one(f"SELECT bit_xor(hash(t)) FROM {name} t") for name in tables}


@pytest.fixture(scope="module")
def cdm(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(warehouse, "CHUNK", 6_000)  # so that ids must carry across chunks
        return Simulation(tmp_path_factory.mktemp("simulated") / "cdm.duckdb", persons=10_000)


def test_the_seed_alone_decides_the_data(tmp_path):
    simulate(tmp_path / "b.duckdb", seed=2, **SMALL)
    with duckdb.connect(tmp_path / "b.duckdb") as other:
        other_notes = other.sql("SELECT bit_xor(hash(t)) FROM note t").fetchall()[0][0]
    first = Simulation(tmp_path / "a.duckdb", seed=1, **SMALL)
    again = Simulation(tmp_path / "b.duckdb", seed=1, **SMALL)
    assert first.fingerprint() == again.fingerprint()
    assert first.persons.equals(again.persons)
    assert first.fingerprint()["note"] != other_notes


@pytest.mark.parametrize(
    "faults",
    [
        "SELECT id FROM event GROUP BY id HAVING count(*) > 1",
        "SELECT note_id FROM note GROUP BY ALL HAVING count(*) > 1",
        "SELECT visit_occurrence_id FROM visit_occurrence GROUP BY ALL HAVING count(*) > 1",
        "FROM note ANTI JOIN visit_occurrence USING (person_id, visit_occurrence_id)",
        """FROM event e ANTI JOIN visit_occurrence v
           ON visit = visit_occurrence_id AND e.person_id = v.person_id
              AND day BETWEEN visit_start_date AND visit_end_date WHERE visit IS NOT NULL""",
        """FROM visit_occurrence JOIN observation_period USING (person_id)
           WHERE visit_start_date < observation_period_start_date
              OR visit_end_date > observation_period_end_date""",
        "FROM event ANTI JOIN concept ON source = concept_id",
        """FROM event ANTI JOIN concept_relationship ON source = concept_id_1
           AND concept = concept_id_2 AND relationship_id = 'Maps to' WHERE concept != 0""",
        """FROM event JOIN concept ON source = concept_id WHERE vocabulary_id LIKE 'ICD%'
           AND (vocabulary_id LIKE 'ICD9%') != (day < DATE '2015-10-01')""",
        """FROM drug_exposure ANTI JOIN concept_ancestor
           ON drug_concept_id = descendant_concept_id AND min_levels_of_separation = 1""",
        "FROM measurement QUALIFY person_id < lag(person_id) OVER (ORDER BY rowid)",
    ],
)
def test_keys_dates_and_mappings_hold(cdm, faults):
    assert cdm.one(f"SELECT count(*) FROM ({faults})") == 0


def test_records_have_gaps(cdm):
    assert 80 < cdm.one("SELECT count(*) FROM event") / len(cdm.persons) < 120
    assert 0.05 < cdm.one("SELECT avg((visit IS NULL)::INT) FROM event") < 0.1
    assert 0.002 < cdm.one("SELECT avg((concept = 0)::INT) FROM event") < 0.05
    assert 0.8 < cdm.one("SELECT count(DISTINCT person_id) FROM note") / len(cdm.persons) < 0.95


@pytest.mark.parametrize(
    ("disease", "codes", "term"),
    [
        ("rheumatoid_arthritis", "714|M0[56]", "rheumatoid arthritis"),
        ("type_2_diabetes", "250.0[02]|E11", "type 2 diabetes"),
        ("atrial_fibrillation", "427.31|I48.(0|91)", "atrial fibrillation"),
    ],
)
def test_chronic_codes_mislead_and_notes_help(cdm, disease, codes, term):
    days = cdm.days(codes)
    truth, mentions, days = cdm.persons[disease][days > 0], cdm.mentions(term), days[days > 0]
    alone = roc_auc_score(truth, days)
    assert 0.4 < truth.mean() < 0.7
    assert 0.65 < alone < 0.8
    assert roc_auc_score(truth, np.log1p(days) + np.log1p(mentions[days.index])) > alone + 0.06


def test_pseudogout_codes_say_little(cdm):
    days = cdm.days("712|275.49|M11")
    assert roc_auc_score(cdm.persons.pseudogout[days > 0], days[days > 0]) < 0.62
    assert 0.15 < (cdm.days("5781-0")[days > 0] > 0).mean() < 0.5


def test_naloxone_also_goes_to_the_look_alike(cdm):
    stays = cdm.truth.visits.set_index("visit_occurrence_id")
    surgeries = cdm.sql("""SELECT visit, person_id FROM event
        WHERE regexp_matches(code, '^(81.5|45.73|51.23|0SR|0DT|0FT)')""").fetchall()
    assert dict(surgeries) == stays.person_id.to_dict()
    truth = stays.opioid_respiratory_depression
    given = truth.index.isin(cdm.sql("FROM event WHERE code LIKE 'SIM-7242-%'").df().visit)
    assert 0.005 < truth.mean() < 0.02
    assert 0.2 < truth[given].mean() < 0.55


def test_porphyria_is_learnable_but_not_from_suspects_alone(cdm):
    truth, suspects = cdm.persons.acute_hepatic_porphyria.to_numpy(), cdm.suspects().to_numpy()
    assert (truth.sum(), suspects.sum(), truth[suspects].sum()) == (80, 52, 14)
    cells = cdm.sql("""SELECT person_id, concept FROM event
        WHERE NOT regexp_matches(code, '^(277.1|E80|2811-8|SIM-5175-)')""").df()
    columns = pd.factorize(cells.concept, sort=True)[0]
    counts = sparse.csr_matrix((np.ones(len(cells)), (cells.person_id - 1, columns))).log1p()
    model = LogisticRegression(solver="newton-cg")
    anchored = model.fit(counts, suspects).decision_function(counts)
    taught = cross_val_predict(model, counts, truth, cv=2, method="decision_function")
    assert truth[np.argsort(-anchored)[:20]].mean() < 0.7
    assert truth[np.argsort(-taught)[:20]].mean() >= 0.9


def test_hemin_follows_the_diagnosis(cdm):
    firsts = cdm.sql("""
        SELECT min(day) FILTER (code IN ('277.1', 'E80.21')) AS diagnosis,
               min(day) FILTER (code LIKE 'SIM-5175-%') AS hemin
        FROM event GROUP BY person_id HAVING hemin IS NOT NULL""").fetchall()
    assert [diagnosis < hemin for diagnosis, hemin in firsts] == [True, True]


def test_without_notes_or_confirmed_cases_suspects_are_all_tested(tmp_path):
    small = Simulation(tmp_path / "cdm.duckdb", notes=False, rare_confirmed=0, **SMALL)
    assert small.one("SELECT count(*) FROM note") == 0
    assert small.one("SELECT count(*) FROM event WHERE code IN ('277.1', 'E80.21')") == 0
    assert (small.days("2811-8") > 0).sum() == SMALL["rare_suspects"]


def test_every_shipped_concept_has_a_known_code(cdm):
    known = cdm.sql("SELECT lower(vocabulary_id) || ' ' || concept_code AS code FROM concept").df()
    paths = sorted(bundled("cohort_definitions").glob("*.yaml"))
    assert {path.stem for path in paths} >= set(cdm.persons)
    for path in paths:
        for name, concept in load_definition(path).concepts.items():
            wanted = [
                f"{vocabulary} {code.replace('*', '.*')}"
                for vocabulary, codes in concept.codes.items()
                for code in codes
            ]
            assert not wanted or known.code.str.fullmatch("|".join(wanted)).any(), name


def test_another_database_is_never_replaced(tmp_path):
    path = tmp_path / "real.duckdb"
    duckdb.connect(path).execute("CREATE TABLE person AS SELECT 1").close()
    before = path.read_bytes()
    with pytest.raises(InputError, match="Choose another path"):
        simulate(path, **SMALL)
    assert path.read_bytes() == before


@pytest.mark.parametrize("option", [{"persons": 0}, {"rare_cases": 5}, {"note_words": -1}])
def test_impossible_options_are_named(tmp_path, option):
    with pytest.raises(InputError, match=next(iter(option))):
        simulate(tmp_path / "cdm.duckdb", **option)
