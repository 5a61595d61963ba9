"""The logit bias: lower each token by how English it is.

It is a baseline in its own right, and the teacher of the learned edit.
"""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property

import torch
from torch import Tensor

from nblib.explain.tokens import FLOOR, token_frequencies
from nblib.models import sites
from nblib.models.memo import describe
from nblib.models.model import Model
from nblib.models.packing import common_prefix

STRENGTH = 2.0
_LOWEST = -8.0
_REJECTED_BELOW = 0.05
_REPEAT_PENALTY = 4.0
# A repeat is measured in bytes, which are about three words of Spanish or five Chinese characters.
_REPEAT_BYTES = 15


def logit_bias(
    model: Model, towards: str, against: str = "en", strength: float = STRENGTH
) -> Tensor:
    """``strength`` × log P(``towards`` | token), between the two languages: [vocabulary].

    It is zero for punctuation and the end token, which are in neither word list.
    """
    wanted, unwanted = token_frequencies(model, towards), token_frequencies(model, against)
    return strength * torch.log((wanted + FLOOR) / (wanted + unwanted + FLOOR)).clamp(min=_LOWEST)


def opening_bias(model: Model, towards: str, against: str = "en") -> Tensor:
    """The bias for a reply's first token, which must be part of a word of the language.

    A quote or a bracket belongs to no language, but mostly opens an echo or a remark in English.
    """
    absent = token_frequencies(model, towards) == 0
    return logit_bias(model, towards, against).masked_fill(absent, STRENGTH * _LOWEST)


def biased(model: Model, bias: Tensor) -> AbstractContextManager[None]:
    """Add ``bias`` to the model's logits for the length of a ``with`` block."""
    return model.intervening(
        {sites.LOGITS: lambda logits: logits + bias.to(logits)}, key={"bias": describe(bias)}
    )


@dataclass(eq=False)
class Teacher:
    """The original model, with a bias on its logits and a dislike of repeating itself."""

    model: Model
    biases: Tensor
    """For a reply's first token, and for the others: [2, vocabulary]."""

    def adjusted(self, logits: Tensor, reply: Sequence[int]) -> Tensor:
        """The teacher's logits for the token after ``reply``, from the original's."""
        logits = logits + self.biases[min(1, len(reply))].to(logits)
        logits[repeating_tokens(self.model, reply)] -= _REPEAT_PENALTY
        return logits

    @cached_property
    def accepted_shares(self) -> Tensor:
        """1 for a token that the teacher accepts, falling to 0 for one that it clearly rejects.

        Tokens that both languages use count as accepted. Pressing against those too leads to loops.
        """
        posterior = (self.biases / STRENGTH).exp()
        return ((1 + _REJECTED_BELOW) * posterior / (posterior + _REJECTED_BELOW)).clamp(max=1)


def language_teacher(model: Model, towards: str, against: str = "en") -> Teacher:
    """A teacher that opens on a word of one language, and keeps away from the other."""
    biases = opening_bias(model, towards, against), logit_bias(model, towards, against)
    return Teacher(model, torch.stack(biases))


def code_teacher(model: Model) -> Teacher:
    """A teacher that opens with a code fence, and then goes on as the original would.

    Copying the original is not enough. Much of its code follows an English sentence or an echo,
    which the other lessons turn into prose that never reaches the code.
    """
    biases = torch.zeros(2, model.config.vocab_size)
    biases[0] = STRENGTH * _LOWEST
    biases[0, model.tokenizer.encode("```", add_special_tokens=False)[0]] = 0
    return Teacher(model, biases)


def repeating_tokens(model: Model, reply: Sequence[int]) -> list[int]:
    """The tokens that would carry on a phrase which ``reply`` has already had."""
    found = set()
    for end in range(1, len(reply)):
        length = common_prefix(reply[end - 1 :: -1], reply[::-1])
        phrase = model.decode(reply[end - length : end]) if length > 1 else ""
        # Turning away in the middle of a character would only garble it.
        if len(phrase.encode()) >= _REPEAT_BYTES and not phrase.endswith("\ufffd"):
            found.add(reply[end])
    return sorted(found)
