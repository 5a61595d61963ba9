import subprocess
import sys
from pathlib import Path

import pytest

from nblib.builder.output import lock_build_directory
from nblib.cli import main


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["--set", "n_neurons"], "KEY=VALUE"),
        (["--set", "n_nuerons=5"], "Did you mean `n_neurons`"),
        (["--params", "laptpo"], "laptop"),
        (["--only", "nowhere"], "no chapter 'nowhere'"),
    ],
)
def test_bad_options_get_a_message_and_status_2(arguments, message, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(sys, "argv", ["nblib", "build", *arguments])
    with pytest.raises(SystemExit, match="2"):
        main()
    assert message in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == []


def test_a_build_does_not_replace_a_table_that_is_its_input(nblib):
    Path("prompts.csv").write_text("prompt\nHola\n")
    with lock_build_directory(Path("out")) as directory:
        directory.replace("07_editing", {"results/prompts.csv": Path("prompts.csv")})
    options = ["--set", "prompts=out/results/prompts.csv", "--out", "out", "--overwrite"]
    status, _, stderr = nblib("build", *options)
    assert (status, "prompts.csv is an input" in stderr) == (2, True)


def test_the_command_starts_without_heavy_libraries():
    code = "import sys, nblib.cli; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"torch", "pandas", "numpy", "pydantic", "sphinx", "papermill"} & set(loaded)
