"""The commands that serve an OHDSI site."""

import logging
from datetime import UTC, datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from omop_pheno.cli.options import with_source

if TYPE_CHECKING:
    from omop_pheno.refresh.attempt import Outcome
    from omop_pheno.warehouse import Source


@click.command()
@click.argument("runs", metavar="RUN...", nargs=-1, required=True, type=Path)
@click.option("--to", metavar="DIR", type=Path, required=True, help="The folder to write.")
@click.option("--threshold", metavar="P", type=float, help="Cut here, not at the run's threshold.")
@click.option(
    "--data",
    type=click.Choice(["csv", "parquet"]),
    help="Add the cohort and the scores, which are patient data.",
)
@with_source(required=False)
def export(runs: tuple[Path, ...], to: Path, **options: Any) -> None:
    """Write cohorts for CohortGenerator, with concept sets and models.

    With --cdm, concept sets list all their codes, and not only those that had records.
    """
    from omop_pheno.journal import Journal
    from omop_pheno.pipeline.export import export

    schema = click.get_current_context().params["results_schema"]  # it counts without --cdm too
    for path in export(runs, to, results_schema=schema, journal=Journal(show=True), **options):
        click.echo(path)
    click.echo("This export holds patient data." if options["data"] else "It has no patient data.")


@click.command()
@click.argument("definition")
@with_source()
@click.option("--every", metavar="T", help="Such as 30m, 12h or 7d.  [default: 1d]")
@click.option(
    "--mode",
    type=click.Choice(["rescore", "refit"]),
    help="Keep the first model, or fit one for each run.  [default: rescore]",
)
@click.option("--labels", metavar="FILE", type=Path, help="Chart reviews: CSV, .xlsx or a run.")
@click.option("--model", metavar="RUN", type=Path, help="Score with this model; don't fit one.")
@click.option("--seed", metavar="N", type=int, help="For fitting.  [default: 0]")
@click.option("--cohort-table", metavar="T", help="Where the cohort goes.  [default: pheno_cohort]")
@click.option(
    "--max-shrink",
    metavar="SHARE",
    type=float,
    help="Fail where a table or the cohort loses more.  [default: 0.2]",
)
def schedule(definition: str, source: Source, **options: Any) -> None:
    """Add a job to pheno_job, or change one.

    The job is due at once, and `omop-pheno refresh` runs it. Options that are left out keep the
    values that the job has.
    """
    from omop_pheno.refresh.schedule import schedule

    loaded, row, label_count = schedule(definition, source, **options)
    plan = f"score with model {row['model_id']}" if row["model_id"] else "fit a model and keep it"
    click.echo(
        f"{loaded.name} (cohort {loaded.cohort_id}) is due now, and then every {row['run_every']}, "
        f"with {label_count} labels. It will "
        f"{'fit a model for each run' if row['mode'] == 'refit' else plan}.\n"
        "`omop-pheno refresh`, with the same warehouse options, runs what is due."
    )


@click.command()
@with_source()
@click.option("--watch", is_flag=True, help="Keep going, and run jobs as they fall due.")
@click.option(
    "--poll",
    metavar="SECONDS",
    type=click.FloatRange(0.1, 86400),
    default=5,
    show_default=True,
    help="How often --watch looks for due jobs.",
)
@click.option(
    "--out",
    metavar="DIR",
    type=Path,
    default="runs/refresh",
    show_default=True,
    help="Holds a run folder for each job, which makes the next run quicker.",
)
def refresh(source: Source, watch: bool, poll: float, out: Path) -> None:
    """Run the jobs that are due, and skip those for which nothing changed.

    The exit status is 1 where a job failed. Absent tables are created.
    """
    from omop_pheno.journal import LOGGER
    from omop_pheno.refresh import worker

    LOGGER.addHandler(notes := _Notes())
    click.get_current_context().call_on_close(lambda: LOGGER.removeHandler(notes))
    if watch:
        _log(f"Looking for due jobs every {poll:g} s.")
        worker.watch(source, out, poll, _show_outcome, lambda fault: _log(f"Retrying: {fault}"))
    outcomes = worker.refresh(source, out, _show_outcome)
    if not outcomes:
        click.echo("No job is due, or other workers have them.")
    if any(outcome.error for outcome in outcomes):
        raise click.exceptions.Exit(1)


class _Notes(logging.Handler):
    """Gives a run's warnings a time, like the log's other lines."""

    def emit(self, record: logging.LogRecord) -> None:
        _log(f"Note: {record.getMessage()}")


def _show_outcome(outcome: Outcome) -> None:
    _log(f"Cohort {outcome.cohort_id} {outcome.status}: {outcome.message}")
    if outcome.error and click.get_current_context().meta.get("debug"):
        import traceback

        traceback.print_exception(outcome.error)


def _log(message: str) -> None:
    click.echo(f"{datetime.now(UTC):%Y-%m-%dT%H:%M:%SZ} {message}")


COMMANDS = (export, schedule, refresh)
