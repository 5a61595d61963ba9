import csv
import json
import shutil
import signal
import subprocess
import sys
import threading
from pathlib import Path

import pytest

from nblib.fix.serving import serving
from tests import servers
from tests.servers import completion, error
from tests.snapshots import read_tree

fake = servers.fake
pytestmark = pytest.mark.slow
SPANISH = "La respuesta depende de muchas cosas que conviene explicar con calma."
ENGLISH = "The answer depends on many things that should be explained with care."


def hosted(server, out="out.jsonl", n=4):
    return [
        "bench",
        "fake",
        "--base-url",
        server.url,
        "--language",
        "es",
        "-n",
        str(n),
        "--out",
        out,
    ]


def saved(name="out.jsonl"):
    return [json.loads(line) for line in Path(name).read_bytes().splitlines()]


def in_turn(*answers):
    answers = iter(answers)
    return lambda *_: next(answers)


def overall(stdout, task="monolingual"):
    return [row for row in json.loads(stdout) if row["task"] == task][-1]


def test_a_real_model_says_the_same_served_and_local(nblib, small):
    options = ["--language", "es", "-n", 2, "--max-new-tokens", 10, "--format", "json"]
    with serving(small.folder) as url:
        served = nblib("bench", small.folder, "--base-url", url, *options, "--out", "a.jsonl")
    local = nblib("bench", small.folder, "--device", "cpu", *options, "--out", "b.jsonl")
    assert served[0] == local[0] == 0
    assert served[1] == local[1]
    texts = [[row["completion"].strip() for row in saved(name)] for name in ("a.jsonl", "b.jsonl")]
    assert texts[0] == texts[1]
    assert all(texts[0])


def test_an_edit_is_applied_and_another_models_is_refused(nblib, tiny, tiny_folder):
    from nblib import Edit, generate

    edit = Edit.of(tiny, [(layer, neuron) for layer in range(4) for neuron in range(24)])
    edit.save("half.json")
    options = ["--edit", "half.json", "--language", "es,zh", "-n", 1, "--max-new-tokens", 8]
    assert nblib("bench", tiny.folder, "--device", "cpu", *options, "--out", "out.jsonl")[0] == 0
    prompts, texts = ([row[name] for row in saved()] for name in ("prompt", "completion"))
    assert texts != list(generate(tiny, prompts, 8)["completion"])
    with edit.applied(tiny):
        assert texts == list(generate(tiny, prompts, 8)["completion"])
    assert saved()[0]["model"].endswith(" + half")
    status, _, stderr = nblib("bench", tiny_folder(seed=1), *options, "--out", "other.csv")
    assert (status, "other weights" in stderr) == (2, True)


def test_every_format_reads_back_with_the_same_figures_and_holds_no_formula(nblib, fake):
    texts = [f"={SPANISH}", f"- {SPANISH}\r- {ENGLISH}\r\n", f'\t@a;"b"\0\u2028{SPANISH}', "NA", ""]
    server, printed = fake(in_turn(*texts)), set()
    for out in ("out.csv", "out.json", "out.jsonl"):
        status, stdout, _ = nblib(*hosted(server, out, 5), "--concurrency", 1, "--format", "csv")
        assert status == 0
        printed |= {stdout, nblib("score", out, "--format", "csv")[1]}
    assert len(printed) == 1
    assert [row["completion"] for row in saved()] == texts
    with Path("out.csv").open(newline="", encoding="utf-8-sig") as file:
        cells = [row["completion"] for row in csv.DictReader(file)]
    assert cells == [*(f"'{text}" for text in texts[:3]), "NA", ""]


def test_failures_are_set_aside_and_the_same_command_completes_the_file(nblib, fake):
    server = fake(in_turn(SPANISH, error(500), completion(None, "content_filter"), "", SPANISH))
    command = [*hosted(server), "--concurrency", 1, "--retries", 0, "--format", "json"]
    status, stdout, stderr = nblib(*command)
    assert status == 3
    assert [row["status"] for row in saved()] == ["ok", "failed", "refused", "empty"]
    assert (overall(stdout)["n"], overall(stdout)["lpr"]) == (3, 100)
    assert {row["task"] for row in [*saved(), *json.loads(stdout)]} == {"monolingual"}
    assert "1 of 4 set aside" in stderr
    assert all(f"1 of 4 requests {fate}" in stderr for fate in ("failed", "were refused", "got an"))
    assert nblib("score", "out.jsonl", "--format", "json")[1] == stdout

    status, stdout, _ = nblib(*command)
    assert (status, overall(stdout)["n"], len(server.bodies)) == (0, 4, 5)


