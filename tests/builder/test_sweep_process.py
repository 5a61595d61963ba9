import os
import pickle
import signal
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import psutil
import pytest

from nblib.builder.output import lock_build_directory
from nblib.builder.sweep_executors import run_environment, thread_share
from nblib.builder.sweep_process import Setting, call_apart
from nblib.errors import NblibError


@pytest.mark.parametrize(
    ("call", "message", "logged"),
    [
        (partial(divmod, 1, 0), "status 1. See", "ZeroDivisionError"),
        (partial(signal.raise_signal, signal.SIGKILL), "killed, perhaps for lack of memory", ""),
    ],
)
def test_a_crash_becomes_an_error_that_names_the_log(call, message, logged, tmp_path):
    with pytest.raises(NblibError, match=message):
        call_apart(pickle.dumps(call), tmp_path / "log", Setting(tmp_path, {}, tmp_path))
    assert logged in (tmp_path / "log").read_text()


def test_a_worker_that_does_not_share_the_folder_says_so_and_writes_nothing(tmp_path):
    setting = Setting(tmp_path, {}, tmp_path / "out" / "token")
    with pytest.raises(NblibError, match="must share"):
        call_apart(pickle.dumps(os.getcwd), tmp_path / "out" / "log", setting)
    assert list(tmp_path.iterdir()) == []


def test_a_retry_waits_for_the_folder_and_then_sees_what_the_orphan_wrote(tmp_path, caplog):
    def retry():
        with lock_build_directory(tmp_path, wait=True) as folder:
            return list(folder.records)

    with ThreadPoolExecutor(1) as pool, lock_build_directory(tmp_path) as folder:
        waiting = pool.submit(retry)
        while not waiting.done() and "Waiting" not in caplog.text:
            pass
        folder.replace("orphan", {})
    assert waiting.result() == ["orphan"]


def test_runs_share_out_the_cores_that_this_process_may_use(monkeypatch):
    monkeypatch.setattr(psutil, "cpu_count", lambda logical: 64)
    monkeypatch.setattr(os, "process_cpu_count", lambda: 8)
    monkeypatch.delenv("OMP_NUM_THREADS", raising=False)
    assert [thread_share(jobs) for jobs in (1, 2, 3, 20)] == [None, 4, 2, 1]
    monkeypatch.setenv("OMP_NUM_THREADS", "6")
    assert thread_share(2) is None


def test_folders_travel_to_workers_and_keys_do_not(monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("NBLIB_CACHE", "here")
    monkeypatch.delenv("NBLIB_DATA", raising=False)
    monkeypatch.setenv("OPENAI_API_KEY", "made-up")
    assert run_environment(None) == {"NBLIB_CACHE": str(tmp_path / "here")}
