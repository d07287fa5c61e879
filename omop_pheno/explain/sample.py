"""The units that explanations are learnt from, with their features and the model's verdict."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import cache, cached_property

import numpy as np
import pandas as pd
from scipy import sparse

from omop_pheno.engines.screening import compress
from omop_pheno.engines.votes import CASE, CONTROL
from omop_pheno.explain.bins import Bins, bin_values
from omop_pheno.explain.stored_rows import read_rows
from omop_pheno.runs.folder import Run
from omop_pheno.runs.inputs import Inputs

FOLDS = 4
RULES = "rules"  # the family of the engine's own rules
_NEAR_CERTAIN = 1e-9
_BALANCE = 0.9
_LEADERS = 5
_SIZE = 6_000
# Single words are note text, and a place in the order of diagnoses is hard to look up in a chart.
_UNREADABLE = ("words", "order")
_FEATURE_COLUMNS = ["key", "name", "family", "unit", "is_value", "center", "scale"]


@dataclass(frozen=True)
class Sample:
    rows: np.ndarray  # in the run
    weight: np.ndarray  # how many of the run's units each row stands for
    fold: np.ndarray  # one patient's rows share a fold
    probability: np.ndarray
    in_cohort: np.ndarray
    matrix: sparse.csc_matrix
    features: pd.DataFrame

    @cached_property
    def boost(self) -> float:
        """How many times a case counts: nearly enough to balance the classes.

        With no boost a tree ignores a rare disease. With a full one it spends its questions far
        below the threshold.
        """
        rate = _mean_probability(self.probability, self.weight)
        return ((1 - rate) / rate) ** _BALANCE

    @cached_property
    def lesson(self) -> tuple[np.ndarray, np.ndarray]:
        """The target and the weights to fit with."""
        as_case = self.boost * self.probability
        mass = as_case + 1 - self.probability
        return as_case / mass, mass * self.weight / (mass @ self.weight)

    @cached_property
    def compressed(self) -> sparse.csc_matrix:
        matrix = self.matrix.copy()
        compress(matrix.data)
        return matrix

    @cached_property
    def _squares(self) -> sparse.csc_matrix:
        return self.compressed.power(2)

    def relevance(self, among: np.ndarray) -> np.ndarray:
        """Rate each feature from 0 to 1, by its link to the target in the rows marked in `among`.

        Heavy users of care have more of everything, so the best features tend to repeat each
        other. A feature also ranks high if it goes with what the first few leave unexplained.
        """
        target, weight = self.lesson
        weight = weight * among / (weight @ among)
        mean = self.compressed.T @ weight.astype(np.float32)
        variance = self._squares.T @ weight.astype(np.float32) - mean**2
        varies = variance > 1e-4 * mean**2

        def ranks(residual: np.ndarray) -> np.ndarray:
            product = self.compressed.T @ (weight * residual).astype(np.float32)
            link = product**2 / np.where(varies, variance, np.inf)
            return np.argsort(np.argsort(-link, kind="stable"))

        plain = ranks(target - weight @ target)
        leaders = np.c_[np.ones(len(target)), self.compressed[:, plain < _LEADERS].toarray()]
        root = np.sqrt(weight)
        slopes = np.linalg.lstsq(leaders * root[:, None], target * root)[0]
        return varies / (1 + np.minimum(plain, ranks(target - leaders @ slopes)))

    @cached_property
    def values(self) -> Callable[[int], np.ndarray]:
        """A column in real units, as in `real_values`. Every fold's trees ask for the same few."""
        scaling = _scaling(self.features)

        @cache
        def read(column: int) -> np.ndarray:
            stored, cells = (
                slice(*self.matrix.indptr[column : column + 2]),
                np.zeros(len(self.rows)),
            )
            cells[self.matrix.indices[stored]] = self.matrix.data[stored]
            return _unscale(cells, *scaling[column])

        return read

    @cached_property
    def bins(self) -> Callable[[int], Bins]:
        return cache(lambda column: bin_values(self.values(column)))

    def readable(self) -> Sample:
        """Keep the features that a tree may ask about."""
        is_kept = ~self.features["family"].isin(_UNREADABLE).to_numpy(bool)
        features = self.features[is_kept].reset_index(drop=True)
        return replace(self, matrix=self.matrix[:, is_kept], features=features)


