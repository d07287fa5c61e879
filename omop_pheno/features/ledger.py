"""Which persons or texts the store holds for each query, and the hashes that they had."""

from typing import NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa

from omop_pheno.features.digest import digest
from omop_pheno.store import Store


class Entry(NamedTuple):
    covered: np.ndarray
    hashes: np.ndarray


class Part(NamedTuple):
    """Rows of one store table that came from one source by one query."""

    table: str
    source: str | None
    key: str  # the column whose values the ledger lists
    signature: str

    @property
    def number(self) -> int:
        return _number(self.table, self.source)

    @property
    def query(self) -> int:
        return _number(self.table, self.source, self.signature)


def _number(*inputs: object) -> int:
    return int(digest(*inputs)[:15], 16)


def keep_valid(store: Store, part: Part, current: Entry) -> np.ndarray:
    """Drop the part's rows that no longer hold, and say which of `current` it still has."""
    old = Entry(**store.arrays("store/ledger", part=part))
    place = pd.Index(current.covered).get_indexer(old.covered)
    same = place >= 0
    same[same] = current.hashes[place[same]] == old.hashes[same]
    if same.any():
        forget(store, part, old.covered[~same])
    else:
        forget_all(store, part)
    held = np.zeros(len(current.covered), bool)
    held[place[same]] = True
    return held


def forget(store: Store, part: Part, keys: np.ndarray) -> None:
    if len(keys):
        store.lend("outdated", {"key": keys})
        _delete(store, part, whole=False)


def forget_all(store: Store, part: Part) -> None:
    _delete(store, part, whole=True)


def _delete(store: Store, part: Part, whole: bool) -> None:
    if store.run("store/forget", part=part, whole=whole).fetchall()[0][0]:
        store.shrunk.add(part.table)


def text_part(table: str, signature: str = "") -> Part:
    return Part(table, None, "text_hash", signature)


def forget_lost_texts(store: Store) -> None:
    """Drop what was found in notes that have since been changed or deleted."""
    if "cdm_note" in store.shrunk:
        store.shrunk.remove("cdm_note")
        for part in map(text_part, ("text_mention", "text_term", "text_word")):
            forget(store, part, store.arrays("store/lost_texts", part=part)["covered"])


def note_down(store: Store, part: Part, added: Entry) -> None:
    if count := len(added.covered):
        names = {"part": np.full(count, part.number), "query": np.full(count, part.query)}
        store.append("ledger", pa.table(names | added._asdict()))
