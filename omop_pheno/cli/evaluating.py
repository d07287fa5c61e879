"""The command that judges a run."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from omop_pheno.cli.options import with_source

if TYPE_CHECKING:
    from omop_pheno.evaluation.record import Evaluation
    from omop_pheno.warehouse import Source


@click.command()
@click.argument("run", type=Path)
@click.option(
    "--labels",
    metavar="FILE",
    type=Path,
    help="Chart reviews: CSV, .xlsx or a run.  [default: the run's, else its labels.csv]",
)
@click.option(
    "--replicates",
    metavar="N",
    type=click.IntRange(0),
    help="Draws of labels for the learning curve; 0 skips it.  [default: 100, or one a fold]",
)
@click.option("--against", metavar="COHORT_ID", type=int, help="Also judge this cohort by the run.")
@click.option("--cohort-table", metavar="T", help="Where that cohort is.  [default: the run's]")
@with_source(required=False)
def evaluate(run: Path, source: Source | None, **options: Any) -> None:
    """Measure a run's accuracy on reviewed charts, beside baselines, and update its report.

    Only --against may need the warehouse.
    """
    from omop_pheno.pipeline.evaluate import evaluate
    from omop_pheno.pipeline.report import write_report

    _show(evaluate(run, cdm=source, progress=True, **options), run)
    click.echo(f"Report: {write_report(run)}")


def _show(evaluation: Evaluation, folder: Path) -> None:
    from omop_pheno.cli.show import show_table
    from omop_pheno.evaluation.record import EVALUATION, MISCLASSIFIED
    from omop_pheno.evaluation.tables import tabulate

    for title, rows, remarks in tabulate(evaluation):
        show_table(title, rows)
        for remark in remarks:
            click.echo(click.wrap_text(remark, initial_indent="  ", subsequent_indent="  "))
        click.echo()
    if errors := evaluation["misclassified"]:
        counts = ", ".join(f"{name.replace('_', ' ')}: {n:,}" for name, n in errors.items())
        click.echo(f"Misclassified charts, with comments ({counts}): {folder / MISCLASSIFIED}")
    click.echo(f"All figures: {folder / EVALUATION}")


COMMANDS = (evaluate,)
