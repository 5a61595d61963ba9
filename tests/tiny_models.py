"""Tiny random models, saved as real checkpoints, for testing identities."""

import functools

import pytest

CHAT_TEMPLATE = (
    "{% if messages[0]['role'] != 'system' %}<|start|>system\nBe of help.<|end|>\n{% endif %}"
    "{% for m in messages %}<|start|>{{ m['role'] }}\n{{ m['content'] }}<|end|>\n{% endfor %}"
    "{% if add_generation_prompt %}<|start|>assistant\n{% endif %}"
)
VOCABULARY = 512


@functools.cache
def tiny_tokenizer(languages=("en", "es")):
    """A byte-level tokenizer, so that Chinese characters split as they do in real ones."""
    from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers
    from transformers import PreTrainedTokenizerFast

    from nblib.data.text import load_text

    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=VOCABULARY,
        special_tokens=["<|endoftext|>", "<|start|>", "<|end|>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    text = load_text("starter", list(languages), split="selection")["text"]
    tokenizer.train_from_iterator(text, trainer)
    return PreTrainedTokenizerFast(
        tokenizer_object=tokenizer,
        bos_token="<|start|>",
        eos_token="<|end|>",
        pad_token="<|endoftext|>",
        chat_template=CHAT_TEMPLATE,
    )


def save_tiny_model(folder, model_type="llama", seed=0, dtype="float32", tokenizer=None, **shape):
    import torch
    from transformers import AutoConfig, AutoModelForCausalLM

    settings = {
        "vocab_size": VOCABULARY,
        "hidden_size": 32,
        "intermediate_size": 48,
        "num_hidden_layers": 4,
        "num_attention_heads": 4,
        "num_key_value_heads": 2,
        "head_dim": 8,
        "max_position_embeddings": 1024,
        "initializer_range": 0.2,  # large enough that context matters and ties are rare
        "bos_token_id": 1,
        "eos_token_id": 2,
        "pad_token_id": 0,
    }
    torch.manual_seed(seed)
    network = AutoModelForCausalLM.from_config(AutoConfig.for_model(model_type, **settings | shape))
    for name, weight in network.named_parameters():
        if "norm" in name or name.endswith("bias"):  # left at 1 or 0, they would hide mistakes
            weight.data += 0.2 * torch.randn_like(weight)
    network.to(getattr(torch, dtype)).save_pretrained(folder)
    (tokenizer or tiny_tokenizer()).save_pretrained(folder)
    return folder


@pytest.fixture(scope="session")
def tiny_folder(tmp_path_factory):
    """A function from an architecture, a seed and a shape to a checkpoint's folder."""

    @functools.cache
    def make(model_type="llama", **options):
        return save_tiny_model(tmp_path_factory.mktemp(model_type), model_type, **options)

    return make


@pytest.fixture
def tiny(tiny_folder):
    """A freshly loaded tiny Llama."""
    from nblib import load_model

    return load_model(tiny_folder(), device="cpu")


@pytest.fixture(params=["llama", "mistral", "qwen2"])
def each_tiny(request, tiny_folder):
    """A freshly loaded tiny model of each family that the book supports."""
    from nblib import load_model

    return load_model(tiny_folder(request.param), device="cpu")


@pytest.fixture(scope="session")
def small():
    """The book's real model. Tests that take it are slow, and must leave it as they found it."""
    from nblib import load_model

    return load_model("HuggingFaceTB/SmolLM2-135M-Instruct", device="cpu")
