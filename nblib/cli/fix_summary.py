"""What ``nblib fix`` tells its user: a few lines in the terminal, and the report."""

import shlex
from collections.abc import Sequence
from pathlib import Path

import pandas as pd

from nblib.fix.delivery import EDIT, MODEL
from nblib.fix.repair import Outcome
from nblib.measure.metrics import summarise
from nblib.measure.spans import confused_spans
from nblib.show.findings import changes_table
from nblib.show.reports import render
from nblib.show.tables import table, wide
from nblib.show.text import Html, Reply, exchange
from nblib.study import Study

_EXAMPLES = 8
_FAULTS = ("confused", "empty", "echo", "loop")


def summary(outcome: Outcome, directory: Path, written: Sequence[Path]) -> str:
    """The gains and costs, the decision, and what was written."""
    lines = [""]
    for row in () if outcome.changes is None else outcome.changes.itertuples():
        digits = 3 if row.unit == "%" else 1
        lines.append(
            f"{row.measure:<40}{row.before:7.{digits}f} -> {row.after:7.{digits}f}   "
            f"{row.change:+.1f} {row.unit} "
            f"[{row.change_low:+.1f}, {row.change_high:+.1f}], n={row.n}"
        )
    if outcome.reasons:
        lines += ["", "No checkpoint was written.", *(f"- {reason}" for reason in outcome.reasons)]
    lines += ["", *(f"Wrote {path}" for path in written)]
    lines += [
        f"Kept {path}, which this run did not write."
        for path in (directory / EDIT, directory / MODEL)
        if path.exists() and path not in written
    ]
    lines += [
        f"Serve it: transformers serve {shlex.quote(str(p))}" for p in written if p.name == MODEL
    ]
    return "\n".join(lines)


def report(study: Study, outcome: Outcome, task: str, *, given: bool) -> str:
    """The page ``report.html``."""
    params, replies = study.params, outcome.replies
    scores = summarise(replies, ["language", "method"])
    targets = summarise(replies[replies["language"] != "en"], ["method"])
    means = pd.concat([scores, targets.assign(language="mean, without en")])
    columns = ["language", "method", "n", "skipped"]
    columns += [m + end for m in ("lpr", "clean", "echo", "loop") for end in ("", "_low", "_high")]
    return render(
        "fix.html",
        model=study.model.public_name,
        reasons=outcome.reasons,
        edit=outcome.edit,
        given=given,
        changes=None
        if outcome.changes is None
        else changes_table(outcome.changes, "Before and after the edit."),
        rates=[
            table(wide(means, "language", "method", metric), f"{name} (%), with 95% intervals.")
            for metric, name in (("lpr", "Line pass rate"), ("clean", "Clean replies"))
        ],
        details=table(means[columns], "Every rate (%), with 95% intervals."),
        examples=_examples(study, replies),
        setup={
            "Revision": study.model.revision or "local folder",
            "Fingerprint": study.model.fingerprint,
            "Prompts": f"{Path(params.prompts).name}, {task}",
            "Decoding": f"greedy, {params.max_new_tokens} new tokens, {study.model.dtype_name}",
            "Detector": study.detector.name,
            "Seed": params.seed,
        },
    )


def _examples(study: Study, replies: pd.DataFrame) -> list[tuple[str, int, list[Html]]]:
    """For each way that a reply can change: its title, how many did, and a few examples."""
    sides = [side.reset_index(drop=True) for _, side in replies.groupby("method", sort=False)]
    before, after = sides[0], sides[-1]
    kinds = {"Confused": before["confused"]}
    if len(sides) > 1:
        kinds = {
            "Confused before, clean after": before["confused"] & after["clean"],
            "Confused before, still not clean": before["confused"] & ~after["clean"],
            "Clean before, not after": before["clean"] & ~after["clean"],
        }
    sections = []
    for title, chosen in kinds.items():
        turn = before[chosen].groupby("language").cumcount().sort_values(kind="stable")
        cards = [_card(study, [side.loc[row] for side in sides]) for row in turn.index[:_EXAMPLES]]
        sections.append((title, int(chosen.sum()), cards))
    return sections


def _card(study: Study, rows: Sequence[pd.Series]) -> Html:
    replies = [
        Reply(
            row["completion"],
            confused_spans(row["completion"], row["language"], row["prompt"], study.detector),
            row["method"].capitalize(),
            ", ".join(fault for fault in _FAULTS if row[fault])
            or ("clean" if row["clean"] else ""),
        )
        for row in rows
    ]
    return exchange(rows[0]["prompt"], *replies, language=rows[0]["language"])
