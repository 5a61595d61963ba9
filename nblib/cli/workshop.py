"""``nblib workshop``."""

from pathlib import Path
from typing import Annotated

import typer

from nblib.cli.build import Profile, Settings, check_study, parse_settings
from nblib.cli.common import Overwrite
from nblib.resources import resource


def workshop(
    folder: Annotated[
        Path, typer.Argument(metavar="DIR", help="A new folder, or a workshop to finish or add to.")
    ],
    params: Profile = "laptop",
    settings: Settings = None,
    only: Annotated[
        list[str] | None,
        typer.Option(
            metavar="CHAPTER",
            help="Put in just this chapter (07_editing, 7 or editing). Repeatable.",
        ),
    ] = None,
    rehearse: Annotated[
        bool, typer.Option(help="Run each students' notebook offline in DIR, and time its cells.")
    ] = True,
    overwrite: Overwrite = False,
) -> None:
    """Write the students' notebooks into DIR, with the models and results to run them offline."""
    from nblib.builder.workshop import make_workshop
    from nblib.cli.inputs import make_study_policy
    from nblib.params import load_params

    values = load_params(params, parse_settings(settings or []))
    policy = make_study_policy(overwrite, params, values)
    make_workshop(
        resource(), values, folder, only or (), check_study, rehearse=rehearse, policy=policy
    )
