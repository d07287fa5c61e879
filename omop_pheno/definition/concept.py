"""A concept: the codes and words that stand for one thing."""

from difflib import get_close_matches
from typing import Annotated, Any, Literal, Self

from pydantic import AliasPath, BaseModel, BeforeValidator, ConfigDict, Field, model_validator

from omop_pheno.definition.fields import (
    ConceptId,
    Misplaced,
    Section,
    Texts,
    as_list,
    inline_json,
)
from omop_pheno.errors import InputError

# OHDSI's common vocabularies. A site's own are valid too, and are checked against the warehouse.
VOCABULARIES = (
    *("icd10cm", "icd9cm", "icd10", "icd10gm", "icd10cn", "cim10", "kcd7", "icdo3", "icd11"),
    *("icd10pcs", "icd9proc", "cpt4", "hcpcs", "opcs4", "snomed", "read", "icpc", "meddra"),
    *("rxnorm", "rxnorm extension", "atc", "ndc", "cvx", "dm+d", "loinc", "mesh", "visit"),
    *("cms place of service", "omop extension", "ucum", "nucc"),
)


class AtlasItem(BaseModel):
    model_config = ConfigDict(frozen=True, validate_by_name=True)

    concept_id: int = Field(validation_alias=AliasPath("concept", "CONCEPT_ID"))
    excluded: bool = Field(False, validation_alias="isExcluded")
    descendants: bool = Field(False, validation_alias="includeDescendants")
    mapped: bool = Field(False, validation_alias="includeMapped")


class AtlasSet(BaseModel):
    """An ATLAS concept-set expression, less what doesn't affect its result."""

    model_config = ConfigDict(frozen=True)

    items: tuple[AtlasItem, ...]


class Concept(Section):
    codes: dict[str, Texts] = {}
    concept_ids: Annotated[tuple[ConceptId, ...], BeforeValidator(as_list)] = ()
    atlas: Annotated[AtlasSet, BeforeValidator(inline_json)] | None = None
    terms: Texts = ()
    patterns: Texts = ()
    cui: Texts = ()
    note_titles: Texts = ()
    assertion: Literal["affirmed", "current", "any"] = "affirmed"
    note_nlp: bool = True
    values: Texts = ()
    units: Texts = ()
    exclude: Concept | None = None

    @classmethod
    def gather(cls, given: dict[str, Any]) -> dict[str, Any]:
        fields = {key: value for key, value in given.items() if key in cls.model_fields}
        codes = dict(fields["codes"]) if isinstance(fields.get("codes"), dict) else {}
        for key in [key for key in given if key not in fields]:
            near = get_close_matches(key.lower(), [*cls.model_fields, *VOCABULARIES], 1, 0.7)
            if near and key.lower() not in VOCABULARIES:
                raise Misplaced(f"Unknown key '{key}'. Did you mean '{near[0]}'?", key)
            if key.lower() in codes:
                raise Misplaced(f"The vocabulary '{key}' is given twice.", key)
            codes[key.lower()] = given[key]
        return {**fields, "codes": codes} if codes else fields

    @model_validator(mode="after")
    def _check(self) -> Self:
        if not (self.is_coded or self.needs_notes):
            raise InputError(
                "A concept needs codes, concept_ids, atlas, terms, patterns or titles."
            )
        for vocabulary, codes in self.codes.items():
            for code in codes:
                if "*" in code[:-1] or not code.strip(".*"):
                    raise Misplaced(f"'{code}' is no code: * may only end a prefix.", vocabulary)
        for index, pattern in enumerate(self.patterns):
            from omop_pheno.notes import check_pattern  # most definitions need not load it

            try:
                check_pattern(pattern)
            except InputError as error:
                raise Misplaced(str(error), "patterns", index) from None
        return self

    @property
    def is_coded(self) -> bool:
        return bool(any(self.codes.values()) or self.concept_ids or self.atlas)

    @property
    def is_worded(self) -> bool:
        return bool(self.terms or self.patterns or self.cui)

    @property
    def needs_notes(self) -> bool:
        own = self.is_worded or bool(self.note_titles)
        return own or (self.exclude is not None and self.exclude.needs_notes)
