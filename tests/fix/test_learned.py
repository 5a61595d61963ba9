import shutil

import pytest
import torch

from nblib import Edit, NblibError, learn_edit
from nblib.fix import gates
from nblib.fix.learned import first_gated_layer
from nblib.fix.lessons import Task, corrections, reply_lessons, teachers_replies, text_lessons
from nblib.fix.steering import mean_residuals, steered, steering_vector
from nblib.fix.teacher import (
    Teacher,
    biased,
    code_teacher,
    language_teacher,
    logit_bias,
    opening_bias,
    repeating_tokens,
)
from nblib.models.generation import continue_sequences
from nblib.models.packing import pack

SEQUENCES = [[5, 9, 200, 31], [5, 9, 77], [40, 41, 42, 43, 44, 45, 46, 47, 48]]


@pytest.mark.slow
def test_the_bias_lowers_english_and_leaves_the_rest(tiny):
    ids = {text: tiny.tokenizer.encode(text) for text in (" the", " que", ".", "<|end|>")}
    assert all(len(tokens) == 1 for tokens in ids.values())
    bias, opening = logit_bias(tiny, "es"), opening_bias(tiny, "es")
    assert bias[ids[" the"]] < -5 < -0.5 < bias[ids[" que"]]
    assert bias[ids["."]] == bias[ids["<|end|>"]] == 0
    assert opening[ids["."]] < -5 and opening[ids[" que"]] == bias[ids[" que"]]


@pytest.mark.slow
def test_the_teacher_of_english_rejects_the_prompts_language_and_an_opening_quote(tiny):
    the, que, stop = (tiny.tokenizer.encode(text)[0] for text in (" the", " que", "."))
    opening, later = language_teacher(tiny, "en", against="es").accepted_shares
    assert opening[the] > 0.9 and opening[que] < 0.25 and opening[stop] < 0.25
    assert later[the] > 0.9 and later[que] < 0.25 and later[stop] > 0.9


def test_the_teacher_of_code_opens_with_a_fence_and_goes_on_as_the_original(tiny):
    tasks = [Task("asks for code", ids, 4, code_teacher(tiny)) for ids in SEQUENCES]
    fence = tiny.tokenizer.encode("```")[:1]
    rest = continue_sequences(tiny, [ids + fence for ids in SEQUENCES], 2)
    assert teachers_replies(tiny, tasks) == [fence + tokens for tokens in rest]


def test_lessons_hold_the_teachers_reply_its_distributions_and_the_residuals(each_tiny):
    bias = torch.randn(512, generator=torch.Generator().manual_seed(0))
    tasks = [Task("target", ids, 5, Teacher(each_tiny, bias.expand(2, -1))) for ids in SEQUENCES]
    with biased(each_tiny, bias):
        replies = continue_sequences(each_tiny, SEQUENCES, 5)
    lessons = reply_lessons(each_tiny, tasks, teachers_replies(each_tiny, tasks), 2)
    for lesson, ids, reply in zip(lessons, SEQUENCES, replies, strict=True):
        assert lesson.ids == ids + reply[:4]
        output = each_tiny.hf(torch.tensor([lesson.ids]), output_hidden_states=True)
        wanted = (output.logits[0, len(ids) - 1 :] + bias).softmax(-1).gather(-1, lesson.top_ids)
        torch.testing.assert_close(lesson.top_probabilities, wanted, atol=1e-4, rtol=1e-3)
        torch.testing.assert_close(
            lesson.residuals, output.hidden_states[2][0], atol=1e-3, rtol=1e-3
        )


@pytest.mark.parametrize(
    ("said", "next_text"),
    [
        ("La casa es muy grande hoy. La casa es muy grande", " hoy"),
        ("La casa es muy grande hoy. La casa", None),
        ("La casa es muy grande hoy, y el perro no lo es", None),
        ("火山是一种地形。火山是一种地", "形"),
    ],
)
def test_only_a_long_repeat_is_discouraged(tiny, said, next_text):
    wanted = tiny.tokenizer.encode(next_text)[:1] if next_text else []
    assert repeating_tokens(tiny, tiny.tokenizer.encode(said)) == wanted


