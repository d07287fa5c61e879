"""Tell whether a folder's last matrix was built from the same things, and so still holds."""

from collections.abc import Collection
from pathlib import Path
from zipfile import BadZipFile

import pandas as pd

from omop_pheno.errors import PhenoError
from omop_pheno.features.digest import digest
from omop_pheno.features.families import Request
from omop_pheno.features.vocabulary import Vocabulary
from omop_pheno.resources import bundled
from omop_pheno.runs.folder import STORE, Run
from omop_pheno.runs.formats import versions
from omop_pheno.runs.inputs import Inputs

MIN_UNITS = 20_000  # a smaller matrix is built about as quickly as it is checked

# The ledger stands for all that was pulled or read. The others are worked out in each run.
_TABLES = ("ledger", "common_word", "scope", "coded_record", "mention", "record")
# These bear on the matrix only through the request and those tables.
_ELSEWHERE = {"name", "description", "cohort_id", "population", "engine", "threshold", "labels"}


def basis_of(request: Request, families: Collection[str]) -> str:
    """Hash all that the cells depend on, once each family has made its pulls and look-ups."""
    extraction, store = request.extraction, request.extraction.store
    files = [*Path(__file__).parent.glob("*.py"), *bundled("sql").rglob("*.sql")]
    dictionary = [] if extraction.dictionary is None else [extraction.dictionary]
    return digest(
        versions(),
        [file.read_text(encoding="utf-8") for file in sorted(files)],
        {
            key: part
            for key, part in extraction.definition.to_json().items()
            if key not in _ELSEWHERE
        },
        [sorted(families), request.left_out, request.hidden, extraction.has_text],
        [store.content_hash(rows) for rows in (*_TABLES, *dictionary)],
        sorted(
            (sql, store.content_hash(rows)) for sql, rows in extraction.warehouse.answers.items()
        ),
    )


def matrix_key(basis: str, features: pd.DataFrame, vocabulary: Vocabulary) -> str:
    """Add the columns' names, which are looked up only once the columns are known."""
    return digest(basis, sorted(vocabulary.names(features["concept_id"].dropna()).items()))


def earlier_inputs(folder: Path, basis: str, vocabulary: Vocabulary) -> Inputs | None:
    if not (folder / STORE).exists():  # it was removed so that all is pulled afresh
        return None
    try:
        earlier = Run(folder)
        key = matrix_key(basis, Inputs.load_features(folder), vocabulary)
        return earlier.inputs if earlier.record.get("matrix_key") == key else None
    except PhenoError, OSError, ValueError, BadZipFile:  # what is lost or damaged is built anew
        return None
