"""What the commands share: declaring options, checking and saving outputs, and printing notes."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from nblib.errors import NblibError

if TYPE_CHECKING:
    from nblib.utils.output_file import OutputFile
    from nblib.utils.output_policy import OutputPolicy

Overwrite = Annotated[
    bool,
    typer.Option(
        "--overwrite", help="Also replace files that this command did not write, or that changed."
    ),
]
_SUFFIXES = {
    "--out": (".csv", ".jsonl", ".json"),
    "--report": (".html", ".htm"),
    "--details": (".csv", ".jsonl"),
}


def option(panel: str, metavar: str | None, text: str, **settings: Any) -> Any:
    """An option that ``--help`` lists under the given panel."""
    return typer.Option(metavar=metavar, help=text, rich_help_panel=panel, **settings)


def check_output_file(
    flag: str, path: Path, policy: OutputPolicy, *, any_writer: bool = False
) -> OutputFile:
    """Validate the value of the option ``flag`` before the long work, and return its file.

    The option is the file's writer, unless ``any_writer`` leaves that for the caller to set.
    """
    from nblib.utils.output_file import OutputFile

    *others, last = _SUFFIXES[flag]
    if path.suffix.lower() not in _SUFFIXES[flag]:
        raise NblibError(f"Give {flag} a name in {', '.join(others)} or {last}, not {path}.")
    output = OutputFile(path.expanduser(), policy, None if any_writer else flag)
    output.check()
    return output


def save_text(output: OutputFile, text: str) -> None:
    """Write the whole file or none of it, and print its path."""
    output.write(utf8(text))
    tell([str(output.path)], "Saved")


def utf8(text: str) -> bytes:
    """The same bytes in every locale. A JSON log may hold half an emoji, which UTF-8 cannot."""
    return text.encode(errors="backslashreplace")


def tell(messages: list[str], label: str = "Note") -> list[str]:
    """Print to stderr, which leaves stdout to the scores, and hand the messages back."""
    from nblib.show.plain import printable

    for message in messages:
        typer.echo(f"{label}: {printable(message)}", err=True)
    return messages
