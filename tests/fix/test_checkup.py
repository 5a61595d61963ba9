import pandas as pd
import pytest

from nblib.fix.checkup import Checkup, answer_requests, changes, little_confusion, objections
from nblib.measure.assess import assess

SPANISH = "Un volcán es una montaña por la que sale lava del interior de la Tierra."
ENGLISH = "A volcano is a mountain through which lava escapes from inside the Earth."
QUESTION = "¿Me puedes explicar qué es un volcán y cómo se forma?"


def checkup(spanish=20, echoes=0, english=40, obeyed=40, loss=3.0):
    """Of 40 each: replies in Spanish, echoes among them, English replies, requests obeyed."""
    replies = [QUESTION] * echoes + [SPANISH] * (spanish - echoes) + [ENGLISH] * (40 - spanish)
    replies += [ENGLISH] * english + [SPANISH] * (40 - english)
    table = pd.DataFrame({"completion": replies, "language": ["es"] * 40 + ["en"] * 40})
    return Checkup(
        assess(table.assign(prompt=[QUESTION] * 40 + ["Why?"] * 40)),
        pd.DataFrame({"source": "english", "obeyed": [n < obeyed for n in range(40)]}),
        pd.DataFrame({"language": ["en", "en", "es"], "loss": [loss, loss + 0.1, 4.0]}),
    )


@pytest.mark.parametrize(
    ("after", "objection"),
    [
        ({"spanish": 38, "loss": 3.05, "english": 39}, None),
        ({"spanish": 22}, "no clear gain"),
        ({"spanish": 5}, "no clear gain"),
        ({"spanish": 40, "echoes": 30}, "Clean replies in the target languages fell"),
        ({"spanish": 40, "english": 30}, "LPR on English prompts fell from 100.0% to 75.0%"),
        ({"spanish": 40, "obeyed": 25}, "Requests for English obeyed fell"),
        ({"spanish": 40, "loss": 3.3}, "English text rose by 9.8%"),
    ],
)
def test_an_edit_is_kept_only_if_it_gains_and_harms_nothing(after, objection):
    found = objections(changes(checkup(), checkup(**after)))
    assert found == [] if objection is None else objection in " ".join(found)


def test_little_confusion_is_told_from_some():
    assert "2.5%" in little_confusion(checkup(spanish=39).replies)
    assert little_confusion(checkup(spanish=30).replies) is None


def test_a_request_is_obeyed_by_english_or_by_code_as_it_asks():
    requests = pd.DataFrame({"source": ["english"] * 2 + ["code"] * 2, "language": "es"})
    completions = [ENGLISH, SPANISH, "Así:\n```python\nx = 1\n```", ENGLISH]
    replies = answer_requests(requests, lambda table: assess(table.assign(completion=completions)))
    assert list(replies["obeyed"]) == [True, False, True, False]
