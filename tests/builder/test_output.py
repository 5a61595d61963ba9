import pytest

from nblib.builder.output import MANIFEST, lock_build_directory
from nblib.errors import NblibError
from nblib.utils.output_policy import OutputPolicy


@pytest.mark.parametrize(
    ("name", "message"),
    [
        ("out/html/index.html", "not written by a build.*--overwrite"),
        ("out/results", "not a writable directory"),
        (f"out/{MANIFEST}", "damaged"),
        ("out", "Cannot write"),
    ],
)
def test_an_unusable_directory_is_refused_at_once(tmp_path, name, message):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text("mine")
    with pytest.raises(NblibError, match=message), lock_build_directory(tmp_path / "out"):
        pass
    assert (tmp_path / name).read_text() == "mine"


def test_overwrite_accepts_a_directory_with_other_results(tmp_path):
    (tmp_path / "results").mkdir()
    (tmp_path / "results" / "mine.csv").write_text("mine")
    with lock_build_directory(tmp_path, OutputPolicy(overwrite=True)) as directory:
        directory.replace("site", {})
    assert (tmp_path / "results" / "mine.csv").read_text() == "mine"


def test_one_build_at_a_time(tmp_path):
    with (
        lock_build_directory(tmp_path),
        pytest.raises(NblibError, match="Another run"),
        lock_build_directory(tmp_path),
    ):
        pass
