"""Copy a build's tables into the repository, with a record of what made each."""

import io
from collections.abc import Mapping
from pathlib import Path

import pandas as pd

from nblib.builder.repository import make_tracked_file
from nblib.errors import NblibError
from nblib.utils.output_policy import OutputPolicy

RUNS = "runs"
# LCB's text is not ours to publish. This table spells out a prompt, token by token.
_WITHHELD = {"neurons_input_tokens"}
_TEXT_COLUMNS = {"prompt", "completion", "text", "premise", "hypothesis"}


def publish_tables(
    directory: Path,
    part: str,
    tables: Mapping[str, bytes],
    command: str,
    commit: str,
    policy: OutputPolicy = OutputPolicy(),
) -> None:
    """Make ``tables`` all that ``directory`` holds for one part of the run, such as a chapter.

    Args:
        directory: Where the published tables lie.
        part: Whose tables these are.
        tables: Each one's CSV, by name.
        command: What made them.
        commit: At which commit.
        policy: Which existing files may be replaced.
    """
    frames = {
        name: pd.read_csv(io.BytesIO(content), dtype=str, keep_default_na=False)
        for name, content in tables.items()
        if name not in _WITHHELD
    }
    for name, frame in frames.items():
        if columns := _TEXT_COLUMNS.intersection(frame):
            raise NblibError(f"{name} has a `{min(columns)}` column. Publish scores, never text.")
    record = directory / f"{RUNS}.csv"
    runs = pd.read_csv(record, dtype=str).to_dict("records") if record.exists() else []
    stale = [run["table"] for run in runs if run["part"] == part and run["table"] not in frames]
    runs = [run for run in runs if run["part"] != part and run["table"] not in frames]
    runs += [{"part": part, "table": name, "command": command, "commit": commit} for name in frames]
    frames[RUNS] = pd.DataFrame(runs, columns=["part", "table", "command", "commit"])
    frames[RUNS] = frames[RUNS].sort_values(["part", "table"])
    outputs = {
        name: make_tracked_file(directory / f"{name}.csv", policy) for name in (*frames, *stale)
    }
    for name in frames:
        outputs[name].check()
    for name, frame in frames.items():
        outputs[name].write(frame.to_csv(index=False, lineterminator="\n").encode())
    for name in stale:
        outputs[name].remove()
