"""The reference run: the whole study on LCB in 15 languages, published to set beside any other run.

Its tables are those that the chapters `keep`, under the same names. ``methods`` has every method's
scores by language, ``claims`` the verdicts, and ``runs`` the command and commit behind each table.
"""

from typing import TYPE_CHECKING

import pandas as pd

from nblib.errors import NblibError
from nblib.resources import resource

if TYPE_CHECKING:
    from nblib.models.edit import Edit

FOLDER = "book/results/reference"


def reference_table(name: str) -> pd.DataFrame:
    """One of the reference run's tables."""
    paths = {path.stem: path for path in sorted(resource(FOLDER).glob("*.csv"))}
    if name not in paths:
        raise NblibError(f"The reference run has no {name!r}. Choose from {', '.join(paths)}.")
    return pd.read_csv(paths[name])


def reference_edit() -> "Edit":
    """The reference run's learned edit: one for 14 languages, for SmolLM2-135M-Instruct."""
    from nblib.models.edit import Edit

    return Edit.load(resource(FOLDER) / "edit.json")
