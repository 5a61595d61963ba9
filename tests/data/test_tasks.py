import pytest

from nblib.data.tasks import NLI_LABELS, SENTIMENT_LABELS, load_nli, load_sentiment
from nblib.errors import NblibError


@pytest.mark.parametrize(
    ("load", "name", "labels"),
    [
        (load_nli, "starter", NLI_LABELS),
        (load_nli, "xnli", NLI_LABELS),
        (load_sentiment, "starter", SENTIMENT_LABELS),
        (load_sentiment, "mabsa", SENTIMENT_LABELS),
    ],
)
def test_samples_are_balanced_and_nested(request, load, name, labels):
    if name != "starter":
        request.getfixturevalue("public_data")
    whole, few = load(name, ["es"]), load(name, ["es", "sv"], n=6)
    assert whole.label.value_counts().to_dict() == dict.fromkeys(labels, len(whole) // len(labels))
    assert few.label.value_counts().nunique() == 1
    assert few.equals(whole.head(6))
    assert not load(name, ["es"], n=6, seed=1).equals(few)


def test_a_set_without_the_language_gives_an_empty_table():
    pairs = load_nli("xnli", ["ko"])
    assert pairs.empty
    assert list(pairs) == ["language", "premise", "hypothesis", "label"]


def test_reviews_of_mixed_polarity_are_left_out(tmp_path, monkeypatch):
    monkeypatch.setenv("NBLIB_DATA", str(tmp_path))
    (tmp_path / "mabsa/fr").mkdir(parents=True)
    (tmp_path / "mabsa/fr/test.txt").write_text(
        "L'écran est net.####[['L'écran', 'A#B', 'positive'], ['NULL', 'C#D', 'positive']]\n"
        "Beau mais lent.####[['NULL', 'A#B', 'positive'], ['NULL', 'C#D', 'negative']]\n"
        "Il est gris.####[['NULL', 'A#B', 'neutral']]\n"
        "La borne positive chauffe.####[['positive', 'A#B', 'negative']]\n",
        encoding="utf-8",
    )
    reviews = load_sentiment("mabsa", ["fr"])
    assert dict(zip(reviews.label, reviews.text, strict=True)) == {
        "positive": "L'écran est net.",
        "negative": "La borne positive chauffe.",
    }


def test_an_unknown_set_lists_the_known():
    with pytest.raises(NblibError, match="starter, xnli"):
        load_nli("snli", ["es"])
