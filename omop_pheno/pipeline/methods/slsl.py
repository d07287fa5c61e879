"""SLSL: learn a rare disease from records as they stood before anyone thought of it."""

from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse

from omop_pheno import engines
from omop_pheno.definition import Definition
from omop_pheno.definition.slsl import SlslEngine
from omop_pheno.errors import InputError
from omop_pheno.features.journey import JOURNEY_FAMILIES
from omop_pheno.features.matrix import build_matrix
from omop_pheno.features.population import Population
from omop_pheno.pipeline.methods.base import Method
from omop_pheno.pipeline.methods.matching import match_controls
from omop_pheno.rules.logic import required_concepts
from omop_pheno.runs.inputs import Inputs
from omop_pheno.runs.labels import NO_LABEL
from omop_pheno.runs.model import Model

_PRIOR = "prior: "
_MIMICS = 1_000
_CONTROLS = 3_000


class SlslMethod(Method):
    """`signals` marks the training sets, and `extra["cut"]` holds their records up to the cut."""

    extra_families = ("words", *JOURNEY_FAMILIES)

    def __init__(self, definition: Definition) -> None:
        super().__init__(definition)
        assert isinstance(definition.engine, SlslEngine)
        self.engine = engine = definition.engine
        self.rules = {
            "confirmed": engine.confirmed,
            "suspected": engine.suspected,
            "mimic": engine.mimics,
        }
        self.risks = {f"{_PRIOR}{r.times:g} times among {r.among.text}": r for r in engine.prior}

    def check_model(self, model: Model) -> None:
        super().check_model(model)
        fitted = [name for name in model.signals if name.startswith(_PRIOR)]
        if set(fitted) != set(self.risks):
            its = "; ".join(name.removeprefix(_PRIOR) for name in fitted) or "none"
            raise InputError(f"The definition's `prior` must be the model's, which is: {its}.")

    def libraries(self, fits_anew: bool) -> list[str]:
        return ["sklearn.ensemble", *["cvxpy"] * fits_anew]

    def prepare(self, population: Population, units: pd.DataFrame, model: Model | None) -> Inputs:
        signals = self._signals(population).assign(review=units["label"].to_numpy())
        is_positive = (signals["confirmed"] | signals["suspected"] | (units["label"] == 1)).values
        if model is None and not is_positive.any():
            raise InputError(
                f"{self.definition.locate('engine')}: No one is confirmed, suspected or labelled "
                "a case, so there is no one to learn from. Widen `suspected`, give --labels, or "
                "score with another run's model by --model."
            )
        left_out = sorted({name for rule in self.rules.values() if rule for name in rule.concepts})
        whole = build_matrix(
            population,
            left_out=left_out,
            extra_families=self.extra_families,
            like=model and model.features,
        )
        if model is not None:
            return Inputs(whole.values, whole.features, signals)

        cases = self._case_cutoffs(population, is_positive)
        if unseen := (cases <= units["first_record"][is_positive]).sum():
            population.extraction.journal.warn(
                f"{unseen} of the {len(cases)} cases and suspects have no record from before the "
                "disease was first thought of, so nothing can be learnt from them."
            )
        is_free = ~units["person_id"].isin(units["person_id"][is_positive]).to_numpy()
        is_mimic = signals["mimic"].to_numpy()
        controls = [
            match_controls(units, cases, is_free & pool, -(-count // len(cases)))
            for pool, count in ((is_mimic, _MIMICS), (~is_mimic, _CONTROLS))
        ]
        cutoffs = pd.concat([cases, *controls]).sort_index()
        cut = build_matrix(population, left_out=left_out, cutoffs=cutoffs, like=whole.features)
        signals["is_cut"] = signals.index.isin(cutoffs.index)
        signals["control"] = signals["is_cut"] & ~is_positive
        extra = {"cut": _picker(signals["is_cut"].to_numpy()).T.tocsr() @ cut.values}
        return Inputs(whole.values, whole.features, signals, extra)

    def _signals(self, population: Population) -> pd.DataFrame:
        holds = population.columns.holds
        signals = pd.DataFrame(
            {name: holds(rule) if rule else False for name, rule in self.rules.items()},
            index=range(len(population.units)),
        )
        signals["suspected"] &= ~signals["confirmed"]
        for name, risk in self.risks.items():
            signals[name] = holds(risk.among)
        return signals

    def _relative_risk(self, signals: pd.DataFrame) -> np.ndarray:
        times = np.array([risk.times for risk in self.risks.values()])
        return np.prod(times ** signals[list(self.risks)].to_numpy(float), axis=1)

    def _case_cutoffs(self, population: Population, is_positive: np.ndarray) -> pd.Series:
        """Cut at the first thought of the disease. A record that has none stays whole."""
        rules = [rule for rule in (self.engine.confirmed, self.engine.suspected) if rule]
        concepts = [name for rule in rules for name in required_concepts(rule.tree)]
        first = population.extraction.store.frame("features/first_dates", concepts=concepts)
        ends = population.units["last_record"] + pd.Timedelta(days=1)
        return first["first_date"].fillna(ends)[is_positive]

    def fit(self, inputs: Inputs, units: pd.DataFrame, seed: int) -> Any:
        signals, labels = inputs.signals, units["label"].to_numpy()
        if "cut" not in inputs.extra:
            raise InputError("This run only applied a model, so it has no training sets to fit on.")
        # A chart review overrules the codes.
        y = np.where((labels == NO_LABEL) & signals["confirmed"], 1, labels)
        noisy = np.select([signals["suspected"], signals["control"]], [1, 0], NO_LABEL)
        uncut = _picker((y != NO_LABEL) & ~signals["is_cut"].to_numpy())
        estimator = engines.SLSL(self.engine.prevalence, random_state=seed)
        return estimator.fit(
            inputs.matrix,
            y,
            noisy=noisy,
            earlier=inputs.extra["cut"] + uncut.T @ (uncut @ inputs.matrix),
            relative_risk=self._relative_risk(signals),
        )

    def score(self, estimator: Any, inputs: Inputs) -> pd.DataFrame:
        scores = estimator.predict_parts(inputs.matrix, self._relative_risk(inputs.signals))
        rank = scores["probability"].rank(method="first", ascending=False).astype("int64")
        signals = inputs.signals
        unreviewed = signals["review"] == NO_LABEL
        return scores.assign(
            rank=rank,
            confirmed=signals["confirmed"] & unreviewed | (signals["review"] == 1),
            suspected=signals["suspected"] & unreviewed,
        )

    def diagnostics(
        self, estimator: Any, inputs: Inputs, units: pd.DataFrame
    ) -> dict[str, pd.DataFrame]:
        return {"Safe combination": estimator.combination()}


def _picker(chosen: np.ndarray) -> sparse.csr_matrix:
    """Return the matrix that takes the chosen rows. Its transpose puts them back in place."""
    return sparse.identity(len(chosen), np.float32, format="csr")[chosen]
