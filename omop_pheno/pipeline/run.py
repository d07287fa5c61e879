"""Run definitions against a warehouse, from the first query to the result tables."""

import json
import re
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, replace
from datetime import UTC, datetime
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from omop_pheno.definition import Definition, load_definition
from omop_pheno.errors import InputError
from omop_pheno.features.extraction import Extraction
from omop_pheno.features.matrix import chosen_families
from omop_pheno.features.population import find_population
from omop_pheno.journal import Journal
from omop_pheno.pipeline.methods import method_for
from omop_pheno.pipeline.record import describe_run
from omop_pheno.pipeline.report import write_report
from omop_pheno.pipeline.scoring import Scored, score_population
from omop_pheno.pipeline.transfer import describe_transfer
from omop_pheno.publish.results import Destination, Results
from omop_pheno.publish.schema import COHORT
from omop_pheno.publish.write import Publication, publish, rehearse
from omop_pheno.runs.folder import (
    CANDIDATES,
    LABELS,
    RECORD,
    RESULTS,
    SCORES,
    STORE,
    UNITS,
    Run,
    replacing,
)
from omop_pheno.runs.labels import Labels, read_reviews
from omop_pheno.runs.model import FILE_NAME, Model
from omop_pheno.store import is_current, open_store
from omop_pheno.warehouse import Source, Warehouse
from omop_pheno.warehouse.cdm import find_schema
from omop_pheno.warehouse.duck import DuckDB

Location = str | PathLike[str]


@dataclass(frozen=True)
class Job:
    """One definition to run, with every file of the user's already read and checked."""

    definition: Definition
    folder: Path
    reviews: pd.DataFrame
    model: Model | None = None
    seed: int = 0
    results_schema: str | None = None
    cohort_table: str = COHORT
    donor: Path | None = None  # a store to start from, where the folder has none of its own
    companions: Sequence[Definition] = ()  # the whole batch, which shares its scans


def run(
    definition: Location | Definition,
    cdm: Location,
    *,
    out: Location | None = None,
    labels: Labels | None = None,
    model: Location | Run | None = None,
    seed: int = 0,
    cdm_schema: str | None = None,
    vocabulary_schema: str | None = None,
    results_schema: str | None = None,
    cohort_table: str = COHORT,
    progress: bool = False,
) -> Run:
    """Score a definition's population, and write a run folder and the result tables.

    The arguments are the options of `omop-pheno run`. `labels` may also be a DataFrame.
    """
    source = Source(cdm, cdm_schema, vocabulary_schema, results_schema)
    (finished,) = run_many(
        [definition],
        source,
        out=out,
        labels=labels,
        model=model,
        seed=seed,
        cohort_table=cohort_table,
        progress=progress,
    )
    return finished


def run_many(
    definitions: Sequence[Location | Definition],
    cdm: Location | Source,
    *,
    out: Location | None = None,
    labels: Labels | None = None,
    model: Location | Run | None = None,
    seed: int = 0,
    cohort_table: str = COHORT,
    progress: bool = False,
    on_finish: Callable[[Run], None] = lambda _: None,
) -> list[Run]:
    """Run several definitions on shared extractions, each into a folder of its own under `out`."""
    source = cdm if isinstance(cdm, Source) else Source(cdm)
    loaded = [
        item if isinstance(item, Definition) else load_definition(item) for item in definitions
    ]
    if len(loaded) > 1 and (labels is not None or model is not None):
        raise InputError(
            "Labels and a model belong to one definition. Give each its own `labels:`."
        )
    if not 0 <= seed < 2**32:
        raise InputError(f"The seed must lie between 0 and {2**32 - 1}.")
    stored = None if model is None else _load_model(model, loaded[0])
    jobs = [
        Job(
            definition,
            folder,
            read_reviews(definition.labels if labels is None else labels, definition.unit),
            stored,
            seed,
            source.results_schema,
            cohort_table,
            companions=loaded,
        )
        for definition, folder in zip(loaded, _folders(loaded, out), strict=True)
    ]
    finished: list[Run] = []
    with source.open() as warehouse:
        for job in jobs:
            donor = finished[-1].folder / STORE if finished else None
            finished.append(execute(replace(job, donor=donor), warehouse, Journal(progress)))
            on_finish(finished[-1])
    return finished


