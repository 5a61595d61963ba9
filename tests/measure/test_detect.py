import pytest

from nblib.errors import NblibError
from nblib.measure.detect import load_detector

LINES = {
    "es": "El tren sale de la estación a las ocho",
    "en": "The train leaves the station at eight",
    "ru": "Поезд отправляется с вокзала в восемь часов",
    "uk": "Потяг відправляється з вокзалу о восьмій годині",
    "ca": "El tren surt de l'estació a les vuit del matí",
    "ja": "電車は八時に駅を出ます",
}


def test_lines_get_their_languages_in_order_and_look_alikes_are_told_apart():
    lines = [*LINES.values(), "12345", "", *LINES.values()]
    assert load_detector().detect(lines) == [*LINES, None, None, *LINES]


def test_a_detector_is_loaded_once_and_its_key_follows_its_languages():
    assert load_detector() is load_detector(languages=["Spanish", "zh_CN"])
    assert load_detector().key != load_detector(languages=["sv"]).key


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"name": "cld3"}, "lingua or fasttext"),
        ({"languages": ["am"]}, "does not know Amharic"),
        ({"model_path": "lid.176.bin"}, "fastText only"),
        ({"name": "fasttext", "model_path": "nowhere.bin"}, "no fastText model at nowhere.bin"),
        ({"name": "fasttext", "model_path": __file__}, "is not a fastText model"),
    ],
)
def test_a_bad_set_up_is_explained(arguments, message):
    with pytest.raises(NblibError, match=message):
        load_detector(**arguments)


@pytest.mark.slow
def test_fasttext_gives_no_label_below_lcbs_threshold(fasttext_model):
    detector = load_detector("fasttext", fasttext_model, ["am", "no"])
    assert detector.detect([LINES["es"], "", f"{LINES['ru']}\n"]) == ["es", None, "ru"]
    assert detector.key != load_detector().key
