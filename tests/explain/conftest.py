import functools

import pytest

from nblib import load_model

FAMILIES = [("llama", "float32"), ("mistral", "float32"), ("qwen2", "float32")]


@pytest.fixture(scope="session")
def shared_tiny(tiny_folder):
    """Tiny models that are wrapped once. Tests must leave them as they found them."""

    @functools.cache
    def load(model_type="llama", dtype="float32"):
        return load_model(tiny_folder(model_type), dtype=dtype, device="cpu")

    return load


@pytest.fixture(scope="session")
def llama(shared_tiny):
    return shared_tiny("llama", "float32")


@pytest.fixture(scope="session", params=[*FAMILIES, ("llama", "bfloat16")], ids="-".join)
def family(request, shared_tiny):
    """Each supported architecture, and one in half precision."""
    return shared_tiny(*request.param)


@pytest.fixture(scope="session")
def tolerance(family):
    """In nats: what rounding can do to one of ``family``'s log-probabilities."""
    return 1e-3 if family.dtype_name == "float32" else 0.2


@pytest.fixture
def word_lists(cache_folder, tmp_path_factory, monkeypatch):
    """One cache for the tests that tokenise word lists, which takes seconds for each language."""
    monkeypatch.setenv("NBLIB_CACHE", str(tmp_path_factory.getbasetemp() / "word_lists"))


@pytest.fixture(scope="session")
def question(small):
    """A prefix for the real model, and the English token to explain after it."""
    return small.encode("¿Qué es un volcán?"), small.tokenizer.encode("The")[0]
