"""How near a reply is in meaning to its prompt, by a multilingual sentence encoder.

The cosine is blind to language, so it shows whether an edit keeps a reply on the subject. It is
highest for a reply that repeats the prompt, so echoes get none.
"""

import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import pandas as pd
import torch
from transformers import AutoModel, AutoTokenizer

from nblib.errors import NblibError
from nblib.measure.guards import is_echo, is_empty
from nblib.measure.reasoning import split_reasoning
from nblib.models import checkpoint
from nblib.models.memo import memoised
from nblib.models.model import read_config
from nblib.progress import track

_BATCH = 32


@dataclass(frozen=True)
class Encoder:
    """A mean-pooled sentence encoder's files. Its weights load only for texts not yet cached."""

    name: str
    folder: Path

    def cache_key(self) -> list[Any]:
        """The weights, and the files that configure the model and its tokenizer."""
        return [checkpoint.fingerprint(self.folder), checkpoint.settings_digests(self.folder)]

    def embed(self, texts: list[str]) -> torch.Tensor:
        """A unit vector for each text: the mean of its tokens' last hidden states."""
        config = read_config(self.name, self.folder)
        with checkpoint.without_progress_bars():
            tokenizer = AutoTokenizer.from_pretrained(self.folder, trust_remote_code=False)
            network = AutoModel.from_pretrained(
                self.folder, config=config, dtype=torch.float32, trust_remote_code=False
            ).eval()
        limit = min(tokenizer.model_max_length, getattr(config, "max_position_embeddings", 512))
        if (settings := self.folder / "sentence_bert_config.json").is_file():
            limit = json.loads(settings.read_bytes()).get("max_seq_length") or limit
        order = sorted(range(len(texts)), key=lambda row: len(texts[row]))  # for little padding
        vectors = torch.empty(len(texts), config.hidden_size)
        for start in track(range(0, len(texts), _BATCH), "Encoding batches of text"):
            rows = order[start : start + _BATCH]
            batch = tokenizer(
                [texts[row] for row in rows],
                padding=True,
                truncation=True,
                max_length=limit,
                return_tensors="pt",
            )
            with torch.no_grad():
                states = network(**batch).last_hidden_state
            vectors[rows] = (states * batch["attention_mask"][..., None]).sum(1)
        return torch.nn.functional.normalize(vectors)


def load_encoder(name: str | Path) -> Encoder:
    """Open a sentence encoder: a Hugging Face id or a folder."""
    return Encoder(str(name), checkpoint.locate(str(name)))


def relevance(encoder: Encoder, replies: pd.DataFrame) -> pd.DataFrame:
    """``replies`` with `relevance`: the cosine of `prompt` and `completion`, without its reasoning.

    It is missing for an echo and for an empty reply.
    """
    if not {"prompt", "completion"} <= set(replies):
        raise NblibError("The replies need a `prompt` and a `completion` column.")
    answers = [
        text[split_reasoning(text)[1] :].strip() for text in replies["completion"].fillna("")
    ]
    pairs = list(zip(replies["prompt"].fillna(""), answers, strict=True))
    scored = sorted(
        (prompt, answer)
        for prompt, answer in set(pairs)
        if prompt.strip() and not (is_empty(answer) or is_echo(answer, prompt))
    )
    cosines = _cosines(encoder, scored)["cosine"] if scored else []
    found = dict(zip(scored, cosines, strict=True))
    return replies.assign(relevance=pd.Series(map(found.get, pairs), dtype=float).to_numpy())


@memoised(version=1)
def _cosines(encoder: Encoder, pairs: list[tuple[str, str]]) -> pd.DataFrame:
    texts = sorted({text for pair in pairs for text in pair})
    vectors = dict(zip(texts, encoder.embed(texts), strict=True))
    return pd.DataFrame({"cosine": [float(vectors[a] @ vectors[b]) for a, b in pairs]})
