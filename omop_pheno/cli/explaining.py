"""The commands that show a run."""

from pathlib import Path
from typing import TYPE_CHECKING

import click

from omop_pheno.cli.options import with_source

if TYPE_CHECKING:
    from omop_pheno.explain.distil import Distilled
    from omop_pheno.pipeline.explain import Explanation, PersonExplanation
    from omop_pheno.runs.folder import Run
    from omop_pheno.warehouse import Source

_ROWS_SHOWN, _RECORDS_SHOWN = 10, 3


@click.command()
@click.argument("run", type=Path)
def report(run: Path) -> None:
    """Write a run's report.html again."""
    from omop_pheno.pipeline.report import write_report

    click.echo(f"Wrote {write_report(run)}")


@click.command()
@click.argument("run", type=Path)
@click.option("--person", metavar="ID", type=int, help="Show what lies behind this person's score.")
@click.option("--visit", metavar="ID", type=int, help="Their visit.  [default: the top-scoring]")
@click.option("--all", "in_full", is_flag=True, help="Show every row of the tables.")
@with_source(required=False)
def explain(
    run: Path, person: int | None, visit: int | None, in_full: bool, source: Source | None
) -> None:
    """Show small trees that mimic a run's model, and the power of its features.

    Only --person needs the warehouse.
    """
    if person is None and visit is not None:
        raise click.UsageError("--visit needs --person.")
    if person is not None and source is None:
        raise click.UsageError("--person needs --cdm, to read the records.")
    from omop_pheno.pipeline.explain import explain, explain_person
    from omop_pheno.runs.folder import Run

    loaded = Run(run)
    if person is not None and source is not None:
        _show_person(explain_person(loaded, person, source, visit), loaded, in_full)
    else:
        _show_explanation(explain(loaded), loaded, in_full)


def _show_explanation(found: Explanation, run: Run, in_full: bool) -> None:
    from omop_pheno.cli.show import show_table

    unit, needed = run.definition.unit, found.specialists.points_needed
    _show_trees(found.tree, unit)
    if found.specialists.trees:
        click.secho("Specialists, one for each medical domain", bold=True)
        _remark(
            "A feature's body system is judged from its English name; without one, it stays with "
            "its family. Add up the points"
            + ("." if needed is None else f": {needed} or more is like the cohort.")
        )
        _show_trees(found.specialists, unit)
    tables = {"features": found.features, "domains": found.domains, "families": found.families}
    for title, table in tables.items():
        if len(table):
            show_table(
                f"Predictive power of {title}", table if in_full else table.head(_ROWS_SHOWN)
            )
    if len(found.features):
        _remark(
            "Power is the share of the variance in the model's scores that a linear fit recovers "
            "on held-out patients: of the row alone, and (forward) with the rows above it. "
            "Backward steps drop the least needed first, so rank 1 is the last to go. "
            "A power below 0 is noise."
        )
    click.echo(f"Picture: {found.picture}")


def _show_trees(distilled: Distilled, unit: str) -> None:
    from omop_pheno.explain.text import fidelity_text, tree_text

    for title, tree in distilled.trees.items():
        click.secho(title, bold=True)
        click.echo(f"{tree_text(tree, unit)}\n")
    _remark(fidelity_text(distilled))


def _show_person(found: PersonExplanation, run: Run, in_full: bool) -> None:
    from omop_pheno.cli.show import show_table

    visit = "" if found.visit_occurrence_id is None else f", visit {found.visit_occurrence_id}"
    click.secho(f"Person {found.person_id}{visit}", bold=True)
    _remark(
        f"Probability {found.probability:.3g}, against a threshold of {run.threshold:.3g}: "
        f"{'in' if found.in_cohort else 'not in'} the cohort."
    )
    if found.drivers.empty:
        _remark("No single feature moves this score.")
    else:
        show_table("What drives the score", found.drivers)
        _remark(
            "Effect is the log odds that a feature adds; without, the probability with it gone."
        )
    if found.evidence.empty:
        _remark(
            "The chart has no record or mention of these features or the definition's concepts."
        )
    else:
        first = found.evidence.groupby("bears_on").head(_RECORDS_SHOWN)
        show_table("Records and mentions", found.evidence if in_full else first)
        if not in_full and (left := len(found.evidence) - len(first)):
            _remark(f"These are the first {_RECORDS_SHOWN} of each kind. --all adds {left:,} more.")


def _remark(text: str) -> None:
    click.echo(f"{click.wrap_text(text, 100)}\n")


COMMANDS = (report, explain)
