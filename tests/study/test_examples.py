import pandas as pd
import pytest

from nblib.params import Params
from nblib.study.examples import side_by_side
from nblib.study.setup import Setup

SPANISH = "Es una montaña que expulsa lava y gases."
ENGLISH = "It is a mountain that throws out lava and gas."


@pytest.mark.slow
@pytest.mark.parametrize(("second", "shown"), [(ENGLISH, "volcán"), (SPANISH, "cráter")])
def test_the_first_confused_prompt_is_shown_or_else_the_first(second, shown):
    study = Setup(Params(languages=["es"]))
    replies = pd.DataFrame(
        {
            "method": ["original", "original", "edit", "edit"],
            "prompt": ["¿Qué es un cráter?", "¿Qué es un volcán?"] * 2,
            "completion": [SPANISH, second, SPANISH, SPANISH],
        }
    )
    (view,) = side_by_side(study, study.assess(replies.assign(language="es")), ["original", "edit"])
    assert shown in view.markup
    assert ("<mark" in view.markup) == (second == ENGLISH)
