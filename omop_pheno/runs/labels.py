"""Chart reviews: read them from a file, and turn them into one label for each unit."""

import re
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from omop_pheno.errors import InputError
from omop_pheno.runs.folder import LABELS
from omop_pheno.tabular import column_name, read_rows

NO_LABEL = -1
GRADES = {
    "likely": 1,
    "possible": 1,
    "unlikely": 0,
    "highly unlikely": 0,
    "not": 0,
    "unable to assess": NO_LABEL,
}
SPLITS = ("training", "development", "validation", "test")
_LABELS = GRADES | dict.fromkeys(("1", "yes", "y", "true"), 1)
_LABELS |= dict.fromkeys(("0", "no", "n", "false"), 0)
_LABELS |= dict.fromkeys(("", "-1", "na", "n/a", "nan", "null"), NO_LABEL)
_SHORT_SPLITS = {"train": "training", "dev": "development", "val": "validation"}
_SPREADSHEET_DIGITS = 15
_TYPES = {
    "line": "int64",
    "person_id": "int64",
    "visit_occurrence_id": "Int64",
    "label": "int8",
    "weight": "float64",
    **dict.fromkeys(("reviewer", "split", "sample", "comment"), "string"),
}

type Labels = str | Path | pd.DataFrame


def id_columns(unit: str) -> list[str]:
    return ["person_id", "visit_occurrence_id"] if unit == "visit" else ["person_id"]


def read_reviews(labels: Labels | None, unit: str) -> pd.DataFrame:
    """Return a row for each review in a CSV, a workbook, a run folder or a DataFrame."""
    required = [*id_columns(unit), "label"]
    rows: Iterable[tuple[int, Mapping[str, Any]]] = []
    if isinstance(labels, pd.DataFrame):
        source, table = "The labels", labels.rename(columns=column_name).astype(object)
        if missing := [name for name in required if name not in table]:
            raise InputError(f"The labels need the columns {', '.join(missing)}.")
        rows = enumerate(table.where(table.notna(), None).to_dict("records"), start=1)
    elif labels is not None:
        path = Path(labels) / LABELS if Path(labels).is_dir() else Path(labels)
        if path != Path(labels) and not path.exists():
            raise InputError(f"{labels} has no reviews yet. Grade some with `omop-pheno review`.")
        source, rows = str(path), read_rows(path, required)
    reviews = []
    for line, row in rows:
        try:
            reviews.append({"line": line, **_parse(row, unit)})
        except InputError as error:
            raise InputError(f"{source}, line {line}: {error}") from None
    if labels is not None and not reviews and not isinstance(labels, pd.DataFrame):
        raise InputError(f"{source} holds no labels. Fill it in, or leave it out.")
    frame = pd.DataFrame(reviews, columns=list(_TYPES), dtype=object).astype(_TYPES)
    known = frame[frame["label"] != NO_LABEL]
    for _, same in known[known.duplicated([*id_columns(unit), "reviewer"], keep=False)].groupby(
        [*id_columns(unit), "reviewer"]
    ):
        if same["label"].nunique() > 1:
            raise InputError(
                f"{source}, lines {' and '.join(map(str, same['line']))}: These conflicting labels "
                f"are for one {unit}. Keep one, or name who gave each in a `reviewer` column."
            )
    return frame


def _parse(row: Mapping[str, Any], unit: str) -> dict[str, Any]:
    def text(name: str) -> str:
        return "" if row.get(name) is None else str(row[name]).strip()

    label = re.sub(r"[\s_]+", " ", re.sub(r"[.,]0+$", "", text("label").lower()))
    if label not in _LABELS:
        raise InputError(
            f"'{text('label')[:30]}' is no label. Write 1 or 0, yes or no, true or false, or one "
            f"of: {', '.join(GRADES)}."
        )
    split = _SHORT_SPLITS.get(text("split").lower(), text("split").lower())
    if split and split not in SPLITS:
        raise InputError(f"'{split[:30]}' is no split. Write one of: {', '.join(SPLITS)}.")
    return {
        **{name: _parse_id(row.get(name), name) for name in id_columns(unit)},
        **{name: text(name) for name in ("reviewer", "comment")},
        "sample": text("sample").lower(),
        "label": _LABELS[label],
        "split": split,
        "weight": _parse_weight(text("weight")),
    }


