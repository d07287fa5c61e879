"""Run definitions against a warehouse: read and check the user's files, and choose the folders."""

import re
from collections.abc import Callable, Sequence
from os import PathLike
from pathlib import Path

from omop_pheno.definition import Definition, load_definition
from omop_pheno.errors import InputError
from omop_pheno.pipeline.batch import execute_all
from omop_pheno.pipeline.job import Job
from omop_pheno.pipeline.methods import method_for
from omop_pheno.publish.schema import COHORT
from omop_pheno.runs.folder import Run
from omop_pheno.runs.labels import Labels, read_reviews
from omop_pheno.runs.model import Model
from omop_pheno.warehouse import Source

Location = str | PathLike[str]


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

    def keep(run: Run) -> None:
        finished.append(run)
        on_finish(run)

    with source.open() as warehouse:
        execute_all(jobs, warehouse, progress, keep)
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
