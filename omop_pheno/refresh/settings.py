"""What a row of pheno_job asks for. Anyone with INSERT may have written it, so all is checked."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any

from omop_pheno.definition import Definition, parse_definition
from omop_pheno.errors import InputError, suggest
from omop_pheno.publish.schema import JOB
from omop_pheno.refresh.timing import parse_interval
from omop_pheno.runs.formats import check_format

MODES = ("rescore", "refit")


@dataclass(frozen=True)
class Settings:
    definition: Definition
    interval: timedelta
    refit: bool
    model_id: int | None  # None where this run fits one
    cohort_table: str
    seed: int
    max_shrink: float

    @classmethod
    def of(cls, row: dict[str, Any]) -> Settings:
        check_format(row["format_version"], f"The row in {JOB}")
        # With no folder, a definition that names a file is refused.
        definition = parse_definition(row["definition"] or "", f"{JOB}.definition")
        if definition.cohort_id != row["cohort_definition_id"]:
            raise InputError(
                f"The row is for cohort {row['cohort_definition_id']}, but its definition has "
                f"cohort_id {definition.cohort_id}. Make them agree."
            )
        if (mode := row["mode"].strip().lower()) not in MODES:
            raise InputError(f"Unknown mode '{mode[:30]}'. {suggest(mode, MODES)}")
        if not 0 <= row["seed"] < 2**32:
            raise InputError(f"The seed must lie between 0 and {2**32 - 1}.")
        if not 0 <= row["max_shrink"] <= 1:
            raise InputError("max_shrink is a share, between 0 and 1.")
        if not row["cohort_table"].strip():
            raise InputError("cohort_table is blank. Name a table, or leave it NULL.")
        return cls(
            definition,
            parse_interval(row["run_every"]),
            refit=mode == "refit",
            model_id=None if mode == "refit" else row["model_id"],
            cohort_table=row["cohort_table"].lower(),
            seed=row["seed"],
            max_shrink=1 if row["accept_shrink"] else row["max_shrink"],
        )
