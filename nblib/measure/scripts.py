"""Writing systems: which one a word is in, and which ones a language uses."""

from functools import cache

import regex

# Each script, with the language that a stretch in it is put down to if nothing says otherwise.
SCRIPT_LANGUAGES = {
    "Latin": "en",
    "Han": "zh",
    "Kana": "ja",
    "Hangul": "ko",
    "Cyrillic": "ru",
    "Arabic": "ar",
    "Devanagari": "hi",
    "Greek": "el",
    "Hebrew": "he",
    "Thai": "th",
    "Bengali": "bn",
    "Tamil": "ta",
    "Telugu": "te",
    "Kannada": "kn",
    "Malayalam": "ml",
    "Gujarati": "gu",
    "Gurmukhi": "pa",
    "Oriya": "or",
    "Sinhala": "si",
    "Georgian": "ka",
    "Armenian": "hy",
    "Ethiopic": "am",
    "Khmer": "km",
    "Lao": "lo",
    "Myanmar": "my",
    "Tibetan": "bo",
    "Thaana": "dv",
}
UNSPACED_SCRIPTS = frozenset({"Han", "Kana", "Thai", "Khmer", "Lao", "Myanmar", "Tibetan"})

_LETTERS = {name: rf"[\p{{{name}}}&&\p{{L}}]" for name in SCRIPT_LANGUAGES} | {
    "Kana": r"[[\p{Hiragana}\p{Katakana}]&&\p{L}]"
}
# Accents, vowel signs, joiners and lengthening marks belong to the word that they follow.
_JOINED = r"[\p{M}\u200c\u200d\u0640\u30fc]"
WORD = regex.compile(
    "|".join(
        rf"(?P<{name}>{letter}(?:{letter}++|{_JOINED}|['’](?={letter}))*+)"
        for name, letter in _LETTERS.items()
    ),
    regex.VERSION1,
)
"""Matches a run of letters in one script, whose name is the match's ``lastgroup``."""

_SCRIPTS = {
    **dict.fromkeys(("de", "en", "es", "fr", "id", "it", "pt", "tr", "vi"), ("Latin",)),
    **{code: (script,) for script, code in SCRIPT_LANGUAGES.items()},
    "ja": ("Kana", "Han"),
    **dict.fromkeys(("sr", "bs", "sh", "kk", "uz"), ("Latin", "Cyrillic")),
    **dict.fromkeys(("yue", "wuu"), ("Han",)),
}


@cache
def scripts_of(language: str) -> frozenset[str]:
    """The scripts in which a language is written."""
    if language in _SCRIPTS:
        return frozenset(_SCRIPTS[language])
    import langcodes

    tag = langcodes.Language.get(language).maximize().script
    name = langcodes.Language.make(script=tag).script_name()
    return frozenset({{"Bangla": "Bengali", "Odia": "Oriya"}.get(name, name)})


def is_simplified_chinese(text: str) -> bool:
    """Whether a Han text has a character of mainland China's standard that Japan's lacks."""
    return any(
        character.encode("gb2312", "ignore") and not character.encode("cp932", "ignore")
        for character in text
    )
