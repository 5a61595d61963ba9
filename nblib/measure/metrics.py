"""Tables of confusion: LCB's ``lpr``, ``acc`` and ``wpr``, with ``clean`` and ``stray``."""

import re
import warnings
from collections.abc import Iterable, Iterator, Mapping, Sequence
from os import PathLike
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from nblib.errors import NblibError
from nblib.measure.assess import METRICS, Record, judge, languages_in, records_of, with_languages
from nblib.measure.averages import VERDICTS, Cell, average, cells_by
from nblib.measure.detect import Detector, load_detector
from nblib.measure.protocol import choose_word_list

if TYPE_CHECKING:
    import pandas as pd

ALL = "all"
_FILE_NAME = re.compile(r".+\.(?:[ct]sv|jsonl?|ndjson|parquet|xlsx)(?:\.gz)?", re.IGNORECASE)


class Scores(NamedTuple):
    """What ``score_records`` found.

    Attributes:
        rows: The table, as ``score`` describes it, with None where there is no value.
        replies: A copy of each record, with the fields that ``assess`` adds and its ``spans``.
            Verdicts that no chosen metric needs are None.
        detector: The detector that was used.
    """

    rows: list[Record]
    replies: list[Record]
    detector: Detector


def score(
    replies: Any,
    language: str | None = None,
    detector: str = "lingua",
    detector_model: str | Path | None = None,
    word_list: str | None = None,
    metrics: Sequence[str] = METRICS,
) -> "pd.DataFrame":
    """Measure how often replies are in the wrong language.

    Args:
        replies: A DataFrame with a ``completion`` column (and perhaps ``prompt``, ``language``,
            ``model``, ``task`` and ``source``), a list of replies, or one or more files. A list
            of strings is taken for files if they all end like one (``.csv``, ``.jsonl``, ...).
        language: The expected language of every reply. By default it is each row's ``language``,
            or else the one that its prompt asks for or is written in.
        detector: ``lingua``, or ``fasttext`` for LCB's own figures.
        detector_model: A fastText model file, in place of the download.
        word_list: For ``wpr``: ``lcb`` (the default with fastText) or ``wordfreq``.
        metrics: Those to compute. LCB's three alone are several times faster.

    Returns:
        For each ``model`` and ``task``, a row for each ``source`` and ``language``, and then the
        averages, where either is ``all``; the last is ``all``, ``all``. The columns are ``n`` and
        ``skipped``, the metrics in percent, their 95% intervals (``lpr_low``, ``lpr_high``, ...),
        ``detector`` and ``word_list``. If any reply has a reasoning block, ``reasoning_lpr`` is the
        line pass rate of those blocks.
    """
    records = _as_records(replies, language)
    return _table(
        score_records(records, language, detector, detector_model, word_list, metrics).rows
    )


def score_records(
    records: Iterable[Mapping[str, Any]],
    language: str | None = None,
    detector: str = "lingua",
    detector_model: str | Path | None = None,
    word_list: str | None = None,
    metrics: Sequence[str] = METRICS,
) -> Scores:
    """``score`` for plain records, each with a ``completion``. It never imports pandas."""
    if not metrics or not set(metrics) <= set(METRICS):
        raise NblibError(
            f"Cannot compute {', '.join(metrics) or 'no metrics'}. "
            f"Choose among {', '.join(METRICS)}."
        )
    chosen = [metric for metric in METRICS if metric in metrics]
    labeller = load_detector(detector, detector_model)
    word_list = choose_word_list(word_list, labeller)
    replies = with_languages(records, language, labeller)
    if not replies:
        raise NblibError("There are no replies to score.")
    labeller = load_detector(detector, detector_model, languages_in(replies))
    judge(replies, labeller, word_list, chosen)
    if any(reply["has_reasoning"] for reply in replies):
        chosen.append("reasoning_lpr")
    names = {"detector": labeller.name, "word_list": word_list if "wpr" in chosen else None}
    rows = [
        {"model": model, "task": task, "source": source, "language": code}
        | average(members, chosen)
        | names
        for (model, task), cells in cells_by(replies, ("model", "task"), chosen).items()
        for source, code, members in _with_averages(cells)
    ]
    return Scores(rows, replies, labeller)


