"""The life of a row in pheno_job: due, claimed by one worker, and then finished or failed."""

import json
from collections.abc import Collection
from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Any

from omop_pheno.errors import InputError, PhenoError
from omop_pheno.pipeline.record import run_id_at
from omop_pheno.publish.results import Destination, Results
from omop_pheno.publish.schema import DEFAULTS, JOB, RUN, TABLES
from omop_pheno.publish.write import now, run_row
from omop_pheno.refresh.timing import back_off
from omop_pheno.warehouse import Database
from omop_pheno.warehouse.cdm import find_schema

RUNNING, DONE, SKIPPED, FAILED = "running", "done", "skipped", "failed"
_INTERRUPTED = "The worker stopped before this run ended. The earlier results were kept."


def job_tables(database: Database, results_schema: str | None) -> Destination:
    if results_schema is None:
        raise InputError("Jobs are kept in the warehouse's result tables. Add --results-schema.")
    return Destination(database, find_schema(database, results_schema))


def due_jobs(results: Results, moment: datetime) -> list[int]:
    """Return cohort ids, the longest overdue first."""
    rows = results.fetch("due_jobs", moment=moment).to_pylist()
    if any(row["next_run_at"] is None for row in rows):
        results.execute("date_requests", moment=moment)
    due = sorted((row["next_run_at"] or moment, row["cohort_definition_id"]) for row in rows)
    return list(dict.fromkeys(cohort_id for _, cohort_id in due))


def read_job(
    results: Results, cohort_id: int, columns: Collection[str] = TABLES[JOB].keys()
) -> dict[str, Any] | None:
    """Return a job's row, with defaults where it has NULL."""
    for row in results.fetch(
        "job_rows", name=JOB, cohort_id=cohort_id, columns=columns
    ).to_pylist():
        return {key: DEFAULTS[JOB].get(key) if row[key] is None else row[key] for key in row}
    return None


@dataclass(frozen=True)
class Claim:
    """One attempt at a job. Its start, kept in the job's row, shows whose job it is now."""

    row: dict[str, Any]  # as it was before
    started_at: datetime

    @property
    def cohort_id(self) -> int:
        return self.row["cohort_definition_id"]

    @classmethod
    def take(cls, results: Results, cohort_id: int, moment: datetime) -> Claim | None:
        """Mark a job as running, if it is still due. The caller holds its lock."""
        row = read_job(results, cohort_id)
        if row is None or not row["enabled"] or (row["next_run_at"] or moment) > moment:
            return None
        if row["status"] == RUNNING:
            cls(row, row["started_at"] or moment).log(results, FAILED, _INTERRUPTED)
        started = now()
        # It stays due, so a killed worker's job is taken up at once, but after the others.
        values = {"status": RUNNING, "message": None, "started_at": started, "next_run_at": started}
        results.execute("update_job", cohort_id=cohort_id, values=values, seen={})
        return cls(row, started)

    def holds(self, results: Results) -> bool:
        row = read_job(results, self.cohort_id, ("status", "started_at"))
        return row == {"status": RUNNING, "started_at": self.started_at}

    def finish(
        self,
        results: Results,
        status: str,
        message: str,
        next_run_at: datetime,
        fingerprint: dict[str, str],
        model_id: int | None,
    ) -> None:
        if not self.holds(results):
            raise PhenoError(
                "The job was deleted, or taken over by another worker, while it ran. "
                "Nothing was written."
            )
        self._update(
            results,
            status=status,
            message=message,
            next_run_at=next_run_at,
            fingerprint=json.dumps(fingerprint),
            model_id=model_id,
            failure_count=0,
            **({"accept_shrink": 0} if self.row["accept_shrink"] else {}),
        )

    def fail(self, results: Results, message: str) -> None:
        if self.holds(results):
            count = max(self.row["failure_count"], 0) + 1
            retry_at = now() + back_off(count)
            self._update(
                results, status=FAILED, message=message, failure_count=count, next_run_at=retry_at
            )
            self.log(results, FAILED, message)

    def log(self, results: Results, status: str, message: str) -> None:
        """Add a run that wrote no results to pheno_run."""
        run_id = run_id_at(self.started_at.replace(tzinfo=UTC))
        row = run_row(run_id, self.cohort_id, self.started_at, status)
        results.insert_row(RUN, **row, message=message)

    def _update(self, results: Results, **values: Any) -> None:
        # A request for another run, or for another model, may have come in meanwhile.
        seen = {"next_run_at": self.started_at, "model_id": self.row["model_id"]}
        results.execute("update_job", cohort_id=self.cohort_id, values=values, seen=seen)
