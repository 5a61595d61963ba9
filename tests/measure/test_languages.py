import pytest

from nblib.errors import NblibError
from nblib.measure.languages import LCB_LANGUAGES, language_code, language_name


@pytest.mark.parametrize(
    ("text", "code"),
    [
        ("pt", "pt"),
        ("PT-br", "pt"),
        (" zh_CN ", "zh"),
        ("zh-Hant-TW", "zh"),
        ("Portuguese", "pt"),
        ("Brazilian Portuguese", "pt"),
        ("español", "es"),
        ("Mandarin", "zh"),
        ("deu", "de"),
        ("no", "no"),
        ("nb-NO", "no"),
        ("Norwegian", "no"),
        ("Tagalog", "tl"),
        ("tl", "tl"),
        ("iw", "he"),
        ("uk_UA", "uk"),
    ],
)
def test_codes_and_names_come_to_one_code(text, code):
    assert language_code(text) == code


@pytest.mark.parametrize("text", ["", "xx", "Elvish", "und", "12", False])
def test_what_is_no_language_is_refused(text):
    with pytest.raises(NblibError, match="language"):
        language_code(text)


def test_names_lead_back_to_their_codes():
    for code in (*LCB_LANGUAGES, "no", "sw", "tl"):
        assert language_code(language_name(code)) == code
