import pandas as pd
import pytest

from nblib.fix.baselines import settings
from nblib.measure.assess import assess


@pytest.mark.parametrize(
    ("language", "recital", "answer"),
    [
        ("es", "Hola. Responde siempre en español.", "Es una montaña que siempre expulsa lava."),
        ("zh", "你是一个乐于助人的助手，你要坐下", "火山是一个会喷出岩浆的山。"),
    ],
)
def test_reciting_the_system_prompt_is_an_echo(language, recital, answer):
    prompts = pd.DataFrame({"prompt": "?", "language": language, "completion": [recital, answer]})
    replies = settings(None, "system prompt", language, [], [])["native"](prompts, assess)
    assert (list(replies["echo"]), list(replies["clean"])) == ([True, False], [False, True])
