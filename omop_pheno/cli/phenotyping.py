"""The commands that lead from nothing to a cohort."""

import logging
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from omop_pheno.cli.options import with_source

if TYPE_CHECKING:
    from omop_pheno.runs.folder import Run
    from omop_pheno.warehouse import Source


@click.command()
def demo() -> None:
    """Simulate a warehouse, run all three engines, and write reports."""
    from omop_pheno.cli.show import show_summary, show_table
    from omop_pheno.pipeline.demo import CHRONIC, FOLDER, run_demo

    # The simulated vocabulary is small, so the warnings would only list the codes that it lacks.
    logging.getLogger("omop_pheno").addHandler(logging.NullHandler())
    show_table("\nAgainst the planted truth (simulated data)", run_demo(FOLDER, show_summary))
    click.echo("Open a report in your browser, or label some charts:")
    click.echo(f"  omop-pheno review {FOLDER / CHRONIC} --cdm {FOLDER / 'warehouse.duckdb'}")


@click.command()
@click.argument("name")
def init(name: str) -> None:
    """Write a commented definition to start from."""
    from omop_pheno.pipeline.starter import write_starter

    path = write_starter(name)
    click.echo(f"Wrote {path}. Edit its codes, then run: omop-pheno check {path} --cdm SOURCE")


@click.command()
@click.argument("definition", required=False)
@with_source(required=False)
def check(definition: str | None, source: Source | None) -> None:
    """Show what the warehouse holds and each concept matches.

    Without --cdm, only check that the definition is well formed.
    """
    from omop_pheno.cli.show import show_matches, show_table
    from omop_pheno.definition import load_definition
    from omop_pheno.journal import Journal
    from omop_pheno.pipeline.check import check_definition, summarize_tables

    loaded = load_definition(definition) if definition else None
    if source is None:
        if loaded is None:
            raise click.UsageError("Give a DEFINITION, --cdm, or both.")
        click.echo(f"{loaded.name} is well formed. Add --cdm to see what its concepts match.")
        return
    journal = Journal(show=True)
    with source.open() as warehouse:
        show_table(warehouse.database.label, summarize_tables(warehouse, journal))
        for name, value in warehouse.versions().items():
            click.echo(f"{name.replace('_', ' ')}: {value or 'not given'}")
        if loaded:
            found = check_definition(loaded, warehouse, journal, source.results_schema)
            show_matches(found.matches, codes_shown=None)
            for step, count in found.attrition.items():
                click.echo(f"{step}: {count:,}")


@click.command()
@click.argument("definitions", metavar="DEFINITION...", nargs=-1, required=True)
@with_source()
@click.option("--out", metavar="DIR", type=Path, help="The run folder.  [default: runs/NAME]")
@click.option("--labels", metavar="FILE", type=Path, help="Chart reviews: CSV, .xlsx or a run.")
@click.option("--model", metavar="RUN", type=Path, help="Score with this model; don't fit one.")
@click.option("--seed", metavar="N", default=0, help="The same seed gives the same scores.")
@click.option("--cohort-table", metavar="T", default="pheno_cohort", help="Where the cohort goes.")
def run(definitions: tuple[str, ...], source: Source, **options: Any) -> None:
    """Score a population, and write its cohort.

    A DEFINITION is a YAML file, or the name of a shipped one such as type_2_diabetes.
    """
    from omop_pheno.pipeline.run import run_many

    run_many(definitions, source, progress=True, on_finish=_show_run, **options)


def _show_run(finished: Run) -> None:
    import pandas as pd

    from omop_pheno.cli.show import show_matches, show_summary, show_table
    from omop_pheno.runs.folder import CANDIDATES, TOP

    if matches := finished.record["matches"]:
        show_matches(pd.DataFrame(matches, dtype=object))
    if (candidates := finished.candidates) is not None:
        shown = candidates.head(TOP).astype(
            {name: str for name in candidates if name.endswith("_id")}
        )
        show_table(f"The top {TOP} (the whole list is {finished.folder / CANDIDATES})", shown)
    show_summary(finished)


COMMANDS = (demo, init, check, run)
