"""The package as a user installs it: from a wheel, outside the checkout."""

import os
import shutil
import subprocess
import sys

import pytest

from nblib.resources import resource


def run_uv(*arguments):
    subprocess.run([sys.executable, "-m", "uv", "--quiet", *arguments], check=True)


def install_package(requirement, target):
    run_uv("pip", "install", "--no-deps", "--target", target, requirement)
    return target


def run_installed(target, directory, *arguments, environment=os.environ):
    """Run Python in ``directory``, with the package in ``target`` ahead of the checkout."""
    return subprocess.run(
        [sys.executable, *arguments],
        cwd=directory,
        env={**environment, "PYTHONPATH": str(target)},
        capture_output=True,
        text=True,
    )


def copy_checkout(destination):
    """Copy the working tree's files, without those that git ignores."""
    command = ["git", "ls-files", "-z", "--cached", "--others", "--exclude-standard"]
    for name in subprocess.check_output(command, cwd=resource(), text=True).split("\0"):
        if resource(name).is_file():
            (destination / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(resource(name), destination / name)
    return destination


@pytest.fixture(scope="session")
def wheel_target(tmp_path_factory):
    """The directory in which a wheel of the working tree is installed."""
    directory = tmp_path_factory.mktemp("wheel")
    run_uv("build", "--wheel", "--out-dir", directory, resource())
    return install_package(next(directory.glob("*.whl")), directory / "target")
