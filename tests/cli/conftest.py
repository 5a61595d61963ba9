import sys

import pytest

from nblib.cli import main
from nblib.resources import resource


@pytest.fixture
def nblib(tmp_path, monkeypatch, capsys):
    """Run the command in an empty directory, and return its status, stdout and stderr."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("PYTHONPATH", str(resource()))

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["nblib", *map(str, arguments)])
        with pytest.raises(SystemExit) as caught:
            main()
        return caught.value.code, *capsys.readouterr()

    return run
