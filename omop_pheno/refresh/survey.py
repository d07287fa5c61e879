"""Hashes and sizes of all that a run would read in the warehouse."""

import hashlib
from collections.abc import Callable, Iterable
from functools import cached_property
from typing import NamedTuple

import numpy as np

from omop_pheno.definition import Definition
from omop_pheno.features.base_cohort import cohort_stays
from omop_pheno.features.dictionary import load_dictionary
from omop_pheno.features.digest import digest
from omop_pheno.features.vocabulary import Vocabulary
from omop_pheno.threads import in_threads
from omop_pheno.warehouse import Warehouse
from omop_pheno.warehouse.schema import EVENT_TABLES

_NOTES = ("note", "note_nlp")
_VOCABULARY = ("concept", "concept_synonym", "concept_ancestor")


class Content(NamedTuple):
    rows: int
    hash: str


class Survey:
    """Each table is scanned once. The jobs that are due together, and their runs, share that."""

    def __init__(self, warehouse: Warehouse) -> None:
        self.warehouse = warehouse

    @cached_property
    def tables(self) -> dict[str, Content]:
        names = [*self._patient_tables, *filter(self.warehouse.has, _VOCABULARY)]
        return self._for_each(self._scan, names)

    def _for_each[Result](
        self, function: Callable[[str], Result], tables: list[str]
    ) -> dict[str, Result]:
        found = in_threads(function, tables, self.warehouse.database.readers)
        return dict(zip(tables, found, strict=True))

    @cached_property
    def _patient_tables(self) -> list[str]:
        notes = [name for name in _NOTES if not self.warehouse.fault_in(name)]
        notes = notes if "note" in notes else []
        names = (*notes, *EVENT_TABLES, "observation_period", "person")
        return [name for name in names if self.warehouse.has(name)]

    def _scan(self, table: str) -> Content:
        if table in _VOCABULARY:
            (row,) = self.warehouse.query("vocabulary_hash", table=table).to_pylist()
            return Content(row["row_count"], digest(row))
        census = self.warehouse.census(table)
        return Content(int(census.rows.sum()), _hash_arrays([np.unique(census.hashes)]))

    @property
    def sizes(self) -> dict[str, int]:
        return {name: content.rows for name, content in self.tables.items()}

    def sizes_now(self) -> dict[str, int]:
        """Count the patients' rows again, which shows a load that began after the scan."""
        return self.sizes | self._for_each(self.warehouse.recount, self._patient_tables)

    def hashes(self, definition: Definition, results_schema: str | None) -> dict[str, str]:
        """Return each table's hash, and those of what the definition means here."""
        hashes = {name: content.hash for name, content in self.tables.items()}
        vocabulary, dictionary = Vocabulary(self.warehouse), load_dictionary(definition)
        # These stand for the rest of CONCEPT_ANCESTOR and for CONCEPT_RELATIONSHIP.
        meanings = {
            name: [
                [sorted(map(int, ids)) for ids in (level.ids, level.nlp_ids)]
                for level in vocabulary.resolve(definition, name, dictionary).levels()
            ]
            for name in sorted(definition.concepts)
        }
        hashes["concept sets"] = digest(meanings)
        hashes["vocabulary version"] = digest(self.warehouse.versions().get("vocabulary_version"))
        if definition.from_cohort:
            stays = cohort_stays(self.warehouse, definition.from_cohort, results_schema)
            hashes["base cohort"] = _hash_arrays(map(np.asarray, stays.columns))
        return hashes


def _hash_arrays(arrays: Iterable[np.ndarray]) -> str:
    return hashlib.sha256(b"".join(array.tobytes() for array in arrays)).hexdigest()
