"""``nblib build``, and its two relatives ``read`` and ``refresh``."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from nblib.cli.common import Overwrite
from nblib.errors import NblibError
from nblib.resources import is_checkout, resource

if TYPE_CHECKING:
    from nblib.params import Params

Profile = Annotated[
    str, typer.Option(metavar="NAME|FILE", help="A profile's name, or a YAML file.")
]
Settings = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change one parameter. Repeatable."),
]
Only = Annotated[
    list[str] | None,
    typer.Option(
        metavar="CHAPTER", help="Execute just this chapter (07_editing, 7 or editing). Repeatable."
    ),
]


def build(
    params: Profile = "laptop",
    settings: Settings = None,
    only: Only = None,
    out: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Where to write.", show_default="_build/<profile>"),
    ] = None,
    rerun: Annotated[
        bool, typer.Option("--rerun", help="Execute even the chapters that are up to date.")
    ] = False,
    overwrite: Overwrite = False,
) -> None:
    """Execute the chapters, and render the book into DIR/html and its tables into DIR/results."""
    from nblib.builder import book
    from nblib.cli.inputs import make_study_policy
    from nblib.params import load_params

    values = load_params(params, parse_settings(settings or []))
    out = out or Path("_build", Path(params).stem)

    def inputs() -> str | None:
        from nblib.study import Study
        from nblib.study.inputs import inputs_digest

        return None if rerun else inputs_digest(Study(values))

    policy = make_study_policy(overwrite, params, values)
    book.build(resource(), values, out, only or (), lambda: check_study(values), inputs, policy)


def read(
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where to write.")] = Path("_build/read"),
    overwrite: Overwrite = False,
) -> None:
    """Render the book from its published notebooks. Nothing is executed and no model is loaded."""
    from nblib.builder import book
    from nblib.utils.output_policy import OutputPolicy

    book.read(resource(), out, OutputPolicy(overwrite))


def refresh(only: Only = None, overwrite: Overwrite = False) -> None:
    """Update the notebooks in book/ from a laptop build. For those who edit the chapters."""
    from nblib.builder import book
    from nblib.params import load_params
    from nblib.utils.output_policy import OutputPolicy

    if not is_checkout():
        raise NblibError(
            "Refreshing rewrites book/*.ipynb: run it from a clone, as `make refresh`."
        )
    book.refresh(
        resource(),
        Path("_build/laptop"),
        only or (),
        lambda: check_study(load_params("laptop")),
        OutputPolicy(overwrite),
    )


def parse_settings(settings: list[str]) -> dict[str, str]:
    """The value of each ``--set``, by its key."""
    overrides = {}
    for setting in settings:
        key, equals, value = setting.partition("=")
        if not equals:
            raise NblibError(f"--set takes KEY=VALUE, such as n_neurons=50, not {setting!r}.")
        overrides[key.strip()] = value
    return overrides


def check_study(params: Params) -> None:
    """Refuse a run whose models or data would stop it later."""
    from nblib import cache
    from nblib.study import Study

    cache.check_cache_writable()
    Study(params).check()
