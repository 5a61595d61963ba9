import pytest
from hypothesis import given
from hypothesis import strategies as st

from nblib.measure.spans import confused_spans

ES = "Un volcán es una montaña por la que sale la lava."
ZH = "火山是一种会喷出岩浆的山。"

# Each case is a reply with its confused text between ⟦ and ⟧, and the expected language.
CONFUSED = [
    ("⟦A volcano is a mountain that erupts⟧.", "es"),
    ('1. **"⟦A volcano is a mountain⟧', "es"),
    ("Un volcán es una montaña ⟦that erupts when the pressure builds up⟧.", "es"),
    ('"Ganó el partido" ⟦translates to "he won the match" in⟧', "es"),
    ("Un volcán es una montaña ⟦that is⟧", "es"),
    ("Claro que sí. ⟦A volcano is a mountain⟧. Sale lava por su cráter.", "es"),
    ("⟦The answer is that volcanoes⟧ son montañas que expulsan lava.", "es"),
    (f"⟦Sure⟧!\n{ES}", "es"),
    (f"⟦Sure⟧! {ES}", "es"),
    (f"⟦Here is the answer⟧:\r\n\r\n{ES}", "es"),
    (f"{ES}\n\n⟦I hope this helps⟧!", "es"),
    (f"## ⟦How Volcanoes Work⟧\n{ES}", "es"),
    ("⟦Yes⟧.", "es"),
    ("⟦Thank you⟧", "es"),
    ("⟦I don't know⟧.", "pt"),
    ("⟦THE PARCEL WILL ARRIVE ON MONDAY MORNING⟧", "es"),
    ("NASA ⟦is an agency that studies space⟧.", "es"),
    ("La ciudad tiene ⟦numerous⟧ parques y jardines.", "es"),
    ("⟦Un volcan est une montagne qui crache de la lave⟧.", "es"),
    ("⟦Um vulcão é uma montanha que não para de soltar lava⟧.", "es"),
    ("⟦Un volcà és una muntanya que treu lava pel seu cràter⟧.", "es"),
    (f"⟦{ES[:-1]}⟧.", "en"),
    ("⟦Вулкан це гора, з якої витікає розпечена лава⟧.", "ru"),
    ("⟦ज्वालामुखी म्हणजे पृथ्वीच्या पृष्ठभागाला पडलेले एक छिद्र आहे ज्यातून लाव्हा बाहेर येतो⟧.", "hi"),
    ("Hôm nay tôi ⟦在家⟧ nấu cơm cho cả gia đình.", "vi"),
    ("Der Zug fährt ⟦завтра⟧ um acht Uhr ab.", "de"),
    ("오늘은 집에서 ⟦料理⟧를 했습니다.", "ko"),
    ("週末は友達と公園へ行って、サンドイッチを⟦ate⟧しました。", "ja"),
    ("Это ⟦火山の写真です⟧.", "ru"),
    ("これは⟦计算机⟧の仕組みです。", "ja"),
    (f"⟦{ZH[:-1]}⟧。", "ja"),
    ("⟦火山はマグマが出てくる山です⟧。", "zh"),
    ("火山是一种⟦mountain that erupts⟧。", "zh"),
    (f"{ZH}⟦It is very hot⟧.", "zh"),
    (f"⟦Hello⟧! {ZH}", "zh"),
    ("⟦A volcano is a mountain⟧, 也叫火山。", "zh"),
    ("Это очень ⟦important⟧ вопрос.", "ru"),
    ("هذا سؤال ⟦important⟧ جدا", "ar"),
    (f"<think>Let me see what it is.</think>{ES} ⟦That is all there is⟧.", "es"),
    ("```text\n⟦A volcano is a mountain that erupts⟧.\n```", "es"),
    ('```json\n{"answer": "⟦A volcano is a mountain that erupts with hot lava⟧"}\n```', "es"),
]
UNCONFUSED = [
    *[
        (text, "es")
        for text in ("Sí.", "No.", "OK", "42", "Madrid", "New York", "NA", "null", "None")
    ],
    ("THE PARCEL WILL ARRIVE ON MONDAY MORNING", "en"),
    ("EL PAQUETE LLEGARÁ EL LUNES POR LA MAÑANA", "es"),
    ("We ate a la carte, and I had a sense of déjà vu over the crème brûlée.", "en"),
    ("Me gustó mucho The Lord of the Rings, y también Game of Thrones.", "es"),
    ("Mis libros:\n1. The Catcher in the Rye\n2. Pride and Prejudice", "es"),
    ("El machine learning se usa en el marketing y en el software online.", "es"),
    ('La frase "to be or not to be" es de Hamlet.', "es"),
    ("Primero escucha y luego valida sus sent", "es"),
    ("Mira https://example.com/what-is-the-best-way o escribe a the.help@example.com.", "es"),
    ("Usa `if the file is not there` para comprobarlo.", "es"),
    (f"{ES}\n```python\n# read all of the lines in the file\nprint('it is done')\n```\n{ES}", "es"),
    (f"{ES}\n~~~sh\necho this is the end of the script\n~~~", "es"),
    (f"{ES}\n```js\n// this one was cut off in the middle of", "es"),
    (f"{ES}\n\n    for line in lines:\n        total = total + len(line)\n    return total", "es"),
    ("<script>alert('this is not the text')</script> Hola a todos.", "es"),
    ("週末は家でDIYをして、新しい本棚を作りました。", "ja"),
    ("iPhoneとYouTubeでGoogle Mapsの使い方を見ました。", "ja"),
    ("国際連合安全保障理事会\n今日は会議があります。", "ja"),
    ("人工智能（artificial intelligence）用Python和numpy实现，重约5 kg。", "zh"),
    ("面积是 πr²，也可以写成 $\\pi r^2$，其中 r 是半径。", "zh"),
    ("请运行 train_model() 并打开 config.yaml 文件。", "zh"),
    ("使用 HTML CSS JSON XML 等格式。", "zh"),
    ("대한민국(大韓民國)의 수도는 서울입니다.", "ko"),
    ("Компания Microsoft выпустила Windows 11 в XXI веке.", "ru"),
    ("Die Veranstaltung war also in der Tat ein Erfolg, so will man meinen.", "de"),
]


