"""Find the mentions of concepts in texts."""

import hashlib
import json
import unicodedata
from collections.abc import Mapping, Sequence
from functools import cached_property
from itertools import chain
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from omop_pheno.errors import InputError
from omop_pheno.notes.context import Context
from omop_pheno.notes.cues import lexicon_with
from omop_pheno.notes.patterns import Pattern
from omop_pheno.notes.phrases import PhraseIndex
from omop_pheno.notes.reading import Reading
from omop_pheno.notes.sieve import MAX_TERMS, Sieve
from omop_pheno.notes.spans import Spans, earliest
from omop_pheno.notes.tokens import Tokens, batches

if TYPE_CHECKING:
    import pandas as pd

# Raise this with any change to the code that alters a scan, so that cached scans are redone.
READER_VERSION = 1
MAX_ACRONYM_CHARS = 4
_FEW_HITS = 0.4

_NUMBERS = ("text_index", "concept", "start", "end", "first_word", "last_word")
_FLAGS = ("negated", "historical", "hypothetical", "other_person", "by_pattern")
_SCHEMA = pa.schema([(n, pa.int32()) for n in _NUMBERS] + [(n, pa.bool_()) for n in _FLAGS])

Lists = Mapping[str, Sequence[str]]


class Scanner:
    """Terms, patterns and cues, compiled once to scan any number of texts on one thread."""

    def __init__(
        self, terms: Lists, patterns: Lists | None = None, cues: Lists | None = None
    ) -> None:
        self._terms = _checked(terms, "terms")
        self._patterns = _checked({} if patterns is None else patterns, "patterns")
        self._cues = _checked({} if cues is None else cues, "cues")
        self.concepts = list(self._terms | self._patterns)
        self._lexicon = lexicon_with(tuple(self._cues.items()))
        self._regexes = [
            (number, Pattern(pattern))
            for number, name in enumerate(self.concepts)
            for pattern in self._patterns.get(name, ())
        ]
        phrases = list(chain.from_iterable(self._terms.values()))
        self._index = PhraseIndex(phrases)
        sizes = np.fromiter(map(len, self._terms.values()), np.int64, len(self._terms))
        self._concept_of = np.repeat(np.arange(len(sizes)), sizes)
        self._is_acronym = np.array(
            [term.isupper() and len(term.strip()) <= MAX_ACRONYM_CHARS for term in phrases], bool
        )
        regexes = [regex for _, regex in self._regexes]
        self._sieve = Sieve(phrases, regexes) if len(phrases) <= MAX_TERMS else None

    def __reduce__(self) -> tuple[Any, ...]:
        return Scanner, (self._terms, self._patterns, self._cues)

    @cached_property
    def key(self) -> str:
        """A digest of everything that decides what a scan returns."""
        cues = sorted(self._lexicon.kinds.items())
        inputs = [READER_VERSION, unicodedata.unidata_version, self._terms, self._patterns, cues]
        return hashlib.sha256(json.dumps(inputs).encode()).hexdigest()

    def scan(self, texts: Sequence[str | None]) -> pa.Table:
        """Return one row for each mention, in order of text, start and concept."""
        numbers, hopeful = [], []
        for first, batch in batches(texts):
            passing = self._sieve.passing(batch) if self._sieve else range(len(batch))
            numbers += [first + index for index in passing]
            hopeful += [batch[index] for index in passing]
        found = (
            self._scan_batch(np.array(numbers[first : first + len(batch)]), batch)
            for first, batch in batches(hopeful)
        )
        return pa.Table.from_batches([batch for batch in found if batch is not None], _SCHEMA)

    def _scan_batch(self, numbers: np.ndarray, texts: list[str]) -> pa.RecordBatch | None:
        tokens = Tokens(texts)
        matches = np.concatenate([self._match_terms(tokens), self._match_patterns(tokens)], axis=1)
        if not matches.size:
            return None
        concept, start, end, first, stop, by_pattern = matches[:, _longest(*matches[:3])]
        text = tokens.text_of(first)
        hit = np.unique(text)
        if np.diff(tokens.edges)[hit].sum() < len(tokens) * _FEW_HITS:
            # Starting again on the texts with a mention spares reading the others' context.
            return self._scan_batch(numbers[hit], [texts[index] for index in hit])
        words_so_far = np.cumsum(tokens.is_word, dtype=np.int32)
        origin = words_so_far[tokens.edges][text]
        first_word = words_so_far[first - 1] - origin
        mentions = Spans(first, stop)
        context = Context(Reading(tokens, self._lexicon, mentions), mentions)
        columns = [
            numbers[text],
            concept,
            tokens.character_offset(start, text),
            tokens.character_offset(end, text),
            first_word,
            np.maximum(first_word, words_so_far[stop - 1] - origin - 1),
        ]
        flags = [context.negated(), context.historical(), context.hypothetical()]
        flags += [context.other_person(), by_pattern != 0]
        return pa.record_batch([column.astype(np.int32) for column in columns] + flags, _SCHEMA)

    def _match_terms(self, tokens: Tokens) -> np.ndarray:
        """Return a column for each match: concept, byte range, token range, and 0 for a term."""
        spans, term = self._index.find(tokens, self._index.ids_of(tokens))
        keep = np.ones(len(term), bool)
        if (acronyms := np.flatnonzero(self._is_acronym[term])).size:
            first, end = spans.where(acronyms)
            keep[acronyms] = earliest(tokens.with_small_letters, first) >= end
        first, end = spans.where(keep)
        concept = self._concept_of[term[keep]]
        return np.stack([concept, tokens.start[first], tokens.end(end - 1), first, end, 0 * first])

    def _match_patterns(self, tokens: Tokens) -> np.ndarray:
        rows = [
            (concept, text, *span)
            for concept, regex in self._regexes
            for text, encoded in enumerate(tokens.encoded)
            for span in regex.spans(encoded)
        ]
        concept, text, start, end = np.array(rows, np.int64).reshape(-1, 4).T
        start, end = start + tokens.text_start[text], end + tokens.text_start[text]
        first = tokens.start.searchsorted(start, "right") - 1
        first += tokens.end(first) <= start
        stop = tokens.start.searchsorted(end)
        # A match of nothing but white space is no mention.
        return np.stack([concept, start, end, first, stop, np.ones_like(first)])[:, first < stop]


