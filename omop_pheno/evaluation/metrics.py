"""Weighted measures of accuracy, for many weightings of the same charts at once."""

from typing import NamedTuple

import numpy as np

METRICS = {
    "auc": "AUC",
    "average_precision": "Average precision",
    "f1": "F1",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "ppv": "PPV",
    "npv": "NPV",
    "brier": "Brier score",
    "prevalence": "Share of cases",
}


class Mass(NamedTuple):
    """How many cases and others each chart stands for. The last axis runs over the charts."""

    cases: np.ndarray
    others: np.ndarray

    @classmethod
    def of(cls, label: np.ndarray, weight: np.ndarray | float = 1.0) -> Mass:
        """A label may also be the probability of being a case."""
        return cls(np.multiply(weight, label, dtype=float), weight * (1.0 - label))


def measure(mass: Mass, score: np.ndarray, flagged: np.ndarray) -> dict[str, np.ndarray]:
    """Return each of `METRICS`, as NaN where the charts leave it undefined."""
    cases, others = mass.cases.sum(axis=-1), mass.others.sum(axis=-1)
    tied = by_score(mass, score)
    found, false = tied.cases.cumsum(axis=-1), tied.others.cumsum(axis=-1)
    ordered_pairs = (tied.others * (found - tied.cases / 2)).sum(axis=-1)
    precision = np.nan_to_num(ratio(found, found + false))
    squared_error = mass.cases @ (1 - score) ** 2 + mass.others @ score**2
    return {
        "auc": ratio(ordered_pairs, cases * others),
        "average_precision": ratio((tied.cases * precision).sum(axis=-1), cases * (others > 0)),
        **measure_cohort(mass, flagged),
        "brier": ratio(squared_error, cases + others),
        "prevalence": ratio(cases, cases + others),
    }


def measure_cohort(mass: Mass, flagged: np.ndarray) -> dict[str, np.ndarray]:
    """Return the measures that need only a yes or no for each chart."""
    found, missed = mass.cases @ flagged, mass.cases @ ~flagged
    false, cleared = mass.others @ flagged, mass.others @ ~flagged
    return {
        "f1": ratio(2 * found, 2 * found + false + missed),
        "sensitivity": ratio(found, found + missed),
        "specificity": ratio(cleared, cleared + false),
        "ppv": ratio(found, found + false),
        "npv": ratio(cleared, cleared + missed),
    }


def by_score(mass: Mass, score: np.ndarray) -> Mass:
    """Add up charts with equal scores, highest score first."""
    order = np.argsort(-score, kind="stable")
    starts = np.flatnonzero(np.r_[True, np.diff(score[order]) != 0])
    return Mass(*(np.add.reduceat(side[..., order], starts, axis=-1) for side in mass))


def ratio(part: np.ndarray, whole: np.ndarray) -> np.ndarray:
    return part / np.where(whole > 0, whole, np.nan)
