"""A run folder: reading one, and replacing its results so that a crash loses nothing."""

import json
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cached_property
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from filelock import FileLock, Timeout

from omop_pheno.definition import Definition, parse_definition
from omop_pheno.errors import InputError, PhenoError
from omop_pheno.runs.formats import check_format
from omop_pheno.runs.inputs import Inputs
from omop_pheno.runs.model import Model

RECORD, SCORES, UNITS = "run.json", "scores.parquet", "units.parquet"
STORE, RESULTS, REPORT, LABELS = "features.duckdb", "results.duckdb", "report.html", "labels.csv"
CANDIDATES, TOP = "candidates.csv", 20
# A new run is built in the first of these. Renaming it to the second is what commits it.
_BUILDING, _READY, _LOCK = ".building", ".ready", ".lock"


class Run:
    """A finished run. Each part is read when it is first used."""

    def __init__(self, folder: str | PathLike[str]) -> None:
        self.folder = Path(folder)
        if (self.folder / _READY).exists():
            with FileLock(self.folder / _LOCK, mode=0o600):
                _move_in(self.folder)
        try:
            self.record: dict[str, Any] = json.loads((self.folder / RECORD).read_bytes())
        except OSError, ValueError:
            raise InputError(
                f"{self.folder} is not a run folder: it has no readable {RECORD}. "
                "Give the folder that `omop-pheno run` wrote."
            ) from None
        check_format(self.record.get("format_version"), f"The run in {self.folder}")

    def __repr__(self) -> str:
        return f"Run({str(self.folder)!r})"

    @property
    def threshold(self) -> float:
        return self.record["threshold"]

    @cached_property
    def definition(self) -> Definition:
        text = json.dumps(self.record["definition"], ensure_ascii=False)
        return parse_definition(text, str(self.folder / RECORD), self.folder)

    @cached_property
    def scores(self) -> pd.DataFrame:
        """A row for each unit: its ids, `probability`, `in_cohort`, and the engine's own scores."""
        return pd.read_parquet(self.folder / SCORES)

    @property
    def candidates(self) -> pd.DataFrame | None:
        """A ranking engine's units down to its threshold, and at least the top 20, best first."""
        if "rank" not in self.scores:
            return None
        listed = (self.scores["probability"] >= self.threshold) | (self.scores["rank"] <= TOP)
        ranked = self.scores[listed].sort_values("rank").dropna(axis="columns", how="all")
        status = np.select(
            [ranked["confirmed"], ranked["suspected"]], ["confirmed", "suspected"], "new"
        )
        columns = ["rank", "person_id", "visit_occurrence_id", "probability", "in_cohort"]
        return ranked.filter(columns).assign(status=status)

    @cached_property
    def units(self) -> pd.DataFrame:
        """The same rows, with age, sex, dates, split and label."""
        return pd.read_parquet(self.folder / UNITS)

    @cached_property
    def inputs(self) -> Inputs:
        return Inputs.load(self.folder)

    @cached_property
    def model(self) -> Model:
        return Model.load(self.folder)


@contextmanager
def replacing(folder: Path) -> Iterator[Path]:
    """Yield an empty folder, whose files replace the run's only if the block succeeds."""
    _claim(folder)
    lock = FileLock(folder / _LOCK, timeout=0, mode=0o600, thread_local=False)
    try:
        lock.acquire()
    except Timeout:
        raise PhenoError(
            f"Another run is writing to {folder}. Wait, or use another --out."
        ) from None
    building = folder / _BUILDING
    try:
        _move_in(folder)
        shutil.rmtree(building, ignore_errors=True)
        building.mkdir(0o700)
        yield building
        for file in building.iterdir():
            file.chmod(0o600)
        building.rename(folder / _READY)
        _move_in(folder)
    finally:
        shutil.rmtree(building, ignore_errors=True)
        lock.release()


def _claim(folder: Path) -> None:
    if folder.is_file():
        raise InputError(f"{folder} is a file. --out takes a folder.")
    folder.mkdir(0o700, parents=True, exist_ok=True)
    names = {path.name for path in folder.iterdir()}
    is_ours = {RECORD, UNITS} <= names or _READY in names
    if not is_ours and (taken := names & {RECORD, SCORES, UNITS, STORE, REPORT}):
        raise InputError(f"{folder} has a {min(taken)} that no run wrote. Use another --out.")
    if names <= {LABELS}:  # a folder with the user's other files keeps its own rights
        folder.chmod(0o700)


def _move_in(folder: Path) -> None:
    """Finish a committed run. A crash half-way leaves this to whoever opens the folder next."""
    if not (ready := folder / _READY).exists():
        return
    for file in ready.iterdir():
        (folder / f"{file.name}.wal").unlink(missing_ok=True)  # it would corrupt the new file
        file.replace(folder / file.name)
    ready.rmdir()
