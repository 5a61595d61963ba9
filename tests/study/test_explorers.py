import html
import re

import pandas as pd
import pytest
from playwright.sync_api import expect

from nblib.explain.lens import Lens, top_tokens
from nblib.explain.points import locate_points
from nblib.explain.tokens import token_texts
from nblib.params import Params
from nblib.show import RESULTS_VARIABLE
from nblib.show.confusion import token_strip
from nblib.show.text import Html
from nblib.study import Study
from nblib.study.explorers import explore_edits, explore_lens, explore_replies
from tests.live_lab import live_notebook

pytestmark = pytest.mark.slow

TYPED = "¿Qué es <b>un volcán</b> de $5 o $6? <img src=x onerror=alert(1)>"


@pytest.fixture(scope="module")
def shared_cache(tmp_path_factory):
    return tmp_path_factory.mktemp("explorers")


@pytest.fixture
def settings(tiny_folder, shared_cache, monkeypatch):
    """Parameters for tiny models. The tests share a cache, so each fit is made once."""
    monkeypatch.setenv("NBLIB_CACHE", str(shared_cache))
    return {
        "model": str(tiny_folder()),
        "counterpart": str(tiny_folder(seed=1)),
        "languages": ["es", "ar"],
        "n_test": 4,
        "n_selection": 4,
        "max_new_tokens": 16,
        "lens_paragraphs": 2,
        "top_k": 20,
        "n_neurons": 6,
        "neuron_counts": [12],
        "seed": 1,
    }


@pytest.fixture
def study(settings):
    return Study(Params(**settings))


def texts(markup):
    """The prompt and the replies that a view shows."""
    blocks = re.findall(r"<bdi class=[^>]*>(.*?)</bdi>", markup, re.DOTALL)
    return [html.unescape(re.sub("</?mark[^>]*>", "", block)) for block in blocks]


def printable(text):
    return re.sub("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f]", "\ufffd", text)


def reply_to(study, prompt, language="es", edit=None):
    asked = pd.DataFrame({"prompt": [prompt], "language": [language]})
    replies = study.answer(asked) if edit is None else study.edited(edit, asked)
    return printable(replies["completion"][0])


def probabilities(lens, prefix, layer):
    top = top_tokens(lens, [prefix])
    return [f"{p:.3f}" for p in top[top["layer"] == layer]["probability"]]


def test_a_build_gets_stills_of_the_first_confused_prompt_and_no_widget(study, monkeypatch):
    monkeypatch.setenv(RESULTS_VARIABLE, "anywhere")
    monkeypatch.setattr("ipywidgets.Widget.open", lambda _: pytest.fail("a widget was made"))
    first = study.confused().iloc[0]
    stills = [explore(study) for explore in (explore_replies, explore_lens, explore_edits)]
    for still in stills:
        assert isinstance(still, Html)
        assert "live notebook it is interactive" in still.markup
        assert texts(still.markup)[:2] == [first["prompt"], printable(first["completion"])]
    strip = token_strip(token_texts(study.model, first["completion_ids"]), first["point"])
    assert strip.markup.removesuffix("</figure>") in stills[0].markup


def test_each_method_and_size_gives_the_studys_own_edit_and_fits_nothing(study, monkeypatch):
    panel = explore_edits(study)
    prompt, language = (panel.inputs[name].value for name in ("prompt", "language"))
    whole = study.learned_edit()
    edits = {
        ("learned", n): whole.model_copy(update={"neurons": whole.neurons[:n]}) for n in (2, 12)
    }
    for method in ("frequency", "score", "comparative", "random"):
        edits |= {(method, n): study.edit(method, language, n) for n in (0, 5, 12)}
    for step in ("importance", "learned_edit", "points"):
        monkeypatch.setattr(study, step, lambda *_, **__: pytest.fail("long work was started"))
    shown = set()
    for (method, n), edit in edits.items():
        panel.inputs["method"].value, panel.inputs["n"].value = method, n
        assert texts(panel.view.value)[2] == reply_to(study, prompt, language, edit)
        assert f"{method.capitalize()}, {len(edit)} neuron" in panel.view.value
        assert ("no more neurons" in panel.view.value) == (len(edit) < n)
        shown.add(texts(panel.view.value)[2])
    assert len(shown) > 4


def test_the_papers_methods_need_no_learned_edit(study, monkeypatch):
    monkeypatch.setattr(study, "learned_edit", lambda: pytest.fail("an edit was learned"))
    menu = explore_edits(study, learned=False).inputs["method"]
    assert [value for _, value in menu.options] == ["frequency", "score", "comparative", "random"]


def test_with_one_language_and_no_confusion_every_explorer_still_shows_a_reply(
    settings, monkeypatch
):
    for module in ("explain.points", "study.examples"):
        monkeypatch.setattr(f"nblib.{module}.confused_spans", lambda *_: [])
    study = Study(Params(**settings | {"languages": ["ar"], "max_new_tokens": 1}))
    panels = explore_replies(study), explore_lens(study), explore_edits(study, learned=False)
    for panel in panels:
        assert texts(panel.view.value)[0] == study.prompts("test", "ar")["prompt"][0]
    assert "no confusion point" in panels[0].view.value
    assert "The reply at its start" in panels[1].view.value
    assert "the edit is empty" in panels[2].view.value


