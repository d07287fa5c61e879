"""Each engine's view of its own work."""

from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd

from omop_pheno.report import suppress
from omop_pheno.report.tables import Table, parts_table

_SILVER = "A first, silver label is worked out from a few rules."
SUMMARIES = {
    "map": _SILVER,
    "phenorm": _SILVER,
    "wss_dl": f"{_SILVER} A network learns it from the rest of the record, and the two are joined.",
    "data_programming": "Rules vote, and a second model learns their verdict from the record.",
    "slsl": "The model compares confirmed and suspected patients with matched controls, by their "
    "records from before anyone thought of the disease.",
}
SCORE_PARTS = {
    "silver": "Silver label alone",
    "network": "Network alone, on the rest of the record",
    "generative": "Votes alone",
    "discriminative": "Record alone",
    "baseline": "Baseline, before refinement",
}

_COUNT_BANDS = np.array([0, 1, 2, 3, 5, 10])
_VALUE_BANDS = 5
# Fractions that describe a model. Any other might be a rate of a few patients.
_MODEL_FIGURES = {"weight": "Weight", "auc": "AUC", "average_precision": "Average precision"}
_COMBINATION_CAPTION = (
    "The score blends these predictions. Each may weigh up to its limit, which follows how well "
    "it fitted patients that it had not learnt from."
)

Rows = list[dict[str, Any]]


def describe_transfer(transfer: dict[str, Any]) -> str:
    """These are counts of features, not of patients."""
    return (
        f"The model was fitted in another run. Of its {transfer['features']:,} features, "
        f"{transfer['found']:,} were found here, and {transfer['shifted']:,} differ notably in how "
        "common they are or in their mean."
    )


def recorded_tables(diagnostics: dict[str, Rows], scored: int) -> Iterator[Table]:
    for title, rows in diagnostics.items():
        if rows and title == "Votes":
            yield _votes(rows, scored)
        elif rows and title == "Safe combination":
            yield _combination(rows)
        elif rows:
            yield _any_table(title, rows, scored)


def _combination(predictions: Rows) -> Table:
    """These shares are of a blend of models, not of patients."""
    rows: list[tuple[str, ...]] = [
        (row["prediction"].capitalize(), f"{row['limit']:.2f}", f"{row['share']:.2f}")
        for row in predictions
    ]
    return Table(
        "Safe combination", ("Prediction", "Limit", "Weight"), rows, 1, _COMBINATION_CAPTION
    )


def _votes(votes: Rows, scored: int) -> Table:
    has_labels = any(vote["labelled"] for vote in votes)
    rows = []
    for vote in votes:
        fires = vote["case_votes"] + vote["control_votes"]
        rates = [
            (vote["conflict"] * scored, fires),
            ((vote["learned_accuracy"] or 0) * fires, fires),
        ]
        if has_labels:
            rates.append(((vote["empirical_accuracy"] or 0) * vote["labelled"], vote["labelled"]))
        rows.append(
            (
                f"{vote['vote']} ({vote['warning']})" if vote["warning"] else vote["vote"],
                *(suppress.count(vote[side], scored) for side in ("case_votes", "control_votes")),
                f"{vote['weight'] or 0:.1f}",
                *(suppress.share(round(part), whole) if whole else "" for part, whole in rates),
            )
        )
    header = ("Vote", "Says case", "Says control", "Weight", "Opposed", "Right, by the model")
    caption = "Rates are of the times that the vote speaks. It is opposed when another disagrees."
    return Table("Votes", header + ("Right, by the reviews",) * has_labels, rows, 1, caption)


def _any_table(title: str, rows: Rows, scored: int) -> Table:
    table, shown = pd.DataFrame(rows), {}
    for name in table.select_dtypes(exclude=["number", "bool"]):
        shown[name] = [
            suppress.free_text(text) if isinstance(text, str) else "" for text in table[name]
        ]
    text_columns = len(shown)
    for name in table.select_dtypes("integer"):
        shown[name] = [suppress.count(count, scored) for count in table[name]]
    for name in table.select_dtypes("floating").filter(list(_MODEL_FIGURES)):
        shown[name] = ["" if np.isnan(value) else f"{value:.2f}" for value in table[name]]
    header = tuple(_MODEL_FIGURES.get(name, name.replace("_", " ").capitalize()) for name in shown)
    return Table(title, header, list(zip(*shown.values(), strict=True)), text_columns)


def surrogate_table(name: str, values: np.ndarray, in_cohort: np.ndarray) -> Table:
    """How the share in the cohort follows one of the silver label's rules."""
    is_known = ~np.isnan(values)
    known = values[is_known]
    is_count = bool((known == np.floor(known)).all() and (known >= 0).all())
    if is_count and (not len(known) or np.median(known) < _COUNT_BANDS[-1]):
        edges = _COUNT_BANDS.astype(float)
    else:
        cuts = np.quantile(known, np.arange(1, _VALUE_BANDS) / _VALUE_BANDS)
        edges = np.unique([-np.inf, *(float(f"{cut:.2g}") for cut in cuts)])
    band = np.searchsorted(edges, known, side="right") - 1
    sizes, members = (np.bincount(band, by, len(edges)) for by in (None, in_cohort[is_known]))
    groups = [
        (_span(edges, start, stop, is_count), sizes[start:stop].sum(), members[start:stop].sum())
        for start, stop, _ in suppress.pool(sizes)
    ]
    if (unknown := len(values) - len(known)) >= suppress.MIN_COUNT:
        groups.append(("unknown", unknown, in_cohort[~is_known].sum()))
    rows: list[tuple[str, ...]] = [
        (label, suppress.count(size, len(values)), suppress.share(part, size))
        for label, size, part in groups
    ]
    return Table(name, ("Value", "Count", "In the cohort"), rows)


def _span(edges: np.ndarray, start: int, stop: int, is_count: bool) -> str:
    low, high = edges[start], np.append(edges, np.inf)[stop]
    if np.isinf(low):
        return "any" if np.isinf(high) else f"under {high:g}"
    if np.isinf(high):
        return f"{low:g} or more"
    if not is_count:
        return f"{low:g} to under {high:g}"
    return f"{low:g}" if high == low + 1 else f"{low:g} to {high - 1:g}"


def rare_disease_tables(signals: pd.DataFrame, in_cohort: np.ndarray) -> list[Table]:
    names = {
        "confirmed": "Confirmed",
        "suspected": "Suspected",
        "mimic": "With a look-alike condition",
        "control": "Matched controls",
    }
    marks = {
        label: signals[name].to_numpy(bool) for name, label in names.items() if name in signals
    }
    groups: list[tuple[str, ...]] = [
        (
            label,
            suppress.count(mark.sum(), len(mark)),
            suppress.share(in_cohort[mark].sum(), mark.sum()) if mark.any() else "",
        )
        for label, mark in marks.items()
    ]
    confirmed, suspected = (
        int(in_cohort[marks[name]].sum()) for name in ("Confirmed", "Suspected")
    )
    new = int(in_cohort.sum()) - confirmed - suspected
    origins = {"confirmed": confirmed, "suspected": suspected, "new finds": new}
    tables = [Table("Groups to learn from", ("", "Count", "In the cohort"), groups)]
    return [*tables, parts_table("The cohort, by what was known", origins)]
