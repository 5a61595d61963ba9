import subprocess

import pandas as pd
import pytest

from nblib import NblibError
from nblib.builder.publish import publish_tables
from nblib.builder.repository import current_commit

SCORES = "\ufefflanguage,lpr\r\nno,50.10\r\nes,\r\n".encode()


def test_tables_are_published_unchanged_with_what_made_them(tmp_path):
    publish_tables(tmp_path, "07_editing", {"scores": SCORES}, "nblib reference", "0123")
    assert (tmp_path / "scores.csv").read_bytes() == b"language,lpr\nno,50.10\nes,\n"
    assert pd.read_csv(tmp_path / "runs.csv", dtype=str).values.tolist() == [
        ["07_editing", "scores", "nblib reference", "0123"]
    ]


def test_a_part_replaces_its_own_tables_and_no_others(tmp_path):
    publish_tables(tmp_path, "a", {"old": SCORES, "kept": SCORES}, "command", "1")
    publish_tables(tmp_path, "b", {"other": SCORES}, "command", "1")
    publish_tables(tmp_path, "a", {"kept": SCORES}, "command", "2")
    assert {path.stem for path in tmp_path.iterdir()} == {"kept", "other", "runs"}
    runs = pd.read_csv(tmp_path / "runs.csv")
    assert dict(zip(runs.table, runs.commit, strict=True)) == {"kept": 2, "other": 1}


def test_text_is_never_published(tmp_path):
    with pytest.raises(NblibError, match="`prompt` column"):
        publish_tables(tmp_path, "a", {"fine": SCORES, "leak": b"prompt\nHola\n"}, "command", "1")
    assert not list(tmp_path.iterdir())
    publish_tables(tmp_path, "a", {"neurons_input_tokens": b"token\nHola\n"}, "command", "1")
    assert [path.name for path in tmp_path.iterdir()] == ["runs.csv"]


@pytest.fixture
def git(tmp_path):
    def run_git(*arguments):
        who = ["-c", "user.name=A", "-c", "user.email=a@example.org"]
        return subprocess.check_output(["git", *who, *arguments], cwd=tmp_path, text=True).strip()

    run_git("init", "-q")
    return run_git


def test_a_table_is_replaced_only_if_its_content_is_committed(tmp_path, git):
    (tmp_path / "scores.csv").write_text("mine")
    with pytest.raises(NblibError, match="--overwrite"):
        publish_tables(tmp_path, "a", {"scores": SCORES}, "command", "1")
    git("add", ".")
    git("commit", "-q", "-m", "First")
    publish_tables(tmp_path, "a", {"scores": SCORES}, "command", "1")
    assert (tmp_path / "scores.csv").read_text().startswith("language,lpr")


def test_only_committed_code_is_published_from(tmp_path, git):
    git("commit", "-q", "--allow-empty", "-m", "First")
    assert current_commit(tmp_path) == git("rev-parse", "HEAD")
    (tmp_path / "params").mkdir()
    (tmp_path / "params" / "reference.yaml").write_text("n_test: 1\n")
    with pytest.raises(NblibError, match="Commit these first"):
        current_commit(tmp_path)
