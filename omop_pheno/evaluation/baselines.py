"""The published methods that a run is compared with, rebuilt on scikit-learn.

Each learns without labels from the rows `fitted`, and returns scores or inputs for every row.
"""

import warnings

import numpy as np
from scipy import sparse
from sklearn.ensemble import RandomForestClassifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import Lasso, LassoCV, LogisticRegression
from sklearn.neural_network import MLPRegressor
from sklearn.preprocessing import StandardScaler

from omop_pheno.engines.screening import compress

_MOST_COLUMNS = 1_000
_EXTREME_SHARE, _SELECTION_ROUNDS, _SELECTION_ROWS, _SELECTION_PENALTY = 0.25, 10, 500, 0.03
# A shorter column is penalised more, so the surrogates lead until labels say otherwise.
_BESIDE_SURROGATES = 0.25
_CODE_WIDTH, _EPOCHS, _CORRUPTION = 32, 10, 0.2


def log_counts(matrix: sparse.csr_matrix) -> sparse.csr_matrix:
    values = matrix.astype(np.float32)
    compress(values.data)
    return values


def dense_record(matrix: sparse.csr_matrix) -> np.ndarray:
    """Return the columns that vary most, on a log scale."""
    values = log_counts(matrix)
    variance = StandardScaler(with_mean=False).fit(values).var_
    return values[:, np.argsort(-variance, kind="stable")[:_MOST_COLUMNS]].toarray()


def xpress(record: np.ndarray, silver: np.ndarray, fitted: np.ndarray) -> np.ndarray:
    """A lasso of the silver label on the rest of the record."""
    record = record.astype(float)
    with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
        lasso = LassoCV(eps=0.02, cv=3, tol=1e-2).fit(record[fitted], silver[fitted])
    return lasso.predict(record)


def phecap_inputs(
    surrogates: np.ndarray, utilization: np.ndarray, record: np.ndarray, fitted: np.ndarray
) -> np.ndarray:
    """Keep columns that tell the surrogates' extremes apart, made orthogonal to the surrogates."""
    main = StandardScaler().fit_transform(np.column_stack([surrogates, utilization]))
    ranked = fitted[np.argsort(main[fitted, :-1].sum(axis=1), kind="stable")]
    count = max(int(_EXTREME_SHARE * len(ranked)), 1)
    scaled = StandardScaler().fit_transform(record)
    rng, chosen = np.random.default_rng(0), np.zeros(record.shape[1])
    for _ in range(_SELECTION_ROUNDS):
        size = min(count, _SELECTION_ROWS // 2)
        rows = np.concatenate([rng.choice(end, size) for end in (ranked[:count], ranked[-count:])])
        with warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            lasso = Lasso(_SELECTION_PENALTY).fit(scaled[rows], np.repeat([0, 1], size))
        chosen += lasso.coef_ != 0
    selected = record[:, chosen >= _SELECTION_ROUNDS / 2]
    basis = np.column_stack([main, np.ones(len(main))])
    residual = selected - basis @ np.linalg.lstsq(basis[fitted], selected[fitted])[0]
    return np.column_stack([main, _BESIDE_SURROGATES * residual / (residual.std(axis=0) + 1e-9)])


def phecap_classifier() -> LogisticRegression:
    return LogisticRegression()


def daps_inputs(record: np.ndarray, fitted: np.ndarray) -> np.ndarray:
    """The hidden layer of a denoising autoencoder."""
    rng, clean = np.random.default_rng(0), record[fitted]
    batch = min(len(clean), 100)
    network = MLPRegressor(
        hidden_layer_sizes=(_CODE_WIDTH,), activation="tanh", batch_size=batch, random_state=0
    )
    centre = clean.mean(axis=0)
    for _ in range(_EPOCHS):
        kept = rng.random(clean.shape, np.float32) > _CORRUPTION
        network.partial_fit((clean - centre) * kept, clean - centre)
    return np.tanh((record - centre) @ network.coefs_[0] + network.intercepts_[0])


def daps_classifier() -> RandomForestClassifier:
    return RandomForestClassifier(50, random_state=0)


def anchor_and_learn(
    record: sparse.csr_matrix, anchor: np.ndarray, fitted: np.ndarray
) -> np.ndarray:
    """A ridge logistic regression of the anchor on a record that leaves the anchor out."""
    ridge = LogisticRegression(alpha=10, solver="newton-cg", class_weight="balanced")
    return ridge.fit(record[fitted], anchor[fitted]).predict_proba(record)[:, 1]
