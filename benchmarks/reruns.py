"""What iterating costs, through the command line, on PostgreSQL with notes."""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np

from benchmarks.cli import command, variant
from benchmarks.common import Row, show, speedup
from benchmarks.warehouses import LONG_NOTES, on_postgres, warehouse_file
from omop_pheno.definition import load_definition
from omop_pheno.runs.folder import Run
from omop_pheno.warehouse import Source

RA = "rheumatoid_arthritis"
DISEASES = (RA, "type_2_diabetes", "atrial_fibrillation", "pseudogout")
EDITED = {
    "kind": "wss_dl",
    "silver": {"method": "map", "surrogates": ["count(ra_code)", "days(ra_text)"]},
}
SCOPES = {  # the population, and the same after an edit
    "everyone": (None, "age > 30"),
    "people with a code": ("count(ra_code) >= 1", "count(ra_code) >= 1 and age > 30"),
}


def reruns(source: Source, folder: Path, scope: str) -> Iterator[Row]:
    out, (population, narrower) = folder / scope, SCOPES[scope]

    def seconds(*options: object, **keys: object) -> float:
        file = variant(RA, folder / "definition.yaml", **{"population": population} | keys)
        return command("run", file, "--out", out, *options, source=source).seconds

    first = seconds()
    after = {"editing the silver label's rule": seconds(engine=EDITED)}
    charts = Run(out).scores.sample(40, random_state=0)
    labels = np.random.default_rng(0).random(40) < charts["probability"]
    charts.assign(label=labels)[["person_id", "label"]].to_csv(folder / "labels.csv", index=False)
    after["adding labels"] = seconds("--labels", folder / "labels.csv", engine=EDITED)
    after["editing the population's rule"] = seconds(engine=EDITED, population=narrower)
    for change, again in after.items():
        yield speedup(f"A rerun after {change}, scoring {scope}", again, "the first run", first, 5)


def ten_phenotypes(source: Source, folder: Path) -> Row:
    """Four diseases, each in two or three groups of patients."""
    files = []
    for number in range(10):
        disease, group = DISEASES[number % 4], ["age > 0", "female", "age > 50"][number // 4]
        keys = {"population": f"({load_definition(disease).population.text}) and {group}"}
        keys |= {"name": f"Phenotype {number}", "cohort_id": number}
        files.append(variant(disease, folder / f"{number}.yaml", **keys))
    apart = sum(
        command("run", file, "--out", file.with_suffix(""), source=source).seconds for file in files
    )
    together = command("run", *files, "--out", folder / "together", source=source).seconds
    return speedup("Ten phenotypes in one `run`", together, "ten runs", apart, 3)


def measure() -> Iterator[Row]:
    file = warehouse_file(100_000, **LONG_NOTES)
    with on_postgres(file) as source, TemporaryDirectory() as folder:
        for scope in SCOPES:
            yield from reruns(source, Path(folder), scope)
        yield ten_phenotypes(source, Path(folder))


if __name__ == "__main__":
    show(measure())
