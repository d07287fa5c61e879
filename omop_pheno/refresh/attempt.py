"""One attempt at a claimed job: skip it where nothing changed, or else run and publish it."""

from dataclasses import replace
from datetime import datetime
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

from omop_pheno.errors import InputError
from omop_pheno.journal import Journal
from omop_pheno.pipeline.methods import method_for
from omop_pheno.publish.results import Destination, Results
from omop_pheno.publish.write import Publication, last_details, publish
from omop_pheno.refresh import fingerprint, stored
from omop_pheno.refresh.guard import refuse_shrinkage
from omop_pheno.refresh.jobs import DONE, SKIPPED, Claim
from omop_pheno.refresh.settings import Settings
from omop_pheno.refresh.survey import Survey
from omop_pheno.refresh.timing import next_run
from omop_pheno.runs.folder import _BUILDING, STORE
from omop_pheno.runs.model import FILE_NAME, Model

_UNCHANGED = "Nothing changed."


class Outcome(NamedTuple):
    cohort_id: int
    status: str
    message: str
    error: Exception | None = None


class Attempt:
    def __init__(
        self, claim: Claim, tables: Destination, survey: Survey, woke_at: datetime
    ) -> None:
        self._claim, self._survey = claim, survey
        self._settings = settings = Settings.of(claim.row)
        self._destination = replace(tables, cohort_table=settings.cohort_table)
        self._next_run_at = next_run(woke_at, settings.interval)
        self._earlier = fingerprint.read_fingerprint(claim.row["fingerprint"])
        with self._destination.transaction() as results:
            self._labels = stored.label_rows(results, claim.cohort_id)
            self._last_run = last_details(results, claim.cohort_id)
            self._prints = fingerprint.of_results(results, settings, settings.model_id)
        # This comes first, because an emptied warehouse makes for less telling errors later.
        refuse_shrinkage(self._last_run.get("table_rows", {}), survey.sizes, settings.max_shrink)
        self._prints |= fingerprint.of_job(settings, self._labels)
        self._prints |= survey.hashes(settings.definition, tables.schema)
        self._changes = fingerprint.differences(self._earlier, self._prints)
        self._message = _UNCHANGED
        self.warehouse_moved = False

    def complete(self, folder: Path) -> Outcome:
        if self._changes:
            self._run(folder)
        else:
            with self._destination.transaction() as results:
                self._finish(results, SKIPPED, self._claim.row["model_id"])
                self._claim.log(results, SKIPPED, self._message)
        return Outcome(self._claim.cohort_id, DONE if self._changes else SKIPPED, self._message)

    def _run(self, folder: Path) -> None:
        from omop_pheno.pipeline.job import Job, execute  # a skipped job need not wait for these

        settings = self._settings
        job = Job(
            settings.definition,
            folder,
            stored.reviews_of(self._labels, settings.definition),
            self._load_model(),
            settings.seed,
            self._destination.schema,
            settings.cohort_table,
        )
        execute(job, self._survey.warehouse, Journal(), partial(self._write, folder))
        if self.warehouse_moved:
            (folder / STORE).unlink()  # its rows may not be those that its ledger's hashes are of

    def _load_model(self) -> Model | None:
        if (model_id := self._settings.model_id) is None:
            return None
        with self._destination.transaction() as results:
            content = stored.model_bytes(results, model_id)
        try:
            model = Model.from_bytes(content, f"Model {model_id}")
            method_for(self._settings.definition).check_model(model)
        except InputError as error:
            raise InputError(f"{error} Or set the job's model_id to NULL to fit anew.") from None
        return model

    def _write(self, folder: Path, results: Results, publication: Publication) -> None:
        """The results, the model and the job's row all change in this one transaction."""
        settings, record = self._settings, publication.record
        self._check_sizes(record)
        model_id = settings.model_id
        if model_id is None:
            fitted = (folder / _BUILDING / FILE_NAME).read_bytes()
            model_id = stored.save_model(results, self._claim.cohort_id, fitted)
        self._message = self._describe(record, model_id)
        record = record | {"model_id": model_id, "table_rows": self._survey.sizes}
        publish(results, replace(publication, record=record, message=self._message))
        self._prints |= fingerprint.of_results(results, settings, model_id)
        self._finish(results, DONE, model_id)

    def _check_sizes(self, record: dict[str, Any]) -> None:
        limit, sizes_now = self._settings.max_shrink, self._survey.sizes_now()
        refuse_shrinkage(self._survey.sizes, sizes_now, limit)
        self.warehouse_moved = sizes_now != self._survey.sizes
        if self._last_run and fingerprint.CHOSEN.isdisjoint(self._changes):
            # Whole tables may still hide a broken mapping. A new fit, though, may move the cohort.
            names = {"units_scored": "the population", "cohort_count": "the cohort"}
            if self._settings.refit and record["cohort_count"]:
                del names["cohort_count"]
            before = {name: self._last_run[key] for key, name in names.items()}
            refuse_shrinkage(before, {name: record[key] for key, name in names.items()}, limit)

    def _describe(self, record: dict[str, Any], model_id: int) -> str:
        fitted = self._settings.model_id is None
        sentences = [
            f"{record['cohort_count']:,} persons, by {'new' if fitted else 'stored'} model "
            f"{model_id}."
        ]
        if self._earlier:
            sentences.append(f"Changed: {', '.join(self._changes)}.")
            if "labels" in self._changes and not fitted:
                sentences.append("To learn from the labels, set model_id to NULL.")
        return " ".join(sentences)

    def _finish(self, results: Results, status: str, model_id: int | None) -> None:
        self._claim.finish(
            results, status, self._message, self._next_run_at, self._prints, model_id
        )
