"""Send a list out as a CSV to be graded elsewhere, and take it back."""

from functools import cache
from math import isclose
from pathlib import Path
from typing import Any

import pandas as pd

from omop_pheno.errors import InputError
from omop_pheno.review.files import as_csv, from_cell, write_durably
from omop_pheno.review.grades import Grade, Gradebook, check_reviewer, enter, grade_in
from omop_pheno.review.lists import ChartList, Entry, Key
from omop_pheno.runs.labels import GRADES, id_columns, read_reviews
from omop_pheno.tabular import read_rows

_SHOWN_WHOLE = 10**11  # a spreadsheet shows, and then saves, larger numbers as 1.23457E+11


def send_out(listed: ChartList, path: Path, reviewer: str = "") -> None:
    """Write the charts in their shuffled order, with nothing that tells how they were chosen."""
    if path.exists():
        raise InputError(f"{path} exists, and may hold grades. Give a new name.")
    if path.suffix.lower() != ".csv" or not path.parent.is_dir():
        raise InputError(f"{path} must be a .csv file in a folder that exists.")
    header = ["chart", "person_id", "visit_occurrence_id", "label", "comment", "reviewer"]
    rows = [[name, *entry.key, "", "", reviewer] for name, entry in _by_name([listed]).items()]
    write_durably(path, as_csv([header, *rows]).encode())


def _by_name(lists: list[ChartList]) -> dict[str, Entry]:
    """A chart's name survives a spreadsheet, which a long id does not."""
    return {
        f"L{listed.number}-{position}": entry
        for listed in lists
        for position, entry in enumerate(listed.entries, start=1)
    }


def take_back(book: Gradebook, path: Path, reviewer: str = "", overwrite: bool = False) -> int:
    """Enter all of a file's grades or none, and return their number."""
    by_name = _by_name(book.shelf.lists())
    by_key = {entry.key: entry for entry in by_name.values()}
    found: dict[str, dict[Entry, Grade]] = {}
    with book.editing() as sheet:
        known = {(row["reviewer"], sheet.key(row)): grade_in(row) for row in sheet.rows}
        in_file: dict[tuple[str, Key], str] = {}
        for line, cells in read_rows(path, [*id_columns(book.run.definition.unit), "label"]):
            row = {name: "" if cell is None else str(cell) for name, cell in cells.items()}
            if not row.get("label"):
                continue
            try:
                if not (name := row.get("reviewer") or reviewer):
                    raise InputError("No reviewer is named. Add --reviewer NAME.")
                entry, label = _find(row, by_name, by_key), _label(row["label"])
                earlier = known.get((check_reviewer(name), entry.key), Grade())
                if in_file.setdefault((name, entry.key), label) != label:
                    raise InputError("This chart has another grade higher up. Keep one.")
                if earlier.label not in ("", label) and not overwrite:
                    raise InputError(
                        f"{name} has already graded this chart '{earlier.label}'. "
                        "Add --overwrite to replace that."
                    )
            except InputError as error:
                raise InputError(f"{path}, line {line}: {error}") from None
            comment = from_cell(row.get("comment", "")) or earlier.comment
            found.setdefault(name, {})[entry] = Grade(label, comment)
        if not found:
            raise InputError(f"{path} holds no grades. Fill in its label column.")
        for name, grades in found.items():
            enter(sheet, name, grades)
    return len(in_file)


def _find(row: dict[str, Any], by_name: dict[str, Entry], by_key: dict[Key, Entry]) -> Entry:
    ids = (row.get("person_id", ""), row.get("visit_occurrence_id", ""))
    entry = by_name.get(row["chart"]) if row.get("chart") else by_key.get(ids)
    if entry is None or not all(map(_is_same_id, entry.key, ids, strict=True)):
        raise InputError(
            "This chart is in no list of this run, or its ids were changed. "
            "`omop-pheno run --labels` reads labels from elsewhere."
        )
    return entry


def _is_same_id(id: str, cell: str) -> bool:
    if not id or cell.removesuffix(".0") == id:
        return True
    number = pd.to_numeric(cell.replace(",", "."), errors="coerce")
    return abs(int(id)) >= _SHOWN_WHOLE and isclose(number, int(id), rel_tol=1e-5)


@cache
def _label(cell: str) -> str:
    label = " ".join(cell.lower().replace("_", " ").split())
    try:
        read_reviews(pd.DataFrame({"person_id": [0], "label": [label]}), "person")
    except InputError:
        raise InputError(
            f"'{cell[:30]}' is no grade. Write yes, no, or one of: {', '.join(GRADES)}."
        ) from None
    return label
