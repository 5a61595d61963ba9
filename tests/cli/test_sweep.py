import socket
import sys
from pathlib import Path

import dask
import pytest

from nblib.builder.output import lock_build_directory
from nblib.cli import main
from nblib.cli.build import check_study
from nblib.utils.output_policy import OutputPolicy


@pytest.fixture
def refusal(tmp_path, monkeypatch, capsys):
    """Runs the command in an empty folder, and returns the message that it ends with."""
    monkeypatch.chdir(tmp_path)

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["nblib", "sweep", *arguments])
        with pytest.raises(SystemExit, match="2"):
            main()
        return capsys.readouterr().err

    return run


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("--over seed", "KEY=A,B"),
        ("--over seed=", "empty value"),
        ("--over seed=1,2,", "empty value"),
        ("--over languages=[es,zh", "unmatched bracket"),
        ("--over languages=es,zh]", "unmatched bracket"),
        ("--over n_neurons=[10,30]", "not a list"),
        ("--over n_nuerons=10,30", "Error: Bad parameters:\n- `n_nuerons` is not a parameter"),
        ("--over n_neurons=10,0", "With n_neurons=0:"),
        ("--over seed=1 --over seed=2", "given twice"),
        ("--over seed=1,2 --set seed=3", "given twice"),
        ("--over seed=1,2,3 --limit 2", "--limit 3"),
        ("--over seed=1,2 --params laptpo", "no profile"),
        ("--over seed=1,2 --only nowhere", "no chapter 'nowhere'"),
        ("--over seed=1,2 --only index", "keeps a table"),
        ("--over seed=1,2 --jobs 0", "Invalid value"),
        ("--over seed=1,2 --scheduler=", "address"),
        ("--over seed=1,2 --scheduler nonsense://127.0.0.1:1", "No Dask scheduler"),
    ],
)
def test_bad_options_get_a_message_and_write_nothing(arguments, message, refusal):
    assert message in refusal(*arguments.split())
    assert list(Path().iterdir()) == []


def test_a_missing_extra_is_named(refusal, monkeypatch):
    monkeypatch.setitem(sys.modules, "distributed", None)
    assert "'.[cluster]'" in refusal("--over", "seed=1,2", "--scheduler", "127.0.0.1:1")


@pytest.mark.slow
@pytest.mark.parametrize("listens", [False, True])
def test_a_scheduler_that_does_not_answer_is_named(listens, refusal):
    with socket.socket() as port, dask.config.set({"distributed.comm.timeouts.connect": "0.3s"}):
        port.bind(("127.0.0.1", 0))
        if listens:
            port.listen()
        address = f"tcp://127.0.0.1:{port.getsockname()[1]}"
        message = refusal("--over", "seed=1,2", "--scheduler", address)
    assert f"No Dask scheduler answers at {address}" in message
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize("name", ["sweep.csv", "results/a.csv", "runs/seed=2/results/a.csv"])
def test_the_users_files_stop_a_sweep_before_it_begins(name, refusal):
    mine = Path("out", name)
    mine.parent.mkdir(parents=True)
    mine.write_text("mine")
    assert "add --overwrite" in refusal("--over", "seed=1,2", "--out", "out")
    assert mine.read_text() == "mine"
    assert list(Path().rglob("*.log")) == []


def test_a_folder_that_is_busy_or_holds_a_build_is_refused(refusal):
    with lock_build_directory(Path("_build/smoke-by-seed-top_k")) as folder:
        arguments = ["--params", "smoke", "--over", "seed=1,2", "--over", "top_k=5"]
        assert "Another run is writing" in refusal(*arguments)
        folder.replace("07_editing", {})
    assert "holds a build, not a sweep" in refusal(*arguments)


def test_every_option_reaches_the_sweep(monkeypatch):
    calls = []
    monkeypatch.setattr("nblib.builder.sweep.run_sweep", lambda *a, **k: calls.append((a, k)))
    line = "nblib sweep --params smoke --over seed=1,2 --set top_k=5 --only 7 --out there --site "
    line += "--resume --scheduler 127.0.0.1:1 --jobs 3 --threads 4 --overwrite"
    monkeypatch.setattr(sys, "argv", line.split())
    with pytest.raises(SystemExit, match="0"):
        main()
    [((_, runs, *rest), options)] = calls
    assert [(r.params.seed, r.params.top_k, r.params.n_test) for r in runs] == [
        (1, 5, 8),
        (2, 5, 8),
    ]
    assert rest == [Path("there"), ["7"], check_study]
    assert options == {
        "site": True,
        "resume": True,
        "scheduler": "127.0.0.1:1",
        "jobs": 3,
        "threads": 4,
        "policy": OutputPolicy(overwrite=True, inputs=[]),
    }
