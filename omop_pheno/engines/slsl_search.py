"""One search for the disease among doubtful suspects: weigh them, cluster, and learn again."""

from typing import NamedTuple, Self

import numpy as np
from scipy import sparse
from scipy.special import logit
from sklearn.base import BaseEstimator

from omop_pheno.engines.forest import Forest
from omop_pheno.engines.slsl_clusters import Clusters, refine
from omop_pheno.engines.slsl_contrast import Contrast, Controls

SCORES = ("linear", "forest", "refined forest", "refined labels", "refined baseline")

_ROUNDS = 3
_FOLDS = 5
_COLUMNS = 60
_LONGEST_SHORTLIST = 20_000
_CONFIRMED_WEIGHT = 3.0  # in suspects
_CONFIRMED_TRUST = 2.0  # in suspects who stand out
_CLEARED_WEIGHT = 5.0  # in people whom no one has looked at
_HALF_TRUSTED_TAIL = 0.02  # the share of controls that outscore a suspect who is half trusted
_LEAST_TRUST = 0.02
_DOUBT = 10.0  # imagined members of a cluster
_FOREST_CONTROLS = 400
_FOREST_DEPTH = 6
_LEAST_VOTE = 0.01


class People(NamedTuple):
    rows: sparse.csr_matrix
    baseline: np.ndarray  # the baseline forest's vote
    is_known: np.ndarray  # a positive is confirmed; anyone else is cleared

    def take(self, which: np.ndarray) -> People:
        return People(*(part[which] for part in self))


class ControlSets(NamedTuple):
    """Controls must be seen as the cases are, or a long record would pass for the disease."""

    cut: Controls  # for the positives alone
    half_whole: Controls  # for when new finds, whose records are whole, carry half the weight


