"""Gather the concepts' mentions: in the notes' text and titles, and in NOTE_NLP."""

from collections.abc import Collection

import pyarrow as pa

from omop_pheno.features.extraction import Extraction
from omop_pheno.features.notes_pass import read_notes, readers_for
from omop_pheno.features.pull import Pull
from omop_pheno.features.readers import MentionReader
from omop_pheno.features.vocabulary import Resolved, as_ids
from omop_pheno.notes import Scanner

_LEVEL = {"concept": pa.string(), "depth": pa.int64()}


def nlp_pull(extraction: Extraction) -> Pull:
    ids = as_ids({id for resolved in extraction.pulled_concepts for id in resolved.nlp_ids})
    skip = not (len(ids) and extraction.has_nlp)
    return Pull("nlp_candidate", "note_nlp", "note_nlp", {"concept_ids": ids}, True, skip)


def gather_mentions(extraction: Extraction, read: bool, families: Collection[str] = ()) -> None:
    """Fill `mention`. Unless `read`, only NOTE_NLP's rows enter it.

    What `families` of features need of the notes is read along, which spares them a fetch.
    """
    store, concepts = extraction.store, extraction.concepts
    levels = {
        (name, depth): level
        for name, resolved in concepts.items()
        for depth, level in enumerate(resolved.levels())
        if read and level.concept.needs_notes
    }
    worded = {key: level for key, level in levels.items() if level.concept.is_worded}
    numbers = _read_concepts(extraction, worded, families) if worded and extraction.has_text else []
    store.lend("concept_number", _table(numbers, **_LEVEL, concept_number=pa.int64()))
    store.lend("title_match", _match_titles(extraction, levels))
    store.lend("nlp_match", _match_nlp(extraction))
    assertions = [(name, resolved.concept.assertion) for name, resolved in concepts.items()]
    store.lend("concept_assertion", _table(assertions, concept=pa.string(), assertion=pa.string()))
    store.run("store/mentions", exclusion_depth=max((depth for _, depth in levels), default=0))


def _read_concepts(
    extraction: Extraction, worded: dict[tuple[str, int], Resolved], families: Collection[str]
) -> list[tuple]:
    """Return each level with its number in `text_mention`, which goes by its wording alone."""

    def wording(level: Resolved) -> tuple[tuple[str, ...], tuple[str, ...]]:
        return level.terms, level.concept.patterns

    levels = [level for resolved in extraction.pulled_concepts for level in resolved.levels()]
    wordings = sorted({wording(level) for level in levels if level.concept.is_worded})
    phrases = _table(wordings, terms=pa.list_(pa.string()), patterns=pa.list_(pa.string()))
    reader = MentionReader(phrases, extraction.definition.cues)
    read_notes(extraction, [reader, *readers_for(extraction, families)])
    return [(*key, wordings.index(wording(level))) for key, level in worded.items()]


def _match_titles(extraction: Extraction, levels: dict[tuple[str, int], Resolved]) -> pa.Table:
    wanted = {key: level.concept.note_titles for key, level in levels.items()}
    matches = set()
    if any(wanted.values()):
        distinct = extraction.store.connection.sql("SELECT DISTINCT title FROM cdm_note")
        titles, keys = [title for (title,) in distinct.fetchall()], list(wanted)
        found = Scanner({str(key): phrases for key, phrases in wanted.items()}).scan(titles)
        matches = {(*keys[row["concept"]], titles[row["text_index"]]) for row in found.to_pylist()}
    return _table(sorted(matches), **_LEVEL, title=pa.string())


def _match_nlp(extraction: Extraction) -> pa.Table:
    def matches(resolved: Resolved | None, ids: tuple[int, ...]) -> bool:
        if resolved is None or resolved.nlp_ids.isdisjoint(ids):
            return False
        return not matches(resolved.exclude, ids)

    sql = "SELECT DISTINCT concept_id, source_concept_id FROM nlp_candidate"
    rows = [
        (name, *ids)
        for ids in extraction.store.connection.sql(sql).fetchall()
        for name, resolved in extraction.concepts.items()
        if matches(resolved, ids)
    ]
    return _table(rows, concept=pa.string(), concept_id=pa.int64(), source_concept_id=pa.int64())


def _table(rows: list[tuple], **types: pa.DataType) -> pa.Table:
    return pa.Table.from_pylist(
        [dict(zip(types, row, strict=True)) for row in rows], pa.schema(types)
    )
