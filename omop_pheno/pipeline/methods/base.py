"""What the pipeline asks of every kind of engine."""

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
import pandas as pd

from omop_pheno.definition import Definition
from omop_pheno.errors import InputError
from omop_pheno.features.population import Population
from omop_pheno.runs.inputs import Inputs
from omop_pheno.runs.model import Model


class Method(ABC):
    """Only `prepare` sees the warehouse, so the rest can be repeated from a run folder.

    `units` is the run's table of units, with age, sex, `label` and `weight`. Held-out labels are
    already gone from it.
    """

    relabels = False  # whether `relabel` is offered
    extra_families: tuple[str, ...] = ()  # of features, beside the usual ones

    def __init__(self, definition: Definition) -> None:
        self.definition = definition

    def libraries(self, fits_anew: bool) -> list[str]:
        """Name the slow imports to come, which can be made while the warehouse works."""
        return ["sklearn.base"]

    @abstractmethod
    def prepare(self, population: Population, units: pd.DataFrame, model: Model | None) -> Inputs:
        """Evaluate the engine's rules and build its matrix: to fit on, or for a model to score."""

    @abstractmethod
    def fit(self, inputs: Inputs, units: pd.DataFrame, seed: int) -> Any:
        """Return an estimator that has `threshold_` and `notes_`."""

    def relabel(self, estimator: Any, inputs: Inputs, units: pd.DataFrame) -> Any:
        """Return what `fit` would, given an estimator that had these inputs and other labels."""
        raise NotImplementedError

    @abstractmethod
    def score(self, estimator: Any, inputs: Inputs) -> pd.DataFrame:
        """Return each unit's `probability`, and any other columns for scores.parquet."""

    def passes(self, scores: pd.DataFrame, threshold: float) -> np.ndarray:
        return scores["probability"].to_numpy() >= threshold

    def diagnostics(
        self, estimator: Any, inputs: Inputs, units: pd.DataFrame
    ) -> dict[str, pd.DataFrame]:
        """Return tables for the report, by title. They hold no ids."""
        return {}

    def check_model(self, model: Model) -> None:
        """Refuse a model that was fitted for another kind of definition."""
        ours = f"{self.definition.engine.kind} for {self.definition.unit}s"
        if ours != (its := f"{model.kind} for {model.unit}s"):
            raise InputError(f"The model is {its}, but the definition asks for {ours}.")
