"""Write a run's report."""

import json
from os import PathLike
from pathlib import Path

import pandas as pd

from omop_pheno.evaluation.charts import Group, find_groups, reviewed
from omop_pheno.evaluation.record import EVALUATION, Evaluation
from omop_pheno.pipeline.evaluate import assess
from omop_pheno.report.page import describe_page
from omop_pheno.report.render import render
from omop_pheno.review.files import write_durably
from omop_pheno.runs.folder import REPORT, UNITS, Run
from omop_pheno.runs.labels import NO_LABEL


def write_report(run: Run | str | PathLike[str]) -> Path:
    """Write report.html into the run's folder, and return its path."""
    run = run if isinstance(run, Run) else Run(run)
    reviews, evaluation = best_reviews(run), _evaluation_of(run)
    assessment = evaluation["assessment"] if evaluation else None
    if assessment is None and reviews is not None:
        assessment = assess(run)
    page = describe_page(run, reviews, assessment, evaluation)
    write_durably(run.folder / REPORT, render(REPORT, **page))
    return run.folder / REPORT


def best_reviews(run: Run) -> Group | None:
    """Return the run's most trustworthy group of reviewed charts, if it has any."""
    labels = pd.read_parquet(run.folder / UNITS, columns=["label"])["label"]  # a run may be huge
    return next(find_groups(reviewed(run.units))) if (labels != NO_LABEL).any() else None


def _evaluation_of(run: Run) -> Evaluation | None:
    """An evaluation outlives a rerun, and then no longer describes the folder's scores."""
    try:
        evaluation: Evaluation = json.loads((run.folder / EVALUATION).read_bytes())
        return evaluation if evaluation["run_id"] == run.record["run_id"] else None
    except OSError, ValueError, LookupError, TypeError:
        return None
