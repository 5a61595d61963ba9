"""Status 1 is a verdict, so no error may give it."""

import os
import subprocess
import sys
from pathlib import Path

import pytest

from tests import servers
from tests.snapshots import read_tree

fake = servers.fake
SCORE = ["score", "log.csv", "--language", "es", "--metrics", "lpr"]


class RustPanic(BaseException):
    pass


@pytest.fixture(autouse=True)
def log(nblib):
    Path("log.csv").write_text("reply\nLa respuesta depende de muchas cosas distintas.\n")


def run_in_subprocess(*arguments, setup="pass", stdout=subprocess.DEVNULL):
    command = [sys.executable, "-c", f"{setup}; import nblib.cli; nblib.cli.main()", *arguments]
    environment = os.environ | {"PYTHONUNBUFFERED": ""}
    process = subprocess.run(
        command, stdout=stdout, stderr=subprocess.PIPE, text=True, env=environment
    )
    assert "Traceback" not in process.stderr
    return process.returncode, process.stderr


@pytest.mark.parametrize(
    ("error", "message"),
    [
        (KeyError("column"), "KeyError: 'column'. Set NBLIB_TRACEBACK=1"),
        (EOFError("truncated"), "EOFError: truncated"),
        (MemoryError(), "Out of memory"),
        (RustPanic("index"), "RustPanic: index"),
        (ValueError("Bearer sk-0123456789abc"), "Bearer [key]."),
    ],
)
def test_an_unexpected_exception_gets_a_message(nblib, monkeypatch, error, message):
    def raise_error(*_):
        raise error

    monkeypatch.setenv("NBLIB_KEY_EXAMPLE_ORG", "sk-0123456789abcdef")
    monkeypatch.setattr("nblib.measure.metrics.score_records", raise_error)
    status, _, stderr = nblib(*SCORE)
    assert (status, message in stderr, "Traceback" in stderr) == (2, True, False)
    monkeypatch.setenv("NBLIB_TRACEBACK", "1")
    status, _, stderr = nblib(*SCORE)
    assert (status, "in raise_error" in stderr, "sk-0123" in stderr) == (2, True, False)


@pytest.mark.slow
def test_a_write_past_the_space_limit_keeps_the_earlier_report(nblib, tmp_path):
    assert nblib(*SCORE, "--report", "report.html")[0] == 0
    before = read_tree(tmp_path)
    limit = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (100, 100))"
    status, stderr = run_in_subprocess(*SCORE, "--report", "report.html", setup=limit)
    assert (status, f"{tmp_path}. Free some disk space" in stderr) == (2, True)
    assert read_tree(tmp_path) == before


@pytest.mark.slow
@pytest.mark.skipif(not Path("/dev/full").exists(), reason="needs /dev/full")
def test_a_full_or_closed_stdout():
    with Path("/dev/full").open("w") as stdout:
        status, stderr = run_in_subprocess(*SCORE, stdout=stdout)
    assert (status, "No space left" in stderr) == (2, True)
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer) as stdout:
        assert run_in_subprocess(*SCORE, stdout=stdout) == (2, "Error: Broken pipe.\n")


@pytest.mark.slow
def test_an_unwritable_cache_is_reported_before_the_work(nblib, fake, tiny, monkeypatch):
    server = fake()
    monkeypatch.setenv("NBLIB_CACHE", "log.csv/cache")
    for command in (
        ["bench", f"fake@{server.url}", "--out", "out.csv"],
        ["fix", tiny.folder, "--language", "es", "--out", "fixed"],
        ["build", "--params", "smoke"],
    ):
        status, _, stderr = nblib(*command)
        assert (status, "Set NBLIB_CACHE to a writable" in stderr) == (2, True), stderr
    assert server.paths == []
