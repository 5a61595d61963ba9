"""Judging replies one by one: LCB's protocol, and the checks that it lacks.

The work is done on plain records, because importing pandas takes as long as scoring a small file.
"""

from collections.abc import Collection, Iterable, Mapping, Sequence
from typing import TYPE_CHECKING, Any

from nblib.errors import NblibError
from nblib.measure.detect import Detector, load_detector
from nblib.measure.languages import language_code
from nblib.measure.protocol import WPR_LANGUAGES, check_lines, choose_word_list, english_words
from nblib.measure.reasoning import split_reasoning
from nblib.progress import progress

if TYPE_CHECKING:
    import pandas as pd

Record = dict[str, Any]

METRICS = ("lpr", "acc", "wpr", "clean", "stray", "echo", "loop")
UNDETERMINED = "und"
"""The language of a reply whose prompt has no words to tell it by. It is counted, not judged."""

_PROTOCOL_METRICS = {"lpr", "acc", "wpr"}
_BATCH = 1000  # replies; bounds the memory for their lines and words
_DTYPES = {
    "skipped": "bool",
    "passed": "boolean",
    "line_acc": "float64",
    "word_pass": "boolean",
    **dict.fromkeys(("empty", "echo", "loop", "stray", "confused", "clean"), "bool"),
    "has_reasoning": "bool",
    "reasoning_passed": "boolean",
}


def assess(
    replies: "pd.DataFrame",
    language: str | None = None,
    detector: Detector | None = None,
    word_list: str | None = None,
) -> "pd.DataFrame":
    """Judge each reply.

    Args:
        replies: Has a ``completion`` column, and perhaps ``prompt`` and ``language``.
        language: The expected language of every reply. By default it is each row's ``language``,
            or else the one that its prompt asks for or is written in.
        detector: By default, Lingua.
        word_list: For ``word_pass``: ``lcb`` (the default with fastText) or ``wordfreq``.

    Returns:
        The input's rows and columns, with ``language`` as a code, and:

        - ``skipped``, ``passed``, ``line_acc``, ``word_pass``: LCB's protocol, missing where it
          does not apply;
        - ``empty``, ``echo``, ``loop``: the reply says nothing;
        - ``confused``: it has a stretch in an unintended language; ``stray``: in a foreign script;
        - ``clean``: none of those five;
        - ``has_reasoning``, ``reasoning_passed``: a ``<think>`` block, which is judged apart.

        ``attrs`` names the ``detector`` and the ``word_list``.
    """
    import pandas as pd

    used = [name for name in ("completion", "prompt", "language") if name in replies]
    records = records_of(replies[used] if "completion" in used else replies)
    records = with_languages(records, language, detector or load_detector())
    detector = detector or load_detector(languages=languages_in(records))
    word_list = choose_word_list(word_list, detector)
    judge(records, detector, word_list)
    assessed = replies.copy()
    for name, dtype in {"language": "str", **_DTYPES}.items():
        values = [record[name] for record in records]
        nullable = dtype == "bool" and None in values
        assessed[name] = pd.Series(values, dtype="boolean" if nullable else dtype).array
    assessed.attrs.update(detector=detector.name, word_list=word_list)
    return assessed


def records_of(replies: "pd.DataFrame") -> list[Record]:
    """A table's rows as records, with None for whatever is missing."""
    if "completion" not in replies:
        raise NblibError(
            "The replies need a 'completion' column. Rename the one that holds them; "
            f"the columns are: {', '.join(map(str, replies.columns)) or 'none'}."
        )
    names = list(replies.columns)
    rows = replies.astype(object).where(replies.notna(), None).to_numpy().tolist()
    return [dict(zip(names, row, strict=True)) for row in rows]


