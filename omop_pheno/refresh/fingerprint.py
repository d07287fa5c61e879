"""What a job's results stand on, as named hashes. They are kept in its row, not on a worker."""

import json
from typing import Any

from omop_pheno.features.digest import digest
from omop_pheno.publish.results import Results
from omop_pheno.publish.schema import COHORT, COHORT_DEFINITION, NOTE_NLP, SCORE, TABLES
from omop_pheno.refresh.settings import Settings
from omop_pheno.refresh.stored import model_hash
from omop_pheno.version import __version__

Fingerprint = dict[str, str]

# Parts that someone changes on purpose, and after which the cohort may well be another size.
CHOSEN = {"definition", "settings", "model"}
_HASHED = {
    COHORT: ("subject_id", "cohort_start_date", "cohort_end_date"),
    COHORT_DEFINITION: ("cohort_definition_name",),
    SCORE: tuple(TABLES[SCORE]),
    NOTE_NLP: ("note_nlp_id", "note_id", "term_modifiers"),
}


def of_job(settings: Settings, labels: list[dict[str, Any]]) -> Fingerprint:
    return {
        "definition": digest(settings.definition.to_json()),
        "settings": digest(settings.refit, settings.seed, settings.cohort_table),
        "labels": digest(labels),
        "release": __version__,
    }


def of_results(results: Results, settings: Settings, model_id: int | None) -> Fingerprint:
    """Hash what a run writes: its rows, and the model that the next run would score with."""
    rows = [
        results.fetch(
            "row_hashes",
            name=name,
            cohort_id=settings.definition.cohort_id,
            kinds={column: TABLES[name][column].rstrip("*") for column in columns},
        ).to_pylist()
        for name, columns in _HASHED.items()
    ]
    model = None if settings.refit else model_hash(results, model_id)
    return {"model": digest(model), "result rows": digest(rows)}


def read_fingerprint(text: str | None) -> Fingerprint:
    """Anything unreadable counts as no fingerprint, so the job runs."""
    try:
        found = json.loads(text or "")
    except ValueError:
        return {}
    return found if isinstance(found, dict) else {}


def differences(before: Fingerprint, after: Fingerprint) -> list[str]:
    return [name for name in after | before if before.get(name) != after.get(name)]
