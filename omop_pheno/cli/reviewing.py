"""The command for chart review."""

import getpass
from pathlib import Path
from typing import TYPE_CHECKING, Any

import click

from omop_pheno.cli.options import with_source

if TYPE_CHECKING:
    from omop_pheno.review.grades import Gradebook
    from omop_pheno.review.lists import ChartList, Entry
    from omop_pheno.warehouse import Source


@click.command()
@click.argument("run", type=Path)
@with_source(required=False)
@click.option(
    "--list",
    "wanted",
    metavar="KIND",
    help="stratified (the default), random, informative, top or enrichment; or a list's number.",
)
@click.option(
    "--size",
    metavar="N",
    type=click.IntRange(1, 100_000),
    help="How many charts.  [default: 60 for stratified and random, else 20]",
)
@click.option(
    "--split",
    type=click.Choice(["training", "development", "validation", "test"]),
    help="Draw from this split alone.",
)
@click.option("--new", is_flag=True, help="Draw another list; don't resume one.")
@click.option("--disputed", is_flag=True, help="Review the charts that reviewers disagree on.")
@click.option("--reviewer", metavar="NAME", help="Whose grades these are.  [default: your login]")
@click.option("--port", metavar="N", type=click.IntRange(0, 65535), help="[default: a free one]")
@click.option("--no-browser", is_flag=True, help="Only print the page's address.")
@click.option("--export", "outgoing", metavar="FILE", type=Path, help="Write the list as a CSV.")
@click.option("--import", "incoming", metavar="FILE", type=Path, help="Take back a graded list.")
@click.option("--overwrite", is_flag=True, help="Let --import replace a reviewer's own grades.")
@click.option("--status", is_flag=True, help="Show progress, agreement and disagreements.")
def review(
    run: Path,
    source: Source | None,
    disputed: bool,
    reviewer: str | None,
    port: int | None,
    no_browser: bool,
    outgoing: Path | None,
    incoming: Path | None,
    overwrite: bool,
    status: bool,
    **choice: Any,
) -> None:
    """Grade charts on a local page, blind to the scores.

    It resumes your list, or draws one stratified by score. Each grade goes to RUN/labels.csv at
    once, for `run --labels RUN` and `evaluate`. Only the page needs --cdm.
    """
    if sum(map(bool, (status, incoming, disputed, outgoing or any(choice.values())))) > 1:
        raise click.UsageError("Give only one of --status, --import, --disputed and a list.")
    if source is None and not (status or incoming or outgoing):
        raise click.UsageError("Give --cdm SOURCE, the warehouse that holds the charts.")

    from omop_pheno.review.choosing import choose_list
    from omop_pheno.review.exchange import send_out, take_back
    from omop_pheno.review.grades import Gradebook, check_reviewer
    from omop_pheno.runs.folder import Run

    book = Gradebook(Run(run))
    named = "" if reviewer is None else check_reviewer(reviewer)
    if status:
        _show_status(book)
    elif incoming:
        click.echo(f"Entered {take_back(book, incoming, named, overwrite)} grades in {book.path}.")
    elif outgoing:
        listed = choose_list(book, named, **choice)
        send_out(listed, outgoing, named)
        back = "--import" if named else "--import and --reviewer NAME"
        click.echo(f"Wrote {_describe(listed)} to {outgoing}. Take it back with {back}.")
    elif source:
        from omop_pheno.review.chart import open_charts
        from omop_pheno.review.server import serve

        name = named or getpass.getuser()
        with open_charts(book.run, source) as charts:
            if entries := _disputed(book) if disputed else _listed(book, name, choice):
                serve(book, entries, name, charts, _announce, port or 0, not no_browser)
                click.echo(f"\nGrades are in {book.path}. To use them, rerun with --labels {run}.")


def _describe(listed: ChartList) -> str:
    return f"list {listed.number} ({listed.kind}, {len(listed.entries)} charts)"


def _listed(book: Gradebook, reviewer: str, choice: dict[str, Any]) -> list[Entry]:
    from omop_pheno.review.choosing import choose_list

    listed = choose_list(book, reviewer, **choice)
    left = book.left(listed, reviewer)
    state = f"{left} to grade" if left else "all graded. Add --new for another list"
    click.echo(f"{book.run.definition.name}, {_describe(listed)}, for {reviewer}: {state}.")
    return listed.entries


def _disputed(book: Gradebook) -> list[Entry]:
    from omop_pheno.review.agreement import disputed_entries

    entries = disputed_entries(book)
    click.echo(f"Reviewers disagree on {len(entries)} of the listed charts.")
    return entries


def _announce(url: str) -> None:
    click.echo(f"Review at {url} (Ctrl-C stops it)")


def _show_status(book: Gradebook) -> None:
    from omop_pheno.cli.show import show_table
    from omop_pheno.review.agreement import agreement, disagreements, graded_charts, progress

    grades = graded_charts(book)
    disputes = disagreements(grades)
    if book.run.definition.unit == "person":
        disputes = disputes.drop(columns="visit_occurrence_id")
    for title, table, otherwise in (
        ("Lists", progress(book, grades), "No list has been drawn."),
        ("Agreement on case or not", agreement(grades), "No chart has two reviewers."),
        ("Disagreements", disputes, "There are no disagreements."),
    ):
        if table.empty:
            click.echo(otherwise)
        else:
            show_table(title, table)


COMMANDS = (review,)
