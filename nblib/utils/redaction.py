"""Remove an API key, whole or in part, from text that is printed or saved."""

import re

_PLACEHOLDER = "[key]"
_MIN_KEY_LENGTH = 8  # a shorter one, such as "EMPTY" or "ollama", is also an ordinary word
_MIN_FRAGMENT_IN_REPLY = 16
_MIN_FRAGMENT_IN_ERROR = 8
_MIN_AFFIX_IN_ERROR = 4


def redact_reply(text: str, key: str) -> str:
    """Replace the key and its long fragments. Shorter matches are left, to keep the reply exact."""
    if len(key) < _MIN_KEY_LENGTH:
        return text
    return _replace_matches(text, _list_fragment_patterns(key, _MIN_FRAGMENT_IN_REPLY))


def redact_error(text: str, key: str) -> str:
    """Replace the key and its fragments, including both ends of a masked one: ``sk-ab***wxyz``."""
    if not key:
        return text
    patterns = []
    if len(key) >= _MIN_KEY_LENGTH:
        patterns += _list_fragment_patterns(key, _MIN_FRAGMENT_IN_ERROR)
    for length in reversed(range(_MIN_AFFIX_IN_ERROR, _MIN_FRAGMENT_IN_ERROR)):
        for affix in (key[:length], key[-length:]):
            patterns.append(rf"(?<![A-Za-z0-9]){re.escape(affix)}(?![A-Za-z0-9])")
    return _replace_matches(text, patterns)


def _list_fragment_patterns(key: str, length: int) -> list[str]:
    starts = range(max(1, len(key) - length + 1))
    return [re.escape(key[start : start + length]) for start in starts]


def _replace_matches(text: str, patterns: list[str]) -> str:
    """Replace overlapping matches by one placeholder. List the longest ``patterns`` first."""
    parts, end = [], 0
    for match in re.finditer(f"(?=({'|'.join(patterns)}))", text):
        if match.start() >= end:
            parts += [text[end : match.start()], _PLACEHOLDER]
        end = max(end, match.end(1))
    return "".join([*parts, text[end:]])
