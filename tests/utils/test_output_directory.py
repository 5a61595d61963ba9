import json
from pathlib import Path
from tempfile import TemporaryDirectory

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from nblib.errors import NblibError
from nblib.utils.output_directory import OutputDirectory
from nblib.utils.output_policy import OutputPolicy
from tests.snapshots import read_tree

MANIFEST = "manifest.json"


def write_group(path, group, files, **policy):
    with (
        OutputDirectory(path, MANIFEST, OutputPolicy(**policy)).lock() as directory,
        directory.stage(group) as staging,
    ):
        for name, text in files.items():
            (staging / name).parent.mkdir(exist_ok=True)
            (staging / name).write_text(text)


def read_outputs(path):
    return {name: data.decode() for name, data in read_tree(path).items() if name != MANIFEST}


def test_stale_files_are_removed_unless_they_moved_to_another_group(tmp_path):
    write_group(tmp_path, "one", {"old/stale": "1", "moved": "1"})
    write_group(tmp_path, "two", {"moved": "2"})
    write_group(tmp_path, "one", {"new": "3"})
    assert read_outputs(tmp_path) == {"moved": "2", "new": "3"}
    assert not (tmp_path / "old").exists()


def test_a_file_created_while_staging_is_not_replaced(tmp_path):
    directory = OutputDirectory(tmp_path, MANIFEST, OutputPolicy())
    with pytest.raises(NblibError, match="already exists"), directory.stage("one") as staging:
        (staging / "table").write_text("built")
        (tmp_path / "table").write_text("mine")
    assert read_tree(tmp_path) == {"table": b"mine"}


def test_an_input_is_neither_replaced_nor_removed(tmp_path):
    write_group(tmp_path, "one", {"table": "1"})
    policy = {"overwrite": True, "inputs": [tmp_path / "table"]}
    with pytest.raises(NblibError, match="is an input"):
        write_group(tmp_path, "one", {"table": "2"}, **policy)
    write_group(tmp_path, "one", {}, **policy)
    assert read_outputs(tmp_path) == {"table": "1"}


def test_a_file_recorded_without_a_digest_needs_overwrite(tmp_path):
    (tmp_path / "table").write_text("old")
    (tmp_path / MANIFEST).write_text(json.dumps({"one": {"files": ["table"]}}))
    with pytest.raises(NblibError, match="--overwrite"):
        write_group(tmp_path, "one", {"table": "1"})
    write_group(tmp_path, "one", {"table": "1"}, overwrite=True)
    write_group(tmp_path, "one", {"table": "2"})
    assert read_outputs(tmp_path) == {"table": "2"}


NAMES = st.sampled_from("abc")
STEPS = st.tuples(st.sampled_from(["user", "run", "overwrite"]), st.sets(NAMES))


@settings(max_examples=100)
@given(st.lists(STEPS, max_size=8))
def test_any_sequence_of_runs_and_user_edits_follows_the_policy(steps):
    user_files, run_files = {}, {}
    with TemporaryDirectory() as name:
        path = Path(name)
        for index, (actor, names) in enumerate(steps):
            files = dict.fromkeys(names, f"{actor} {index}")
            if actor == "user":
                for file, text in files.items():
                    (path / file).write_text(text)
                user_files |= files
            elif actor == "run" and names & user_files.keys():
                with pytest.raises(NblibError, match="--overwrite"):
                    write_group(path, "one", files)
            else:
                write_group(path, "one", files, overwrite=actor == "overwrite")
                run_files = files
                user_files = {file: text for file, text in user_files.items() if file not in names}
            assert read_outputs(path) == run_files | user_files
