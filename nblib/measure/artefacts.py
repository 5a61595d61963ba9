"""Debris from training data that a reply should not hold, such as tags, links and timestamps."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    import pandas as pd

_HTML_ELEMENTS = (
    "a|b|i|u|p|br|hr|em|h[1-6]|ul|ol|li|t[dhr]|div|span|img|strong|table|tbody|thead|html|head|body"
    "|title|meta|link|script|style|font|center|blockquote|pre|code|form|input|button|iframe|su[bp]"
)
_PATTERNS = {
    "html_tag": rf"(?i:</?(?:{_HTML_ELEMENTS})(?:\s+[\w-]+=[^<>]*)?\s*/?>)"
    r"|&(?:nbsp|amp|quot|lt|gt);",
    "link": r"https?://|\bwww\.\w|\]\([^\s()]+[./][^\s()]+\)",
    "timestamp": r"\d{4}[-/.年]\d\d?[-/.月]\d\d?日?[ T,]*\d\d?:\d\d"
    r"|\d\d?[/.]\d\d?[/.]\d{4},? \d\d?:\d\d"
    r"|(?<![\d:])\d\d?:\d\d:\d\d(?![\d:])",
    "template_token": r"<\|[\w-]+\|>|</?s>|\[/?INST\]|<</?SYS>>|<(?:start|end)_of_turn>"
    r"|(?m:^(?:#+ ?)?(?:(?:assistant|user|system)\r?$|(?:Assistant|User|Human|Instruction):))",
    # A replacement character at the very end only shows where the token limit fell.
    "broken_character": r"\ufffd(?=\ufffd*+\s*+\S)|[\x00-\x08\x0e-\x1f]|Ã[\xa1-\xbf]|â€",
}
ARTEFACTS = tuple(_PATTERNS)
_CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]+`", re.DOTALL)


def artefacts(completions: Iterable[str]) -> "pd.DataFrame":
    """Which artefacts each completion has, outside code.

    Returns:
        One row for each completion (under its index, for a Series), with a boolean column for each
        of ``ARTEFACTS``.
    """
    import pandas as pd

    texts = [_CODE.sub(" ", text) if isinstance(text, str) else "" for text in completions]
    return pd.DataFrame(
        {name: [bool(re.search(rule, text)) for text in texts] for name, rule in _PATTERNS.items()},
        index=completions.index if isinstance(completions, pd.Series) else None,
        dtype=bool,
    )
