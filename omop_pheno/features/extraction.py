"""What every step of one definition's extraction works with."""

from collections.abc import Iterable, Sequence
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa

from omop_pheno.definition import Definition
from omop_pheno.errors import InputError
from omop_pheno.features.dictionary import feature_terms, load_dictionary
from omop_pheno.features.ledger import forget_lost_texts
from omop_pheno.features.pull import Pull, pull
from omop_pheno.features.readers import TermReader
from omop_pheno.features.vocabulary import Resolved, Vocabulary
from omop_pheno.journal import Journal
from omop_pheno.store import Store
from omop_pheno.warehouse import Warehouse
from omop_pheno.warehouse.schema import EQUALS


class Extraction:
    def __init__(
        self,
        definition: Definition,
        warehouse: Warehouse,
        store: Store,
        journal: Journal,
        results_schema: str | None = None,
        companions: Iterable[Definition] = (),
        folder: Path | None = None,
    ) -> None:
        """`companions` are run too. Their concepts are pulled along, so one scan serves all."""
        self.definition = definition
        self.warehouse = warehouse
        self.store = store
        self.journal = journal
        self.results_schema = results_schema  # where `from_cohort` looks first
        self.folder = folder  # it may hold an earlier run, whose matrix may serve again
        self.matrix_key: str | None = None
        self.by_visit = definition.unit == "visit"
        self.has_notes = self._check_notes()
        self.has_text = self.has_notes and warehouse.has("note", "note_text")
        self.dictionary = load_dictionary(definition)
        self.vocabulary = Vocabulary(warehouse)
        self.concepts = self._resolve(definition, self.dictionary)
        self.pulled_concepts = list(self.concepts.values())
        for other in companions:
            if other is not definition and other.cues == definition.cues:
                self.pulled_concepts += self._resolve(other, load_dictionary(other)).values()
        families = definition.features.families
        self.wants_lab_values = families is None or "lab_values" in families
        self.notes_read: set[str] = set()  # the signatures of readers that have seen every note
        store.context = {
            "by_visit": self.by_visit,
            "as_of": definition.as_of,
            "blank_term_exists": definition.blank_term_exists,
            "reads_text": self.has_text,
        }

    def _resolve(
        self, definition: Definition, dictionary: pd.DataFrame | None
    ) -> dict[str, Resolved]:
        return {
            name: self.vocabulary.resolve(definition, name, dictionary)
            for name in definition.concepts
        }

    def _check_notes(self) -> bool:
        """Tell whether NOTE can be read. That it can't matters only to concepts that need it."""
        fault = self.warehouse.fault_in("note")
        usable = not fault and self.warehouse.has("note")
        for name, concept in self.definition.concepts.items():
            has_text = usable and self.warehouse.has("note", "note_text")
            by_nlp = usable and concept.cui and not (concept.terms or concept.patterns)
            if concept.needs_notes and not (
                has_text or by_nlp or (usable and not concept.is_worded)
            ):
                raise InputError(
                    f"{self.definition.locate('concepts', name)}: This concept is found in notes, "
                    "but the warehouse has no usable NOTE table with note_text. "
                    + (fault or "Remove the concept, or load the notes.")
                )
        if fault:
            self.journal.warn(f"Notes are not used. {fault}")
        return usable

    @cached_property
    def has_nlp(self) -> bool:
        if fault := self.has_notes and self.warehouse.fault_in("note_nlp"):
            self.journal.warn(f"NOTE_NLP is not used. {fault}")
        return self.has_notes and not fault and self.warehouse.has("note_nlp")

    @cached_property
    def terms(self) -> pa.Table:
        return feature_terms(self.warehouse, self.store, self.dictionary)

    @cached_property
    def term_reader(self) -> TermReader:
        return TermReader(self.terms.select(["terms"]), self.definition.cues)

    def pull(self, pulls: Sequence[Pull], persons: np.ndarray | None = None) -> None:
        pull(self.warehouse, self.store, self.journal, pulls, persons)

    def pull_records(self, tables: Iterable[str], with_values: bool) -> None:
        """Pull the units' rows of some event tables and of NOTE, less its text."""
        variables = {"by_visit": self.by_visit, "equals": EQUALS, "with_values": with_values}
        pulls = [
            Pull("cdm_note", table, "note", skip=not self.has_notes)
            if table == "note"
            else Pull("lab" if table == "measurement" else "event", table, "event", variables)
            for table in tables
        ]
        self.pull(pulls, self.persons())
        self.notes_read.clear()
        forget_lost_texts(self.store)

    def persons(self) -> np.ndarray:
        """Return the ids of the persons who still have a unit."""
        return self.store.connection.sql("SELECT DISTINCT person_id FROM unit").fetchnumpy()[
            "person_id"
        ]
