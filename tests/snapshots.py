"""Compare a directory before and after a command."""


def read_tree(directory):
    """The content of every file under ``directory``, by relative path."""
    paths = filter(lambda path: path.is_file(), directory.rglob("*"))
    return {path.relative_to(directory).as_posix(): path.read_bytes() for path in paths}
