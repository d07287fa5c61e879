"""Bring rows from the warehouse into the store, in person ranges, skipping unchanged persons."""

from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from omop_pheno.features.digest import digest
from omop_pheno.features.ledger import Entry, Part, forget, forget_all, keep_valid, note_down
from omop_pheno.journal import Journal
from omop_pheno.store import Store
from omop_pheno.threads import in_threads
from omop_pheno.warehouse import Batch, Warehouse
from omop_pheno.warehouse.cdm import Census

ROWS_PER_BATCH = 4_000_000
_ROWS_PER_NOTE = 16  # hashing and measuring its text costs as much


class Pull(NamedTuple):
    """A template to run on a CDM table, and the store's table for its rows."""

    table: str
    source: str
    template: str
    variables: dict[str, Any] = {}
    sparse: bool = False  # it keeps few rows, so one scan can serve everyone
    skip: bool = False  # nothing can match, so the warehouse need not be asked


class _Piece(NamedTuple):
    """One query of a pull, and what the ledger says once its rows are in."""

    item: Pull
    batch: Batch
    size: int
    part: Part
    entry: Entry


def pull(
    warehouse: Warehouse,
    store: Store,
    journal: Journal,
    pulls: Sequence[Pull],
    persons: np.ndarray | None = None,
) -> None:
    """Make the store current for these persons, or for everyone."""
    readers = warehouse.database.readers
    needed = dict.fromkeys(item.source for item in pulls if not item.skip)
    sources = list(filter(warehouse.has, needed))
    warehouse.census("person")  # the others may need it

    def take_census(source: str) -> tuple[str, Census]:
        return source, warehouse.census(source, persons)

    censuses = dict(in_threads(take_census, sources, readers, ordered=False))
    work = [
        piece
        for item in pulls
        for piece in _plan(warehouse, store, item, censuses.get(item.source), persons)
    ]
    work.sort(key=lambda piece: -piece.size)  # so that no reader is left alone with a long one

    def fetch(piece: _Piece) -> tuple[_Piece, pa.Table]:
        item, batch, database = piece.item, piece.batch, warehouse.database
        sql = warehouse.render(item.template, batch=batch, table=item.source, **item.variables)
        return piece, database.fetch(sql) if item.sparse else database.fetch_batch(sql)

    for piece, rows in journal.track(in_threads(fetch, work, readers, ordered=False), len(work)):
        store.append(piece.item.table, rows, piece.item.source)
        note_down(store, piece.part, piece.entry)


def _plan(
    warehouse: Warehouse,
    store: Store,
    item: Pull,
    census: Census | None,
    persons: np.ndarray | None,
) -> list[_Piece]:
    """Drop the rows that no longer hold, and return what must be fetched."""
    if item.skip or census is None:
        forget_all(store, Part(item.table, item.source, "person_id", ""))
        return []
    sql = warehouse.render(item.template, batch=None, table=item.source, **item.variables)
    part = Part(item.table, item.source, "person_id", digest(sql))
    current = Entry(census.persons, census.hashes)
    held = keep_valid(store, part, current)
    wanted = ~held if persons is None else ~held & pd.Index(census.persons).isin(persons)
    if held.any():  # a range may have brought rows of persons whom no census had listed
        forget(store, part, census.persons[wanted])

    positions = np.flatnonzero(wanted)
    sizes = census.rows * (_ROWS_PER_NOTE if item.source == "note" else 1)
    limit = np.inf if item.sparse else ROWS_PER_BATCH
    pieces = []
    for run in split_by_size(positions, sizes[positions], limit):
        entry = Entry(census.persons[run], census.hashes[run])
        batch = Batch.of(entry.covered)
        has_no_gaps = census.is_whole and run[-1] - run[0] < len(run)
        batch = batch._replace(only=None) if has_no_gaps else batch
        pieces.append(_Piece(item, batch, sizes[run].sum(), part, entry))
    return pieces


def split_by_size(items: np.ndarray, sizes: np.ndarray, limit: float) -> list[np.ndarray]:
    """Cut items into runs whose sizes add up to about the limit."""
    edges = np.flatnonzero(np.diff(np.cumsum(sizes) // limit)) + 1
    return np.split(items, edges) if len(items) else []
