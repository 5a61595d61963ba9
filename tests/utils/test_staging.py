import errno
import signal
import subprocess
import sys
from contextlib import contextmanager

import pytest

from nblib.utils.staging import write_atomically
from tests.snapshots import read_tree

WRITER = """
import pathlib, sys
from nblib.utils.staging import write_atomically
with write_atomically(pathlib.Path(sys.argv[1])) as temporary:
    temporary.write_text("child")
    print(flush=True)
    input()
"""


@contextmanager
def start_paused_writer(path):
    command = [sys.executable, "-c", WRITER, path]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        yield process


def write_text(path, text):
    with write_atomically(path) as temporary:
        temporary.write_text(text)


def test_a_failed_write_changes_nothing(tmp_path):
    write_text(tmp_path / "out", "old")
    with pytest.raises(ZeroDivisionError), write_atomically(tmp_path / "out") as temporary:
        temporary.write_text("half")
        raise ZeroDivisionError
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("out", "old")]
    assert signal.getsignal(signal.SIGTERM) == signal.SIG_DFL


def test_a_failed_copy_names_the_destination(tmp_path):
    with pytest.raises(OSError) as caught, write_atomically(tmp_path / "out"):
        raise OSError(errno.ENOSPC, "No space left on device", "source", None, "copy")
    assert caught.value.filename == str(tmp_path)


def test_sigterm_deletes_the_staging_directory(tmp_path):
    with start_paused_writer(tmp_path / "out") as process:
        process.terminate()
        assert process.wait() == 128 + signal.SIGTERM
    assert list(tmp_path.iterdir()) == []


def test_the_next_write_deletes_only_a_killed_writers_staging_directory(tmp_path):
    (tmp_path / ".writing-notes").mkdir()
    with start_paused_writer(tmp_path / "live") as live:
        with start_paused_writer(tmp_path / "killed") as killed:
            killed.kill()
        assert len(list(tmp_path.iterdir())) == 3
        write_text(tmp_path / "next", "parent")
        live.communicate(b"\n")
    assert read_tree(tmp_path) == {"live": b"child", "next": b"parent"}
    assert [path.name for path in tmp_path.glob(".*")] == [".writing-notes"]
