"""What all commands share: the warehouse's options, and errors as short messages."""

from collections.abc import Callable
from functools import wraps
from typing import Any

import click

from omop_pheno.errors import InputError, PhenoError

Command = Callable[..., None]


def _remember_debug(context: click.Context, _: click.Parameter, value: bool) -> None:
    context.meta["debug"] = value or context.meta.get("debug", False)


class Commands(click.Group):
    """Gives every command --debug, and without it shows a failure as one message."""

    def __init__(self, *arguments: Any, **settings: Any) -> None:
        super().__init__(*arguments, **settings)
        self._debug = click.Option(
            ["--debug"],
            is_flag=True,
            expose_value=False,
            callback=_remember_debug,
            help="Show a traceback on failure.",
        )
        self.params.append(self._debug)

    def add_command(self, cmd: click.Command, name: str | None = None) -> None:
        cmd.params.append(self._debug)
        super().add_command(cmd, name)

    def list_commands(self, ctx: click.Context) -> list[str]:
        return list(self.commands)

    def invoke(self, ctx: click.Context) -> Any:
        try:
            return super().invoke(ctx)
        except click.ClickException, click.exceptions.Exit, click.Abort, BrokenPipeError:
            raise
        except Exception as error:
            if ctx.meta.get("debug"):
                raise
            click.echo(f"Error: {_message(error)}", err=True)
            ctx.exit(2 if isinstance(error, InputError) else 1)


def _message(error: Exception) -> str:
    if isinstance(error, PhenoError):
        return str(error)
    if isinstance(error, OSError):
        place = f" ({error.filename})" if error.filename else ""
        return f"{error.strerror or error}{place}. Check the path, its rights and the free space."
    # An unforeseen error's text might quote a record.
    return f"An unexpected {type(error).__name__} stopped this. Add --debug to see where."


def with_source(required: bool = True) -> Callable[[Command], Command]:
    """Add --cdm and the schema options, and pass them on as one `source`, or as None."""
    options = [
        click.option(
            "--cdm",
            metavar="SOURCE",
            envvar="OMOP_PHENO_CDM",
            show_envvar=True,
            required=required,
            help="A SQLAlchemy URL, a DuckDB file, or a folder or zip of CSV or Parquet tables.",
        ),
        click.option("--cdm-schema", metavar="S", help="The schema of the CDM's tables."),
        click.option("--vocabulary-schema", metavar="S", help="The vocabulary's, if it differs."),
        click.option("--results-schema", metavar="S", help="The schema of the result tables."),
    ]

    def decorate(command: Command) -> Command:
        @wraps(command)
        def with_one_source(cdm: str | None, **arguments: Any) -> None:
            from omop_pheno.warehouse import Source

            schemas = [arguments.pop(f"{name}_schema") for name in ("cdm", "vocabulary", "results")]
            command(source=Source(cdm, *schemas) if cdm else None, **arguments)

        decorated: Command = with_one_source
        for option in reversed(options):
            decorated = option(decorated)
        return decorated

    return decorate