def test_a_run_whose_only_request_fails_is_incomplete(nblib, fake):
    server = fake(in_turn(error(500), SPANISH))  # the second answers the test of the server
    status, stdout, stderr = nblib(*hosted(server, n=1), "--retries", 0)
    assert (status, stdout, saved()[0]["status"]) == (3, "", "failed")
    assert "1 of 1 requests failed" in stderr


def test_out_is_replaced_only_when_asked(nblib, fake):
    server = fake(lambda *_: SPANISH)
    nblib(*hosted(server))
    before, server.script = Path("out.jsonl").read_bytes(), lambda *_: ENGLISH
    for change in (["--max-new-tokens", 5], ["--seed", 1], ["--fresh"]):
        status, _, stderr = nblib(*hosted(server), *change)
        assert (status, "--overwrite" in stderr) == (2, True)
    assert Path("out.jsonl").read_bytes() == before
    Path("out.jsonl").write_bytes(before + b'{"note": "mine"}\n')
    assert nblib(*hosted(server))[0] == 2
    assert len(server.bodies) == 4
    assert nblib(*hosted(server), "--fresh", "--overwrite")[0] == 0
    assert {row["completion"] for row in saved()} == {ENGLISH}


def test_a_second_run_with_the_same_out_is_refused_while_the_first_runs(nblib, fake):
    second_runs = []

    def start_second_run(*_):
        command = [sys.executable, "-m", "nblib", *hosted(other), "--overwrite"]
        second_runs.append(subprocess.run(command, capture_output=True, text=True))
        return SPANISH

    other = fake(lambda *_: ENGLISH)
    assert nblib(*hosted(fake(start_second_run), n=1))[0] == 0
    [second] = second_runs
    assert (second.returncode, "Another run is writing" in second.stderr) == (2, True)
    assert (saved()[0]["completion"], other.paths) == (SPANISH, [])
    assert [path.name for path in Path().iterdir()] == ["out.jsonl"]


def test_a_file_created_during_the_run_is_kept_and_no_reply_is_lost(nblib, fake):
    server = fake(lambda *_: Path("out.jsonl").write_text("mine") and SPANISH)
    assert nblib(*hosted(server))[0] == 2
    assert Path("out.jsonl").read_text() == "mine"
    assert (nblib(*hosted(server, "other.jsonl"))[0], len(server.bodies)) == (0, 4)


def test_out_cannot_be_a_file_of_the_model(nblib, tiny):
    model = Path(shutil.copytree(tiny.folder, "own"))
    before = read_tree(model)
    command = ["bench", "own", "--language", "es", "-n", 1, "--max-new-tokens", 2]
    for name in ("config.json", "tokenizer.json", "added_tokens.json", "../own/config.json"):
        status, _, stderr = nblib(*command, "--out", model / name, "--overwrite")
        assert (status, "is an input" in stderr) == (2, True)
    assert read_tree(model) == before
    assert [nblib(*command, "--out", "own/replies.json")[0] for _ in range(2)] == [0, 0]


def test_fresh_with_a_wrong_key_forgets_nothing(nblib, fake):
    server = fake()
    nblib(*hosted(server))
    server.script = lambda *_: error(401)
    assert nblib(*hosted(server, "new.csv"), "--fresh")[0] == 2
    assert nblib(*hosted(server, "new.csv"))[0] == 0


def test_fail_under_and_the_report(nblib, fake):
    server = fake(lambda *_: ENGLISH)
    status, _, stderr = nblib(*hosted(server), "--fail-under", 50, "--report", "report.html")
    assert (status, "lpr is 0.00, under 50" in stderr) == (1, True)
    assert "explained with care" in Path("report.html").read_text()


