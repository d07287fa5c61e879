"""SLSL on 3.2 million made-up people, beside the same steps with scikit-learn's own forests."""

import resource
import sys
import time
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import Any
from unittest.mock import patch

import numpy as np

from benchmarks.common import Row, show, speedup, timed
from benchmarks.slsl_shapes import Sample, Shape, draw
from omop_pheno.engines import SLSL
from omop_pheno.engines.forest import Forest
from omop_pheno.engines.threshold import both_classes

PEOPLE, COLUMNS, CASES = 3_200_000, 5_000, 120
SLICE = 200_000


def measure(people: int = PEOPLE) -> Iterator[Row]:
    sample = draw(Shape(people=people, columns=COLUMNS, cases=CASES, chance=0.7), seed=0)
    X, y, noisy, truth = sample
    work = f"SLSL, {people:,} x {COLUMNS:,} made-up ({X.nnz / people:.0f} values a row)"

    started = time.process_time()
    ours = _top_100(SLSL(truth.mean()).fit(X, y, noisy=noisy), sample)
    seconds = time.process_time() - started
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 2**20
    yield Row(f"{work}: peak memory, with the data", f"{peak:.1f} GiB", "", "", "8 GiB", peak < 8)

    plain, same_steps, unlisted = _plain(sample)
    peer = f"scikit-learn's forests of 1,000 trees, scoring extrapolated from {SLICE:,} rows"
    yield speedup(f"{work}: fit and score, CPU", seconds, peer, same_steps, 5)
    yield Row(
        f"{work}: fit and score, CPU",
        f"{seconds:.3g} s",
        f"the same with no shortlist, so that both forests score everyone: {unlisted:.0f} s",
        f"{unlisted / seconds:.1f}x",
    )
    theirs = _top_100(plain, sample)
    shared = len(np.intersect1d(ours, theirs))
    yield Row(
        f"{work}: top 100",
        f"{truth[ours].sum()} true",
        f"1,000 trees: {truth[theirs].sum()} true",
        f"{shared} shared",
        "90 shared",
        shared >= 90,
    )


def plain_forests() -> AbstractContextManager:
    """Have scikit-learn grow and score the forests. The steps between them stay ours."""
    grown, grow = {}, Forest._grow

    def grow_and_keep(forest: Forest, *arguments: Any) -> Any:
        grown[forest] = grow(forest, *arguments)
        return grown[forest]

    def predict_plainly(forest: Forest, X: Any) -> np.ndarray:
        return both_classes(grown[forest].predict(X))

    return patch.multiple(Forest, _grow=grow_and_keep, predict_proba=predict_plainly)


def _plain(sample: Sample) -> tuple[SLSL, float, float]:
    """Return a model of 1,000 trees, and its CPU time with and without the shortlist.

    The fit is timed whole, and scoring on a slice.
    """
    model = SLSL(sample.truth.mean(), n_estimators=1_000)
    part, times = sample.X[:SLICE], len(sample.y) / SLICE
    with plain_forests():
        fitting = timed(lambda: model.fit(sample.X, sample.y, noisy=sample.noisy))
        scoring = timed(lambda: model.predict_proba(part))
        rows = model.reader_.take(part, np.arange(SLICE))
        noisy = timed(lambda: [each._votes(each._values(rows)) for each in model.searches_])
    # Our scorer ranks everyone by these same trees, which is fair only if the two agree.
    np.testing.assert_allclose(model.predict_proba(part), scoring.value, rtol=1e-6, atol=1e-12)
    same_steps = fitting.cpu + times * scoring.cpu
    return model, same_steps, same_steps + times * noisy.cpu


def _top_100(model: SLSL, sample: Sample) -> np.ndarray:
    return np.argsort(-model.predict_proba(sample.X)[:, 1], kind="stable")[:100]


if __name__ == "__main__":
    show(measure(*map(int, sys.argv[1:])))
