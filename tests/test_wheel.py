import subprocess

import pytest

from nblib.resources import is_checkout, resource
from tests.installation import copy_checkout, install_package, run_installed
from tests.snapshots import read_tree

pytestmark = pytest.mark.slow

SHIPPED = (
    "_config.yml",
    "_toc.yml",
    "book/*.*",
    "book/_static/*",
    "book/results/**/*.csv",
    "docs/*.md",
    "params/*.yaml",
)


def test_the_wheel_carries_the_book(wheel_target, tmp_path):
    bundle = wheel_target / "nblib" / "_bundle"
    assert is_checkout()
    code = "from nblib.resources import resource; print(resource())"
    assert run_installed(wheel_target, tmp_path, "-c", code).stdout.strip() == str(bundle.resolve())
    for pattern in SHIPPED:
        expected = {path.relative_to(resource()) for path in resource().glob(pattern)}
        assert expected
        assert {path.relative_to(bundle) for path in bundle.glob(pattern)} == expected


def test_a_git_url_installs_the_same_files_as_the_wheel(wheel_target, tmp_path):
    repository = copy_checkout(tmp_path / "repository")
    git = ["git", "-c", "user.name=A", "-c", "user.email=a@example.org"]
    for arguments in (["init", "-q"], ["add", "."], ["commit", "-q", "-m", "First"]):
        subprocess.run([*git, *arguments], cwd=repository, check=True)
    target = install_package(f"git+{repository.as_uri()}", tmp_path / "target")
    installed, expected = (
        {name: data for name, data in read_tree(path / "nblib").items() if ".pyc" not in name}
        for path in (target, wheel_target)
    )
    assert installed.keys() == expected.keys()
    assert installed == expected


def test_an_installed_package_renders_the_book_without_torch(wheel_target, tmp_path):
    done = run_installed(wheel_target, tmp_path, "-X", "importtime", "-m", "nblib", "read")
    messages = [line for line in done.stderr.splitlines() if not line.startswith("import time")]
    assert done.returncode == 0, "\n".join(messages)
    assert " torch\n" not in done.stderr
    assert (tmp_path / "_build" / "read" / "html" / "docs" / "build.html").is_file()


def test_an_installed_package_refuses_to_rewrite_itself(wheel_target, tmp_path):
    done = run_installed(wheel_target, tmp_path, "-m", "nblib", "refresh")
    assert done.returncode == 2
    assert "from a clone" in done.stderr
