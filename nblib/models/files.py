"""Which files of a model's directory belong to the model. This module does not import torch.

Other files there, such as training logs and credentials, are never copied or put in a cache key.
"""

import json
from pathlib import Path

# What transformers reads beside the weights, for decoders and sentence encoders.
SETTINGS_NAMES = (
    "config.json", "generation_config.json", "sentence_bert_config.json",
    "model.safetensors.index.json", "pytorch_model.bin.index.json",
    "tokenizer.json", "tokenizer_config.json", "special_tokens_map.json", "added_tokens.json",
    "vocab.json", "vocab.txt", "merges.txt", "emoji.json", "tekken.json", "tiktoken.model",
    "tokenizer.model", "spiece.model", "spm.model", "sentencepiece.model",
    "sentencepiece.bpe.model", "chat_template.json", "chat_template.jinja",
)  # fmt: skip
_TEMPLATES_PATTERN = "additional_chat_templates/[!.]*.jinja"
_LICENCE_PATTERNS = [
    f"{stem}{suffix}" for stem in ("LICENSE", "NOTICE") for suffix in ("", ".txt", ".md", "-*")
]


def list_weight_files(directory: Path) -> list[Path]:
    """The weight files that transformers would load from ``directory``."""
    for name in ("model.safetensors", "pytorch_model.bin"):
        if (directory / name).is_file():
            return [directory / name]
        if (index := directory / f"{name}.index.json").is_file():
            shards = set(json.loads(index.read_bytes())["weight_map"].values())
            return [directory / shard for shard in sorted(shards)]
    return []


def list_settings_files(directory: Path) -> list[Path]:
    """The configuration, tokenizer and chat template files that ``directory`` has."""
    return _match_files(directory, [*SETTINGS_NAMES, _TEMPLATES_PATTERN])


def list_model_files(directory: Path) -> list[Path]:
    """What a copy of the model needs: its settings, its weights and its licence."""
    licences = _match_files(directory, _LICENCE_PATTERNS)
    return [*list_settings_files(directory), *list_weight_files(directory), *licences]


def _match_files(directory: Path, patterns: list[str]) -> list[Path]:
    return sorted(p for pattern in patterns for p in directory.glob(pattern) if p.is_file())
