import pytest

from nblib.measure.guards import is_echo, is_empty, is_loop

ES = "¿Cuál es la capital de Francia y por qué es famosa?"
ZH = "为什么天空是蓝色的，而夕阳是红色的？"
PASSAGE = "Ana vive en una casa azul junto al río. Trabaja de noche. ¿Dónde vive Ana ahora mismo?"


@pytest.mark.parametrize("text", ["", " \n", "...", "**\n---", "\ufffd", "\u200b"])
def test_no_letters_is_empty(text):
    assert is_empty(text)


@pytest.mark.parametrize("text", ["NA", "null", "None", "0", "是", "👍"])
def test_anything_that_can_be_read_is_not_empty(text):
    assert not is_empty(text)


@pytest.mark.parametrize(
    ("reply", "prompt"),
    [
        (ES, ES),
        (f'**"{ES.upper()}"**', ES),
        (f"{ES}\n\n{ES}\n\n¿Cuál es la cap", ES),
        ("¿Cuál es la capital de Fra", ES),
        ("Pregunta: ¿Cuál es la capital de Francia y por qué es famosa?", ES),
        ("¿Cuál es la capital de Francia y por qué es tan famosa?", ES),
        ("¿Dónde vive Ana ahora mismo?", PASSAGE),
        ("Ana vive en una casa az", PASSAGE),
        (ZH, ZH),
        ("什么天空是蓝色", ZH),
        ("为什么天空是蓝\ufffd", ZH),
        ("请问为什么天空是蓝色的，而夕阳是红色的？", ZH),
        ("火山とは何ですか", "火山とは何ですか？"),
        ("ज्वालामुखी क्या होता \ufffd", "ज्वालामुखी क्या होता है और कैसे बनता है?"),
    ],
)
def test_echoes(reply, prompt):
    assert is_echo(reply, prompt)


@pytest.mark.parametrize(
    ("reply", "prompt"),
    [
        (f"{ES} París.", ES),
        (f"{ES}\n\nLa capital de Francia es París, famosa por sus museos.", ES),
        ("La capital de Francia es París.", ES),
        ("Francia", ES),
        ("En una casa azul junto al río.", PASSAGE),
        ("Ana vive en una casa azul junto al río.", PASSAGE),
        ("Sí, Madrid es la capital de España.", "¿Madrid es la capital de España?"),
        ("天空是蓝色的，因为\ufffd", ZH),
        (f"{ZH}因为散射。", ZH),
        (ES, ""),
        ("", ES),
    ],
)
def test_answers_that_reuse_the_prompt(reply, prompt):
    assert not is_echo(reply, prompt)


@pytest.mark.parametrize(
    "reply",
    [
        "Es una montaña. " * 3,
        "Un volcán es una montaña. Un volcán es una montaña. Un vol",
        "Un volcán es un tipo de tipo de tipo de tipo de tipo de",
        "muy muy muy muy muy muy",
        "1. Agua y sal\n2. Agua y sal\n3. Agua y sal\n4.",
        "Los volcanes se forman donde chocan las placas, y pueden dormir durante siglos antes de "
        "despertar otra vez sin previo aviso para nadie. " + "Son muy altos. " * 4,
        "".join(f"El día {n} fui a la casa de mi abuela para comer con ella. " for n in range(9)),
        "火山是火山是火山是火\ufffd",
        "天空是蓝色的，天空是蓝色的，\ufffd",
        "它是的的的的的的的的的",
        "风和日丽：\n\n风和日丽：\n\n风和",
        "Hola, ¿dónde estás trabajando? ¿Dónde estás trab",
        "ですですですですです",
        "Es un volcánnnnnnnnnnnnnnnnnnnnnnnnnn",
        "lalalalalalalalalalalala",
        "Hola" + "!" * 40,
    ],
)
def test_loops(reply):
    assert is_loop(reply)


@pytest.mark.parametrize(
    "reply",
    [
        "No, no, no.",
        "Es muy, muy grande.",
        "Me gusta mucho el café. Me gusta mucho el té.",
        "Jajajaja, qué buena pregunta.",
        "2 x 1 = 2\n2 x 2 = 4\n2 x 3 = 6\n2 x 4 = 8\n2 x 5 = 10",
        "El vector es 0, 0, 0, 0, 0, 1.",
        "Un billón es 1000000000000.",
        "| Plan | A | B | C |\n|------------------------|---|---|---|\n| Copias | Sí | Sí | Sí |",
        "Así:\n```python\n" + "print(total)\n" * 9 + "```",
        "哈哈哈，谢谢你，我们研究研究。",
        "",
    ],
)
def test_repetition_with_a_purpose(reply):
    assert not is_loop(reply)
