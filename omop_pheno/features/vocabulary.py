"""Turn a definition's concepts into the ids, codes and terms that they mean in one warehouse."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import numpy as np
import pandas as pd

from omop_pheno.definition import Concept, Definition
from omop_pheno.definition.concept import VOCABULARIES, AtlasItem, AtlasSet
from omop_pheno.errors import InputError, suggest
from omop_pheno.features.codes import ICD_VERSIONS, Codes, bare, is_possible
from omop_pheno.warehouse import Warehouse


@dataclass(frozen=True)
class Resolved:
    concept: Concept
    ids: frozenset[int]
    codes: dict[str, Codes]
    unknown: dict[str, list[str]]  # by vocabulary, or under "concept_ids"
    terms: tuple[str, ...]
    nlp_ids: frozenset[int]  # the concepts of the NOTE_NLP rows that count for it
    exclude: Resolved | None

    def levels(self) -> Iterator[Resolved]:
        """Yield this concept, its exclusion, that one's exclusion, and so on."""
        yield self
        if self.exclude:
            yield from self.exclude.levels()


def as_ids(ids: Iterable[int]) -> np.ndarray:
    return np.array(sorted(ids), np.int64)


class Vocabulary:
    def __init__(self, warehouse: Warehouse) -> None:
        self._warehouse = warehouse
        names = warehouse.look_up("vocabularies")["vocabulary_id"].to_pylist()
        self.loaded: dict[str, str] = {name.lower(): name for name in names}

    def describe(self, ids: Iterable[int]) -> pd.DataFrame:
        """Return the rows of CONCEPT for those ids that it has, indexed by id."""
        rows = self._warehouse.look_up("concepts_by_id", concept_ids=as_ids(set(ids))).to_pandas()
        return rows.drop_duplicates("concept_id").set_index("concept_id")

    def names(self, ids: Iterable[int]) -> dict[int, str]:
        return self.describe(ids)["concept_name"].dropna().to_dict()

    def resolve(
        self, definition: Definition, name: str, dictionary: pd.DataFrame | None
    ) -> Resolved:
        try:
            return self._resolve(definition.concepts[name], dictionary)
        except InputError as error:
            raise InputError(f"{definition.locate('concepts', name)}: {error}") from None

    def _resolve(self, concept: Concept, dictionary: pd.DataFrame | None) -> Resolved:
        ids, unknown = self._with_descendants(concept.concept_ids), {}
        if concept.concept_ids and self.loaded.keys() & {"snomed", "rxnorm", "loinc"}:
            known = self.describe(concept.concept_ids).index
            unknown["concept_ids"] = [str(id) for id in concept.concept_ids if id not in known]
        for vocabulary, written in concept.codes.items():
            found, unknown[vocabulary] = self._find_codes(vocabulary, written)
            # An ICD code means itself, never the broader standard concept that it maps to.
            ids |= found if vocabulary in ICD_VERSIONS else self._with_descendants(found)
        if concept.atlas:
            ids |= self.atlas_ids(concept.atlas)
        terms, linked = list(concept.terms), set()
        if concept.cui and dictionary is not None:
            entries = dictionary[dictionary["cui"].isin([cui.upper() for cui in concept.cui])]
            unknown["cui"] = [cui for cui in concept.cui if cui.upper() not in set(entries["cui"])]
            terms += entries["term"].tolist()
            linked = set(self.link(entries)["concept_id"])
        counts_nlp = concept.note_nlp and not (concept.values or concept.units)
        return Resolved(
            concept,
            frozenset(ids),
            {vocabulary: Codes(written) for vocabulary, written in concept.codes.items()},
            {key: codes for key, codes in unknown.items() if codes},
            tuple(dict.fromkeys(terms)),
            frozenset(ids | linked if counts_nlp else ()),
            self._resolve(concept.exclude, dictionary) if concept.exclude else None,
        )

    def _find_codes(self, vocabulary: str, written: Iterable[str]) -> tuple[set[int], list[str]]:
        """Return the concepts that have these codes, and the codes that can't be right."""
        if vocabulary not in self.loaded:
            if vocabulary not in VOCABULARIES:
                valid = [*self.loaded, *VOCABULARIES, *Concept.model_fields]
                raise InputError(
                    f"Unknown key or vocabulary '{vocabulary}'. " + suggest(vocabulary, valid)
                )
            return set(), [code for code in written if not is_possible(code, vocabulary)]
        rows = self._by_code(vocabulary, written)
        found = sorted({bare(code) for code in rows["concept_code"]})

        def is_known(code: str) -> bool:
            place = bisect_left(found, bare(code).rstrip("*"))
            return place < len(found) and found[place] in Codes([code])

        return set(rows["concept_id"]), [code for code in written if not is_known(code)]

    def _by_code(self, vocabulary: str, written: Iterable[str]) -> pd.DataFrame:
        return self._warehouse.look_up(
            "concepts_by_code", vocabulary=self.loaded[vocabulary], codes=Codes(written)
        ).to_pandas()

    def link(self, entries: pd.DataFrame) -> pd.DataFrame:
        """Return each `cui` of a dictionary with the `concept_id` of each of its codes."""
        links = [pd.DataFrame({"cui": pd.array([], "string"), "concept_id": as_ids([])})]
        coded = entries.dropna(subset="code")
        for vocabulary, rows in coded[coded["vocabulary"].isin(self.loaded)].groupby("vocabulary"):
            concepts = self._by_code(str(vocabulary), rows["code"])
            joined = rows.assign(code=rows["code"].map(bare)).merge(
                concepts.assign(code=concepts["concept_code"].map(bare).astype("string")), on="code"
            )
            links.append(joined[["cui", "concept_id"]])
        return pd.concat(links).drop_duplicates()

    def _related(self, template: str, ids: Iterable[int], **variables: bool) -> set[int]:
        if not len(concept_ids := as_ids(ids)):
            return set()
        found = self._warehouse.look_up(template, concept_ids=concept_ids, **variables)
        return set(found["concept_id"].to_pylist())

    def _with_descendants(self, ids: Iterable[int]) -> set[int]:
        return {*ids, *self._related("descendants", ids, valid_only=False)}

    def atlas_ids(self, expression: AtlasSet) -> set[int]:
        """Expand an ATLAS concept set as Circe does: exclusion always wins."""

        def expand(items: list[AtlasItem]) -> set[int]:
            parents = [item.concept_id for item in items if item.descendants]
            descendants = self._related("descendants", parents, valid_only=True)
            return {item.concept_id for item in items} | descendants

        def side(excluded: bool) -> set[int]:
            items = [item for item in expression.items if item.excluded == excluded]
            mapped = self._related("mapped", expand([item for item in items if item.mapped]))
            return expand(items) | mapped

        return side(excluded=False) - side(excluded=True)
