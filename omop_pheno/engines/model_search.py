"""Choosing a discriminative model by nested cross-validation, with each patient in one fold."""

from collections import Counter
from typing import Any, NamedTuple

import numpy as np
from sklearn.base import clone
from sklearn.metrics import average_precision_score, f1_score, roc_auc_score

from omop_pheno.engines.candidates import FAMILIES
from omop_pheno.engines.forest import MIN_LEAF_ROWS

_FOLDS = 3
# Then a third of a third may be held out, and leave enough patients on each side for a leaf.
MIN_PATIENTS_PER_CLASS = 3 * MIN_LEAF_ROWS


class Lessons(NamedTuple):
    """The rows that a discriminative model learns from."""

    X: np.ndarray
    target: np.ndarray  # a probability, or a reviewed label
    certainty: np.ndarray  # the weight in a fit
    stands_for: np.ndarray  # how many rows of the population this one was drawn for
    patient: np.ndarray

    @property
    def is_case(self) -> np.ndarray:
        return self.target >= 0.5

    def take(self, rows: np.ndarray) -> Lessons:
        return Lessons(*(column[rows] for column in self))


class Choice(NamedTuple):
    family: str
    setting: int = 0

    def build(self, seed: int | None) -> Any:
        return clone(FAMILIES[self.family].settings[self.setting]).set_params(random_state=seed)

    def fit(self, lessons: Lessons, seed: int | None) -> Any:
        return self.build(seed).fit(lessons.X, self.target(lessons), lessons.certainty)

    def target(self, lessons: Lessons) -> np.ndarray:
        return lessons.target if FAMILIES[self.family].regress else lessons.is_case.astype(float)


def held_out_scores(choice: Choice, lessons: Lessons, seed: int | None) -> np.ndarray:
    """Score each row by a model that saw none of that patient's rows."""
    scores = np.zeros(len(lessons.X))
    for train, test in _folds(lessons, seed):
        scores[test] = choice.fit(lessons.take(train), seed).predict_proba(lessons.X[test])[:, 1]
    return scores


def search(lessons: Lessons, seed: int | None) -> tuple[Choice, list[dict[str, Any]]]:
    """Return the best model, and every family's results on the outer folds, best first.

    Inner folds pick a family's setting. Outer folds, which that choice never saw, judge the family.
    """
    folds = [(lessons.take(train), test) for train, test in _folds(lessons, seed)]
    results = []
    for family in FAMILIES:
        scores, winners = np.zeros(len(lessons.X)), Counter[int]()
        for train, test in folds:
            choice = _best_setting(family, train, seed)
            winners[choice.setting] += 1
            scores[test] = choice.fit(train, seed).predict_proba(lessons.X[test])[:, 1]
        truth, weight = lessons.is_case, lessons.stands_for
        results.append(
            {
                "model": family,
                "setting": winners.most_common(1)[0][0],
                "average_precision": _merit(lessons, scores),
                "auc": roc_auc_score(truth, scores, sample_weight=weight),
                "f1": f1_score(truth, scores >= 0.5, sample_weight=weight, zero_division=0),
                "squared_error": np.average((lessons.target - scores) ** 2, weights=weight),
            }
        )
    results.sort(key=lambda result: -result["average_precision"])
    return Choice(results[0]["model"], results[0]["setting"]), results


def _best_setting(family: str, lessons: Lessons, seed: int | None) -> Choice:
    choices = [Choice(family, setting) for setting in range(len(FAMILIES[family].settings))]
    if len(choices) == 1:
        return choices[0]
    return max(choices, key=lambda choice: _merit(lessons, held_out_scores(choice, lessons, seed)))


def _merit(lessons: Lessons, scores: np.ndarray) -> float:
    """Judge by rank alone, since the chosen model is calibrated afterwards."""
    weight = lessons.stands_for * lessons.certainty
    return float(average_precision_score(lessons.is_case, scores, sample_weight=weight))


def _folds(lessons: Lessons, seed: int | None) -> list[tuple[np.ndarray, np.ndarray]]:
    """Deal patients round the folds, those with a case first, so that every fold has some."""
    patients, patient = np.unique(lessons.patient, return_inverse=True)
    has_case = np.bincount(patient, lessons.is_case) > 0
    order = np.lexsort([np.random.default_rng(seed).random(len(patients)), has_case])
    fold = (np.argsort(order) % _FOLDS)[patient]
    return [(np.flatnonzero(fold != held), np.flatnonzero(fold == held)) for held in range(_FOLDS)]