def _parse_id(cell: object, name: str) -> int:
    text = "" if cell is None else str(cell)
    whole = re.fullmatch(rf"(-?[0-9]+)|(-?[0-9]{{1,{_SPREADSHEET_DIGITS}}})[.,]0{{1,2}}", text)
    if whole and abs(number := int(whole[1] or whole[2])) < 2**63:
        return number
    if re.fullmatch(r"-?[0-9][0-9.,]*([eE]\+?[0-9]+|[.,]0)", text):
        raise InputError(f"The {name} '{text}' was rounded by a spreadsheet. Store ids as text.")
    raise InputError(f"The {name} '{text[:30]}' is not a whole number.")


def _parse_weight(text: str) -> float:
    if text.lower() in ("", "na", "nan"):
        return np.nan
    if re.fullmatch(r"[1-9][0-9]{0,2},[0-9]{3}", text):
        raise InputError(f"The weight '{text}' can be read in two ways. Write it like 1234.5.")
    weight = pd.to_numeric(text.replace(",", "."), errors="coerce")
    if not 0 <= weight < np.inf:
        raise InputError(f"The weight '{text[:30]}' is not a number of 0 or more.")
    return float(weight)


def label_units(
    units: pd.DataFrame, reviews: pd.DataFrame, unit: str, warn: Callable[[str], None]
) -> pd.DataFrame:
    """Return `units` with label, weight, sample and comment, and the reviews' own splits.

    A weight of 0 marks a chart from an enriched list, which stands for no one else.
    """
    keys = id_columns(unit)
    reviews = reviews.merge(units[keys].assign(row=np.arange(len(units))), how="left", on=keys)
    _report_strangers(reviews, keys, warn)
    splits = _person_splits(units, reviews)
    graded = reviews[reviews["row"].notna() & (reviews["label"] != NO_LABEL)]
    is_random = graded["sample"].isin(["", "random"]).to_numpy(float)
    graded = graded.assign(weight=graded["weight"].where(graded["weight"].notna(), is_random))
    # Where a chart was drawn twice, the draw with a weight is the one that speaks for it.
    charts = graded.sort_values("weight", ascending=False, kind="stable")
    charts = charts.drop_duplicates(["row", "reviewer"]).astype({"row": int}).groupby("row")
    share = charts["label"].mean()
    if ties := (share == 0.5).sum():
        warn(f"Reviewers are evenly split on {ties} charts, which count as unlabelled.")
    found = pd.DataFrame(
        {
            "label": (share > 0.5).astype(int),
            "weight": charts["weight"].first(),
            "sample": charts["sample"].first(),
            "comment": charts["comment"].agg(lambda texts: " | ".join(filter(None, texts))),
        }
    )[share != 0.5]
    blank = {"label": NO_LABEL, "weight": 1.0, "sample": "", "comment": ""}
    found = found.reindex(range(len(units))).fillna(blank)
    return units.assign(**found.astype({name: _TYPES[name] for name in blank}), split=splits)


def _report_strangers(reviews: pd.DataFrame, keys: list[str], warn: Callable[[str], None]) -> None:
    strangers = reviews[reviews["row"].isna()]
    if not len(strangers):
        return
    lines = ", ".join(map(str, strangers["line"][:10])) + " and more" * (len(strangers) > 10)
    ids = strangers[keys].astype("int64")
    if ((ids.abs() >= 10**_SPREADSHEET_DIGITS) & (ids % 10 == 0)).any(axis=1).mean() > 0.5:
        raise InputError(
            f"The labels on lines {lines} have ids that a spreadsheet seems to have rounded, and "
            "that are not in the population. Store ids as text."
        )
    if len(strangers) == len(reviews):
        raise InputError(
            f"None of the {len(reviews)} labels is for someone in the population. "
            f"Are they this warehouse's {' and '.join(keys)}?"
        )
    warn(f"{len(strangers)} labels are not in the population, and are not used: lines {lines}.")


def _person_splits(units: pd.DataFrame, reviews: pd.DataFrame) -> pd.Series:
    """Give each person the most guarded split that the definition or any review gave them."""
    rank = {split: position for position, split in enumerate(SPLITS)}
    given = reviews["split"].map(rank).groupby(reviews["person_id"]).max()
    ranks = np.fmax(
        units["split"].map(rank).astype(float), units["person_id"].map(given).astype(float)
    )
    return pd.Series(np.array(SPLITS)[ranks.to_numpy(int)], dtype="string")


def for_fitting(units: pd.DataFrame) -> pd.DataFrame:
    """Return `units` less the labels that are held out."""
    held_out = units["split"].isin(["validation", "test"])
    return units.assign(label=units["label"].mask(held_out, NO_LABEL))
