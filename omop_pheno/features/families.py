"""The families of features. Each gives its cells, and says what its columns mean."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from omop_pheno.features.extraction import Extraction
from omop_pheno.features.notes_pass import read_notes
from omop_pheno.features.pull import Pull
from omop_pheno.features.readers import WordReader
from omop_pheno.notes import Scanner, words_of

MIN_WORD_PATIENTS = 10

CODE_SOURCES = {
    "diagnoses": ["condition_occurrence"],
    "drugs": ["drug_exposure"],
    "procedures": ["procedure_occurrence"],
    "observations": ["observation"],
    "devices": ["device_exposure"],
    "visits": ["visit_occurrence", "visit_detail"],
    "labs": ["measurement"],
}


class Column(NamedTuple):
    """One feature. `{}` in its name stands for the name of its concept."""

    key: str  # the same at every site
    name: str = "{}"
    concept_id: int | None = None
    unit: str = "days"
    is_value: bool = False  # it is standardised, so that 0 can stand for a missing value


class Block(NamedTuple):
    """A family makes its pulls and look-ups at once, and leaves its cells until they are needed."""

    # Of unit, code, and either a value or a start_date, of which distinct ones count.
    cells: Callable[[], pa.Table]
    describe: Callable[[Any], Column | None]  # of a code; None drops it. It runs in another thread.
    min_patients: int | None = None  # None for the definition's own limit


@dataclass(frozen=True)
class Request:
    """What a family is asked for. The store's `scope` table holds the rows."""

    extraction: Extraction
    variables: pd.DataFrame  # of the rows in scope
    left_out: tuple[str, ...]  # concepts of which no trace may remain
    hidden: tuple[str, ...]  # concepts whose own records and mentions are dropped
    keys: list[str] | None  # the columns of an earlier matrix, where it is to be matched

    def cells(self, template: str, **variables: Any) -> Callable[[], pa.Table]:
        removed = [*self.left_out, *self.hidden]
        return partial(
            self.extraction.store.arrow, f"features/{template}", removed=removed, **variables
        )

    @cached_property
    def left_out_ids(self) -> set[int]:
        found = self.extraction.store.arrow("features/removed_ids", names=self.left_out)
        own = [self.extraction.concepts[name] for name in self.left_out]
        excluded = {id for item in own if item.exclude for id in item.exclude.ids}
        ids = {id for item in own for id in item.ids | item.nlp_ids} - excluded
        return ids | set(found["concept_id"].to_pylist())


def _variables(request: Request, columns: dict[str, Column]) -> Block:
    values = request.variables[list(columns)].to_numpy(float)
    units, codes = np.nonzero(~np.isnan(values))
    cells = pa.table({"unit": units, "code": codes, "value": values[units, codes]})
    return Block(lambda: cells, list(columns.values()).__getitem__, min_patients=1)


def _demographics(request: Request) -> Block:
    columns = {
        "age": Column("age", "Age", unit="years", is_value=True),
        "female": Column("female", "Female", unit=""),
    }
    return _variables(request, columns)


def _utilization(request: Request) -> Block:
    return _variables(request, {"utilization": Column("utilization", "Any record")})


def _codes(request: Request, family: str) -> Block:
    if family == "drugs":
        lend_ingredients(request.extraction)
    cells = request.cells("codes", family=family, sources=CODE_SOURCES[family])
    return Block(cells, lambda id: Column(f"{family}:{id}", concept_id=id))


def lend_ingredients(extraction: Extraction) -> None:
    drugs = extraction.store.arrays("features/drugs_seen")["concept_id"]
    extraction.store.lend(
        "ingredient", extraction.warehouse.look_up("ingredients", concept_ids=drugs)
    )


def _lab_values(request: Request) -> Block:
    extraction = request.extraction
    if not extraction.wants_lab_values:  # a stored model may ask for them all the same
        extraction.pull_records(["measurement"], with_values=True)
    ids = extraction.store.arrays("features/lab_units")["unit_concept_id"].tolist()
    known = extraction.vocabulary.describe(ids)["concept_code"].dropna().to_dict()
    units = {"0": ""} | {str(id): known.get(id, f"unit {id}") for id in ids}

    def describe(code: str) -> Column:
        test, measure = code.split(":", 1)
        unit = units.get(measure, measure)
        return Column(f"lab_values:{code}", "{}, mean value", int(test), unit, is_value=True)

    return Block(request.cells("lab_values"), describe)