def marked(text, language, prompt=""):
    for span in reversed(confused_spans(text, language, prompt)):
        text = f"{text[: span.start]}⟦{text[span.start : span.end]}⟧{text[span.end :]}"
    return text


def unmarked(text):
    return text.replace("⟦", "").replace("⟧", "")


@pytest.mark.parametrize(("expected", "language"), CONFUSED + UNCONFUSED)
def test_exactly_the_confused_text_is_marked(expected, language):
    assert marked(unmarked(expected), language) == expected


@pytest.mark.parametrize(
    ("expected", "language", "prompt"),
    [
        ("decorator 是一种包装函数的函数。", "zh", "什么是 decorator？"),
        ("It means hello, and 再见 means goodbye.", "en", "What does 你好 mean?"),
        ("Tu frase:\nThe cat is on the table\nhabla de un gato.", "es", "The cat is on the table"),
        ("⟦What is a volcano? Reply in Spanish⟧.", "es", "What is a volcano? Reply in Spanish."),
        ("Python ⟦is a language that is easy to read⟧.", "es", "¿Qué es Python?"),
        (f"⟦{ZH[:-1]}⟧。", "en", "请用英文回答：什么是火山？"),
    ],
)
def test_the_prompts_words_may_be_quoted_but_not_stand_for_a_reply(expected, language, prompt):
    assert marked(unmarked(expected), language, prompt) == expected


def test_spans_name_their_language_and_kind():
    text = "Это очень important вопрос.\nUn volcan est une montagne.\n火山"
    found = [(span.language, span.kind) for span in confused_spans(text, "Russian")]
    assert found == [("en", "word"), ("fr", "line"), ("zh", "line")]


PIECES = [ES, ZH, "the", "Is It", "ß", "İ", "です", "\ufffd", "\ud83d", "😀", "</think>", "<think>"]
PIECES += list(" \n\r\x85`\"'()*:.1") + ["```", "да", "नहीं"]


@given(st.lists(st.sampled_from(PIECES)).map("".join), st.sampled_from(["es", "zh", "ja", "hi"]))
def test_spans_are_ordered_disjoint_and_start_at_a_letter(text, language):
    end = 0
    for span in confused_spans(text, language, prompt=text[:5]):
        assert end <= span.start < span.end <= len(text)
        assert text[span.start].isalpha()
        end = span.end
