"""Stack the tables of a sweep's runs, with the swept parameters as their first columns."""

from collections.abc import Mapping, Sequence
from io import BytesIO
from pathlib import Path
from tempfile import TemporaryDirectory

import pandas as pd

from nblib.show.plain import inert
from nblib.utils.output_directory import OutputDirectory

OWNER = "sweep"
MAIN_FILE = "sweep.csv"
# The table that sums up each chapter. The first that a sweep has is its main table.
HEADLINES = (
    "methods",
    "editing_scores",
    "tuning_outcomes",
    "robustness_out_of_domain",
    "confusion_points_replacement",
    "benchmark_by_language",
    "neurons_by_layer",
    "layers_claims",
    "claims",
    "full_editing",
    "setup_models",
)

# A run's swept values, and the CSV of each of its tables by name.
Result = tuple[Mapping[str, str], Mapping[str, bytes]]


def gather(results: Sequence[Result], directory: OutputDirectory) -> list[str]:
    """Replace the gathered tables by those of ``results``. Returns their names, the main first."""
    kept = sorted({name for _, tables in results for name in tables})
    names = list(dict.fromkeys([*(name for name in HEADLINES if name in kept), *kept]))
    with TemporaryDirectory(prefix="nblib-tables-") as scratch:
        files = {}
        for name in names:
            parts = [_labelled(tables[name], swept) for swept, tables in results if name in tables]
            files[f"results/{name}.csv"] = path = Path(scratch, name)
            # In the form that the chapters' own tables have.
            pd.concat(parts).to_csv(path, index=False, encoding="utf-8-sig", lineterminator="\r\n")
        if names:
            files[MAIN_FILE] = Path(scratch, names[0])
        directory.replace(OWNER, files)
    return names


def _labelled(content: bytes, swept: Mapping[str, str]) -> pd.DataFrame:
    """A run's table under its swept values. Cells stay text, so no figure or word is changed."""
    try:
        table = pd.read_csv(BytesIO(content), dtype=str, na_filter=False, encoding="utf-8-sig")
    except pd.errors.EmptyDataError:
        table = pd.DataFrame()
    table = table.rename(columns={key: f"{key}_in_table" for key in swept})
    for position, (key, value) in enumerate(swept.items()):
        table.insert(position, key, inert(value))
    return table
