"""The label model beside Snorkel's defaults and majority vote, with no labels or prevalence."""

import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import average_precision_score, brier_score_loss, f1_score, roc_auc_score

from benchmarks import vote_shapes
from benchmarks.common import DATA, ROOT, Row, peer_python, show, speedup, timed
from benchmarks.vote_shapes import Simulated
from omop_pheno import run
from omop_pheno.engines import LabelModel
from omop_pheno.engines.votes import majority_vote, pack, tally
from omop_pheno.simulate import simulate

PUBLIC = ("youtube", "sms", "imdb", "tennis", "bird")
# The model's constants were chosen on other draws.
SEEDS = range(1000, 1010)
EVENT = "opioid_respiratory_depression"
PEERS = ["Snorkel", "majority vote"]
METRICS = {
    "AUC": roc_auc_score,
    "average precision": average_precision_score,
    "F1": lambda truth, score: f1_score(truth, score > 0.5),
    "Brier score": brier_score_loss,
}


def snorkels_python() -> Path:
    return peer_python("snorkel", "snorkel")


def measure() -> Iterator[Row]:
    python = snorkels_python()
    yield from _public(python)
    yield from _simulated(python)
    yield from _whole_runs(python)
    yield from _speed(python)


def _public(python: Path) -> Iterator[Row]:
    tables = {name: pd.read_csv(DATA / "weak-supervision" / f"{name}.csv") for name in PUBLIC}
    sets = {name: (t.drop(columns="label").to_numpy(), t["label"]) for name, t in tables.items()}
    results = _judge(python, sets)
    for name in PUBLIC:
        yield _compare(name, results.loc[name], "AUC", slack=0.02)
    for metric in ("AUC", "F1", "Brier score"):
        yield _compare("Public votes, mean", results.mean(), metric, slack=0)


def _simulated(python: Path) -> Iterator[Row]:
    shapes = vote_shapes.SHAPES
    draws = {f"{name} {seed}": shape(seed) for name, shape in shapes.items() for seed in SEEDS}
    for name, results in _judge(python, draws).groupby(lambda key: key.split()[0], sort=False):
        work = f"Simulated {name.replace('_', ' ')}, mean of {len(SEEDS)}"
        if name.endswith("event"):
            yield from _event_targets(work, results)
        else:
            yield from (_compare(work, results.mean(), metric) for metric in ("AUC", "F1"))


def _whole_runs(python: Path) -> Iterator[Row]:
    """The shipped definition on simulated warehouses, from the notes to the cohort."""
    sets, parts = {}, {}
    for seed in SEEDS[:6]:
        with tempfile.TemporaryDirectory() as folder:
            cdm = Path(folder, "cdm.duckdb")
            planted = simulate(cdm, persons=20_000, seed=seed, notes_per_person=1).visits
            done = run(ROOT / "cohort_definitions" / f"{EVENT}.yaml", cdm, out=Path(folder, "run"))
            parts[str(seed)] = scores = done.scores.merge(planted, how="left")
            sets[str(seed)] = done.inputs.signals.to_numpy(), scores[EVENT].to_numpy()
    work = f"Simulated warehouse, mean of {len(sets)}"
    ours = {name: scores["probability"] for name, scores in parts.items()}
    results = _judge(python, sets, ours)
    yield from _event_targets(work, results)
    for metric in ("average precision", "F1", "Brier score"):
        generative, discriminative = (
            np.mean([METRICS[metric](scores[EVENT], scores[part]) for scores in parts.values()])
            for part in ("generative", "discriminative")
        )
        beside = f"generative: {generative:.4f}, discriminative: {discriminative:.4f}"
        yield Row(f"{work}: {metric}", f"{results[metric, 'ours'].mean():.4f}", beside, "")


def _event_targets(work: str, results: pd.DataFrame) -> Iterator[Row]:
    mean = results.mean()
    for metric in ("average precision", "F1"):
        wins = (results[metric, "ours"] >= results[metric, "majority vote"]).sum()
        row = _compare(work, mean, metric, slack=0)
        yield row._replace(result=f"{row.result}; {wins} of {len(results)} at least majority vote")
    ours, snorkel = mean["F1", "ours"], mean["F1", "Snorkel"]
    beside, ratio = f"Snorkel: {snorkel:.3f}", ours / snorkel
    yield Row(f"{work}: F1", f"{ours:.3f}", beside, f"{ratio:.1f}x", "2x", ratio >= 2)


def _speed(python: Path) -> Iterator[Row]:
    """The best of several runs, by the clock: CPU time would count BLAS threads' idle spinning."""
    for shape, rows, voters, target in (
        (vote_shapes.adverse_event, 1_000_000, 14, 10),
        (vote_shapes.independent, 1_000_000, 14, 10),
        (vote_shapes.independent, 100_000, 100, 2),
    ):
        votes = shape(0, rows, voters)[0].astype(int)
        peer = float(ask_snorkel(python, {"votes": votes}, repeats=3)["votes seconds"])
        ours = timed(lambda votes=votes: LabelModel().fit(votes).predict_proba(votes), 3).wall
        work = f"Fit and predict {rows:,} x {voters}, {shape.__name__.replace('_', ' ')}"
        yield speedup(work, ours, "Snorkel", peer, target)


def _judge(
    python: Path, sets: dict[str, Simulated], ours: dict[str, pd.Series] | None = None
) -> pd.DataFrame:
    """Return a row for each set, and a column for each metric and method."""
    snorkel = ask_snorkel(python, {name: votes for name, (votes, _) in sets.items()})
    results = {}
    for name, (votes, truth) in sets.items():
        case, control = tally(pack(votes))
        share = np.divide(
            case, case + control, out=np.full(len(votes), 0.5), where=case + control > 0
        )
        scores = {
            "ours": ours[name] if ours else LabelModel().fit(votes).predict_proba(votes)[:, 1],
            "Snorkel": snorkel[name],
        }
        results[name] = {}
        for metric, judge in METRICS.items():
            results[name] |= {(metric, by): judge(truth, score) for by, score in scores.items()}
            # Majority vote gets the better of its verdict and the share of votes behind it.
            better = min if metric == "Brier score" else max
            forms = (judge(truth, form) for form in (majority_vote(votes), share))
            results[name][metric, "majority vote"] = better(forms)
    return pd.DataFrame(results).T


def _compare(work: str, results: pd.Series, metric: str, slack: float | None = None) -> Row:
    values = results[metric]
    sign = -1 if metric == "Brier score" else 1
    lead = sign * values["ours"] - (sign * values[PEERS]).max()
    beside = ", ".join(f"{peer}: {values[peer]:.3f}" for peer in PEERS)
    row = Row(f"{work}: {metric}", f"{values['ours']:.3f}", beside, f"lead {lead:+.3f}")
    if slack is None:
        return row
    return row._replace(target=f"lead > {-slack:g}", met=bool(lead > -slack))


def ask_snorkel(
    python: Path, sets: dict[str, np.ndarray], repeats: int = 1
) -> dict[str, np.ndarray]:
    with tempfile.TemporaryDirectory() as folder:
        source, target = Path(folder, "votes.npz"), Path(folder, "scores.npz")
        np.savez(source, **{name: votes.astype(np.int8) for name, votes in sets.items()})
        script = Path(__file__).with_name("snorkel_peer.py")
        subprocess.run([python, "-P", script, source, target, str(repeats)], check=True)
        with np.load(target) as scores:
            return dict(scores)


if __name__ == "__main__":
    show(measure())
