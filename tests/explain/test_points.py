import pandas as pd
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st

from nblib import generate
from nblib.explain.points import (
    counterpart_choices,
    locate_points,
    replace_and_continue,
    second_choices,
    token_at,
)
from nblib.models.generation import with_replies

LENGTH = 8
SPANISH = "Un volcán es una montaña por la que sale el magma del interior."
ENGLISH = "The mountain is where the hot rock comes out of the ground."


@given(st.text("the qué山火😀\n", min_size=1, max_size=12), st.data())
def test_token_at_finds_the_token_with_a_characters_first_byte(llama, text, data):
    character = data.draw(st.integers(0, len(text) - 1))
    ids = llama.tokenizer.encode(text)
    # A byte-level token is spelled with one symbol for each byte.
    pieces = llama.tokenizer.convert_ids_to_tokens(ids)
    owners = [index for index, piece in enumerate(pieces) for _ in piece]
    assert token_at(llama, ids, character) == owners[len(text[:character].encode())]


@pytest.mark.slow
def test_token_at_with_real_tokens_that_straddle_characters(small):
    text = "火山是地壳上的开口 which erupts"
    encoded = small.tokenizer(text, return_offsets_mapping=True)
    for character in range(len(text)):
        first = next(n for n, (_, end) in enumerate(encoded["offset_mapping"]) if end > character)
        assert token_at(small, encoded["input_ids"], character) == first


@pytest.mark.slow
def test_points_are_the_first_wrong_token_or_the_first_right_one(llama, word_lists):
    texts = [ENGLISH, "", f"{SPANISH}\n{ENGLISH}", f"1. {SPANISH}"]
    prompts = pd.DataFrame({"prompt": "¿Qué es un volcán?", "language": "es"}, index=[9, 8, 7, 6])
    ids = [llama.tokenizer.encode(text) for text in texts]
    points = locate_points(llama, with_replies(llama, prompts, [[1, 5]] * 4, ids, 999))
    assert points["group"].to_dict() == {9: "confused", 7: "confused", 6: "correct"}
    assert points["switched_to"].tolist()[:2] == ["en", "en"]
    before = [llama.decode(prefix[2:]) for prefix in points["prefix_ids"]]
    assert before[:2] == ["", f"{SPANISH}\n"]
    assert before[2].startswith("1.") and len(before[2]) < len("1. Un volcán es")
    for row in points.itertuples():
        assert [*row.prefix_ids, row.token_id] == [1, 5, *row.completion_ids[: row.point + 1]]


def points_at(model, places):
    prompts = pd.DataFrame({"prompt": ["Hola", "¿Qué tal?", "火山"], "language": "es"})
    replies = generate(model, prompts, LENGTH).assign(point=places)
    rows = list(replies.itertuples())
    return replies.assign(
        token_id=[row.completion_ids[row.point] for row in rows],
        prefix_ids=[[*row.prompt_ids, *row.completion_ids[: row.point]] for row in rows],
    )


@pytest.mark.parametrize("model_type", ["llama", "mistral", "qwen2"])
def test_replacing_a_token_by_itself_reproduces_the_reply(shared_tiny, model_type):
    model = shared_tiny(model_type, "float32")
    points = points_at(model, [0, 3, LENGTH - 1])
    own = counterpart_choices(model, points)
    assert own == points["token_id"].tolist()
    again = replace_and_continue(model, points, own, LENGTH)
    columns = ["prompt", "completion", "completion_ids", "finished"]
    assert again[columns].equals(points[columns])


def test_the_second_choice_is_put_in_and_the_reply_keeps_its_length(llama):
    points = points_at(llama, [0, 3, LENGTH - 1])
    seconds = second_choices(llama, points)
    new = replace_and_continue(llama, points, seconds, LENGTH)["completion_ids"]
    for row, second, ids in zip(points.itertuples(), seconds, new, strict=True):
        assert second == llama.hf(torch.tensor([row.prefix_ids])).logits[0, -1].topk(2).indices[1]
        assert ids[: row.point + 1] == [*row.completion_ids[: row.point], second]
        assert len(ids) == LENGTH


def test_an_end_token_ends_the_reply_and_no_points_give_no_replies(llama):
    points = points_at(llama, [0, 3, 5])
    ended = replace_and_continue(llama, points, [min(llama.stop_ids)] * 3, LENGTH)
    assert ended["completion_ids"].map(len).tolist() == [0, 3, 5]
    assert ended["finished"].all()
    none = points.head(0)
    assert replace_and_continue(llama, none, second_choices(llama, none), LENGTH).empty
