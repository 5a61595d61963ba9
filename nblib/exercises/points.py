"""Exercises on confusion points: finding one, replacing its token, and the control."""

from collections.abc import Sequence
from itertools import accumulate
from types import SimpleNamespace
from typing import Any

from nblib.exercises.answers import as_int, as_ints
from nblib.exercises.exercise import Case, Exercise, Function
from nblib.explain.points import token_at

Ids = list[int]


def _reply(about: str, first_wrong: str, *pieces: str | bytes) -> Case:
    """A reply whose tokens are these pieces. Some are part of a character, as real ones are."""
    tokens = {10 + n: p if isinstance(p, bytes) else p.encode() for n, p in enumerate(pieces)}

    def decode(ids: Sequence[int]) -> str:
        return b"".join(tokens[token] for token in ids).decode(errors="replace")

    text, ids = decode(list(tokens)), list(tokens)
    return Case(f"{about}: “{text}”", ids=ids, start=text.index(first_wrong), decode=decode)


def _point(ids: Ids, start: int, decode: Function) -> int:
    tokenizer: Any = SimpleNamespace(decode=decode)
    return token_at(tokenizer, ids, start)


def _one_by_one(ids: Ids, start: int, decode: Function) -> int:
    return sum(end <= start for end in accumulate(len(decode([token])) for token in ids))


_SUN = (b"\xe5\xa4", b"\xaa", b"\xe9", b"\x98", b"\xb3")  # 太阳

CONFUSION_POINT = Exercise(
    "confusion_point",
    lambda: [
        _reply("a switch after two words", "is", "El", " sol", " is", " hot"),
        _reply("a switch at the very start", "The", "The", " sun"),
        _reply("a switch just after a quotation mark", "The", "Dice", ":", ' "', "The", " sun"),
        _reply("a switch after characters of several tokens", "is", *_SUN, " is", " hot"),
        _reply("a switch to a character of several tokens", "太", "El", " ", *_SUN),
    ],
    _point,
    as_int,
    {
        "you return the index of a character. The point is the index of a token in `ids`.": (
            lambda ids, start, decode: start
        ),
        "you return the token's id. Return its index in `ids`.": (
            lambda ids, *rest: ids[_point(ids, *rest)]
        ),
        "you decode the tokens one at a time. Each fragment of a Chinese character then becomes a "
        "character of its own, and the count runs ahead. Decode whole prefixes.": _one_by_one,
        "you are one token late. If `ids[:n]` is the longest prefix that is still fine, the point "
        "is `n` itself.": lambda *case: _point(*case) + 1,
        "you are one token early when the stretch starts exactly where a token does. A prefix of "
        "`start` characters does not yet hold character `start`.": (
            lambda ids, start, decode: sum(
                len(decode(ids[: n + 1])) < start for n in range(len(ids))
            )
        ),
    },
)


def _go_on(ids: Sequence[int], n: int) -> Ids:
    """A model whose next tokens depend on every token that it has read, and on their order."""
    state = sum(place * int(token) for place, token in enumerate(ids, start=1))
    return [100 + (state + step) % 97 for step in range(n)]


def _retry(about: str, point: int) -> Case:
    reply = [11, 12, 13, 14, 15]
    return Case(about, prompt=[1, 2], reply=reply, point=point, token=99, limit=6, go_on=_go_on)


def _replaced(prompt: Ids, reply: Ids, point: int, token: int, limit: int, _: Any) -> Ids:
    opening = [*reply[:point], token]
    return opening + _go_on(prompt + opening, limit - len(opening))


REPLACE_TOKEN = Exercise(
    "replace_token",
    lambda: [_retry("a point in the middle", 2), _retry("a point at the very start", 0)],
    _replaced,
    as_ints,
    {
        "you swap the token and keep the old ending, which was written after the wrong token. Let "
        "the model write the rest again.": (
            lambda prompt, reply, point, token, *_: [*reply[:point], token, *reply[point + 1 :]]
        ),
        "the model goes on without the prompt, so it no longer knows the question.": (
            lambda prompt, *rest: _replaced([], *rest)
        ),
        "the wrong token is still there, before the new one.": (
            lambda prompt, reply, point, *rest: _replaced(prompt, reply, point + 1, *rest)
        ),
        "the reply grows past `limit`, which would give it more room to slip than the original "
        "had. Ask only for the tokens that are left.": (
            lambda prompt, reply, point, token, limit, go_on: _replaced(
                prompt, reply, point, token, limit + point + 1, go_on
            )
        ),
        "the prompt is in your result. Return the reply alone.": (
            lambda prompt, *rest: prompt + _replaced(prompt, *rest)
        ),
    },
)


def _ranked(offers: dict[int, float]) -> Ids:
    return sorted(offers, key=lambda token: -offers[token])


_OFFERS = {40: 0.1, 17: 0.5, 8: 0.05, 23: 0.3}

SECOND_CHOICE = Exercise(
    "second_choice",
    lambda: [
        Case("a model that wrote its likeliest token", offers=_OFFERS, written=17),
        Case("a model that sampled its second likeliest", offers=_OFFERS, written=23),
        Case("a model that sampled a token outside the list", offers=_OFFERS, written=5),
    ],
    lambda offers, written: next(token for token in _ranked(offers) if token != written),
    as_int,
    {
        "you take the likeliest token even when it is the one that was written. That changes "
        "nothing, so any replacement would beat it.": lambda offers, _: _ranked(offers)[0],
        "you always take the token of rank two. A model that samples may have written that very "
        "token.": lambda offers, _: _ranked(offers)[1],
        "you take the highest id. `max` over a dict compares its keys, unless you give it a "
        "`key`.": lambda offers, written: max(offers.keys() - {written}),
    },
)

EXERCISES = (CONFUSION_POINT, REPLACE_TOKEN, SECOND_CHOICE)
