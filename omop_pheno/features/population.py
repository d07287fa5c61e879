"""Decide who is scored, pulling each costly thing only for those who may still qualify."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass
from importlib import import_module

import numpy as np
import pandas as pd
import pyarrow as pa

from omop_pheno.features.base_cohort import cohort_stays
from omop_pheno.features.coded import candidate_pulls, match_candidates
from omop_pheno.features.counting import span_days
from omop_pheno.features.extraction import Extraction
from omop_pheno.features.matches import check_values, summarize_matches
from omop_pheno.features.mentions import gather_mentions, nlp_pull
from omop_pheno.features.pull import Pull
from omop_pheno.rules.columns import Columns
from omop_pheno.rules.logic import is_true
from omop_pheno.rules.syntax import Rule, Term
from omop_pheno.store import Store
from omop_pheno.warehouse.schema import EVENT_TABLES, FEMALE, INPATIENT, MALE


@dataclass(frozen=True)
class Population:
    extraction: Extraction
    units: pd.DataFrame  # a row for each unit, in the store's order
    columns: Columns
    matches: pd.DataFrame
    attrition: dict[str, int]


def find_population(
    extraction: Extraction,
    whole_record: bool = True,
    families: Collection[str] = (),
    libraries: Iterable[str] = (),
) -> Population:
    """Run both passes. Without `whole_record`, pull only what the population rule needs.

    The notes are read in the same pass for `families`, those of the matrix to come. `libraries`
    will be needed later, and are imported if the warehouse leaves time for it.
    """
    definition, store, journal = extraction.definition, extraction.store, extraction.journal
    tables = ["note", *EVENT_TABLES] if extraction.has_notes else [*EVENT_TABLES]
    with journal.stage("Checking the tables"), extraction.warehouse.stamping(tables) as is_busy:
        for library in libraries:
            if is_busy():
                import_module(library)
    with journal.stage("Finding the concepts' records"):
        _first_pass(extraction)
        attrition = {f"{definition.unit.title()}s in the warehouse": _count_units(store)}
        if base := definition.from_cohort:
            store.lend("stay", cohort_stays(extraction.warehouse, base, extraction.results_schema))
            keep_units(store, store.arrays("store/in_stays")["kept"])
            attrition[f"In {base.label}"] = _count_units(store)
    described = None
    if rule := definition.population:
        with journal.stage("Choosing the population"):
            described = _narrow_by(extraction, rule)
        attrition[f"Meeting {rule.text}"] = _count_units(store)
    if described is None:
        with journal.stage("Pulling the population's records"):
            _second_pass(extraction, whole_record)
    with journal.stage("Reading the notes"):
        gather_mentions(extraction, read=True, families=families)
    with journal.stage("Evaluating the rules"):
        _assign_records(store)
        units = scope_variables(store, whole_record) if described is None else described
        matches = summarize_matches(extraction)
        check_values(extraction)
        units[["start_date", "end_date"]] = _entries(extraction)
    return Population(extraction, units, Columns(store, units), matches, attrition)


def _first_pass(extraction: Extraction) -> None:
    warehouse, by_visit = extraction.warehouse, extraction.by_visit
    warehouse.require("observation_period", "Cohort entries must lie in observation periods.")
    if by_visit:
        warehouse.require("visit_occurrence", "`unit: visit` needs it.")
    extraction.pull(
        [
            *candidate_pulls(extraction),
            nlp_pull(extraction),
            Pull("cdm_person", "person", "person"),
            Pull("cdm_period", "observation_period", "period"),
            Pull("cdm_visit", "visit_occurrence", "visit", skip=not by_visit),
        ]
    )
    extraction.store.run("store/units", inpatient=INPATIENT)
    match_candidates(extraction)


def _second_pass(extraction: Extraction, whole_record: bool) -> None:
    tables = ["note", *EVENT_TABLES] if whole_record else ["note"]
    extraction.pull_records(tables, with_values=extraction.wants_lab_values)


def _narrow_by(extraction: Extraction, rule: Rule) -> pd.DataFrame | None:
    """Apply the rule with what is known, then pull more for the undecided, and apply it again.

    If that took their whole records, return the remaining units' variables.
    """

    def needs_record(term: Term) -> bool:
        return term.name == "utilization" or (term.name == "age" and not extraction.by_visit)

    def needs_text(term: Term) -> bool:
        return any(extraction.definition.concepts[name].needs_notes for name in term.concepts)

    def needs_notes(term: Term) -> bool:
        return needs_text(term) or term.name == "has_notes"

    def evaluate(with_activity: bool) -> tuple[pd.DataFrame, np.ndarray]:
        _assign_records(store)
        units = scope_variables(store, with_activity)
        return units, Columns(store, units).values(rule, lambda t: any(needs(t) for needs in unmet))

    # Notes go first, because few people have a given mention, and most pass a test of their age.
    unmet = [needs for needs in (needs_notes, needs_record) if any(map(needs, rule.terms))]
    store, whole_record = extraction.store, False
    gather_mentions(extraction, read=False)
    units, values = evaluate(with_activity=False)
    while unmet:
        keep_units(store, values != 0)
        whole_record = unmet.pop(0) is needs_record
        _second_pass(extraction, whole_record)
        if not whole_record and any(map(needs_text, rule.terms)):
            gather_mentions(extraction, read=True)
        units, values = evaluate(with_activity=whole_record)
    # A value in the wrong unit of measure could have shut someone out, so check before narrowing.
    check_values(extraction, [rule])
    keep_units(store, kept := is_true(values))
    return units[kept].reset_index(drop=True) if whole_record else None


def keep_units(store: Store, kept: np.ndarray) -> None:
    store.lend("kept", {"unit": np.flatnonzero(kept)})
    store.run("store/narrow")


def _count_units(store: Store) -> int:
    return store.connection.sql("SELECT COUNT(*) FROM unit").fetchall()[0][0]


def _assign_records(store: Store) -> None:
    store.run("store/records")
    store.run("store/scope", cut=False)


def scope_variables(store: Store, with_activity: bool = True) -> pd.DataFrame:
    store.lend("activity", _activity(store, with_activity))
    units = store.frame("store/variables", female=FEMALE, male=MALE)
    return units.astype({"visit_occurrence_id": "Int64", "utilization": "int64"})


def _activity(store: Store, is_known: bool) -> pa.Table:
    rows = store.arrow("store/active_days", is_known=is_known)
    units, days, *edges = span_days(
        rows["unit"].to_numpy(), rows["start_date"].cast(pa.int32()).to_numpy()
    )
    first, last = (pa.array(edge, pa.date32()) for edge in edges)
    return pa.table({"unit": units, "days": days, "first_record": first, "last_record": last})


def _entries(extraction: Extraction) -> pd.DataFrame:
    definition = extraction.definition
    return extraction.store.frame(
        "store/entries",
        entry_concepts=definition.entry_concepts,
        from_cohort=definition.from_cohort is not None,
        entry_is_required=definition.entry is not None,
    )
