"""Text from the shapes in which chat logs and endpoints hold it."""

import json
import unicodedata
from collections.abc import Iterator
from typing import Any

from nblib.data.tables import column_key
from nblib.errors import NblibError

CHAT_COLUMNS = ("messages", "conversation", "conversations", "chat", "dialogue", "turns")
ROLE_FIELDS = ("role", "from", "speaker")
_USERS = {"user", "human"}
_ASSISTANTS = {"assistant", "gpt", "ai", "bot", "model", "chatbot", "chatgpt"}
_OTHERS = {"system", "developer", "tool", "function", "ipython", "observation", "function_call"}
_TOOL_CALL_FIELDS = ("toolcalls", "functioncall")
# The way down to the text in a turn, in a content part, or in an endpoint's whole response.
_TEXT_FIELDS = ("content", "text", "value", "parts", "message", "choices", "body", "output")
# Parts of a message that are not addressed to the reader.
_HIDDEN_PARTS = ("thinking", "reasoning", "image", "audio", "file", "document", "tool", "function")


def text_of(value: Any) -> str:
    """The text of a cell: a plain value, a message, its parts, or an endpoint's response.

    Raises:
        NblibError: If the cell is a structure without any known place for text.
    """
    if isinstance(value, str):
        # Some programs save every accent apart from its letter, which misleads detectors and
        # tokenizers. Text that is only partly so is a model's own doing, and is left alone.
        is_decomposed = unicodedata.is_normalized("NFD", value)
        return unicodedata.normalize("NFC", value) if is_decomposed else value
    if value is None or value != value:  # pandas writes NaN for a missing cell
        return ""
    if isinstance(value, bytes):
        raise NblibError("a cell holds bytes, not text. Save the column as strings.")
    if isinstance(value, list):
        return "\n".join(filter(None, map(text_of, value)))
    if not isinstance(value, dict):
        return str(value)
    if any(kind in str(value.get("type")) for kind in _HIDDEN_PARTS):
        return ""
    if fields := [name for name in _TEXT_FIELDS if name in value]:
        return next(filter(None, (text_of(value[name]) for name in fields)), "")
    if not value or "error" in value:
        return ""
    raise NblibError(
        f"a cell holds the fields {list(value)}, not text. Name the one to read with a dotted "
        "path, as in --reply-column result.text."
    )


def turns_of(cell: Any) -> list[tuple[str, str]]:
    """The user's and the assistant's turns in a conversation, as pairs of role and text.

    System messages, tool results and bare tool calls are not turns in this sense.

    Args:
        cell: A list of messages, or the same as JSON text, which is how a CSV file holds it.
    """
    if isinstance(cell, str):
        try:
            cell = json.loads(cell or "[]", strict=False)
        except (ValueError, RecursionError) as error:
            raise NblibError("the messages are not valid JSON.") from error
    cell = cell or []
    if not isinstance(cell, list) or not all(isinstance(turn, dict) for turn in cell):
        raise NblibError("the messages must be a list of objects, each with a role and content.")
    turns = []
    for message in cell:
        turn = {name.lower(): value for name, value in message.items()}
        if (role := _role_of(turn)) in ("user", "assistant"):
            text = text_of({name: turn[name] for name in _TEXT_FIELDS if name in turn})
            if text or not _is_tool_traffic(turn):
                turns.append((role, text))
    return turns


def _role_of(turn: dict[str, Any]) -> str:
    """``user``, ``assistant`` or ``other``, whatever the log calls them."""
    named = next((turn[name] for name in (*ROLE_FIELDS, "type") if turn.get(name)), "")
    role = str(named).strip().lower()
    for name, spellings in (("user", _USERS), ("assistant", _ASSISTANTS), ("other", _OTHERS)):
        if role in spellings:
            return name
    raise NblibError(f"unknown role {named!r}. Use user, assistant, system or tool.")


def exchanges(turns: list[tuple[str, str]]) -> Iterator[tuple[int, str, str]]:
    """Each reply's number from 1, the user's last words before it, and its text."""
    prompt, number = "", 0
    for role, text in turns:
        if role == "user":
            prompt = text or prompt
        else:
            number += 1
            yield number, prompt, text


def prompt_of(cell: Any) -> str:
    """The text of a prompt cell. Of a list of messages, that is the user's last."""
    if isinstance(cell, dict) and "messages" in cell:
        cell = cell["messages"]
    if isinstance(cell, list) and any(isinstance(turn, dict) and "role" in turn for turn in cell):
        return last_prompt(turns_of(cell))
    return text_of(cell)


def last_prompt(turns: list[tuple[str, str]]) -> str:
    """The user's last words in a conversation."""
    return next((text for role, text in reversed(turns) if role == "user" and text), "")


def _is_tool_traffic(turn: dict[str, Any]) -> bool:
    calls = any(value for name, value in turn.items() if column_key(name) in _TOOL_CALL_FIELDS)
    parts = turn.get("content")
    return calls or (
        isinstance(parts, list)
        and any(isinstance(part, dict) and "tool" in str(part.get("type")) for part in parts)
    )
