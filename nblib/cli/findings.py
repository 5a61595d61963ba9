"""What ``nblib score`` says of single replies: the report's sections and the rows of --details."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import chain, islice, zip_longest

from nblib.measure.assess import UNDETERMINED, Record
from nblib.measure.detect import Detector
from nblib.measure.protocol import check_lines
from nblib.measure.reasoning import split_reasoning
from nblib.show.reports import Example, Mark, Section

EXAMPLES_PER_SECTION = 60

# A reply is listed once, under the first of these that fits it.
_KINDS = {
    "lines": ("Wrong language", "A line or more is in a language that was not expected."),
    "words": ("Foreign words", "A few words are in another language."),
    "empty": ("Empty", "There is no answer."),
    "echo": ("Echo", "The reply only repeats the prompt."),
    "loop": ("Loop", "The reply repeats one phrase."),
    "protocol": (
        "Clean, but fails lpr or wpr",
        "Those tests count code, names and quotations as text, and trust the detector on short "
        "lines. The lines that it rejected are marked.",
    ),
    "reasoning": (
        "Clean, with foreign reasoning",
        "The answer is clean. Its reasoning does not count against it.",
    ),
    "unjudged": ("Not judged", "Neither the file nor the prompt says which language to expect."),
}
_DETAILS = (
    *("file", "place", "model", "task", "source", "language", "clean", "skipped", "passed"),
    *("line_acc", "word_pass", "confused", "stray", "empty", "echo", "loop", "reasoning_passed"),
)


def sections(replies: Sequence[Record], detector: Detector) -> list[Section]:
    """The replies that deserve a look, by kind, with a bounded number of examples of each."""
    found: dict[str, dict[tuple, list[Record]]] = defaultdict(lambda: defaultdict(list))
    for reply in replies:
        if kind := _kind(reply):
            found[kind][reply["model"], reply["language"]].append(reply)
    varying = [name for name in ("model", "file") if len({reply[name] for reply in replies}) > 1]
    result = []
    for kind in filter(found.__contains__, _KINDS):
        groups = found[kind].values()
        in_turn = filter(None, chain.from_iterable(zip_longest(*groups)))
        shown = islice(in_turn, EXAMPLES_PER_SECTION)
        examples = [_example(reply, detector, varying) for reply in shown]
        is_fault = kind not in ("protocol", "reasoning")
        result.append(Section(*_KINDS[kind], sum(map(len, groups)), examples, is_fault))
    return result


def details(replies: Sequence[Record]) -> list[Record]:
    """A row for each reply: where it is, its verdicts, its confused text and its whole text."""
    return [
        {name: reply.get(name) for name in _DETAILS}
        | {
            "confused_text": "\n".join(
                reply["completion"][s.start : s.end] for s in reply["spans"]
            ),
            "prompt": reply["prompt"],
            "completion": reply["completion"],
        }
        for reply in replies
    ]


def _kind(reply: Record) -> str | None:
    fits = {
        "lines": any(span.kind == "line" for span in reply["spans"]),
        "words": reply["confused"],
        **{fault: reply[fault] for fault in ("empty", "echo", "loop")},
        "protocol": False in (reply["passed"], reply["word_pass"]),
        "reasoning": reply["reasoning_passed"] is False,
        "unjudged": reply["language"] == UNDETERMINED,
    }
    return next(filter(fits.get, _KINDS), None)


def _example(reply: Record, detector: Detector, varying: list[str]) -> Example:
    reasoning, start = split_reasoning(reply["completion"])
    answer = reply["completion"][start:].lstrip()
    start = len(reply["completion"]) - len(answer)
    marks = [Mark(span.start - start, span.end - start) for span in reply["spans"]]
    if _kind(reply) == "protocol":
        marks = _rejected_lines(answer, reply["language"], detector)
    found = dict.fromkeys(span.language for span in reply["spans"])
    tags = {
        f"found {', '.join(found)}": found,
        "fails lpr": reply["passed"] is False,
        "fails wpr": reply["word_pass"] is False,
        **{fault: reply[fault] for fault in ("stray", "echo", "loop")},
    }
    return Example(
        origin=", ".join(reply[name] for name in (*varying, "place")),
        language=reply["language"],
        tags=[tag for tag, applies in tags.items() if applies],
        prompt=reply["prompt"],
        reasoning=reasoning,
        answer=answer,
        spans=marks,
    )


def _rejected_lines(text: str, language: str, detector: Detector) -> list[Mark]:
    lines = text.split("\n")
    verdicts = check_lines(lines, [language] * len(lines), detector, None)
    marks, start = [], 0
    for line, verdict in zip(lines, verdicts, strict=True):
        if verdict.passed is False:
            marks.append(Mark(start, start + len(line)))
        start += len(line) + 1
    return marks