def _longest(concept: np.ndarray, start: np.ndarray, end: np.ndarray) -> np.ndarray:
    """Choose the longest of each run of overlapping matches of one concept, in order of start."""
    by_start = start << 32 | concept
    # Putting each concept on a stretch of its own lets one running maximum serve them all.
    start, end = start + (concept << 32), end + (concept << 32)
    order = np.argsort(start)
    start, end = start[order], end[order]
    opens = np.concatenate([[True], start[1:] >= np.maximum.accumulate(end)[:-1]])
    # Of equally long matches the one listed first wins: a term, then the earlier.
    rank = (end - start << 32) - order
    best = -np.maximum.reduceat(rank, np.flatnonzero(opens)) & 0xFFFFFFFF
    return best[np.argsort(by_start[best])]


def _checked(lists: Lists, what: str) -> dict[str, tuple[str, ...]]:
    if not isinstance(lists, Mapping):
        raise InputError(f"{what} must map each name to a list of strings.")
    checked = {}
    for name, phrases in lists.items():
        if isinstance(phrases, str) or not hasattr(phrases, "__iter__"):
            raise InputError(f"The {what} of '{name}' must be a list, such as [{phrases!r}].")
        checked[name] = tuple(sorted(phrases, key=str) if isinstance(phrases, set) else phrases)
        for phrase in checked[name]:
            if not isinstance(phrase, str) or not phrase.strip():
                raise InputError(f"The {what} of '{name}' hold {phrase!r}. Each must be some text.")
    return checked


def find_mentions(
    texts: Sequence[str | None],
    concepts: Lists,
    *,
    patterns: Lists | None = None,
    cues: Lists | None = None,
) -> "pd.DataFrame":  # noqa: UP037, as `inspect.signature` would look for pd, which loads later
    """Find each concept's terms and patterns in the texts, and read their context.

    The columns are text_index, concept, start, end, negated, historical, hypothetical and
    other_person. `texts[text_index][start:end]` is the mention as it was written.
    """
    scanner = Scanner(concepts, patterns, cues)
    table = scanner.scan(texts).drop_columns(["first_word", "last_word", "by_pattern"])
    mentions = table.to_pandas()
    mentions["concept"] = np.array(scanner.concepts, object)[mentions["concept"].to_numpy()]
    return mentions