def _concepts(request: Request) -> Block:
    def describe(name: str) -> Column | None:
        removed = name in request.left_out + request.hidden
        return None if removed else Column(f"concepts:{name}", name)

    return Block(request.cells("concepts"), describe, min_patients=1)


def _note_concepts(request: Request) -> Block | None:
    extraction, store = request.extraction, request.extraction.store
    nlp = Pull(
        "nlp_event", "note_nlp", "note_nlp", {"concept_ids": None}, skip=not extraction.has_nlp
    )
    extraction.pull([nlp], extraction.persons())
    if not request.variables["has_notes"].any():
        return None
    terms = extraction.terms
    read_notes(extraction, [extraction.term_reader])

    # The site's own mentions join the dictionary's column for the same concept.
    found = store.connection.sql("SELECT DISTINCT concept_id FROM nlp_event WHERE concept_id <> 0")
    links = found.df().assign(code=lambda rows: rows["concept_id"].astype(str))
    if extraction.dictionary is not None and len(links):
        cuis = extraction.vocabulary.link(extraction.dictionary)
        links = links.merge(cuis, how="left", on="concept_id")
        links["code"] = links["cui"].fillna(links["code"])
    linked = pa.array(links["code"], pa.string())
    codes = pa.chunked_array([*terms["code"].chunks, linked.sort()]).unique()
    numbers = pc.index_in(linked, codes).to_numpy()
    store.lend(
        "nlp_number", {"concept_id": links["concept_id"].to_numpy(), "concept_number": numbers}
    )
    cuis_out = {
        cui.upper() for name in request.left_out for cui in extraction.concepts[name].concept.cui
    }
    ids_out = request.left_out_ids

    def describe(number: int) -> Column | None:
        code = codes[number].as_py()
        if extraction.dictionary is not None and number < len(terms):
            name = min(terms["terms"][number].as_py(), key=len)
            column = Column(f"note_concepts:{code}", f"{name}, in notes")
        else:
            column = Column(f"note_concepts:{code}", "{}, in notes", int(code))
        return None if code in cuis_out or column.concept_id in ids_out else column

    return Block(request.cells("note_concepts"), describe)


def _note_counts(request: Request) -> Block:
    columns = {
        "notes": ("Notes", "notes"),
        "total_length": ("Length of all notes", "characters"),
        "longest": ("Longest note", "characters"),
    }

    def describe(code: str) -> Column:
        return Column(f"note_counts:{code}", columns[code][0], unit=columns[code][1])

    return Block(request.cells("note_counts"), describe)


def _words(request: Request) -> Block | None:
    extraction, store = request.extraction, request.extraction.store
    if not request.variables["has_notes"].any():
        return None
    read_notes(extraction, [WordReader()])
    store.run("store/name_words", min_patients=MIN_WORD_PATIENTS)
    if request.keys is None:
        words = [
            word for (word,) in store.connection.sql("SELECT word FROM common_word").fetchall()
        ]
    else:
        words = [key.removeprefix("words:") for key in request.keys if key.startswith("words:")]
    words = sorted(set(words) - _words_left_out(request, words))
    store.lend("wanted_word", {"word": pa.array(words, pa.string()), "code": np.arange(len(words))})
    return Block(
        request.cells("words"),
        lambda code: Column(f"words:{words[code]}", f'"{words[code]}" in notes', unit="times"),
        max(MIN_WORD_PATIENTS, extraction.definition.features.min_patients),
    )


def _words_left_out(request: Request, words: list[str]) -> set[str]:
    removed = [request.extraction.concepts[name] for name in request.left_out + request.hidden]
    patterns = [pattern for item in removed for pattern in item.concept.patterns]
    phrases = [term for item in removed for term in item.terms] + patterns
    phrases += request.extraction.vocabulary.names(request.left_out_ids).values()
    matched = Scanner({}, {"any": patterns}).scan(words)["text_index"].to_pylist()
    return {word for phrase in phrases for word in words_of(phrase)} | {words[i] for i in matched}


BASIC_FAMILIES: dict[str, Callable[[Request], Block | None]] = {
    "demographics": _demographics,
    "utilization": _utilization,
    **{family: partial(_codes, family=family) for family in CODE_SOURCES},
    "lab_values": _lab_values,
    "concepts": _concepts,
    "note_concepts": _note_concepts,
    "note_counts": _note_counts,
    "words": _words,
}