def test_a_set_gives_held_out_prompts_and_a_file_gives_all(nblib, fake, caplog):
    server = fake()
    nblib(*hosted(server, n=2), "--task", "both")
    found = [(row["task"], row["split"]) for row in saved()]
    assert found == [("monolingual", "test")] * 2 + [("crosslingual", "test")] * 2
    lines = ["prompt,language,task", "Hola,es,", "Adiós,es,", "Say it in Korean,ko,crosslingual"]
    Path("mine.csv").write_text("\n".join([*lines, ",es,"]), encoding="utf-8")
    nblib("bench", f"fake@{server.url}", "--prompts", "mine.csv", "--out", "mine.jsonl")
    assert sorted(row["language"] for row in saved("mine.jsonl")) == ["es", "es", "ko"]
    assert caplog.text.count("no prompt at line 5") == 1
    options = ["--prompts", "mine.csv", "--language", "ko", "--out", "ko.jsonl"]
    nblib("bench", f"fake@{server.url}", *options)
    assert [row["task"] for row in saved("ko.jsonl")] == ["crosslingual"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--out", "out.xlsx"], ".csv, .jsonl or .json"),
        (["--out", "mine.csv/out.csv"], "Cannot write"),
        (["--out", "mine.csv"], "--overwrite"),
        (["--out", "mine.csv", "--prompts", "mine.csv", "--overwrite"], "an input"),
        (["--report", "report.txt"], ".html"),
        (["--edit", "edit.json"], "--edit is for a local model"),
        (["--language", "th"], "no prompts in th"),
        (["--language", "en", "--task", "crosslingual"], "no prompts in en"),
        (["--detector-model", "absent.bin"], "absent.bin"),
        (["--extra-body", "[1]"], "JSON object"),
        (["--top-p", "0.5"], "--temperature"),
    ],
)
def test_bad_options_are_refused_before_any_request(nblib, fake, arguments, message):
    server = fake()
    Path("mine.csv").write_text("prompt\nHola\n")
    status, _, stderr = nblib(*hosted(server), *arguments)
    assert (status, server.paths) == (2, [])
    assert message in stderr
    assert [path.name for path in Path().iterdir()] == ["mine.csv"]


def test_the_environment_alone_names_no_endpoint(nblib, fake, monkeypatch, tiny):
    server = fake()
    monkeypatch.setenv("OPENAI_BASE_URL", server.url)
    command = ["bench", tiny.folder, "--language", "es", "-n", 1, "--max-new-tokens", 2]
    assert nblib(*command, "--out", "out.csv")[0] == 0
    assert "for an endpoint" in nblib(*command, "--out", "other.csv", "--fresh")[2]
    assert server.paths == []


@pytest.mark.parametrize(("stop", "asked_twice"), [(signal.SIGINT, 0), (signal.SIGKILL, 1)])
def test_a_stopped_run_resumes(nblib, fake, stop, asked_twice):
    reached, release = threading.Event(), threading.Event()

    def script(*_):
        if len(server.bodies) == 3:
            reached.set()
            release.wait()
        return SPANISH

    server = fake(script)
    command = [*hosted(server, n=6), "--concurrency", "1"]
    # A shell's background job ignores SIGINT, and would hand that on.
    code = (
        "import signal, nblib.cli; signal.signal(signal.SIGINT, signal.default_int_handler);"
        "nblib.cli.main()"
    )
    with subprocess.Popen([sys.executable, "-c", code, *command], stderr=subprocess.PIPE) as run:
        assert reached.wait(300)
        run.send_signal(stop)
        any(b"Saving the replies" in line for line in run.stderr)
        release.set()
        assert b"Traceback" not in run.stderr.read()
    assert (len(server.bodies), Path("out.jsonl").exists()) == (3, False)
    assert nblib(*command)[0] == 0
    assert (len(saved()), len(server.bodies)) == (6, 6 + asked_twice)


def test_an_endpoint_needs_no_torch(nblib, fake):
    code = "import atexit, sys, nblib.cli; atexit.register(lambda: print(*sys.modules));"
    command = [sys.executable, "-c", f"{code} nblib.cli.main()", *hosted(fake())]
    loaded = set(subprocess.check_output(command, text=True).split())
    assert "openai" in loaded
    assert not {"torch", "transformers"} & loaded
