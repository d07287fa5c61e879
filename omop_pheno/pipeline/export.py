"""Write runs into a folder for a study or another site. It holds patient data only on request."""

import json
from collections.abc import Sequence
from contextlib import ExitStack, suppress
from os import PathLike
from pathlib import Path
from typing import Literal

import pandas as pd
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet
import yaml

from omop_pheno.definition import Definition
from omop_pheno.errors import InputError
from omop_pheno.features.vocabulary import Vocabulary
from omop_pheno.journal import Journal
from omop_pheno.pipeline.concept_sets import concept_sets
from omop_pheno.pipeline.standalone import standalone
from omop_pheno.publish.cohort import cohort_eras
from omop_pheno.publish.cohort_set import cohort_set_files
from omop_pheno.publish.results import as_table
from omop_pheno.publish.schema import COHORT, SCORE
from omop_pheno.runs.folder import Run
from omop_pheno.runs.formats import FORMAT_VERSION, check_format
from omop_pheno.runs.model import FILE_NAME
from omop_pheno.version import __version__
from omop_pheno.warehouse import Source

MANIFEST, PATIENT_DATA = "export.json", "patient_data"


def export(
    runs: Sequence[str | PathLike[str] | Run],
    to: str | PathLike[str],
    *,
    threshold: float | None = None,
    data: Literal["csv", "parquet"] | None = None,
    source: Source | None = None,
    results_schema: str | None = None,
    journal: Journal | None = None,
) -> list[Path]:
    """Return the files written. `source` serves only to list each concept's codes in full."""
    warn = (journal or Journal()).warn
    opened = [run if isinstance(run, Run) else Run(run) for run in runs]
    ids = [run.definition.cohort_id for run in opened]
    if repeated := [id for id in ids if ids.count(id) > 1]:
        raise InputError(f"Two of the runs have the cohort_id {repeated[0]}. Export them apart.")
    if threshold is not None and not 0 <= threshold <= 1:
        raise InputError("The threshold is a probability, between 0 and 1.")

    files: dict[str, str | bytes] = {**cohort_set_files(opened, threshold, results_schema)}
    with ExitStack() as stack:
        vocabulary = Vocabulary(stack.enter_context(source.open())) if source else None
        for id, run in zip(ids, opened, strict=True):
            if not (results_schema or run.record["results"]["schema"]):
                warn(
                    f"Cohort {id}'s result tables are not in the warehouse. Its SQL looks for them "
                    "in the study's cohort schema: run with --results-schema to put them there."
                )
            for name, expression in concept_sets(run, vocabulary, warn).items():
                files[f"concept_sets/{id}/{name}.json"] = json.dumps(expression, indent=2)
            files[f"models/{id}/{FILE_NAME}"] = (run.folder / FILE_NAME).read_bytes()
            files[f"models/{id}/definition.yaml"] = _definition_yaml(run.definition)
            if data:
                for name, rows in _patient_tables(run, threshold).items():
                    files[f"{PATIENT_DATA}/{id}/{name}.{data}"] = _serialize(rows, data)
    return _write(Path(to), files)


def _definition_yaml(definition: Definition) -> str:
    dictionary = definition.dictionary
    if isinstance(dictionary, Path) and dictionary.suffix.lower() == ".rrf":
        # UMLS is licensed to each site, so the other one brings its own.
        document = definition.portable() | {"dictionary": "MRCONSO.RRF"}
    else:
        document = standalone(definition)
    return yaml.safe_dump(document, sort_keys=False, allow_unicode=True, default_flow_style=False)


def _patient_tables(run: Run, threshold: float | None) -> dict[str, pa.Table]:
    scores: pd.DataFrame = run.scores.join(run.units[["start_date", "end_date"]])
    if threshold is not None:
        scores["in_cohort"] = (scores["probability"] >= threshold) & scores["start_date"].notna()
    ids = {"cohort_definition_id": run.definition.cohort_id, "run_id": run.record["run_id"]}
    return {
        "cohort": as_table(COHORT, cohort_eras(scores[scores["in_cohort"]]), **ids),
        "scores": as_table(SCORE, scores, **ids),
    }


def _serialize(rows: pa.Table, kind: str) -> bytes:
    sink = pa.BufferOutputStream()
    (pyarrow.csv.write_csv if kind == "csv" else pyarrow.parquet.write_table)(rows, sink)
    return sink.getvalue().to_pybytes()


def _write(folder: Path, files: dict[str, str | bytes]) -> list[Path]:
    """Replace an earlier export whole, and touch nothing else."""
    if folder.is_file():
        raise InputError(f"{folder} is a file. --to takes a folder.")
    earlier = _earlier_files(folder)
    for name in files.keys() - earlier:
        if (folder / name).exists():
            raise InputError(f"{folder} has a {name} that no export wrote. Use another --to.")
    folder.mkdir(parents=True, exist_ok=True)
    _write_manifest(folder, earlier | files.keys())  # so that an export cut short can be repeated
    for name in earlier:
        _remove(folder, name)
    for name, content in files.items():
        path, is_private = folder / name, name.startswith(PATIENT_DATA)
        path.parent.mkdir(0o700 if is_private else 0o777, parents=True, exist_ok=True)
        path.touch(0o600 if is_private else 0o666)
        path.write_bytes(content.encode() if isinstance(content, str) else content)
    _write_manifest(folder, set(files))
    return [folder / name for name in files]


def _remove(folder: Path, name: str) -> None:
    """Remove a file, and the folders that held nothing else."""
    (folder / name).unlink(missing_ok=True)
    with suppress(OSError):
        for parent in Path(name).parents[:-1]:
            (folder / parent).rmdir()


def _earlier_files(folder: Path) -> set[str]:
    if not (manifest := folder / MANIFEST).exists():
        return set()
    try:
        document = json.loads(manifest.read_bytes())
        version, names = document["format_version"], set(document["files"])
    except ValueError, LookupError, TypeError:
        raise InputError(f"{manifest} is not an export's. Use another --to.") from None
    check_format(version, f"The export in {folder}")
    return {name for name in names if (folder / name).resolve().is_relative_to(folder.resolve())}


def _write_manifest(folder: Path, names: set[str]) -> None:
    document = {"format_version": FORMAT_VERSION, "omop_pheno": __version__, "files": sorted(names)}
    (folder / MANIFEST).write_text(json.dumps(document, indent=1), encoding="utf-8")
