import os
from pathlib import Path

import pytest
from hypothesis import settings

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")

pytest_plugins = ["tests.tiny_models", "tests.fasttext_model", "tests.installation"]


@pytest.fixture(autouse=True)
def cache_folder(tmp_path_factory, monkeypatch):
    """Every test starts from an empty cache, and leaves the user's alone."""
    folder = tmp_path_factory.mktemp("cache")
    monkeypatch.setenv("NBLIB_CACHE", str(folder))
    return folder


@pytest.fixture(scope="session")
def public_data():
    if not os.environ.get("NBLIB_DATA"):
        pytest.skip("set NBLIB_DATA to a folder with copies of the public data")
    return Path(os.environ["NBLIB_DATA"])