def real_values(cells: np.ndarray, features: pd.DataFrame) -> np.ndarray:
    """Undo the scaling of some features' columns. A value that wasn't measured is NaN."""
    return _unscale(cells, *_scaling(features).T)


def _scaling(features: pd.DataFrame) -> np.ndarray:
    return features[["center", "scale", "is_value"]].to_numpy(float)


def _unscale(
    cells: np.ndarray, center: np.ndarray, scale: np.ndarray, is_value: np.ndarray
) -> np.ndarray:
    return np.where((is_value > 0) & (cells == 0), np.nan, np.round(center + scale * cells, 4))


def _mean_probability(probability: np.ndarray, weight: np.ndarray | None = None) -> float:
    return float(np.clip(np.average(probability, weights=weight), _NEAR_CERTAIN, 1 - _NEAR_CERTAIN))


def draw_sample(run: Run, always: Sequence[int] | np.ndarray = (), limit: int = _SIZE) -> Sample:
    """Take at most about `limit` units, favouring likely cases, and the rows in `always`."""
    rng, scores = np.random.default_rng(run.record["seed"]), run.scores
    probability, chance = scores["probability"].to_numpy(float), np.ones(len(scores))
    if len(scores) > limit:
        rate = _mean_probability(probability)
        need = (probability / rate + (1 - probability) / (1 - rate)) / 2
        chance = np.minimum(1, limit / len(scores) * need)
        chance[np.asarray(always, int)] = 1
    rows = np.flatnonzero(rng.random(len(scores)) < chance)
    inputs = load_rows(run, rows)
    rules, described = _rule_columns(inputs.signals, run.definition.engine.kind)
    return Sample(
        rows,
        1 / chance[rows],
        _deal_patients(scores["person_id"].to_numpy()[rows], probability[rows], rng),
        probability[rows],
        scores["in_cohort"].to_numpy()[rows],
        sparse.hstack([rules, inputs.matrix], format="csr", dtype=np.float32).tocsc(),
        pd.concat([described, inputs.features[_FEATURE_COLUMNS]], ignore_index=True),
    )


def load_signals(run: Run) -> pd.DataFrame:
    return pd.read_parquet(run.folder / "signals.parquet")


def load_rows(run: Run, rows: np.ndarray) -> Inputs:
    """Return what `run.inputs` holds for some rows, at a cost that follows their number."""
    signals = load_signals(run)
    return Inputs(
        read_rows(run.folder / "matrix.npz", rows),
        Inputs.load_features(run.folder),
        signals.iloc[rows].reset_index(drop=True) if signals.size else pd.DataFrame(index=rows),
    )


def _deal_patients(persons: np.ndarray, score: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Deal in order of score, so that each fold gets its share of the rare cases."""
    patient = pd.factorize(persons)[0]
    highest = pd.Series(score).groupby(patient).max().to_numpy()
    order = np.lexsort([rng.random(len(highest)), highest])
    return (np.argsort(order) % FOLDS)[patient]


def rules_read(signals: pd.DataFrame, kind: str) -> list[str]:
    """Return the rules that a model scores by. SLSL's only choose whom it learns from."""
    return [] if kind == "slsl" else [name for name in signals if name != "utilization"]


def _rule_columns(signals: pd.DataFrame, kind: str) -> tuple[sparse.csr_matrix, pd.DataFrame]:
    columns = {name: signals[name] for name in rules_read(signals, kind)}
    if kind == "data_programming":
        columns = {
            f"Vote {name} says {side}": votes == vote
            for name, votes in columns.items()
            for side, vote in (("case", CASE), ("control", CONTROL))
        }
    table = pd.DataFrame(columns, index=signals.index, dtype=float)
    is_value = table.isna().any()
    # A cell of 0 stands for a missing value, so known values are moved above it.
    center = (table.min() - 1).where(is_value, 0).fillna(0)
    features = pd.DataFrame({"is_value": is_value, "center": center, "scale": 1.0})
    features = features.assign(key=features.index, name=features.index, family=RULES, unit="")
    cells = (table - center).fillna(0).to_numpy(np.float32)
    return sparse.csr_matrix(cells), features[_FEATURE_COLUMNS]
