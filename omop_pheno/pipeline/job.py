"""One definition's way from the first query to the result tables."""

import json
import shutil
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, NamedTuple

import pandas as pd
import pyarrow as pa

from omop_pheno.definition import Definition
from omop_pheno.features.extraction import Extraction
from omop_pheno.features.matrix import chosen_families
from omop_pheno.features.population import find_population
from omop_pheno.journal import Journal
from omop_pheno.pipeline.methods import method_for
from omop_pheno.pipeline.record import describe_extraction, describe_scores
from omop_pheno.pipeline.report import write_report
from omop_pheno.pipeline.scoring import Prepared, Scored, prepare, score
from omop_pheno.pipeline.transfer import describe_transfer
from omop_pheno.publish.mentions import with_probabilities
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
from omop_pheno.runs.model import FILE_NAME, Model
from omop_pheno.store import is_current, open_store
from omop_pheno.warehouse import Warehouse
from omop_pheno.warehouse.cdm import find_schema
from omop_pheno.warehouse.duck import DuckDB

Write = Callable[[Results, Publication], None]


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
    companions: Sequence[Definition] = ()  # the whole batch, which shares its scans


class Extracted(NamedTuple):
    """All that the rest of a run needs of the warehouse and the store."""

    prepared: Prepared
    mentions: pa.Table
    record: dict[str, Any]


def execute(job: Job, warehouse: Warehouse, journal: Journal, write: Write = publish) -> Run:
    with ExitStack() as unfinished:
        execution = Execution(job, warehouse, journal, unfinished)
        return execution.finish(execution.extract(), write)


class Execution:
    """A job with its folder claimed. If `unfinished` closes first, the folder stays as it was."""

    def __init__(
        self,
        job: Job,
        warehouse: Warehouse,
        journal: Journal,
        unfinished: ExitStack,
        donor: Path | None = None,
    ) -> None:
        """`donor` is a store to start from, where the folder has none of its own."""
        self.job, self._warehouse, self.journal = job, warehouse, journal
        self._started = datetime.now(UTC)
        self._held = unfinished.enter_context(ExitStack())
        self._building = self._held.enter_context(replacing(job.folder))
        self._destination = self._held.enter_context(_destination(job, warehouse, self._building))
        self.store = self._building / STORE
        rehearse(self._destination, job.definition)
        if job.reviews.empty and job.model is None and (job.folder / LABELS).exists():
            journal.warn(f"The reviews in this folder are not used. Add --labels {job.folder}.")
        _seed_store(self.store, job.folder / STORE, donor)

    def extract(self) -> Extracted:
        job, journal, method = self.job, self.journal, method_for(self.job.definition)
        with open_store(self.store) as store:
            with journal.stage("Looking up the concepts"):
                extraction = Extraction(
                    job.definition,
                    self._warehouse,
                    store,
                    journal,
                    job.results_schema,
                    job.companions,
                    job.folder,
                )
            like = job.model and job.model.features
            families = chosen_families(job.definition, method.extra_families, like)
            only_labels_differ = not job.reviews.empty and (job.folder / RECORD).exists()  # a guess
            libraries = method.libraries(fits_anew=not (job.model or only_labels_differ))
            population = find_population(extraction, families=families, libraries=libraries)
            prepared = prepare(population, job.reviews, job.model)
            record = describe_extraction(population, self._started)
            return Extracted(prepared, store.arrow("store/note_nlp"), record)

    def finish(self, extracted: Extracted, write: Write = publish) -> Run:
        """Fit, score and commit. `write` is called inside the transaction on the result tables."""
        job, journal, building = self.job, self.journal, self._building
        with self._held:
            scored = score(
                job.definition, extracted.prepared, job.model, job.seed, job.folder, journal
            )
            record = extracted.record | describe_scores(scored)
            record |= {
                "seed": job.seed,
                "fitted": job.model is None,
                "transfer": job.model and describe_transfer(job.model, scored.inputs),
                "results": {"schema": self._destination.schema, "cohort_table": job.cohort_table},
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
            mentions = with_probabilities(extracted.mentions, dated["probability"].to_numpy())
            with journal.stage("Writing the result tables"), self._destination.transaction() as to:
                write(to, Publication(job.definition, record, dated, mentions))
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


def _seed_store(store: Path, *choices: Path | None) -> None:
    """Start from an earlier store. Its ledger shows which of its rows still hold."""
    for earlier in choices:
        if earlier and earlier.exists():
            shutil.copyfile(earlier, store)
            if is_current(store):
                return
            store.unlink()


def _save(scored: Scored, building: Path) -> None:
    scored.scores.to_parquet(building / SCORES)
    scored.units.to_parquet(building / UNITS)
    scored.inputs.save(building)
    (building / FILE_NAME).write_bytes(scored.model.to_bytes())


def _write_record(record: dict[str, Any], building: Path) -> None:
    draft = building / f"{RECORD}.draft"
    draft.write_text(json.dumps(record, indent=1), encoding="utf-8")
    draft.replace(building / RECORD)
