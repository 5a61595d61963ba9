"""The state of the git clone, for the commands that rewrite its files."""

import subprocess
from pathlib import Path

from nblib.errors import NblibError
from nblib.utils.output_file import OutputFile
from nblib.utils.output_policy import OutputPolicy


def current_commit(root: Path) -> str:
    """The commit that ``root`` is at. Its code and parameters must be as they were committed."""

    def git(*arguments: str) -> str:
        done = subprocess.run(["git", "-C", root, *arguments], capture_output=True, text=True)
        if done.returncode:
            raise NblibError(f"Publishing needs a git clone: {done.stderr.strip()}")
        return done.stdout.strip()

    if changed := git("status", "--porcelain", "--", "nblib", "params", "book/*.py"):
        raise NblibError(f"Commit these first, so that the run can be repeated:\n{changed}")
    return git("rev-parse", "HEAD")


def is_committed(path: Path) -> bool:
    """Whether git's HEAD has this file with its present content."""
    status = ["git", "-C", str(path.parent), "status", "--porcelain", "--ignored", "--", path.name]
    process = subprocess.run(status, capture_output=True)
    return not (process.returncode or process.stdout)


def make_tracked_file(path: Path, policy: OutputPolicy) -> OutputFile:
    """An output in the repository, whose committed content may be replaced."""
    return OutputFile(path, policy, is_recoverable=is_committed)
