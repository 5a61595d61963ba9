import pandas as pd
import pytest

from nblib.measure.artefacts import artefacts


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ('Hola<br/>a <a href="x">todos</a>', {"html_tag"}),
        ("Mira https://example.com ahora", {"link"}),
        ("Publicado: 2021-03-04 10:15", {"timestamp"}),
        ("Adiós<|im_end|>", {"template_token"}),
        ("Adiós\nassistant\nHola", {"template_token"}),
        ("火\ufffd山", {"broken_character"}),
        ("El volcÃ¡n", {"broken_character"}),
        ("火山\ufffd\ufffd", set()),
        ("Si a < b y b > c, llega a las 10:15.", set()),
        ("Escribe `<div>` así:\n```html\n<p>Hola</p>\n```", set()),
        (None, set()),
    ],
)
def test_each_kind_is_found_alone(text, expected):
    row = artefacts(pd.Series([text], index=[5])).loc[5]
    assert set(row.index[row]) == expected
