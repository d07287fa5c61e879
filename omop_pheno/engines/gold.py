"""What chart reviews add to WSS-DL: the network's gold head, a new ranking, and calibration."""

from typing import Any, NamedTuple

import numpy as np

from omop_pheno.engines.logistic import fit_logistic
from omop_pheno.errors import InputError

_FOLDS = 5
# Prior spreads, in log odds.
_HEAD_SPREAD = 2.0
_WEIGHT_SPREAD = 0.4
_LEVEL_SPREAD = 1.0
_SLOPE_SPREAD = 0.3


class Labels(NamedTuple):
    rows: np.ndarray
    y: np.ndarray
    weight: np.ndarray

    @property
    def levels(self) -> np.ndarray:
        """Design columns that let a sample, and an enriched list, each have its own case rate."""
        return np.column_stack([self.weight > 0, self.weight == 0]).astype(float)


def read_labels(y: Any, sample_weight: Any, n: int) -> Labels:
    """Check labels and weights, and keep the labelled rows."""
    y = np.full(n, -1.0) if y is None else _one_per_row("y", y, n)
    rows = np.flatnonzero(y != -1)
    if not np.isin(y[rows], (1, 0)).all():
        raise InputError("y must hold only 1 (case), 0 (not a case) or -1 (no label).")
    weight = np.ones(len(rows))
    if sample_weight is not None:
        weight = _one_per_row("sample_weight", sample_weight, n)[rows]
    if not (np.isfinite(weight) & (weight >= 0)).all():
        raise InputError("sample_weight must be a finite number, 0 or more, for each labelled row.")
    return Labels(rows, y[rows], weight)


def _one_per_row(name: str, values: Any, n: int) -> np.ndarray:
    try:
        array = np.asarray(values, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold only numbers.") from error
    if array.shape != (n,):
        raise InputError(f"{name} has shape {array.shape}, but X has {n} rows.")
    return array


def fit_gold_head(
    shared: np.ndarray, log_odds: np.ndarray, labels: Labels
) -> tuple[np.ndarray, np.ndarray]:
    """Learn what the label-free log odds get wrong.

    Return the head's weights, and each row's correction from a head that never saw its label.
    """
    width = shared.shape[1]
    design = np.column_stack([shared, labels.levels])
    spread = np.r_[np.full(width, _HEAD_SPREAD / np.sqrt(width)), 2, 2]

    def fit(rows: np.ndarray | slice) -> np.ndarray:
        prior = np.zeros(width + 2)
        return fit_logistic(design[rows], labels.y[rows], prior, spread, offset=log_odds[rows])[:-2]

    folds = np.argsort(np.argsort(labels.y, kind="stable")) % _FOLDS
    held_out = np.zeros(len(folds))
    for fold in np.unique(folds):
        held_out[folds == fold] = shared[folds == fold] @ fit(folds != fold)
    return fit(slice(None)), held_out


def rerank(design: np.ndarray, prior: np.ndarray, lowest: np.ndarray, labels: Labels) -> np.ndarray:
    """Move the weights away from the label-free ones as far as the labels justify."""
    return fit_logistic(
        np.column_stack([design, labels.levels]),
        labels.y,
        np.r_[prior, 0, 0],
        np.r_[np.full(len(prior), _WEIGHT_SPREAD), 2, 2],
        lowest=np.r_[lowest, -np.inf, -np.inf],
    )[:-2]


def calibrate(log_odds: np.ndarray, labels: Labels) -> tuple[float, float]:
    """Return the slope and shift that fit the log odds to the population the labels stand for."""
    # Scaled to the effective sample size, as weights of 50 don't make 20 labels worth 1,000.
    weight = labels.weight * labels.weight.sum() / (labels.weight @ labels.weight)
    slope, shift = fit_logistic(
        np.column_stack([log_odds, np.ones(len(weight))]),
        labels.y,
        np.array([1.0, 0]),
        np.array([_SLOPE_SPREAD, _LEVEL_SPREAD]),
        lowest=np.array([0.1, -np.inf]),
        weight=weight,
    )
    return slope, shift
