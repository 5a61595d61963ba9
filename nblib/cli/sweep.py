"""``nblib sweep``: one build for each combination of parameters, and their tables gathered."""

from pathlib import Path
from typing import Annotated

import typer

from nblib.cli.build import Only, Profile, Settings, check_study, parse_settings
from nblib.cli.common import Overwrite, option
from nblib.resources import resource

_WHERE = "Where it runs"


def sweep(
    over: Annotated[
        list[str],
        typer.Option(
            metavar="KEY=A,B",
            help="A parameter and its values. Repeat it for every combination of several. "
            "Brackets make a list one value, and quotes do the same for text.",
        ),
    ],
    params: Profile = "laptop",
    settings: Settings = None,
    only: Only = None,
    out: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="Where to write.", show_default="_build/<profile>-by-<keys>"
        ),
    ] = None,
    site: Annotated[bool, typer.Option("--site", help="Render each run's book too.")] = False,
    resume: Annotated[
        bool, typer.Option("--resume", help="Skip the chapters that have already finished in DIR.")
    ] = False,
    limit: Annotated[
        int, typer.Option(metavar="N", min=1, help="Refuse more combinations than this.")
    ] = 100,
    scheduler: Annotated[
        str | None, option(_WHERE, "ADDRESS", "A Dask scheduler, in place of this machine.")
    ] = None,
    jobs: Annotated[
        int | None,
        option(_WHERE, "N", "Runs at a time.", min=1, show_default="1, or what the workers take"),
    ] = None,
    threads: Annotated[
        int | None,
        option(
            _WHERE, "N", "Threads for each run.", min=1, show_default="its share, or the worker's"
        ),
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Build once for each combination of parameters, and gather the results into DIR/sweep.csv."""
    from nblib.builder.sweep import run_sweep
    from nblib.builder.sweep_grid import combinations
    from nblib.cli.inputs import make_study_policy

    runs = combinations(params, parse_settings(settings or []), over, limit)
    run_sweep(
        resource(),
        runs,
        out or Path("_build", "-".join([Path(params).stem, "by", *runs[0].swept])),
        only or (),
        check_study,
        site=site,
        resume=resume,
        scheduler=scheduler,
        jobs=jobs,
        threads=threads,
        policy=make_study_policy(overwrite, params, *(run.params for run in runs)),
    )