def shortlist_size(positives: int, others: int, expected_cases: float = 0) -> int:
    """Leave room for every case, and for the look-alikes that they must be told from."""
    wanted = max(500, 10 * positives, round(3 * expected_cases))
    return min(wanted, max(20, others // 5), _LONGEST_SHORTLIST)


def first_weights(is_confirmed: np.ndarray) -> np.ndarray:
    return np.where(is_confirmed, _CONFIRMED_WEIGHT, 1.0)


class Search(BaseEstimator):
    """A linear score draws up a shortlist, and only the shortlist meets the forest and clusters.

    The shortlist's bar is fixed by `fit`, so a row's scores don't depend on other rows.
    """

    def __init__(self, n_estimators: int = 40, random_state: int = 0) -> None:
        self.n_estimators = n_estimators
        self.random_state = random_state

    def fit(self, positives: People, others: People, sets: ControlSets, shortlist: int) -> Self:
        rng = np.random.default_rng(self.random_state)
        everyone = People(
            sparse.vstack([positives.rows, others.rows], format="csr"),
            np.r_[positives.baseline, others.baseline],
            np.r_[positives.is_known, others.is_known],
        )
        count = len(positives.is_known)
        labels = np.r_[first_weights(positives.is_known), np.zeros(len(others.is_known))]
        cases, weight, controls = positives.rows, labels[:count], sets.cut
        for step in range(_ROUNDS + 1):
            if step < _ROUNDS:
                weight = _weigh(cases, weight, positives.is_known, controls, rng)
            listed = self._list(everyone, labels, controls.contrast(cases, weight), shortlist)
            members = self._cluster(everyone.take(listed), labels[listed], controls, rng)
            if step == _ROUNDS:
                break
            # Undiagnosed cases outnumber the true suspects, so the likeliest of them teach too.
            merit = self._label_score(members) + self._linear(everyone.rows[listed]) / 2
            best = listed[np.argsort(-merit, kind="stable")]
            finds = best[(best >= count) & ~everyone.is_known[best]][: max(10, count * 3 // 5)]
            cases, controls = everyone.rows[np.r_[:count, finds]], sets.half_whole
            share = weight[:count].sum() / max(len(finds), 1)
            weight = np.r_[weight[:count], np.full(len(finds), share)]

        self._grow(cases, weight, controls, others.rows[others.is_known], rng)
        votes, even = self._votes(self._values(everyone.rows[listed])), np.ones(len(listed))
        self.forest_spread_ = float(logit(votes).std()) or 1.0
        self.vote_means_ = self.clusters_.means(members, votes, even)
        self.baseline_means_ = self.clusters_.means(members, everyone.baseline[listed], even)
        return self

    def scores(self, rows: sparse.csr_matrix, baseline: np.ndarray) -> np.ndarray:
        """Return a column for each of SCORES. Off the shortlist, the linear score orders rows."""
        linear = self._linear(rows)
        listed = np.flatnonzero(linear >= 0)
        votes = np.full((len(linear), 2), _LEAST_VOTE)
        by_labels, by_baseline = np.zeros(len(linear)), baseline.copy()
        if len(listed):
            values = self._values(rows[listed])
            members, vote = self.clusters_.assign(values), self._votes(values)
            votes[listed] = np.column_stack([vote, refine(vote, members, self.vote_means_)])
            by_labels[listed] = self._label_score(members)
            by_baseline[listed] = refine(baseline[listed], members, self.baseline_means_)
        by_forest = (logit(votes) - logit(_LEAST_VOTE)) / self.forest_spread_
        mixed = (np.column_stack([by_forest, by_labels]) + linear[:, None]) / 2
        return np.column_stack([linear, mixed, logit(by_baseline)])

    def _linear(self, rows: sparse.csr_matrix) -> np.ndarray:
        return rows @ self.weights_ + self.level_

    def _list(self, people: People, labels: np.ndarray, by: Contrast, size: int) -> np.ndarray:
        """Adopt a linear score, scaled to start at 0 on the shortlist and have variance 1 there."""
        score = people.rows @ by.weights
        listed = np.argsort(-score, kind="stable")[:size]
        spread = score[listed].std() + 0.01
        self.weights_ = by.weights / spread
        # Just under the last row, so that rounding can't move it or its equals off the list.
        self.level_ = 1e-6 - float(score[listed[-1]]) / spread
        self.columns_ = by.columns[:_COLUMNS]
        return listed

    def _values(self, rows: sparse.csr_matrix) -> np.ndarray:
        return rows[:, self.columns_].toarray().astype(float)

    def _cluster(
        self, listed: People, labels: np.ndarray, controls: Controls, rng: np.random.Generator
    ) -> np.ndarray:
        """True suspects share a cluster with the undiagnosed. False ones are spread thinly."""
        values = self._values(listed.rows)
        self.clusters_ = Clusters().fit(values, controls.scale[self.columns_], rng)
        members = self.clusters_.assign(values)
        weight = np.where(listed.is_known & (labels == 0), _CLEARED_WEIGHT, 1.0)
        self.label_means_ = self.clusters_.means(members, labels + 1e-3, weight, _DOUBT)
        self.least_label_mean_ = float(self.label_means_[members].mean(axis=1).min())
        return members

    def _label_score(self, members: np.ndarray) -> np.ndarray:
        return np.log(self.label_means_[members].mean(axis=1) / self.least_label_mean_).clip(0)

    def _grow(
        self,
        cases: sparse.csr_matrix,
        weight: np.ndarray,
        controls: Controls,
        cleared: sparse.csr_matrix,
        rng: np.random.Generator,
    ) -> None:
        """Grow shallow trees against the nearest controls, some of the rest, and the cleared."""
        ranked = np.argsort(-self._linear(controls.rows), kind="stable")
        # The very nearest are likely to be cases themselves.
        near, far = np.split(ranked[len(ranked) // 500 :], [_FOREST_CONTROLS])
        chosen = np.r_[near, rng.permutation(far)[:_FOREST_CONTROLS]]
        cleared = cleared[np.argsort(-self._linear(cleared), kind="stable")[:_FOREST_CONTROLS]]
        parts = [cases, controls.rows[chosen], cleared]
        weights = np.r_[
            weight / weight.sum() * len(chosen) / 4,
            np.ones(len(chosen)),
            np.full(cleared.shape[0], _CLEARED_WEIGHT),
        ]
        self.forest_ = Forest(
            self.n_estimators, max_depth=_FOREST_DEPTH, random_state=self.random_state
        ).fit(
            np.vstack([self._values(part) for part in parts]),
            np.arange(len(weights)) < len(weight),
            weights,
        )

    def _votes(self, values: np.ndarray) -> np.ndarray:
        return self.forest_.predict_proba(values)[:, 1].clip(_LEAST_VOTE, 1 - _LEAST_VOTE)


def _weigh(
    cases: sparse.csr_matrix,
    weight: np.ndarray,
    is_confirmed: np.ndarray,
    controls: Controls,
    rng: np.random.Generator,
) -> np.ndarray:
    """Trust each suspect as far as it stands out under a score that was learnt without it.

    In sample every suspect stands out. The positives come first in `cases`.
    """
    suspects = rng.permutation(np.flatnonzero(~is_confirmed))
    trust = weight.copy()
    trust[np.flatnonzero(is_confirmed)] = _CONFIRMED_TRUST
    for held_out in np.array_split(suspects, _FOLDS):
        kept = np.setdiff1d(np.arange(len(weight)), held_out)
        if len(held_out) and len(kept):
            direction = controls.contrast(cases[kept], weight[kept]).weights
            usual = np.sort(controls.rows @ direction)
            tail = 1 - np.searchsorted(usual, cases[held_out] @ direction) / (len(usual) + 1)
            trust[held_out] = _LEAST_TRUST + 1 / (1 + tail / _HALF_TRUSTED_TAIL)
    return trust
