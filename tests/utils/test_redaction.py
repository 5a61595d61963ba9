import pytest
from hypothesis import given
from hypothesis import strategies as st

from nblib.utils.redaction import redact_error, redact_reply

KEY = "sk-proj-Zx81Qw7LmN4pTt09VbHs"


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        (f"Bad key {KEY}.", "Bad key [key]."),
        (f"Key {KEY[:12]}... is blocked", "Key [key]... is blocked"),
        (f"Key '{KEY[:6]}' is blocked", "Key '[key]' is blocked"),
        (f"Key {KEY[:10]}****{KEY[-4:]}.", "Key [key]****[key]."),
        (f"id_{KEY[9:20]}x", "id_[key]x"),
        ("This project has no access", "This project has no access"),
    ],
)
def test_an_error_keeps_its_message_and_loses_the_key(text, expected):
    assert redact_error(text, KEY) == expected


@given(st.integers(0, len(KEY) - 8), st.integers(8, len(KEY)), st.text("ä5 :*", max_size=4))
def test_no_fragment_of_eight_characters_survives_in_an_error(start, length, context):
    redacted = redact_error(context + KEY[start : start + length] + context, KEY)
    assert redacted == f"{context}[key]{context}"


def test_a_reply_loses_long_fragments_and_keeps_ordinary_words():
    assert redact_reply(f"Your key is {KEY[:20]}", KEY) == "Your key is [key]"
    for key in ("", "ollama", "sk-no-key-required"):
        assert redact_reply("ollama is required", key) == "ollama is required"
