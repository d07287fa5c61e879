"""The content of run.json: what was run, on what, and what came of it."""

import json
from datetime import datetime
from typing import Any

import pandas as pd

from omop_pheno.definition import Definition
from omop_pheno.features.population import Population
from omop_pheno.pipeline.scoring import Scored
from omop_pheno.runs.formats import FORMAT_VERSION, versions
from omop_pheno.runs.labels import NO_LABEL, for_fitting


def run_id_at(started: datetime) -> int:
    """Microseconds since 1970: ordered in time, and small enough for R's doubles."""
    return round(started.timestamp() * 1e6)


def describe_extraction(population: Population, started: datetime) -> dict[str, Any]:
    """Its warnings and timings are the journal's own, and grow with the run."""
    extraction, warehouse = population.extraction, population.extraction.warehouse
    return {
        "format_version": FORMAT_VERSION,
        "run_id": run_id_at(started),
        "started_at": started.isoformat(),
        "versions": versions(),
        "definition": extraction.definition.to_json(),
        "warehouse": {"source": warehouse.database.label} | warehouse.versions(),
        "table_rows": warehouse.table_rows(),
        "matrix_key": extraction.matrix_key,
        "entry_rule": _entry_rule(extraction.definition),
        "attrition": population.attrition,
        "warnings": extraction.journal.warnings,
        "timings": extraction.journal.timings,
        "matches": _rows(population.matches),
    }


def describe_scores(scored: Scored) -> dict[str, Any]:
    members = scored.scores[scored.scores["in_cohort"]]
    return {
        "fit_key": scored.fit_key,
        "threshold": scored.threshold,
        "units_scored": len(scored.scores),
        "cohort_units": len(members),
        "cohort_count": members["person_id"].nunique(),
        "no_entry_count": scored.no_entry_count,
        "labels_used": int((for_fitting(scored.units)["label"] != NO_LABEL).sum()),
        "diagnostics": {title: _rows(table) for title, table in scored.diagnostics.items()},
    }


def _rows(table: pd.DataFrame) -> list[dict[str, Any]]:
    return json.loads(table.to_json(orient="records"))


def _entry_rule(definition: Definition) -> str:
    if definition.unit == "visit":
        return "the start of the visit"
    if definition.as_of:
        return f"the cut-off date, {definition.as_of}"
    if concepts := definition.entry_concepts:
        return f"the first record of {' or '.join(concepts)} inside an observation period"
    if definition.from_cohort:
        return f"the entry into {definition.from_cohort.label}"
    return "the start of observation"
