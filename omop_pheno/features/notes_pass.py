"""Have the units' notes read: each distinct text is fetched once, for all readers that lack it."""

from collections.abc import Collection, Sequence

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from omop_pheno.errors import InputError
from omop_pheno.features.extraction import Extraction
from omop_pheno.features.ledger import Entry, forget, note_down, text_part
from omop_pheno.features.pull import split_by_size
from omop_pheno.features.readers import Panel, Reader, WordReader
from omop_pheno.notes import MAX_NOTE_CHARS
from omop_pheno.warehouse import Batch

CHARS_PER_BATCH = 16_000_000


def readers_for(extraction: Extraction, families: Collection[str]) -> list[Reader]:
    readers: list[Reader] = [extraction.term_reader] if "note_concepts" in families else []
    return [*readers, WordReader()] if "words" in families else readers


def read_notes(extraction: Extraction, readers: Sequence[Reader]) -> None:
    store = extraction.store
    readers = [reader for reader in readers if reader.signature not in extraction.notes_read]
    if not readers:
        return
    parts = [text_part(reader.table, reader.signature) for reader in readers]
    for part in parts:
        forget(store, part, store.arrays("store/stale_texts", part=part)["covered"])
    notes = store.frame("store/notes_to_read", parts=parts)
    if len(too_long := notes[notes["size"] > MAX_NOTE_CHARS]):
        raise InputError(
            f"Note {too_long['note_id'].iloc[0]} has over {MAX_NOTE_CHARS:,} characters, which is "
            "the limit. Is it an embedded file? Leave such rows out with a view of NOTE."
        )
    for bits in notes["readers"].unique():
        panel = Panel([reader for place, reader in enumerate(readers) if bits >> place & 1])
        _read(extraction, panel, notes[notes["readers"] == bits])
    extraction.notes_read |= {reader.signature for reader in readers}


def _read(extraction: Extraction, panel: Panel, notes: pd.DataFrame) -> None:
    store, warehouse = extraction.store, extraction.warehouse
    persons, note_ids, hashes = notes[["person_id", "note_id", "text_hash"]].to_numpy().T
    runs = split_by_size(np.arange(len(notes)), notes["size"].to_numpy(), CHARS_PER_BATCH)
    queries = (
        warehouse.render(
            "note_text", batch=Batch.of(np.unique(persons[run])), note_ids=note_ids[run]
        )
        for run in runs
    )
    batches = warehouse.database.map_batches(queries, panel)
    for run, found in zip(runs, extraction.journal.track(batches, len(runs)), strict=True):
        for table, rows in panel.unpack(found).items():
            store.append(table, _of_texts(rows, hashes[run]))
    for reader in panel.readers:
        note_down(store, text_part(reader.table, reader.signature), Entry(hashes, hashes))


def _of_texts(rows: pa.Table, hashes: np.ndarray) -> pa.Table:
    """Where note ids repeat, a batch brings texts that it was not sent for."""
    asked, found = pa.array(hashes), rows["text_hash"].combine_chunks()
    all_asked = pc.all(pc.is_in(pc.run_end_encode(found).values, asked)).as_py()
    return rows if all_asked else rows.filter(pc.is_in(found, asked))
