"""WSS-DL's accuracy on PheCAP's `ehr_data` and on simulated data, and its speed."""

from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import brier_score_loss, f1_score, roc_auc_score
from sklearn.model_selection import cross_val_predict

from benchmarks.common import DATA, ROOT, Row, show, speedup, timed
from benchmarks.record_shapes import SHAPES, SURROGATES, Shape, simulate
from benchmarks.silver import PHECAP_SURROGATES, load_phecap
from omop_pheno import run
from omop_pheno.engines.columns import take_rows
from omop_pheno.engines.map import MAP
from omop_pheno.engines.screening import compress
from omop_pheno.engines.wssdl import WSSDL
from omop_pheno.pipeline.methods.silver import WssDlMethod
from omop_pheno.simulate import simulate as simulate_warehouse

LABELS = 20
DRAWS = 20
DISEASES = ("rheumatoid_arthritis", "type_2_diabetes", "atrial_fibrillation", "pseudogout")


def keep_labels(truth: np.ndarray, rows: np.ndarray) -> np.ndarray:
    y = np.full(len(truth), -1)
    y[rows] = truth[rows]
    return y


def judge(model: WSSDL, X: Any, truth: np.ndarray, draws: Iterable[np.ndarray]) -> pd.DataFrame:
    """Give the model each draw's labels, and score it on the other rows whose truth is known."""
    results = []
    for draw in draws:
        fitted = model.with_labels(X, keep_labels(truth, draw))
        rest = np.setdiff1d(np.flatnonzero(truth >= 0), draw)
        parts, y = fitted.predict_parts(take_rows(X, rest)), truth[rest]
        results.append(
            {
                "auc": roc_auc_score(y, parts.probability),
                "silver": roc_auc_score(y, parts.silver),
                "brier": brier_score_loss(y, parts.probability),
                "f1": f1_score(y, parts.probability >= fitted.threshold_),
            }
        )
    return pd.DataFrame(results)


def label_free(model: WSSDL, X: Any, truth: np.ndarray) -> pd.Series:
    return judge(model, X, truth, [np.zeros(0, dtype=int)]).iloc[0]


def on_phecap() -> Iterator[Row]:
    X, labels = load_phecap()
    y, folder = labels.to_numpy(), DATA / "peer-scores-phecap"
    peer = pd.read_csv(folder / "phecap_auc.csv").groupby("n").auc.mean()
    draws = pd.read_csv(folder / "draws.csv")
    for network in (True, False):
        model = WSSDL(MAP(**PHECAP_SURROGATES), network=network).fit(X)
        name = "WSS-DL" if network else "WSS-DL without the network"
        free = label_free(model, X, y)
        yield Row(
            f"{name}, AUC on PheCAP's data, no labels",
            f"{free.auc:.3f}",
            f"its silver label: {free.silver:.3f}",
            f"{free.auc - free.silver:+.3f}",
        )
        for n, of_size in draws.groupby("n"):
            rows = [X.index.get_indexer(draw.patient_id) for _, draw in of_size.groupby("draw")]
            auc = judge(model, X, y, rows).auc
            goal = ("0.90", auc.mean() >= 0.9) if network and n == LABELS else ()
            yield Row(
                f"{name}, mean AUC on PheCAP's data, {n} labels",
                f"{auc.mean():.3f} (worst {auc.min():.3f})",
                f"PheCAP: {peer[n]:.3f}",
                f"{auc.mean() - peer[n]:+.3f}",
                *goal,
            )


def supervised_auc(X: Any, truth: np.ndarray) -> float:
    """The best cross-validated logistic regression on every true label."""
    values = sparse.csr_matrix(X, dtype=float, copy=True)
    compress(values.data)
    models = (
        LogisticRegression(alpha=alpha, l1_ratio=l1_ratio, solver=solver)
        for alpha in (10, 1)
        for l1_ratio, solver in ((0, "newton-cg"), (1, "newton-cd"))
    )
    return max(
        roc_auc_score(truth, cross_val_predict(model, values, truth, method="decision_function"))
        for model in models
    )


def on_simulated(name: str, model: WSSDL, X: Any, truth: np.ndarray) -> Iterator[Row]:
    rng = np.random.default_rng(0)
    draws = [rng.choice(len(truth), LABELS, replace=False) for _ in range(DRAWS)]
    results, free = judge(model, X, truth, draws), label_free(model, X, truth)
    mean, ceiling = results.mean(), supervised_auc(X, truth)
    name = f"Simulated {name}, {LABELS} labels"
    gap = ceiling - mean.silver
    yield Row(
        f"{name}: mean AUC",
        f"{mean.auc:.3f} ({free.auc:.3f} with none)",
        f"silver {mean.silver:.3f}, all labels {ceiling:.3f}",
        f"{(mean.auc - mean.silver) / gap:.0%} of the gap" if gap > 0.005 else "no gap",
        "50%",
        mean.auc - mean.silver >= gap / 2,
    )
    worst = (results.auc - results.silver).min()
    yield Row(
        f"{name}: worst draw",
        f"{results.auc.min():.3f}",
        f"silver {mean.silver:.3f}",
        f"{worst:+.3f}",
        "-0.02 or better",
        worst >= -0.02,
    )
    yield Row(
        f"{name}: calibration",
        f"Brier {mean.brier:.3f}, F1 {mean.f1:.3f}",
        f"no labels: Brier {free.brier:.3f}, F1 {free.f1:.3f}",
        f"{truth.mean():.0%} of {len(truth):,} rows are cases",
    )


def on_warehouse() -> Iterator[Row]:
    """Run the shipped definitions on the simulated warehouse, and judge their own matrices."""
    with TemporaryDirectory() as folder:
        cdm = Path(folder) / "warehouse.duckdb"
        persons = simulate_warehouse(cdm).persons.set_index("person_id")
        for disease in DISEASES:
            definition = ROOT / "cohort_definitions" / f"{disease}.yaml"
            result = run(definition, cdm, out=Path(folder) / disease)
            X = WssDlMethod(result.definition).table(result.inputs)
            truth = persons.loc[result.scores["person_id"], disease].to_numpy(int)
            yield from on_simulated(disease.replace("_", " "), result.model.estimator, X, truth)


def on_shapes() -> Iterator[Row]:
    for name, shape in SHAPES.items():
        X, truth = simulate(shape)
        yield from on_simulated(f"counts ({name})", WSSDL(MAP(**SURROGATES)).fit(X), X, truth)


def speed() -> Iterator[Row]:
    # Imported first, so that neither side is charged for importing torch.
    from benchmarks.wssdl_plain_torch import train_to

    frame, truth = simulate(Shape(rows=100_000, columns=997))
    counts = frame.to_numpy(np.float32)
    X, y = sparse.csr_array(counts), keep_labels(truth, np.arange(LABELS))
    model = WSSDL(MAP(surrogates=[0, 1], utilization=2))
    ours = timed(lambda: model.fit(X, y).predict_parts(X), repeats=2)
    parts: pd.DataFrame = ours.value
    auc = roc_auc_score(truth, parts.network)
    plain = train_to(auc - 0.005, counts[:, 2:], parts.silver.to_numpy(), y, truth)
    work = f"WSS-DL fit and predict, simulated 100,000 x 1,000, CPU (network's AUC {auc:.3f})"
    peer = f"plain torch loop, to its best AUC of {plain.auc:.3f}"
    yield speedup(work, ours.cpu, peer, plain.seconds, 3)


def measure() -> Iterator[Row]:
    for part in (on_phecap, on_warehouse, on_shapes, speed):
        yield from part()


if __name__ == "__main__":
    show(measure())
