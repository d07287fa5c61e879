"""The discriminative models to choose from, each fitted by scikit-learn and kept as arrays.

All take dense columns, targets from 0 to 1 and weights, and give a score from 0 to 1.
"""

import warnings
from typing import Any, NamedTuple, Self

import numpy as np
from scipy.special import expit
from sklearn.base import BaseEstimator
from sklearn.exceptions import ConvergenceWarning

from omop_pheno.engines.forest import MIN_LEAF_ROWS, Forest
from omop_pheno.engines.threshold import both_classes


class LinearModel(BaseEstimator):
    """Logistic regression, discriminant analysis, naive Bayes or linear regression."""

    def __init__(self, kind: str, penalty: float = 1.0, random_state: int | None = 0) -> None:
        self.kind = kind
        self.penalty = penalty
        self.random_state = random_state

    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: np.ndarray) -> Self:
        from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
        from sklearn.linear_model import LogisticRegression, Ridge
        from sklearn.naive_bayes import BernoulliNB

        if self.kind == "naive_bayes":
            bayes = BernoulliNB().fit(X, y, sample_weight)
            present = np.diff(bayes.feature_log_prob_, axis=0)[0]
            absent = np.diff(np.log1p(-np.exp(bayes.feature_log_prob_)), axis=0)[0]
            self.coef_ = present - absent
            self.intercept_ = float(np.diff(bayes.class_log_prior_)[0] + absent.sum())
            return self
        if self.kind == "lda":
            rows = _draw_by_weight(y, sample_weight, self.random_state)
            model = LinearDiscriminantAnalysis(solver="lsqr", shrinkage=0.1).fit(X[rows], y[rows])
        elif self.kind == "logistic":
            model = LogisticRegression(alpha=self.penalty, max_iter=500).fit(X, y, sample_weight)
        else:
            model = Ridge(self.penalty).fit(X, y, sample_weight)
        self.coef_, self.intercept_ = model.coef_.ravel(), float(np.ravel(model.intercept_)[0])
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        inputs = X > 0 if self.kind == "naive_bayes" else X
        score = inputs @ self.coef_.astype(float) + self.intercept_
        return both_classes(score.clip(0, 1) if self.kind == "linear" else expit(score))


class Perceptron(BaseEstimator):
    """A network with one hidden layer, as a classifier or a regressor."""

    def __init__(self, regress: bool, penalty: float, random_state: int | None = 0) -> None:
        self.regress = regress
        self.penalty = penalty
        self.random_state = random_state

    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: np.ndarray) -> Self:
        from sklearn.neural_network import MLPClassifier, MLPRegressor

        network = (MLPRegressor if self.regress else MLPClassifier)(
            hidden_layer_sizes=(16,),
            solver="lbfgs",
            alpha=self.penalty,
            max_iter=60,
            random_state=self.random_state,
        )
        rows = _draw_by_weight(y, sample_weight, self.random_state)
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            network.fit(X[rows], y[rows])  # Stopping early is part of the regularisation.
        self.coefs_, self.intercepts_ = network.coefs_, network.intercepts_
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        hidden = np.maximum(X.astype(float) @ self.coefs_[0] + self.intercepts_[0], 0)
        score = (hidden @ self.coefs_[1] + self.intercepts_[1]).ravel()
        return both_classes(score.clip(0, 1) if self.regress else expit(score))


class Prototypes(BaseEstimator):
    """Nearest neighbours among means of several rows, so that the model holds no patient's row."""

    def __init__(self, neighbours: int = 5, random_state: int | None = 0) -> None:
        self.neighbours = neighbours
        self.random_state = random_state

    def fit(self, X: np.ndarray, y: np.ndarray, sample_weight: np.ndarray) -> Self:
        from sklearn.cluster import KMeans

        centres, targets = [], []
        for label in np.unique(y):
            rows, weights = X[y == label], sample_weight[y == label]
            count = int(np.clip(len(rows) // (2 * MIN_LEAF_ROWS), 1, 100))
            with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
                means = KMeans(count, max_iter=20, random_state=self.random_state)
                cluster = means.fit_predict(rows, sample_weight=weights)
            # A plain mean, since a weighted one could be nearly one row.
            for kept in np.flatnonzero(np.bincount(cluster) >= MIN_LEAF_ROWS):
                centres.append(rows[cluster == kept].mean(axis=0))
                targets.append(label)
        self.centres_, self.targets_ = np.array(centres, dtype=float), np.array(targets)
        return self

    def predict_proba(self, X: np.ndarray) -> np.ndarray:
        from scipy.spatial.distance import cdist

        distance = cdist(X, self.centres_, "sqeuclidean")
        nearest = np.argsort(distance, axis=1, kind="stable")[:, : self.neighbours]
        closeness = 1 / (np.take_along_axis(distance, nearest, axis=1) + 1e-6)
        return both_classes(np.average(self.targets_[nearest], axis=1, weights=closeness))


class Family(NamedTuple):
    """A kind of model. A regressor learns the probabilities, and a classifier their verdicts."""

    regress: bool
    settings: list[Any]


_FORESTS = [Forest(100, min_samples_leaf=rows, n_jobs=-1) for rows in (MIN_LEAF_ROWS, 20)]

# The first setting of each family is its default.
FAMILIES = {
    "forest": Family(False, _FORESTS),
    "logistic": Family(False, [LinearModel("logistic", penalty) for penalty in (1, 20)]),
    "lda": Family(False, [LinearModel("lda")]),
    "knn": Family(False, [Prototypes()]),
    "tree": Family(False, [Forest(1, max_depth=8, max_features=1.0, bootstrap=False)]),
    "naive_bayes": Family(False, [LinearModel("naive_bayes")]),
    "mlp": Family(False, [Perceptron(False, penalty) for penalty in (2, 20)]),
    "linear_regressor": Family(True, [LinearModel("linear")]),
    "forest_regressor": Family(True, _FORESTS),
    "mlp_regressor": Family(True, [Perceptron(True, penalty) for penalty in (2, 20)]),
}


def _draw_by_weight(y: np.ndarray, weight: np.ndarray, seed: int | None) -> np.ndarray:
    """Stand in for weights where a model takes none, keeping the surest rows on each side."""
    kept = np.random.default_rng(seed).random(len(y)) * weight.max() <= weight
    for side in (np.flatnonzero(y >= 0.5), np.flatnonzero(y < 0.5)):
        kept[side[np.argsort(weight[side])[-MIN_LEAF_ROWS:]]] = True
    return kept