def _load_model(location: Location | Run, definition: Definition) -> Model:
    model = location.model if isinstance(location, Run) else Model.load(Path(location))
    method_for(definition).check_model(model)
    return model


def _folders(definitions: list[Definition], out: Location | None) -> list[Path]:
    if out is not None and len(definitions) == 1:
        return [Path(out)]
    ids = [definition.cohort_id for definition in definitions]
    if repeated := [id for id in ids if ids.count(id) > 1]:
        raise InputError(f"Two of the definitions have the cohort_id {repeated[0]}.")
    names = [re.sub(r"[\W_]+", "_", item.name.lower()).strip("_")[:60] for item in definitions]
    return [
        Path(out or "runs") / (name if name and names.count(name) == 1 else f"{name}_{id}")
        for name, id in zip(names, ids, strict=True)
    ]


def execute(
    job: Job,
    warehouse: Warehouse,
    journal: Journal,
    write: Callable[[Results, Publication], None] = publish,
) -> Run:
    """Run one job. `write` is called inside the transaction on the result tables."""
    started, definition = datetime.now(UTC), job.definition
    with replacing(job.folder) as building, _destination(job, warehouse, building) as destination:
        rehearse(destination, definition)
        if job.reviews.empty and job.model is None and (job.folder / LABELS).exists():
            journal.warn(f"The reviews in this folder are not used. Add --labels {job.folder}.")
        _seed_store(job, building)
        with open_store(building / STORE) as store:
            with journal.stage("Looking up the concepts"):
                extraction = Extraction(
                    definition, warehouse, store, journal, job.results_schema, job.companions
                )
            like = job.model and job.model.features
            families = chosen_families(definition, method_for(definition).extra_families, like)
            population = find_population(extraction, families=families)
            scored = score_population(population, job.reviews, job.model, job.seed, job.folder)
            probability = scored.scores["probability"].to_numpy()
            store.lend("score", {"unit": np.arange(len(probability)), "probability": probability})
            mentions = store.arrow("store/note_nlp")
        record = describe_run(population, scored, started) | {
            "seed": job.seed,
            "fitted": job.model is None,
            "transfer": job.model and describe_transfer(job.model, scored.inputs),
            "results": {"schema": destination.schema, "cohort_table": job.cohort_table},
        }
        with journal.stage("Saving the run"):
            _save(scored, building)
            _write_record(record, building)
        with journal.stage("Writing the report"):
            write_report(built := Run(building))
            if (candidates := built.candidates) is not None:
                candidates.to_csv(building / CANDIDATES, index=False)
        # The folder is whole by now, so a full disk can't leave it behind the result tables.
        dated = scored.scores.join(scored.units[["start_date", "end_date"]])
        with journal.stage("Writing the result tables"), destination.transaction() as results:
            write(results, Publication(definition, record, dated, mentions))
        with suppress(OSError):  # this adds only the last timings
            _write_record(record, building)
    return Run(job.folder)


@contextmanager
def _destination(job: Job, warehouse: Warehouse, building: Path) -> Iterator[Destination]:
    if job.results_schema is not None:
        schema = find_schema(warehouse.database, job.results_schema)
        yield Destination(warehouse.database, schema, job.cohort_table)
        return
    for earlier in job.folder.glob(f"{RESULTS}*"):  # with its write-ahead log, if it has one
        shutil.copyfile(earlier, building / earlier.name)
    with closing(DuckDB(building / RESULTS, writable=True)) as database:
        yield Destination(database, None, job.cohort_table)


def _seed_store(job: Job, building: Path) -> None:
    """Start from an earlier store. Its ledger shows which of its rows still hold."""
    for earlier in (job.folder / STORE, job.donor):
        if earlier and earlier.exists():
            shutil.copyfile(earlier, building / STORE)
            if is_current(building / STORE):
                return
            (building / STORE).unlink()


def _save(scored: Scored, building: Path) -> None:
    scored.scores.to_parquet(building / SCORES)
    scored.units.to_parquet(building / UNITS)
    scored.inputs.save(building)
    (building / FILE_NAME).write_bytes(scored.model.to_bytes())


def _write_record(record: dict[str, Any], building: Path) -> None:
    draft = building / f"{RECORD}.draft"
    draft.write_text(json.dumps(record, indent=1), encoding="utf-8")
    draft.replace(building / RECORD)
