"""The note reader and the engines, as `omop-pheno run` drives them from a DuckDB file."""

import json
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from unittest.mock import patch

import duckdb
import pandas as pd

from benchmarks.cli import command, variant
from benchmarks.common import Row, show, speedup, timed
from benchmarks.label_model import EVENT, ask_snorkel, snorkels_python
from benchmarks.notes import DISEASES, all_notes, ask_medspacy, vocabulary
from benchmarks.silver import RECORDED_SECONDS
from benchmarks.slsl_scale import plain_forests
from benchmarks.warehouses import warehouse_file
from omop_pheno import Run, Source, engines, load_definition
from omop_pheno.pipeline.methods import method_for
from omop_pheno.runs.labels import for_fitting

COPIES, PERSONS = 200, 20_000
TABLES = f"""
    CREATE TABLE note AS SELECT
        ROW_NUMBER() OVER () AS note_id, note_id % {PERSONS} AS person_id,
        DATE '2020-01-01' + CAST(note_id % 97 AS INTEGER) AS note_date,
        text || ' ' || note_id AS note_text  -- or each text would be read only once
    FROM texts, range({COPIES});
    CREATE TABLE person AS
    SELECT DISTINCT person_id, 1950 + person_id % 50 AS year_of_birth FROM note;
    CREATE TABLE observation_period AS SELECT
        person_id, DATE '2020-01-01' AS observation_period_start_date,
        DATE '2021-01-01' AS observation_period_end_date
    FROM person
"""


def reading_notes(folder: Path) -> Iterator[Row]:
    notes, cdm = all_notes(), folder / "cdm.duckdb"
    with duckdb.connect(cdm) as connection:
        connection.register("texts", pd.DataFrame({"text": notes})).execute(TABLES)
    terms = vocabulary(50_000)
    pd.DataFrame({"cui": terms, "term": terms}).to_csv(folder / "terms.csv", index=False)
    base = {"name": "Notes", "cohort_id": 1, "engine": {"kind": "map", "surrogates": ["age"]}}
    for phrases, keys in (
        (DISEASES, {"concepts": {"any": {"terms": DISEASES}}, "features": {"families": []}}),
        (terms, {"dictionary": "terms.csv"}),
    ):
        (file := folder / "notes.yaml").write_text(json.dumps(base | keys))
        out = folder / str(len(phrases))
        ours = command("run", file, "--out", out, source=Source(cdm)).seconds
        theirs = ask_medspacy("speed", phrases, {"all": notes}, 1)["scans"]["all"][0] * COPIES
        work = f"A whole run on {len(notes) * COPIES:,} notes, {len(phrases):,} terms, all cores"
        yield speedup(work, ours, f"medspaCy on one core, {COPIES} times one copy", theirs, 100)


def silver_labels(folder: Path) -> Iterator[Row]:
    for kind, recorded in RECORDED_SECONDS.items():
        name = kind.__name__
        engine = {"kind": name.lower(), "surrogates": ["days(ra_code)", "count(ra_text)"]}
        file = variant("rheumatoid_arthritis", folder / "ra.yaml", population=None, engine=engine)
        command("run", file, "--out", folder / name, source=Source(warehouse_file(100_000)))
        timings = Run(folder / name).record["timings"]
        work = f"{name} in a run on 100,000 persons: loading it, fitting and scoring"
        seconds = timings["Fitting"] + timings["Scoring"]
        yield speedup(work, seconds, f"R {name} (recorded)", recorded, 20)


def label_model(folder: Path) -> Row:
    """Every visit gets the 14 votes, with no features and, as in Snorkel, no `important` ones."""
    engine = load_definition(EVENT).to_json()["engine"]
    engine["votes"] = {name: vote | {"important": False} for name, vote in engine["votes"].items()}
    keys = {"population": None, "features": {"families": []}, "engine": engine}
    file = variant(EVENT, folder / "votes.yaml", **keys)
    command("run", file, "--out", folder / "votes", source=Source(warehouse_file(100_000)))
    run = Run(folder / "votes")
    votes = run.inputs.signals.to_numpy()
    peer = float(ask_snorkel(snorkels_python(), {"votes": votes}, repeats=3)["votes seconds"])
    work = f"The label model in a run on {len(votes):,} visits: fit and predict"
    return speedup(work, run.record["timings"]["Fitting"], "Snorkel, on the same votes", peer, 10)


def rare_disease(folder: Path) -> Row:
    source, out = Source(warehouse_file(100_000)), folder / "rare"
    command("run", "acute_hepatic_porphyria", "--out", out, source=source)
    run, work = Run(out), "SLSL in a run on 100,000 persons: loading it, fitting and scoring"
    method, inputs, units = method_for(run.definition), run.inputs, for_fitting(run.units)
    larger = partial(engines.SLSL, n_estimators=1_000)
    with plain_forests(), patch.object(engines, "SLSL", larger, create=True):
        peer = timed(lambda: method.score(method.fit(inputs, units, 0), inputs))
    seconds = run.record["timings"]["Fitting"] + run.record["timings"]["Scoring"]
    shared = int(((peer.value["rank"] <= 100) & (run.scores["rank"] <= 100)).sum())
    name = f"scikit-learn's forests of 1,000 trees, sharing {shared} of the top 100"
    return speedup(work, seconds, name, peer.wall, 5)


def measure() -> Iterator[Row]:
    with TemporaryDirectory() as folder:
        yield from reading_notes(Path(folder))
        yield from silver_labels(Path(folder))
        yield label_model(Path(folder))
        yield rare_disease(Path(folder))


if __name__ == "__main__":
    show(measure())