def test_a_repeat_is_not_broken_off_inside_a_character(tiny):
    assert (
        repeating_tokens(tiny, tiny.tokenizer.encode("火山是一种地形。火山是一种地形")[:-1]) == []
    )


def test_a_correction_covers_the_first_mistake_and_a_sound_reply_gets_none(tiny):
    bias = torch.zeros(512).index_fill(0, torch.tensor([99]), -16)
    tasks = [Task("opening", ids, 3, Teacher(tiny, bias.expand(2, -1))) for ids in SEQUENCES[:2]]
    sound, wrong = list(range(200, 220)), [*range(200, 210), 99, *range(210, 220)]
    (lesson,) = corrections(tiny, tasks, [sound, wrong], 2)
    assert lesson.ids[:3] == SEQUENCES[1] and not lesson.opens_reply
    assert lesson.start < lesson.ids.index(99) < len(lesson.ids) < 3 + len(wrong)
    assert len(lesson.top_ids) == len(lesson.ids) - lesson.start + 1
    assert 99 not in lesson.top_ids


def test_descent_finds_the_neurons_that_made_the_targets(tiny):
    texts = torch.randint(3, 512, (12, 24), generator=torch.Generator().manual_seed(0)).tolist()
    planted = {(2, 7), (3, 20), (3, 41)}
    with Edit.of(tiny, planted).applied(tiny):
        lessons = text_lessons(tiny, "text", texts, first_layer=2)
    fit = gates.GateFit(tiny, first_layer=2, n_neurons=3, steps=30, seed=0)
    fit.train(lessons, {"text": gates.Share(4, 1.0)}, until=0.5)
    fit.train(lessons, {"text": gates.Share(4, 1.0, hardest_first=True)}, until=1)
    closures = fit.closures
    assert {(2 + row, neuron) for row, neuron in (closures > 0.5).nonzero().tolist()} == planted
    assert closures.sum() <= 3.001


def test_with_every_gate_open_there_is_nothing_to_learn_from_the_original(tiny):
    lessons = text_lessons(tiny, "text", SEQUENCES, first_layer=2)
    with gates._gated(tiny, torch.zeros(2, 48), 2):
        losses = gates._losses(tiny, lessons, pack(tiny, SEQUENCES)[0], 2)
    assert max(map(abs, losses)) < 1e-3


@pytest.mark.slow
def test_a_fit_is_repeatable_stays_in_budget_and_leaves_the_model_alone(each_tiny, cache_folder):
    key = each_tiny.cache_key()
    edit = learn_edit(each_tiny, ["Spanish"], n_neurons=6, n_prompts=6)
    assert 0 < len(edit) <= 6 and edit.languages == ("es",)
    assert min(edit.by_layer()) >= first_gated_layer(each_tiny)
    assert each_tiny.cache_key() == key
    shutil.rmtree(cache_folder / "learned_neurons")
    assert learn_edit(each_tiny, "es", n_neurons=6, n_prompts=6) == edit


def test_a_changed_model_is_refused(tiny):
    tiny.hf.lm_head.weight.data[0] = 0
    with pytest.raises(NblibError, match="changed weight"):
        learn_edit(tiny, ["es"])


@pytest.mark.parametrize(("languages", "message"), [(["en"], "other than English"), (["sv"], "sv")])
def test_languages_without_prompts_are_refused_before_loading(tiny, languages, message):
    with pytest.raises(NblibError, match=message):
        learn_edit(tiny, languages)
    assert tiny._hf is None


def test_steering_moves_one_mean_residual_onto_the_other(tiny):
    target, english = SEQUENCES[:2], SEQUENCES[2:]
    wanted = mean_residuals(tiny, target)["mean"][2]
    with steered(tiny, steering_vector(tiny, target, english, 2), 2):
        torch.testing.assert_close(mean_residuals(tiny, english)["mean"][2], wanted)
