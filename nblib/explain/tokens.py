"""Which language a token belongs to.

A detector is unreliable on single tokens, and helpless on a third of a Chinese character. So we
tokenise each language's word list instead, weighting each word by its frequency. That gives
P(token | language), and a token belongs to the target language, or to English, when it is much
likelier there than in the other. Punctuation, digits and shared tokens belong to neither.
"""

import unicodedata
from collections.abc import Sequence
from importlib.metadata import version
from itertools import islice

import numpy as np
import pandas as pd
import torch
import wordfreq
from torch import Tensor

from nblib.errors import NblibError
from nblib.measure.detect import Detector
from nblib.measure.languages import language_name
from nblib.models.memo import memoised
from nblib.models.model import Model

TARGET, ENGLISH, NEITHER = "target", "english", "neither"

_WORDS = 60_000
_POSTERIOR = 0.9
# Below this frequency a token says nothing about a language.
FLOOR = 1e-8


def token_frequencies(model: Model, language: str) -> Tensor:
    """P(token | language) over the model's vocabulary; zero for tokens without a letter."""
    return _frequencies(_Vocabulary(model), _word_list(language), version("wordfreq"))["p"]


def check_word_lists(languages: Sequence[str]) -> None:
    """Refuse a language whose word frequencies are unknown."""
    for language in languages:
        _word_list(language)


def token_languages(
    model: Model, token_ids: Sequence[int], language: str, detector: Detector | None = None
) -> list[str]:
    """`target`, `english` or `neither` for each token.

    Args:
        model: Whose tokens these are.
        token_ids: The tokens.
        language: The target language.
        detector: Ask this about each token's text instead, as the paper does.
    """
    ids = np.asarray(token_ids, dtype=int)
    if detector is not None:
        texts = [model.decode([token]).strip() for token in ids]
        kinds: dict[str | None, str] = {"en": ENGLISH, language: TARGET}
        return [kinds.get(label, NEITHER) for label in detector.detect(texts)]
    target, english = (token_frequencies(model, code).numpy()[ids] for code in (language, "en"))
    posterior = (target + FLOOR) / (target + english + 2 * FLOOR)
    decided = [posterior >= _POSTERIOR, posterior <= 1 - _POSTERIOR]
    return np.select(decided, [TARGET, ENGLISH], NEITHER).tolist()


def token_texts(model: Model, token_ids: Sequence[int]) -> list[str]:
    """Each token as text. Part of a character is shown as its bytes, such as ⟨e4 bd⟩."""
    from transformers.convert_slow_tokenizer import bytes_to_unicode

    byte_of = {character: byte for byte, character in bytes_to_unicode().items()}

    def text_of(token: int) -> str:
        piece = model.tokenizer.convert_ids_to_tokens(token) or ""
        text = model.tokenizer.decode([token])
        if "\ufffd" not in text:
            return " " * (piece.startswith("▁") and not text.startswith(" ")) + text
        if piece.startswith("<0x"):
            return f"⟨{piece[3:5].lower()}⟩"
        return f"⟨{bytes(byte_of[c] for c in piece if c in byte_of).hex(' ')}⟩"

    return [text_of(int(token)) for token in token_ids]


def label_tokens(
    model: Model, table: pd.DataFrame, language: str, detector: Detector | None = None
) -> pd.DataFrame:
    """``table`` with the `token` text and the `kind` of language of each `token_id`."""
    ids = table["token_id"].drop_duplicates().tolist()
    texts = dict(zip(ids, token_texts(model, ids), strict=True))
    kinds = dict(zip(ids, token_languages(model, ids, language, detector), strict=True))
    return table.assign(token=table["token_id"].map(texts), kind=table["token_id"].map(kinds))


def language_shares(top_tokens: pd.DataFrame, by: Sequence[str]) -> pd.DataFrame:
    """In each group of labelled top tokens, the `count` and summed `probability` of each `kind`."""
    shares = [
        top_tokens[list(by)]
        .assign(
            count=(mine := top_tokens["kind"] == kind), probability=top_tokens["probability"] * mine
        )
        .groupby(list(by), sort=False, as_index=False)
        .sum()
        .assign(kind=kind)
        for kind in (ENGLISH, TARGET)
    ]
    return pd.concat(shares, ignore_index=True)[[*by, "kind", "count", "probability"]]


class _Vocabulary:
    """A model's tokenizer, whose cache key leaves out weights and edits."""

    def __init__(self, model: Model) -> None:
        self.tokenizer, self.size = model.tokenizer, model.config.vocab_size
        self.key = model.tokenizer_key()

    def cache_key(self) -> object:
        return [self.key, self.size]


def _word_list(language: str) -> str:
    name = {"no": "nb", "tl": "fil", "hr": "sh", "bs": "sh"}.get(language, language)
    if name not in wordfreq.available_languages():
        raise NblibError(
            f"wordfreq has no word list for {language_name(language)}, so its tokens cannot be "
            "told from English ones. Leave it out, or use: "
            f"{', '.join(sorted(wordfreq.available_languages()))}."
        )
    return name


@memoised(version=1)
def _frequencies(vocabulary: _Vocabulary, language: str, source: str) -> dict[str, Tensor]:
    spellings: dict[str, float] = {}
    for word, frequency in islice(wordfreq.get_frequency_dict(language).items(), _WORDS):
        forms = {space + form for form in (word, word.capitalize()) for space in ("", " ")}
        for form in sorted(forms):
            spellings[form] = spellings.get(form, 0.0) + frequency / len(forms)
    encoded = vocabulary.tokenizer(list(spellings), add_special_tokens=False)["input_ids"]
    weights = np.repeat(list(spellings.values()), [len(ids) for ids in encoded])
    counts = np.bincount(np.concatenate(encoded).astype(int), weights, minlength=vocabulary.size)
    seen = np.flatnonzero(counts)
    texts = vocabulary.tokenizer.batch_decode(seen[:, None].tolist())
    counts[seen] *= [any(c.isalpha() or _is_fragment(c) for c in text) for text in texts]
    return {"p": torch.tensor(counts / counts.sum(), dtype=torch.float32)}


def _is_fragment(character: str) -> bool:
    """Part of a letter: some of its bytes, or a vowel sign or accent."""
    return character == "\ufffd" or unicodedata.category(character).startswith("M")
