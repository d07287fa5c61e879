"""A random forest that scikit-learn grows and that is kept as plain arrays."""

import warnings
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from omop_pheno.errors import InputError

# A leaf is a mean over at least this many rows, so a stored forest describes no one patient.
MIN_LEAF_ROWS = 5
_LEAF = -1
_BLOCK_CELLS = 2_000_000


class Forest(ClassifierMixin, BaseEstimator):
    """A weighted random forest for targets from 0 to 1.

    Squared error on 0/1 targets makes the same splits as Gini impurity, so one forest serves as a
    classifier of hard labels and as a regressor of probabilities.

    The nodes of all trees lie end to end, tree `t` from `tree_starts_[t]`. `left_` and `right_`
    count from the tree's own root, and are -1 at a leaf.
    """

    def __init__(
        self,
        n_estimators: int = 200,
        *,
        max_depth: int | None = None,
        min_samples_leaf: int = MIN_LEAF_ROWS,
        max_features: str | float = "sqrt",
        max_samples: float | None = None,
        bootstrap: bool = True,
        n_jobs: int | None = None,
        random_state: int | None = 0,
    ) -> None:
        self.n_estimators = n_estimators
        self.max_depth = max_depth
        self.min_samples_leaf = min_samples_leaf
        self.max_features = max_features
        self.max_samples = max_samples
        self.bootstrap = bootstrap
        self.n_jobs = n_jobs
        self.random_state = random_state

    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        self._grow(as_csr(X), y, sample_weight)
        return self

    def fit_out_of_bag(
        self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None
    ) -> np.ndarray:
        """Fit, and score each row by the trees that never saw it: NaN where there are none."""
        X = as_csr(X)
        grown = self._grow(X, y, sample_weight)
        unseen = np.ones((self.n_estimators, X.shape[0]), dtype=bool)
        for tree, drawn in enumerate(grown.estimators_samples_):
            unseen[tree, drawn] = False
        with np.errstate(invalid="ignore"):
            return self._sum_of_trees(X, slice(None), unseen) / unseen.sum(axis=0)

    def predict_proba(self, X: Any, trees: slice = slice(None)) -> np.ndarray:
        """Average the trees, or only some of them: `trees=slice(20)` takes the first twenty."""
        check_is_fitted(self)
        X = as_csr(X)
        if X.shape[1] != self.n_features_in_:
            raise InputError(
                f"The forest was fitted on {self.n_features_in_} features, but X has {X.shape[1]}."
            )
        count = len(self._compiled()[1][trees])
        if not count:
            raise InputError(f"{trees} selects none of the forest's {self.n_estimators} trees.")
        case = self._sum_of_trees(X, trees) / count
        return np.column_stack([1 - case, case])

    def predict(self, X: Any) -> np.ndarray:
        return (self.predict_proba(X)[:, 1] >= 0.5).astype(int)

    def _grow(self, X: sparse.csr_matrix, y: ArrayLike, sample_weight: ArrayLike | None) -> Any:
        from sklearn.ensemble import RandomForestRegressor

        y = np.asarray(y, dtype=float)
        if y.shape != X.shape[:1]:
            raise InputError(f"X has {X.shape[0]} rows, but y has shape {y.shape}.")
        if not ((y >= 0) & (y <= 1)).all():
            raise InputError("A forest's targets must be 0, 1 or probabilities between them.")
        if self.min_samples_leaf < MIN_LEAF_ROWS:
            raise InputError(
                f"min_samples_leaf must be at least {MIN_LEAF_ROWS}, so that no leaf of the "
                "stored model describes one patient."
            )
        if len(y) < 2 * self.min_samples_leaf:
            raise InputError(
                f"A forest needs at least {2 * self.min_samples_leaf} rows, but X has {len(y)}."
            )
        with warnings.catch_warnings():  # scikit-learn's threads race on the filters
            grown = RandomForestRegressor(**self.get_params()).fit(X, y, sample_weight)
        trees = [estimator.tree_ for estimator in grown.estimators_]

        def joined(name: str, dtype: type) -> np.ndarray:
            return np.concatenate([getattr(tree, name).ravel() for tree in trees]).astype(dtype)

        self.tree_starts_ = np.cumsum([0, *(tree.node_count for tree in trees)])
        self.left_ = joined("children_left", np.int32)
        self.right_ = joined("children_right", np.int32)
        self.split_feature_ = joined("feature", np.int32)
        self.split_value_ = joined("threshold", np.float64)
        # Inner nodes' means are never read, so they are not kept.
        self.leaf_value_ = joined("value", np.float64).clip(0, 1) * (self.left_ == _LEAF)
        self.feature_importances_ = grown.feature_importances_
        self.n_features_in_ = X.shape[1]
        self.classes_ = np.array([0, 1])
        self._cache: tuple[np.ndarray, list[Any]] | None = None
        return grown

    def _sum_of_trees(
        self, X: sparse.csr_matrix, trees: slice, counts: np.ndarray | None = None
    ) -> np.ndarray:
        # scikit-learn unpacks each sparse row once for every tree. Here a block of rows is
        # unpacked once for all trees, and only in the columns that some tree splits on.
        columns, compiled = self._compiled()
        chosen = list(zip(compiled, self.tree_starts_[:-1], strict=True))[trees]
        total = np.zeros(X.shape[0])
        step = max(256, _BLOCK_CELLS // max(len(columns), 64))
        for first in range(0, X.shape[0], step):
            rows = slice(first, first + step)
            block = X[rows][:, columns].tocsc().toarray(order="F")
            for index, (tree, start) in enumerate(chosen):
                values = self.leaf_value_[start:][tree.apply(block)]
                total[rows] += values if counts is None else values * counts[index, rows]
        return total

    def _compiled(self) -> tuple[np.ndarray, list[Any]]:
        """Return the columns in use, and scikit-learn's compiled trees over those columns."""
        cache = getattr(self, "_cache", None)
        if cache is None:
            cache = self._cache = self._compile()
        return cache

    def _compile(self) -> tuple[np.ndarray, list[Any]]:
        from sklearn.tree._tree import NODE_DTYPE, Tree

        self._check_arrays()
        columns = np.unique(self.split_feature_[self.left_ != _LEAF])
        nodes = np.zeros(len(self.left_), dtype=NODE_DTYPE)
        nodes["left_child"], nodes["right_child"] = self.left_, self.right_
        nodes["feature"] = np.searchsorted(columns, self.split_feature_)
        nodes["threshold"] = self.split_value_
        trees, no_categories = [], np.full(len(columns), -1, dtype=np.intp)
        for part in np.split(nodes, self.tree_starts_[1:-1]):
            tree = Tree(len(columns), np.ones(1, dtype=np.intp), 1, no_categories)
            values = np.zeros((len(part), 1, 1))
            tree.__setstate__(
                {"max_depth": 0, "node_count": len(part), "nodes": part, "values": values}
            )
            trees.append(tree)
        return columns, trees

    def _check_arrays(self) -> None:
        """Compiled trees check no bounds, so a damaged file must be stopped here."""

        def require(holds: Any, fault: str) -> None:
            if not np.all(holds):
                raise InputError(f"The stored forest is damaged: {fault}. Fit the model again.")

        whole = ["tree_starts_", "left_", "right_", "split_feature_"]
        for name in [*whole, "split_value_", "leaf_value_"]:
            array: Any = getattr(self, name, None)
            kind = "i" if name in whole else "f"
            is_list = isinstance(array, np.ndarray) and array.ndim == 1 and array.dtype.kind == kind
            require(is_list, f"{name} is missing or of the wrong type")
            require(name == "tree_starts_" or np.size(array) == self.left_.size, f"{name} is cut")
        starts, count = self.tree_starts_, len(self.left_)
        require(len(starts) > 1 and starts[0] == 0 and starts[-1] == count, "trees are missing")
        require(starts[1:] > starts[:-1], "a tree has no nodes")
        sizes = np.diff(starts)
        inner = self.left_ != _LEAF
        position = (np.arange(count) - np.repeat(starts[:-1], sizes))[inner]
        size = np.repeat(sizes, sizes)[inner]
        for child in (self.left_[inner], self.right_[inner]):
            require((child > position) & (child < size), "a branch loops or leaves its tree")
        feature = self.split_feature_[inner]
        require((feature >= 0) & (feature < self.n_features_in_), "a split names no feature")
        require(np.isfinite(self.split_value_), "a split has no value")
        require((self.leaf_value_ >= 0) & (self.leaf_value_ <= 1), "a leaf is not a probability")


def as_csr(X: Any) -> sparse.csr_matrix:
    """Return finite float32 rows, without a copy where X already is that."""
    if np.ndim(X) != 2:
        raise InputError(f"X must have rows and columns, but its shape is {np.shape(X)}.")
    try:
        rows = sparse.csr_matrix(X if sparse.issparse(X) else np.asarray(X, dtype=np.float32))
    except (TypeError, ValueError) as error:
        raise InputError(f"X must hold only numbers ({error}).") from error
    rows = rows.astype(np.float32, copy=False)
    if not np.isfinite(rows.data).all():
        raise InputError("X holds missing or infinite values. Fill them in, for example with 0.")
    return rows
