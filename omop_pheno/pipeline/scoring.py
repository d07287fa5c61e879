"""From a population to scores: fit a model or apply one, and cut the cohort."""

from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pandas as pd

from omop_pheno.definition import Definition
from omop_pheno.errors import InputError, PhenoError
from omop_pheno.features.population import Population
from omop_pheno.journal import Journal
from omop_pheno.pipeline.methods import method_for
from omop_pheno.pipeline.reuse import earlier_estimator, fit_key
from omop_pheno.runs.inputs import Inputs
from omop_pheno.runs.labels import for_fitting, label_units
from omop_pheno.runs.model import Model
from omop_pheno.runs.splits import assign_splits


class Prepared(NamedTuple):
    units: pd.DataFrame
    inputs: Inputs


@dataclass(frozen=True)
class Scored:
    units: pd.DataFrame
    inputs: Inputs
    model: Model
    threshold: float
    scores: pd.DataFrame
    no_entry_count: int
    diagnostics: dict[str, pd.DataFrame]
    fit_key: str | None


def prepare(population: Population, reviews: pd.DataFrame, model: Model | None) -> Prepared:
    definition, journal = population.extraction.definition, population.extraction.journal
    if population.units.empty:
        raise InputError(
            f"No {definition.unit} is in the population, so there is nothing to score. "
            "`omop-pheno check` shows what each concept matches."
        )
    units = label_units(_with_splits(population), reviews, definition.unit, journal.warn)
    return Prepared(units, method_for(definition).prepare(population, for_fitting(units), model))


def score(
    definition: Definition,
    prepared: Prepared,
    model: Model | None,
    seed: int,
    folder: Path,
    journal: Journal,
) -> Scored:
    """`folder` may hold an earlier run, whose label-free stages serve again if they still hold."""
    units, inputs = prepared
    method, visible = method_for(definition), for_fitting(units)
    diagnostics, key = {}, None
    if model is None:
        with journal.stage("Fitting"):
            key = fit_key(definition, inputs, seed) if method.relabels else None
            earlier = earlier_estimator(folder, key) if key else None
            estimator = (
                method.fit(inputs, visible, seed)
                if earlier is None
                else method.relabel(earlier, inputs, visible)
            )
        with journal.stage("Describing the fit"):
            diagnostics = method.diagnostics(estimator, inputs, visible)
        for note in estimator.notes_:
            journal.warn(note)
        model = Model(
            name=definition.name,
            kind=definition.engine.kind,
            unit=definition.unit,
            threshold=_or(definition.threshold, estimator.threshold_),
            signals=list(inputs.signals),
            features=inputs.features,
            estimator=estimator,
        )
    with journal.stage("Scoring"):
        parts = method.score(model.estimator, inputs)
    if not np.isfinite(parts["probability"]).all():
        raise PhenoError("The engine gave no probability for some units. Nothing was written.")

    threshold = _or(definition.threshold, model.threshold)
    passes, can_enter = method.passes(parts, threshold), units["start_date"].notna().to_numpy()
    if no_entry_count := int((passes & ~can_enter).sum()):
        journal.warn(
            f"{no_entry_count:,} {definition.unit}s pass the threshold but stay out of the cohort: "
            "they have no entry date inside an observation period."
        )
    scores = pd.concat([units[["person_id", "visit_occurrence_id"]], parts], axis="columns")
    scores.insert(3, "in_cohort", passes & can_enter)
    return Scored(units, inputs, model, threshold, scores, no_entry_count, diagnostics, key)


def _or(threshold: float | None, default: float) -> float:
    return float(default if threshold is None else threshold)


def _with_splits(population: Population) -> pd.DataFrame:
    units, splits = population.units, population.extraction.definition.splits
    favoured = np.zeros(len(units), bool)
    if splits and splits.oversample:
        favoured = population.columns.holds(splits.oversample)
    return units.join(assign_splits(units["person_id"].to_numpy(), favoured, splits))
