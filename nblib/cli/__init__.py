"""The ``nblib`` command. Each subcommand imports what it needs when it runs, to start fast."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

import typer

from nblib.cli.bench import bench
from nblib.cli.build import build, read, refresh
from nblib.cli.fix import fix
from nblib.cli.reference import reference
from nblib.cli.score import score
from nblib.cli.sweep import sweep
from nblib.cli.workshop import workshop
from nblib.errors import NblibError

ERROR_STATUS = 2
"""The exit status of every error. Status 1 is a verdict, such as a score under --fail-under."""


@contextmanager
def _convert_errors() -> Iterator[None]:
    """Raise every error as `NblibError`. Typer gives status 1 to any other, even a broken pipe."""
    try:
        try:
            yield
        finally:
            sys.stdout.flush()
    except typer.Exit, NblibError, KeyboardInterrupt, SystemExit:
        raise
    except BaseException as error:  # a panic in a Rust extension is not an Exception
        from nblib.utils.error_messages import describe_error

        raise NblibError(describe_error(error)) from error


app = typer.Typer(
    help="Measure, explain and fix language confusion in chat models.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,  # they can print local variables, and so API keys
)
for command in (build, read, refresh, reference, score, bench, fix, sweep, workshop):
    app.command()(_convert_errors()(command))


def main() -> None:
    """Run the command. An error is printed without a traceback, and gives `ERROR_STATUS`."""
    try:
        app(prog_name="nblib")
    except NblibError as error:
        with suppress(OSError):
            print(f"Error: {error}", file=sys.stderr)
        for stream in (sys.stdout, sys.stderr):
            try:
                stream.flush()
            except OSError:  # the flush at exit would fail again, and set status 120
                os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())
        sys.exit(ERROR_STATUS)
