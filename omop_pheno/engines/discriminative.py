"""The discriminative model of data programming: from a unit's own features to a probability."""

from typing import Any, Self

import numpy as np
from scipy import sparse
from scipy.special import expit, logit
from sklearn.base import BaseEstimator
from sklearn.feature_selection import r_regression

from omop_pheno.engines import model_search
from omop_pheno.engines.columns import (
    Table,
    names,
    read,
    row_blocks,
    sparse_blocks,
    take_rows,
    thin,
)
from omop_pheno.engines.forest import MIN_LEAF_ROWS, Forest
from omop_pheno.engines.logistic import fit_logistic
from omop_pheno.engines.model_search import MIN_PATIENTS_PER_CLASS, Choice, Lessons
from omop_pheno.engines.record_model import TooLittleToLearn
from omop_pheno.engines.screening import compress
from omop_pheno.errors import InputError

# Training rows are drawn from each band of probability, so that a rare outcome keeps all its cases.
_BANDS = (0.05, 0.5)
_ROWS_PER_BAND = 4_000
_ROWS_PER_CLASS_IN_SEARCH = 1_500
_UNSCREENED_COLUMNS = 100
_MAX_COLUMNS = 300
_MIN_Z = 3.5


class DiscriminativeModel(BaseEstimator):
    """Learn probabilistic labels from features, with one of `candidates.FAMILIES` or "auto"."""

    def __init__(self, model: str = "forest", random_state: int | None = 0) -> None:
        self.model = model
        self.random_state = random_state

    def fit(
        self,
        X: Table,
        target: np.ndarray,
        weighted: bool,
        is_reviewed: np.ndarray,
        patient: np.ndarray,
    ) -> Self:
        if not X.shape[1]:
            raise TooLittleToLearn("there are no features")
        rows, stands_for = _draw_rows(np.where(is_reviewed, -1, np.digitize(target, _BANDS)))
        certainty = 2 * np.abs(target[rows] - 0.5) if weighted else np.ones(len(rows))
        # A row at even odds teaches nothing, but no model accepts weights that are all zero.
        lessons = Lessons(rows, target[rows], certainty.clip(1e-3), stands_for, patient[rows])
        self._require_both_classes(lessons)
        self.columns_ = names(X, _useful_columns(X, rows, lessons.target))
        lessons = lessons._replace(X=self._inputs(take_rows(X, rows)))
        choice, self.search_ = Choice(self.model), list[dict[str, Any]]()
        if self.model == "auto":
            few, each = _draw_rows(lessons.is_case, _ROWS_PER_CLASS_IN_SEARCH)
            sample = lessons.take(few)._replace(stands_for=stands_for[few] * each)
            choice, self.search_ = model_search.search(sample, self.random_state)
        self.family_ = choice.family
        self.calibration_ = _calibrate(self._fit_and_score_unseen(choice, lessons), lessons)
        return self

    def probability(self, X: Table) -> np.ndarray:
        blocks = row_blocks(X, len(self.columns_))
        scores = [self.estimator_.predict_proba(self._inputs(block))[:, 1] for block in blocks]
        slope, level = self.calibration_
        return expit(slope * _soft_logit(np.concatenate(scores)) + level)

    def _inputs(self, X: Table) -> np.ndarray:
        return compress(read(X, self.columns_, np.float32))

    def _require_both_classes(self, lessons: Lessons) -> None:
        for name, side in (("cases", lessons.is_case), ("controls", ~lessons.is_case)):
            if len(np.unique(lessons.patient[side])) < MIN_PATIENTS_PER_CLASS:
                raise TooLittleToLearn(
                    f"fewer than {MIN_PATIENTS_PER_CLASS} patients are likely {name}"
                )

    def _fit_and_score_unseen(self, choice: Choice, lessons: Lessons) -> np.ndarray:
        self.estimator_ = model = choice.build(self.random_state)
        data = lessons.X, choice.target(lessons), lessons.certainty
        if isinstance(model, Forest) and model.bootstrap:
            return model.fit_out_of_bag(*data)
        model.fit(*data)
        return model_search.held_out_scores(choice, lessons, self.random_state)


def _draw_rows(stratum: np.ndarray, most: int = _ROWS_PER_BAND) -> tuple[np.ndarray, np.ndarray]:
    """Return at most so many rows of each stratum, and how many rows each stands for."""
    stands_for = np.zeros(len(stratum))
    for kind in np.unique(stratum):
        members = np.flatnonzero(stratum == kind)
        drawn = thin(members, most)
        stands_for[drawn] = len(members) / len(drawn)
    rows = np.flatnonzero(stands_for)
    return rows, stands_for[rows]


def _useful_columns(X: Table, rows: np.ndarray, target: np.ndarray) -> np.ndarray:
    """Among thousands of columns, a tree's few random picks would seldom hold a telling one."""
    values = sparse.vstack(list(sparse_blocks(X, rows)), format="csc", dtype=float)
    if np.isinf(compress(values.data)).any():
        raise InputError("X has an infinite value. Use NaN for a missing one.")
    values.eliminate_zeros()
    varies = (values.max(axis=0) - values.min(axis=0)).toarray().ravel() > 0
    columns = np.flatnonzero(varies & (np.diff(values.indptr) >= MIN_LEAF_ROWS))
    if len(columns) > _UNSCREENED_COLUMNS:
        z = np.abs(r_regression(values[:, columns], target)) * np.sqrt(len(rows))
        strongest = np.argsort(-z, kind="stable")[:_MAX_COLUMNS]
        columns = np.sort(columns[strongest[z[strongest] > _MIN_Z]])
    if not len(columns):
        raise TooLittleToLearn("no feature goes with the votes")
    return columns


def _calibrate(scores: np.ndarray, lessons: Lessons) -> np.ndarray:
    """Return the slope and level that take scores back to the population's probabilities."""
    known = ~np.isnan(scores)
    design = np.column_stack([_soft_logit(scores[known]), np.ones(known.sum())])
    return fit_logistic(
        design,
        lessons.target[known],
        prior=np.array([1.0, 0.0]),
        spread=np.array([1.0, 3.0]),
        lowest=np.array([0.1, -np.inf]),
        weight=lessons.stands_for[known],
    )


def _soft_logit(scores: np.ndarray) -> np.ndarray:
    """Stay finite where every tree agrees, and keep the order."""
    return logit(0.002 + 0.996 * scores)