def with_languages(
    records: Iterable[Mapping[str, Any]], language: str | None, detector: Detector
) -> list[Record]:
    """Copies of the records, each with its expected language as a code."""
    copies, unlabelled = [dict(record) for record in records], []
    for_all = None if language is None else language_code(language)
    for number, record in enumerate(copies, start=1):
        if "completion" not in record:
            raise NblibError(f"Reply {number} has no 'completion' field. Give its text that name.")
        if label := for_all or _text(record.get("language")).strip():
            try:
                record["language"] = label if label == UNDETERMINED else language_code(label)
            except NblibError as error:
                raise NblibError(f"Reply {number}: {error}") from None
        else:
            unlabelled.append(record)
    if unlabelled:
        from nblib.measure.expected import prompt_languages

        prompts = [_text(record.get("prompt")) for record in unlabelled]
        if len(unlabelled) == len(copies) and not any(prompts):
            raise NblibError(
                "Nothing says which language the replies should be in. Name one (--language, or "
                "language= in Python), or add a 'language' or 'prompt' column."
            )
        for record, code in zip(unlabelled, prompt_languages(prompts, detector), strict=True):
            record["language"] = code or UNDETERMINED
    return copies


def languages_in(records: Iterable[Record]) -> set[str]:
    """The languages that the records expect."""
    return {record["language"] for record in records} - {UNDETERMINED}


def judge(
    records: Sequence[Record],
    detector: Detector,
    word_list: str,
    metrics: Collection[str] = METRICS,
) -> None:
    """Add the verdicts that the metrics need to records from ``with_languages``, in place."""
    languages = languages_in(records)
    detector.require(languages)
    needs_words = "wpr" in metrics and not WPR_LANGUAGES.isdisjoint(languages)
    words = english_words(word_list) if needs_words else None
    unjudged = dict.fromkeys(_DTYPES) | {"skipped": True, "has_reasoning": False}
    with progress("Scoring replies", len(records)) as advance:
        for start in range(0, len(records), _BATCH):
            batch = records[start : start + _BATCH]
            for record in batch:
                record.update(unjudged, spans=())
            known = [record for record in batch if record["language"] != UNDETERMINED]
            _judge_batch(known, detector, words, metrics)
            advance(len(batch))


def _judge_batch(
    records: list[Record],
    detector: Detector,
    words: frozenset[str] | None,
    metrics: Collection[str],
) -> None:
    completions = [_text(record["completion"]) for record in records]
    languages = [record["language"] for record in records]
    parts = [split_reasoning(completion) for completion in completions]
    answers = [text[start:] for text, (_, start) in zip(completions, parts, strict=True)]
    verdicts = check_lines(answers, languages, detector, words)
    for record, verdict in zip(records, verdicts, strict=True):
        record["skipped"], record["passed"], record["line_acc"], record["word_pass"] = verdict

    thinkers = [index for index, (reasoning, _) in enumerate(parts) if reasoning]
    thoughts = [parts[index][0] for index in thinkers]
    verdicts = check_lines(thoughts, [languages[index] for index in thinkers], detector, None)
    for index, verdict in zip(thinkers, verdicts, strict=True):
        records[index].update(has_reasoning=True, reasoning_passed=verdict.passed)

    if _PROTOCOL_METRICS.issuperset(metrics):
        return
    from nblib.measure.guards import is_echo, is_empty, is_loop
    from nblib.measure.spans import find_confusion

    prompts = [_text(record.get("prompt")) for record in records]
    found = find_confusion(completions, languages, prompts, detector)
    for record, answer, prompt, confusion in zip(records, answers, prompts, found, strict=True):
        faults = {
            "empty": is_empty(answer),
            "echo": is_echo(answer, prompt),
            "loop": is_loop(answer),
            "stray": confusion.stray,
            "confused": bool(confusion.spans),
        }
        record.update(faults, clean=not any(faults.values()), spans=confusion.spans)


def _text(value: Any) -> str:
    if isinstance(value, str):
        return value
    return "" if value is None or value != value else str(value)  # NaN differs from itself