def summarise(assessed: "pd.DataFrame", by: Sequence[str] = ("language",)) -> "pd.DataFrame":
    """The metrics of each group of replies from ``assess``, in first-seen order.

    Whichever of ``source`` and ``language`` is not in ``by`` is averaged over without weights, as
    in LCB. Any other column that is not in ``by`` is pooled.

    Returns:
        The ``by`` columns, the counts ``n`` and ``skipped``, the metrics in percent, and their 95%
        intervals as ``<metric>_low`` and ``<metric>_high``. With nothing to score, a metric is NaN.
    """
    by = [by] if isinstance(by, str) else list(by)
    needed = [*by, "skipped", *(VERDICTS[metric] for metric in METRICS)]
    if missing := [name for name in needed if name not in assessed]:
        raise NblibError(
            f"The table has no column {missing[0]!r}. Pass the result of assess(), "
            "and group by its columns."
        )
    used = assessed.loc[:, assessed.columns.isin([*needed, "source", "language"])]
    groups = cells_by(records_of(used.assign(completion=None)), by, METRICS)
    rows = [dict(zip(by, key, strict=True)) | average(groups[key], METRICS) for key in groups]
    table = _table(rows, [*by, *average([], METRICS)])
    table.attrs.update(assessed.attrs)
    return table


def _with_averages(cells: list[Cell]) -> Iterator[tuple[Any, Any, list[Cell]]]:
    """LCB's rows, in its order. Without sources, the rows for each language say it all."""
    sources = list(dict.fromkeys(cell.source for cell in cells))
    if set(sources) - {None, "", ALL}:
        for cell in cells:
            yield cell.source, cell.language, [cell]
        for source in sources:
            yield source, ALL, [cell for cell in cells if cell.source == source]
    for language in dict.fromkeys(cell.language for cell in cells):
        yield ALL, language, [cell for cell in cells if cell.language == language]
    yield ALL, ALL, cells


def _table(rows: list[Record], columns: list[str] | None = None) -> "pd.DataFrame":
    import pandas as pd

    table = pd.DataFrame(rows, columns=columns)
    figures = [m + bound for m in VERDICTS for bound in ("", "_low", "_high") if m + bound in table]
    return table.astype(dict.fromkeys(figures, "float64"))


def _as_records(replies: Any, language: str | None) -> list[Record]:
    import pandas as pd

    if isinstance(replies, pd.DataFrame):
        return _without_failed([_as_if_read(record) for record in records_of(replies)])
    items = [replies] if isinstance(replies, str | PathLike) else list(replies)
    if isinstance(replies, str) or (items and all(map(_is_file, items))):
        return [
            record for path in items for record in _read(path, language, several=len(items) > 1)
        ]
    rows = [
        i if isinstance(i, Mapping) else {"completion": None if pd.isna(i) else i} for i in items
    ]
    return _without_failed(list(map(_as_if_read, rows)))


def _without_failed(records: list[Record]) -> list[Record]:
    """As in a file, a request that failed is no empty reply."""
    from nblib.data.replies import has_failed

    kept = [r for r in records if not has_failed(r) or str(r.get("completion") or "").strip()]
    if len(kept) < len(records):
        note = f"{len(records) - len(kept):,} of {len(records):,} set aside"
        warnings.warn(f"{note}, with the status 'failed' and no reply.", stacklevel=4)
    return kept


def _as_if_read(record: Mapping[str, Any]) -> Record:
    """A copy whose text is as a file's would be, with decomposed accents joined."""
    from nblib.data.chats import text_of

    return {name: text_of(cell) if isinstance(cell, str) else cell for name, cell in record.items()}


def _read(path: Any, language: str | None, several: bool) -> list[Record]:
    from nblib.data.replies import read_replies

    log = read_replies(path, language=language)
    for note in log.notes:
        warnings.warn(note, stacklevel=2)
    # Several files are compared, not pooled, so each stands for a model unless it names its own.
    return [{"model": str(path) if several else None, **record} for record in log.records]


def _is_file(item: Any) -> bool:
    return isinstance(item, PathLike) or isinstance(item, str) and bool(_FILE_NAME.fullmatch(item))
