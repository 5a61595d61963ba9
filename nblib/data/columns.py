"""The usual names of the columns in users' files, likeliest first, and how their cells are read."""

from collections.abc import Sequence
from typing import Any

from nblib.data.chats import text_of
from nblib.data.tables import Table
from nblib.errors import NblibError
from nblib.measure.languages import language_code

REPLY = (
    *("completion", "response", "reply", "output", "generation", "generated_text", "prediction"),
    *("model_response", "model_output", "model_answer", "response_text", "output_text"),
    *("assistant_response", "assistant_message", "assistant", "bot_response", "llm_response"),
    *("answer", "completions", "responses", "replies", "outputs", "choices"),
)
PROMPT = (
    *("prompt", "question", "instruction", "query", "user_prompt", "user_message", "user_input"),
    *("input", "input_text", "prompts", "questions", "inputs", "request", "user"),
)
LANGUAGE = (
    *("expected_language", "expected_lang", "target_language", "target_lang", "tgt_lang"),
    *("language", "lang", "language_code", "lang_code", "locale"),
)
MODEL = ("model", "model_name", "model_id")
# A file's only text may be its prompts or its replies, so these count when nothing better is there.
ANY_TEXT = ("text", "content", "message")


def language_of(table: Table, place: str, cells: dict[str, Any], keys: Sequence[str]) -> str:
    """The code of the first language that a row gives under ``keys``, or "" if it gives none."""
    try:
        names = (text_of(cells.get(key)).strip() for key in keys)
        name = next(filter(None, names), "")
        return name and language_code(name)
    except NblibError as error:
        raise table.error(str(error), place) from error
