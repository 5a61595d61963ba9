"""The files that a command reads, which it must never replace."""

from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from nblib.models.files import SETTINGS_NAMES, list_model_files
from nblib.utils.output_policy import OutputPolicy

if TYPE_CHECKING:
    from nblib.params import Params


def list_input_files(names: Iterable[str | Path | None]) -> list[Path]:
    """The absolute paths of the files that ``names`` stand for. Other names are skipped.

    A directory stands for a model's files, including the absent ones that loading would read.
    """
    files = []
    for path in (Path(name).expanduser().absolute() for name in names if name):
        if path.is_dir():
            files += [*list_model_files(path), *(path / name for name in SETTINGS_NAMES)]
        elif path.exists():
            files.append(path)
    return files


def make_study_policy(overwrite: bool, profile: str, *runs: Params) -> OutputPolicy:
    """The policy of a command that runs the study with ``runs``, read from ``profile``."""
    from nblib.params import LOCATIONS

    values = [getattr(params, key) for params in runs for key in LOCATIONS]
    names = [name for value in values for name in (value if isinstance(value, list) else [value])]
    return OutputPolicy(overwrite, list_input_files({profile, *names}))
