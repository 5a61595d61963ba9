"""What the learned edit is fitted to: sequences, and the next-token distributions wanted on them.

The original runs over each lesson once. That pass records the targets, and the input of the first
gated layer, which no gate can change, so that training needs only the upper layers.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import torch
from torch import Tensor

from nblib.fix.teacher import Teacher, repeating_tokens
from nblib.models import sites
from nblib.models.decoding import Request, decode
from nblib.models.model import Model
from nblib.models.packing import Ids, packed
from nblib.progress import progress

# A distribution is kept as its likeliest tokens and the rest, so memory does not grow with the
# vocabulary.
_TOP = 48
# A correction covers this many tokens on either side of the first mistake.
_AROUND_MISTAKE = 4


@dataclass
class Task:
    """A prompt for a teacher to reply to. Without one, the original replies."""

    kind: str
    ids: Ids
    n_tokens: int
    teacher: Teacher | None = None


@dataclass(eq=False)
class Lesson:
    """A sequence, and what should follow its first ``start`` tokens and each later one."""

    kind: str
    ids: list[int]
    start: int
    opens_reply: bool
    """Whether the first of those predictions is of a reply's first token."""
    teacher: Teacher | None
    residuals: Tensor
    """[tokens, width]."""
    top_probabilities: Tensor
    top_ids: Tensor


def teachers_replies(model: Model, tasks: Sequence[Task]) -> list[list[int]]:
    """Each teacher's greedy reply to its prompt, all in the same batches."""
    teachers = {Request(task.ids, task.n_tokens - 1, []): task.teacher for task in tasks}

    def choose(logits: Tensor, rows: Sequence[Request]) -> list[int]:
        return [
            int(_wanted(row.float(), teachers[request], request.reply).argmax())
            for row, request in zip(logits, rows, strict=True)
        ]

    with progress("Asking the teacher", sum(request.limit for request in teachers)) as advance:
        list(decode(model, list(teachers), choose, advance))
    return [request.reply for request in teachers]


@torch.no_grad()
def reply_lessons(
    model: Model,
    tasks: Sequence[Task],
    replies: Sequence[Ids],
    first_layer: int,
    skipped: Sequence[int] = (),
) -> list[Lesson]:
    """What each task's teacher would write at every place in a reply, and after it.

    Args:
        model: The original.
        tasks: The prompts and their teachers.
        replies: A reply to each, by anyone.
        first_layer: The lowest gated layer.
        skipped: For each reply, how many of its first places are no part of the lesson.
    """
    sequences = [[*task.ids, *reply] for task, reply in zip(tasks, replies, strict=True)]
    skipped = skipped or [0] * len(tasks)
    starts = [len(task.ids) + count for task, count in zip(tasks, skipped, strict=True)]
    lessons: dict[int, Lesson] = {}
    latest: list[Tensor] = []

    def keep(residuals: Tensor) -> Tensor:
        latest[:] = residuals
        return residuals

    for network, pack in packed(model, sequences, "Preparing lessons"):
        places = [path[starts[row] - 1 :] for row, path in zip(pack.rows, pack.paths, strict=True)]
        with model.intervening({sites.residual(first_layer): keep}):
            logits = pack.run(network, [place for row in places for place in row])
        parts = logits.split([len(row) for row in places])
        for row, path, part in zip(pack.rows, pack.paths, parts, strict=True):
            task, steps = tasks[row], enumerate(part, start=skipped[row])
            wanted = [_wanted(one, task.teacher, replies[row][:said]) for said, one in steps]
            top = torch.stack(wanted).softmax(-1).topk(_TOP)
            opens = len(task.ids) > 1 and not skipped[row]
            lessons[row] = Lesson(
                task.kind, sequences[row], starts[row], opens, task.teacher, latest[0][path], *top
            )
    return [lessons[row] for row in range(len(tasks))]


def text_lessons(model: Model, kind: str, texts: Sequence[Ids], first_layer: int) -> list[Lesson]:
    """The original's own predictions throughout ``texts``."""
    tasks = [Task(kind, ids[:1], len(ids)) for ids in texts]
    return reply_lessons(model, tasks, [ids[1:] for ids in texts], first_layer)


def corrections(
    model: Model, tasks: Sequence[Task], replies: Sequence[Ids], first_layer: int
) -> list[Lesson]:
    """Lessons around the first place where each reply goes against its teacher, if it does."""
    wrong = [
        (replace(task, kind="correction"), reply, place)
        for task, reply in zip(tasks, replies, strict=True)
        if (place := _first_mistake(model, task, reply)) is not None
    ]
    return reply_lessons(
        model,
        [task for task, _, _ in wrong],
        [reply[: place + _AROUND_MISTAKE] for _, reply, place in wrong],
        first_layer,
        [max(0, place - _AROUND_MISTAKE) for _, _, place in wrong],
    )


def _first_mistake(model: Model, task: Task, reply: Ids) -> int | None:
    assert task.teacher is not None
    for place, token in enumerate(reply):
        rejected = task.teacher.accepted_shares[min(1, place), token] < 0.25
        if rejected or token in repeating_tokens(model, reply[:place]):
            return place
    return None


def _wanted(logits: Tensor, teacher: Teacher | None, reply: Ids) -> Tensor:
    return logits if teacher is None else teacher.adjusted(logits, reply)
