"""Telling a model's reasoning from its answer."""

import re

_TAG = "(?:think|thinking|thought|reasoning)"
_OPENING = re.compile(
    rf"\s*(?:<{_TAG}>|\[think\]|◁think▷|<\|channel\|>analysis<\|message\|>)", re.I
)
_CLOSING = re.compile(rf"</{_TAG}>|\[/think\]|◁/think▷|<\|channel\|>final<\|message\|>", re.I)


def split_reasoning(completion: str) -> tuple[str, int]:
    """The reasoning that opens a completion, and the index at which its answer starts.

    A block that was cut off before it closed leaves no answer. Some chat templates put ``<think>``
    in the prompt, so a closing tag alone also ends a block, unless the reply is merely about tags.
    """
    blocks, position = [], 0
    while opening := _OPENING.match(completion, position):
        closing = _CLOSING.search(completion, opening.end())
        blocks.append(completion[opening.end() : closing.start() if closing else None])
        position = closing.end() if closing else len(completion)
    if not blocks:
        before, tag, _ = completion.partition("</think>")
        if tag and "<think>" not in before and not before.endswith("`"):
            return before.strip(), len(before) + len(tag)
    return "\n".join(blocks).strip(), position
