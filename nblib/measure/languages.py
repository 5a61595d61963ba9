"""Language codes, however people write them."""

from functools import cache

from nblib.errors import NblibError

_LCB_NAMES = {
    "ar": "Arabic",
    "de": "German",
    "en": "English",
    "es": "Spanish",
    "fr": "French",
    "hi": "Hindi",
    "id": "Indonesian",
    "it": "Italian",
    "ja": "Japanese",
    "ko": "Korean",
    "pt": "Portuguese",
    "ru": "Russian",
    "tr": "Turkish",
    "vi": "Vietnamese",
    "zh": "Chinese",
}
LCB_LANGUAGES = tuple(_LCB_NAMES)

# Where the standard has several codes for one written language, we use the detectors' one.
_SYNONYMS = {"nb": "no", "fil": "tl", "cmn": "zh", "arb": "ar", "pes": "fa", "zsm": "ms"}
_NOT_LANGUAGES = {None, "und", "mul", "mis", "zxx"}


@cache
def language_code(text: str) -> str:
    """The short code for a tag or a name: ``pt`` for ``PT-br``, ``por`` or ``Portuguese``.

    Raises:
        NblibError: If the text names no language.
    """
    if not isinstance(text, str):
        raise NblibError(
            f"A language must be text, such as 'es', not {text!r}. "
            "In YAML, write Norwegian's code in quotes: 'no'."
        )
    tag = text.strip().lower().replace("_", "-")
    if (first := tag.split("-")[0]) in _LCB_NAMES:
        return first
    code = _look_up(tag)
    if code is None or code in _NOT_LANGUAGES:
        raise NblibError(
            f"Unknown language {text!r}. Give a code or a name, such as pt, pt-BR or Portuguese."
        )
    return _SYNONYMS.get(code, code)


def language_name(code: str) -> str:
    """The English name of a language."""
    code = language_code(code)
    if code in _LCB_NAMES:
        return _LCB_NAMES[code]
    import langcodes

    return langcodes.Language.get(code, normalize=False).display_name()


def _look_up(tag: str) -> str | None:
    import langcodes  # slow to import, and LCB's own codes do not need it

    if langcodes.tag_is_valid(tag):
        return langcodes.Language.get(tag).language
    try:
        return langcodes.find(tag).language
    except LookupError:
        return None
