import os
import subprocess
import sys
import time

import pytest

from nblib import cache
from nblib.errors import NblibError

TWO_DAYS = 2 * 24 * 60 * 60


def test_a_failed_write_leaves_the_old_entry_and_no_litter(cache_folder):
    path = cache_folder / "entry.json"
    path.write_text("old")
    with pytest.raises(ZeroDivisionError), cache.replacing(path) as temporary:
        temporary.write_text("half")
        raise ZeroDivisionError
    assert [(p.name, p.read_text()) for p in cache_folder.iterdir()] == [("entry.json", "old")]


def test_readers_see_whole_entries_while_writers_race_and_are_killed():
    script = """
import sys
from nblib import cache
for round in range(5000):
    cache.write_json("race", 0, [sys.argv[1]] * 20000)
    if not round: print(flush=True)
"""
    writers = [
        subprocess.Popen([sys.executable, "-c", script, name], stdout=subprocess.PIPE)
        for name in "ab"
    ]
    whole = (["a"] * 20000, ["b"] * 20000)
    try:
        for writer in writers:
            writer.stdout.readline()
        assert all(cache.read_json("race", 0) in whole for _ in range(100))
    finally:
        for writer in writers:
            writer.kill()
            writer.communicate()
    assert cache.read_json("race", 0) in whole


def test_two_processes_that_share_the_cache_agree_and_leave_one_entry_a_key(cache_folder):
    script = """
from nblib import cache
print(flush=True)
input()
for key in range(200):
    assert cache.remember("shared", key, lambda: [key] * 500) == [key] * 500
"""
    command, pipes = [sys.executable, "-c", script], subprocess.PIPE
    workers = [subprocess.Popen(command, stdin=pipes, stdout=pipes, bufsize=0) for _ in range(2)]
    for worker in workers:
        worker.stdout.readline()
    for worker in workers:
        worker.stdin.write(b"\n")
    for worker in workers:
        worker.communicate()
    assert [worker.returncode for worker in workers] == [0, 0]
    assert all(cache.read_json("shared", key) == [key] * 500 for key in range(200))
    assert len(list((cache_folder / "shared").iterdir())) == 200


def test_a_writer_killed_midway_leaves_no_entry_and_its_litter_goes_after_a_day(cache_folder):
    script = """
from nblib import cache
with cache.replacing(cache.entry_path("kind", "file", ".json")) as file:
    with cache.replacing(cache.entry_path("kind", "folder")) as folder:
        file.write_text("[1]")
        folder.mkdir()
        (folder / "weights").write_text("half")
        print(flush=True)
        input()
"""
    command, pipes = [sys.executable, "-c", script], subprocess.PIPE
    with subprocess.Popen(command, stdin=pipes, stdout=pipes) as writer:
        writer.stdout.readline()
        writer.kill()
    litter = list((cache_folder / "kind").iterdir())
    assert len(litter) == 2
    assert not cache.entry_path("kind", "folder").exists()
    assert cache.remember("kind", "file", lambda: [1, 2]) == [1, 2]
    assert all(path.exists() for path in litter)  # for all that anyone knows, it is still writing

    for path in (cache_folder / "kind").iterdir():
        os.utime(path, (time.time() - TWO_DAYS,) * 2)
    later = "from nblib import cache; cache.write_json('kind', 'other', 0)"
    subprocess.run([sys.executable, "-c", later], check=True)
    assert not any(path.exists() for path in litter)
    assert cache.read_json("kind", "file") == [1, 2]


def test_a_writer_that_could_have_been_taken_for_dead_stores_nothing(cache_folder, monkeypatch):
    woken = time.time() + TWO_DAYS
    entry = cache.entry_path("kind", "key")
    with pytest.raises(NblibError, match="over a day"), cache.replacing(entry) as temporary:
        temporary.mkdir()
        monkeypatch.setattr(time, "time", lambda: woken)
    assert list(entry.parent.iterdir()) == []


@pytest.mark.parametrize("content", [b"", b"[1, ", b"\0" * 7, b"\xff\xff"])
def test_a_damaged_entry_is_a_miss(content):
    cache.write_json("kind", 0, "old")
    cache.entry_path("kind", 0, ".json").write_bytes(content)
    assert cache.remember("kind", 0, lambda: "new") == "new"
