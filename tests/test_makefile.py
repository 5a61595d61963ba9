"""The set-up that make does in a fresh checkout."""

import os
import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.installation import copy_checkout

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("make"), reason="needs make")]


def run_make(directory, *arguments, **variables):
    environment = {name: value for name, value in os.environ.items() if "MAKE" not in name}
    command = [shutil.which("make"), "--silent", *arguments]
    return subprocess.run(
        command, cwd=directory, env=environment | variables, capture_output=True, text=True
    )


def test_make_read_replaces_an_old_environment_and_installs_no_torch(tmp_path):
    checkout = copy_checkout(tmp_path / "a checkout")
    (checkout / ".venv").mkdir()
    (checkout / ".venv" / "pyvenv.cfg").write_text("version = 3.11.7\n")
    process = run_make(checkout, "read")
    assert process.returncode == 0, process.stderr
    assert (checkout / "_build" / "read" / "html" / "book" / "07_editing.html").is_file()
    packages = {path.name for path in checkout.glob(".venv/lib/*/site-packages/*")}
    assert "sphinx" in packages and not {"torch", "transformers", "lingua"} & packages


def test_a_missing_python_gets_one_line_of_advice(tmp_path):
    search_path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
    variables = {"PATH": search_path, "UV_PYTHON_DOWNLOADS": "never"}
    process = run_make(copy_checkout(tmp_path), "book", "PYTHON=/absent/python", **variables)
    advice, make_status = process.stderr.splitlines()
    assert advice.startswith("Install Python 3.14") and "Error 2" in make_status
    assert not (tmp_path / ".venv").exists()


def test_a_machine_with_neither_uv_nor_python_gets_one_line_of_advice(tmp_path):
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / "cat").symlink_to(shutil.which("cat"))
    process = run_make(copy_checkout(tmp_path / "checkout"), "book", PATH=str(tmp_path / "bin"))
    advice, make_status = process.stderr.splitlines()
    assert advice.startswith("Install uv") and "Error 2" in make_status
