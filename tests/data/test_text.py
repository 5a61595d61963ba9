import pytest

from nblib.data.text import load_text
from nblib.errors import NblibError


@pytest.fixture
def news(tmp_path, monkeypatch):
    """Six documents of a headline and four sentences, of which Ukrainian has the first three."""
    monkeypatch.setenv("NBLIB_DATA", str(tmp_path))
    (tmp_path / "ntrex").mkdir()
    documents = [name for name in "ABCDEF" for _ in range(5)]
    lines = [f"{name}{index % 5}." for index, name in enumerate(documents)]
    files = {"DOCUMENT_IDS.tsv": documents, "es.txt": lines, "zh.txt": lines, "uk.txt": lines[:15]}
    for name, content in files.items():
        (tmp_path / "ntrex" / name).write_text("\n".join(content) + "\n")


def test_news_is_split_by_document_alike_in_every_language(news):
    def documents(language, split):
        return set(load_text("ntrex", [language], split=split).text.str[0])

    assert len(documents("es", "test")) == 3
    assert documents("es", "selection") == set("ABCDEF") - documents("zh", "test")
    assert documents("uk", "test") == documents("es", "test") & set("ABC")


def test_a_paragraph_joins_sentences_of_one_document(news):
    paragraphs = load_text("ntrex", ["es", "zh"], split="test")
    name = paragraphs.text[0][0]
    found = {text.replace(name, "") for text in paragraphs.text if text.startswith(name)}
    assert found == {"1. 2. 3.", "1.2.3.", "4."}


@pytest.mark.parametrize("name", ["starter", "ntrex"])
def test_samples_are_nested_and_the_splits_disjoint(request, name):
    if name == "ntrex":
        request.getfixturevalue("public_data")
    test = load_text(name, ["es"], split="test")
    assert load_text(name, ["es", "sv"], split="test", n=4).equals(test.iloc[:4])
    assert len(test) > 4
    assert set(test.text).isdisjoint(load_text(name, ["es"], split="selection").text)


def test_a_mistyped_split_is_refused():
    with pytest.raises(NblibError, match="selection, test"):
        load_text("starter", ["es"], split="train")