def test_examples_follow_the_language_and_typed_text_stays(study):
    panel = explore_replies(study)
    prompt, language = panel.inputs["prompt"], panel.inputs["language"]
    assert len(language.options) == 15
    language.value = "en"
    english, seen = list(study.prompts("test", "en")["prompt"]), []
    for _ in range(len(english) + 1):
        seen.append(texts(panel.view.value)[0])
        panel.another.click()
    assert seen == [*english, english[0]]
    prompt.value, language.value = TYPED, "hi"
    assert texts(panel.view.value) == [TYPED, reply_to(study, TYPED)]
    assert 'lang="hi"' in panel.view.value
    assert "<img" not in panel.view.value


@pytest.mark.parametrize(
    ("text", "message"), [(" \n", "is empty"), ("volcán " * 900, "Shorten it")]
)
def test_a_bad_prompt_gets_a_message_at_every_layer(study, text, message):
    panel = explore_lens(study)
    panel.inputs["prompt"].value = text
    panel.flip.value = panel.flip.max
    assert message in panel.view.value
    assert not texts(panel.view.value)
    panel.another.click()
    assert f"top tokens of layer {panel.flip.max}" in panel.view.value


def test_an_interrupt_leaves_no_old_view_and_no_busy_sign(study, monkeypatch):
    panel, statuses = explore_replies(study), []

    def interrupted(*_):
        statuses.append(panel.status.value)
        raise KeyboardInterrupt

    monkeypatch.setattr(study, "answer", interrupted)
    with pytest.raises(KeyboardInterrupt):
        panel.inputs["prompt"].value = TYPED
    assert "Working" in statuses[0]
    assert panel.status.value == ""
    assert "Stopped by KeyboardInterrupt" in panel.view.value


def test_a_saved_notebook_has_a_still_beside_the_widget(study):
    panel = explore_replies(study)
    bundle = panel._repr_mimebundle_()
    assert "application/vnd.jupyter.widget-view+json" in bundle
    assert panel.view.value in bundle["text/html"]


def test_the_explorers_in_jupyterlab(study, settings, tmp_path):
    gate = tmp_path / "hold"
    set_up = f"""
import pathlib, time
from nblib.params import Params
from nblib.study import Study
from nblib.study.explorers import explore_edits, explore_lens, explore_replies

class Held(Study):  # a tiny model answers too soon for the busy sign to be seen
    def answer(self, *arguments):
        while pathlib.Path({str(gate)!r}).exists():
            time.sleep(0.02)
        return super().answer(*arguments)

study = Held(Params(**{settings!r}))"""
    cells = [set_up, "explore_replies(study)", "explore_lens(study)", "explore_edits(study)"]

    def ask(panel, prompt, language="Spanish"):
        panel.locator("textarea").fill(prompt)
        panel.get_by_role("button", name="Ask").click()
        panel.get_by_label("Language", exact=True).select_option(label=language)

    def slide(panel, value):
        panel.locator(".widget-readout").fill(str(value))
        panel.locator(".widget-readout").press("Enter")

    def expect_texts(panel, *expected):
        expect(panel.locator("bdi[lang]")).to_have_text(list(expected))

    with live_notebook(cells, tmp_path) as page:
        replies, lens, edits = (page.locator(".nblib-panel").nth(n) for n in range(3))
        expect(edits).to_contain_text("Original")
        original = reply_to(study, TYPED)
        asked = pd.DataFrame({"prompt": [TYPED], "language": ["es"]})
        point = locate_points(study.model, study.answer(asked), study.detector).iloc[0]
        assert point["group"] == "confused"

        gate.touch()
        ask(replies, TYPED)
        expect(replies.get_by_role("status")).to_have_text("Working…")
        gate.unlink()
        expect_texts(replies, TYPED, original)
        marked = replies.locator("bdi[title][style*='bold']")
        expect(marked).to_have_attribute("title", str(point["point"]))
        expect(replies.locator("img, b, mjx-container, [role=status]")).to_have_count(0)
        ask(replies, "")
        expect(replies.get_by_role("alert")).to_contain_text("The prompt is empty")
        ask(replies, "ما هو البركان؟", "Arabic")
        expect_texts(replies, "ما هو البركان؟", reply_to(study, "ما هو البركان؟", "ar"))
        for text in (replies.locator("textarea"), replies.locator("bdi[lang]").first):
            expect(text).to_have_css("unicode-bidi", "plaintext")

        ask(lens, TYPED)
        numbers = lens.get_by_text(re.compile(r"^\d\.\d{3}$"))
        slide(lens, 1)
        expect(numbers).to_have_text(probabilities(study.lens, point["prefix_ids"], 1))
        lens.get_by_label("Lens", exact=True).select_option(label="Logit lens")
        expect(numbers).to_have_text(probabilities(Lens(study.model), point["prefix_ids"], 1))
        lens.get_by_role("slider").press("ArrowRight")
        expect(numbers).to_have_text(probabilities(Lens(study.model), point["prefix_ids"], 2))

        ask(edits, TYPED)
        expect_texts(edits, TYPED, original, reply_to(study, TYPED, edit=study.learned_edit()))
        edits.get_by_label("Method").select_option(label="Score")
        slide(edits, 11)
        changed = reply_to(study, TYPED, edit=study.edit("score", "es", 11))
        assert changed != original
        expect_texts(edits, TYPED, original, changed)
        expect(edits).to_contain_text("Score, 11 neurons")
