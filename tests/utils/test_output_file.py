import os
import shutil

import pytest

from nblib.errors import NblibError
from nblib.utils.output_file import OutputFile
from nblib.utils.output_policy import OutputPolicy
from tests.snapshots import read_tree


def write_file(path, content, writer="one", **policy):
    OutputFile(path, OutputPolicy(**policy), writer).write(content)


def test_only_the_same_writer_replaces_an_unchanged_file(tmp_path):
    path = tmp_path / "out"
    write_file(path, b"1")
    write_file(path, b"2")
    with pytest.raises(NblibError, match="another run"):
        write_file(path, b"3", "two")
    path.write_bytes(b"2, annotated")
    with pytest.raises(NblibError, match="has changed"):
        write_file(path, b"3")
    assert read_tree(tmp_path) == {"out": b"2, annotated"}
    write_file(path, b"3", "two", overwrite=True)
    assert read_tree(tmp_path) == {"out": b"3"}


def test_a_copy_of_an_output_belongs_to_the_user(tmp_path):
    write_file(tmp_path / "out", b"1")
    with pytest.raises(NblibError, match="already exists"):
        write_file(shutil.copy(tmp_path / "out", tmp_path / "archive"), b"2")


@pytest.mark.parametrize("make_link", [os.symlink, os.link])
def test_a_link_to_an_input_is_refused(tmp_path, make_link):
    (tmp_path / "input").write_text("mine")
    make_link(tmp_path / "input", tmp_path / "out")
    with pytest.raises(NblibError, match="is an input"):
        write_file(tmp_path / "out", b"1", overwrite=True, inputs=[tmp_path / "input"])
    assert (tmp_path / "out").read_text() == "mine"


def test_replacing_keeps_a_symbolic_link_and_the_permissions(tmp_path):
    (tmp_path / "link").symlink_to("target")
    write_file(tmp_path / "link", b"1")
    (tmp_path / "target").chmod(0o600)
    write_file(tmp_path / "link", b"2")
    assert (tmp_path / "link").is_symlink() and (tmp_path / "target").read_bytes() == b"2"
    assert (tmp_path / "target").stat().st_mode & 0o777 == 0o600


def test_overwrite_does_not_replace_a_directory(tmp_path):
    with pytest.raises(NblibError, match="not a regular file"):
        write_file(tmp_path, b"1", overwrite=True)


def test_an_unwritable_cache_loses_only_the_record(tmp_path, monkeypatch):
    (tmp_path / "file").touch()
    monkeypatch.setenv("NBLIB_CACHE", str(tmp_path / "file" / "cache"))
    write_file(tmp_path / "out", b"1")
    with pytest.raises(NblibError, match="--overwrite"):
        write_file(tmp_path / "out", b"2")
    assert (tmp_path / "out").read_bytes() == b"1"
