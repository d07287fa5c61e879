"""SLSL's accuracy, on the simulator and on made-up arrays, and its speed at the paper's scale.

`python -m benchmarks.slsl [simulator] [shapes] [scale]` runs some parts alone.
"""

import sys
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd
from scipy import sparse
from sklearn.linear_model import LogisticRegression

from benchmarks import slsl_scale
from benchmarks.common import ROOT, Row, show
from benchmarks.slsl_shapes import SHAPES, draw
from omop_pheno import run
from omop_pheno.definition import Definition, load_definition
from omop_pheno.engines import SLSL
from omop_pheno.evaluation.baselines import anchor_and_learn, log_counts
from omop_pheno.features.families import CODE_SOURCES
from omop_pheno.pipeline.methods import method_for
from omop_pheno.runs.folder import Run
from omop_pheno.simulate import simulate

# The engine was developed on seeds from 100.
SEEDS = range(5)
DISEASE = "acute_hepatic_porphyria"
PERSONS, CASES = 20_000, 80
FACTORS = (0.1, 10)


def on_simulator() -> Iterator[Row]:
    for confirmed in (2, 0):
        runs = pd.DataFrame([_simulated_run(confirmed, seed) for seed in SEEDS])
        work, mean = f"Simulated porphyria, {confirmed} confirmed", runs.mean()
        for name, key, target in (("top 20", "top", 0.8), ("top 20 new finds", "new", 0.7)):
            rival, goal = mean[f"anchor {key}"], f"{target:.2f}"
            if key == "new":
                goal, target = f"{goal} and 2x", max(target, 2 * rival)
            yield Row(
                f"{work}: precision, {name}",
                _spread(runs[key]),
                f"anchor and learn on codes: {_spread(runs[f'anchor {key}'])}",
                f"{mean[key] / rival:.1f}x",
                goal,
                bool(mean[key] >= target),
            )
        for variant in ("on all features", "as in the report"):
            yield Row(
                f"{work}: precision, top 20 new finds",
                _spread(runs["new"]),
                f"anchor and learn {variant}: {_spread(runs[variant])}",
                f"{mean['new'] / mean[variant]:.1f}x",
            )
        worst = (runs["brier"] / runs["baseline brier"]).max()
        yield Row(
            f"{work}: Brier score",
            f"{mean['brier']:.5f}",
            f"baseline: {mean['baseline brier']:.5f}",
            f"at worst {worst:.2f}x",
            "at most 1x in every run",
            bool(worst <= 1),
        )
        yield Row(f"{work}: F1 at the breakpoint", _spread(runs["f1"]), "", "")
        for factor in FACTORS:
            new, f1, brier, baseline = (
                runs[f"{key} x{factor}"] for key in ("new", "f1", "brier", "baseline brier")
            )
            yield Row(
                f"{work}, prevalence given as {factor}x the truth",
                f"new finds {_spread(new)}, F1 {_spread(f1)}",
                "",
                f"Brier at worst {(brier / baseline).max():.2f}x the baseline's",
            )


def on_shapes() -> Iterator[Row]:
    for name, shape in SHAPES.items():
        results = []
        for seed in SEEDS:
            X, y, noisy, truth = sample = draw(shape, seed)
            model = SLSL(truth.mean()).fit(X, y, noisy=noisy)
            results.append(
                _judge(model.predict_parts(X), model.threshold_, truth, sample.is_new)
                | _judge_anchor(X, truth, sample.is_new)
            )
        runs = pd.DataFrame(results)
        worst = (runs["brier"] / runs["baseline brier"]).max()
        yield Row(
            f"Made-up arrays, {name}: precision, top 20 new finds",
            _spread(runs["new"]),
            f"anchor and learn: {_spread(runs['anchor new'])}",
            f"F1 {runs['f1'].mean():.2f}, Brier at worst {worst:.3f}x the baseline's",
        )


def _simulated_run(confirmed: int, seed: int) -> dict[str, float]:
    with TemporaryDirectory() as folder:
        cdm = Path(folder, "cdm.duckdb")
        planted = simulate(cdm, PERSONS, seed, rare_cases=CASES, rare_confirmed=confirmed)
        finished = run(_definition(CASES / PERSONS), cdm, out=Path(folder, "run"), seed=seed)
        scores, inputs = finished.scores, finished.inputs
        truth = planted.persons.set_index("person_id")[DISEASE][scores["person_id"]].to_numpy()
        is_new = ~(scores["confirmed"] | scores["suspected"]).to_numpy()
        codes = inputs.matrix[:, inputs.features["family"].isin(CODE_SOURCES).to_numpy()]
        result = _judge(scores, finished.threshold, truth, is_new)
        for factor in FACTORS:
            misled = _judge(*_refit(finished, factor * CASES / PERSONS), truth, is_new)
            result |= {f"{key} x{factor}": value for key, value in misled.items()}
        result["on all features"] = _judge_anchor(inputs.matrix, truth, is_new)["anchor new"]
        balanced = anchor_and_learn(log_counts(inputs.matrix), ~is_new, np.arange(len(truth)))
        result["as in the report"] = _precisions(balanced, truth, is_new)["new"]
        return result | _judge_anchor(codes, truth, is_new)


def _definition(prevalence: float) -> Definition:
    shipped = load_definition(ROOT / "cohort_definitions" / f"{DISEASE}.yaml")
    engine = shipped.engine.model_copy(update={"prevalence": prevalence})
    return shipped.model_copy(update={"engine": engine})


def _refit(finished: Run, prevalence: float) -> tuple[pd.DataFrame, float]:
    method = method_for(_definition(prevalence))
    estimator = method.fit(finished.inputs, finished.units, finished.record["seed"])
    return method.score(estimator, finished.inputs), estimator.threshold_


def _judge(
    scores: pd.DataFrame, threshold: float, truth: np.ndarray, is_new: np.ndarray
) -> dict[str, float]:
    probability = scores["probability"].to_numpy()
    listed = probability >= threshold
    return _precisions(probability, truth, is_new) | {
        "f1": 2 * truth[listed].sum() / (listed.sum() + truth.sum()),
        "brier": np.mean((probability - truth) ** 2),
        "baseline brier": np.mean((scores["baseline"].to_numpy() - truth) ** 2),
    }


def _judge_anchor(X: sparse.csr_matrix, truth: np.ndarray, is_new: np.ndarray) -> dict[str, float]:
    """Anchor and learn: L2 logistic regression of cases and suspects against everyone else."""
    X = log_counts(X)
    score = LogisticRegression(solver="newton-cg").fit(X, ~is_new).decision_function(X)
    return {f"anchor {key}": value for key, value in _precisions(score, truth, is_new).items()}


def _precisions(score: np.ndarray, truth: np.ndarray, is_new: np.ndarray) -> dict[str, float]:
    order = np.argsort(-score, kind="stable")
    return {"top": truth[order[:20]].mean(), "new": truth[order[is_new[order]][:20]].mean()}


def _spread(values: pd.Series) -> str:
    return f"{values.mean():.2f} ({values.min():.2f} to {values.max():.2f})"


PARTS = {"simulator": on_simulator, "shapes": on_shapes, "scale": slsl_scale.measure}

if __name__ == "__main__":
    show(row for name in sys.argv[1:] or PARTS for row in PARTS[name]())
