"""Functions from a batch of notes to what was found in them. They run wherever the text is."""

import hashlib
from collections.abc import Mapping, Sequence
from importlib.metadata import version
from typing import ClassVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from omop_pheno.features.digest import digest
from omop_pheno.notes import Scanner, count_words
from omop_pheno.notes.sieve import MAX_TERMS, Sieve

Lists = Mapping[str, Sequence[str]]

_SPAN = {"text_hash": pa.int64()} | dict.fromkeys(
    ("concept_number", "start_char", "end_char"), pa.int32()
)
_FLAGS = ("negated", "historical", "hypothetical", "other_person")
# Each process compiles a reader's terms once, however many batches it is sent.
_compiled: dict[str, tuple[str, Scanner]] = {}


class Reader:
    table: ClassVar[str]  # in the store
    schema: ClassVar[pa.Schema]
    signature: str
    sieve: Sieve | None = None  # it finds nothing in the texts that this holds back

    def read(self, texts: list[str], hashes: pa.ChunkedArray) -> pa.Table:
        found = self._read(texts)
        found = found.append_column("text_hash", hashes.take(found["text_index"]))
        return found.select(self.schema.names).cast(self.schema)

    def _read(self, texts: list[str]) -> pa.Table:
        raise NotImplementedError


class _Scanning(Reader):
    def __init__(self, concepts: pa.Table, cues: Lists) -> None:
        """`concepts` has a row for each number, with lists of `terms` and perhaps `patterns`."""
        stream = pa.BufferOutputStream()
        with pa.ipc.new_stream(stream, concepts.schema) as writer:
            writer.write_table(concepts.combine_chunks())
        # Workers share a large NumPy array, so a million terms don't travel with every batch.
        self._concepts, self._cues = np.frombuffer(stream.getvalue(), np.uint8), cues
        content = hashlib.sha256(self._concepts.data).hexdigest()
        self.signature = digest(content, Scanner({}, cues=cues).key)

    def _compile(self) -> Scanner:
        columns = pa.ipc.open_stream(self._concepts.data).read_all().to_pydict()
        terms, patterns = (
            {str(number): phrases for number, phrases in enumerate(columns.get(name, ()))}
            for name in ("terms", "patterns")
        )
        return Scanner(terms, patterns, self._cues)

    def _scan(self, texts: list[str]) -> pa.Table:
        if _compiled.get(self.table, ("",))[0] != self.signature:
            _compiled[self.table] = (self.signature, self._compile())
        names = {"concept": "concept_number", "start": "start_char", "end": "end_char"}
        return _compiled[self.table][1].scan(texts).rename_columns(names)


class MentionReader(_Scanning):
    """Finds the definition's concepts, with their context."""

    table = "text_mention"
    schema = pa.schema(
        _SPAN
        | dict.fromkeys(("first_word", "last_word"), pa.int32())
        | dict.fromkeys(_FLAGS, pa.bool_())
        | {"variant": pa.string()}
    )

    def __init__(self, concepts: pa.Table, cues: Lists) -> None:
        super().__init__(concepts, cues)
        terms, patterns = (pc.list_flatten(concepts[name]) for name in ("terms", "patterns"))
        if len(terms) <= MAX_TERMS and not len(patterns):  # patterns are slow enough for all cores
            self.sieve = Sieve(terms.to_pylist())

    def _read(self, texts: list[str]) -> pa.Table:
        found = self._scan(texts)
        places = found.select(["text_index", "start_char", "end_char", "by_pattern"]).to_pydict()
        # A term's match says no more than the term does. A pattern's might say anything.
        variants = [
            None if by_pattern else texts[index][start:end]
            for index, start, end, by_pattern in zip(*places.values(), strict=True)
        ]
        return found.append_column("variant", pa.array(variants, pa.string()))


class TermReader(_Scanning):
    """Finds the dictionary's concepts, where they are affirmed."""

    table = "text_term"
    schema = pa.schema(_SPAN)

    def _read(self, texts: list[str]) -> pa.Table:
        denied = pc.field("negated") | pc.field("hypothetical") | pc.field("other_person")
        return self._scan(texts).filter(~denied)


class WordReader(Reader):
    table = "text_word"
    schema = pa.schema({"text_hash": pa.int64(), "word": pa.string(), "count": pa.int32()})

    def __init__(self) -> None:
        self.signature = digest(Scanner({}).key, version("duckdb"))  # DuckDB hashes the words

    def _read(self, texts: list[str]) -> pa.Table:
        return count_words(texts)


class Panel:
    """Several readers of one batch. Its result is one row, with a list of findings for each."""

    def __init__(self, readers: Sequence[Reader]) -> None:
        self.readers = readers
        self.schema = pa.schema({each.table: pa.list_(pa.struct(each.schema)) for each in readers})

    def sift(self, notes: pa.Table) -> pa.Table:
        """Drop notes in which there is nothing to find, which is cheaper than sending them on."""
        sieve = self.readers[0].sieve if len(self.readers) == 1 else None
        return notes.filter(sieve.admits(notes["note_text"])) if sieve else notes

    def __call__(self, notes: pa.Table) -> pa.Table:
        # Text that was copied forward may come twice.
        firsts = np.unique(notes["text_hash"], return_index=True)[1]
        notes = notes if len(firsts) == len(notes) else notes.take(firsts)
        texts, lists = notes["note_text"].to_pylist(), []
        for reader in self.readers:
            rows = reader.read(texts, notes["text_hash"]).to_struct_array().combine_chunks()
            lists.append(pa.ListArray.from_arrays([0, len(rows)], rows))
        return pa.table(lists, self.schema)

    def unpack(self, results: pa.Table) -> dict[str, pa.Table]:
        return {
            table: pa.Table.from_struct_array(results[table].combine_chunks().flatten())
            for table in self.schema.names
        }
