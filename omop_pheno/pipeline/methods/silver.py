"""The engines that start from a silver label: MAP, PheNorm and WSS-DL."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from omop_pheno import engines
from omop_pheno.definition import Definition
from omop_pheno.definition.engine import DirectSilver, MixtureSilver, SilverEngine, WssDlEngine
from omop_pheno.definition.fields import rules_in
from omop_pheno.errors import InputError
from omop_pheno.features.matrix import build_matrix
from omop_pheno.features.population import Population
from omop_pheno.pipeline.methods.base import Method
from omop_pheno.rules.syntax import Rule
from omop_pheno.runs.inputs import Inputs
from omop_pheno.runs.model import Model

_ROWS_AT_ONCE = 20_000


class _Named(int):
    """A column's position, which an engine's messages show as the rule that the user wrote."""

    text: str

    def __repr__(self) -> str:
        return repr(self.text)


class SilverMethod(Method):
    """The silver label alone."""

    def __init__(self, definition: Definition) -> None:
        super().__init__(definition)
        engine = definition.engine
        assert isinstance(engine, SilverEngine | WssDlEngine)
        self.silver: MixtureSilver | DirectSilver = (
            engine.silver
            if isinstance(engine, WssDlEngine)
            else MixtureSilver(method=engine.kind, surrogates=engine.surrogates)
        )

    def check_model(self, model: Model) -> None:
        super().check_model(model)
        if model.signals != self._signal_names():
            raise InputError(
                f"The model's silver label comes from {', '.join(model.signals)}, but the "
                f"definition's from {', '.join(self._signal_names())}. Use the model's definition."
            )

    def _signal_names(self) -> list[str]:
        if isinstance(self.silver, MixtureSilver):
            texts = [rule.text for rule in self.silver.surrogates if rule.text != "utilization"]
            return [*dict.fromkeys(texts), "utilization"]
        return [" versus ".join(rule.text for _, rule in rules_in(self.silver))]

    def prepare(self, population: Population, units: pd.DataFrame, model: Model | None) -> Inputs:
        # A network that saw the silver label's own records would only copy it.
        hidden = {name for _, rule in rules_in(self.silver) for name in rule.concepts}
        matrix = build_matrix(population, hidden=sorted(hidden), like=model and model.features)
        if isinstance(self.silver, MixtureSilver):
            values = {rule.text: self._value(population, rule) for rule in self.silver.surrogates}
            signals = pd.DataFrame(values | {"utilization": units["utilization"].astype(float)})
        else:
            signals = pd.DataFrame({self._signal_names()[0]: self._direct(population, self.silver)})
        return Inputs(matrix.values, matrix.features, signals[self._signal_names()])

    def _value(self, population: Population, rule: Rule) -> np.ndarray:
        """A count of mentions says nothing about someone who has no notes."""
        values = population.columns.values(rule)
        concepts = [self.definition.concepts[name] for name in rule.concepts]
        if concepts and not any(concept.is_coded for concept in concepts):
            values[~population.units["has_notes"].to_numpy()] = np.nan
        return values

    def _direct(self, population: Population, silver: DirectSilver) -> np.ndarray:
        if silver.value:
            return self._value(population, silver.value)
        assert silver.case and silver.control
        case, control = map(population.columns.holds, (silver.case, silver.control))
        return np.where(case == control, np.nan, case)

    def _silver_model(self) -> Any:
        columns = [_Named(position) for position in range(len(self._signal_names()))]
        for column, name in zip(columns, self._signal_names(), strict=True):
            column.text = name
        if isinstance(self.silver, DirectSilver):
            return engines.DirectSilver(columns[0], self.silver.cases_are)
        kind = engines.MAP if self.silver.method == "map" else engines.PheNorm
        return kind(surrogates=columns[:-1], utilization=columns[-1])

    def table(self, inputs: Inputs) -> Any:
        """Return the estimator's X."""
        return inputs.signals.to_numpy()

    def fit(self, inputs: Inputs, units: pd.DataFrame, seed: int) -> Any:
        return self._silver_model().fit(self.table(inputs))

    def score(self, estimator: Any, inputs: Inputs) -> pd.DataFrame:
        return pd.DataFrame({"probability": estimator.predict_proba(self.table(inputs))[:, 1]})


class WssDlMethod(SilverMethod):
    relabels = True

    def libraries(self, fits_anew: bool) -> list[str]:
        assert isinstance(self.definition.engine, WssDlEngine)
        trains = fits_anew and self.definition.engine.network
        return [*super().libraries(fits_anew), *["torch"] * trains]

    def table(self, inputs: Inputs) -> sparse.csr_matrix:
        signals = sparse.csr_matrix(inputs.signals.to_numpy(np.float32))
        return sparse.hstack([signals, inputs.matrix], format="csr")

    def fit(self, inputs: Inputs, units: pd.DataFrame, seed: int) -> Any:
        assert isinstance(self.definition.engine, WssDlEngine)
        network = self.definition.engine.network
        estimator = engines.WSSDL(self._silver_model(), random_state=seed, network=network)
        return estimator.fit(self.table(inputs), units["label"], units["weight"])

    def relabel(self, estimator: Any, inputs: Inputs, units: pd.DataFrame) -> Any:
        return estimator.with_labels(self.table(inputs), units["label"], units["weight"])

    def score(self, estimator: Any, inputs: Inputs) -> pd.DataFrame:
        starts = range(0, len(inputs.signals), _ROWS_AT_ONCE)  # `table` copies the matrix
        blocks = (inputs.take(slice(start, start + _ROWS_AT_ONCE)) for start in starts)
        parts = pd.concat(map(estimator.predict_parts, map(self.table, blocks)), ignore_index=True)
        return parts.dropna(axis="columns", how="all")
