"""Note every cache entry, model and public file that a chapter asks for.

A teacher's cache may hold much else, private prompts included. So a chapter runs against it in a
kernel that keeps this list, and a workshop gets only what is listed.
"""

import json
from collections.abc import Callable
from functools import wraps
from pathlib import Path
from typing import Any, NamedTuple


class Use(NamedTuple):
    """Something that a chapter asked for.

    Attributes:
        kind: `entry`, `model` or `data`.
        path: Where it is, or would be.
        name: The entry's kind, the model's name, or the public file's.
        revision: A model's revision, if one was named.
    """

    kind: str
    path: str
    name: str
    revision: str = ""


def recording_statement(log: Path) -> str:
    """What a kernel must run before it imports anything else of nblib."""
    return f"__import__('importlib').import_module({__name__!r}).start({str(log)!r})"


def start(log: str) -> None:
    """From now on, list each use in the file ``log``."""
    from nblib import cache
    from nblib.data import downloads

    def recorded(kind: str, gate: Callable[..., Path]) -> Any:
        @wraps(gate)
        def wrapper(name: str, *arguments: Any, **options: Any) -> Path:
            path = gate(name, *arguments, **options)
            revision = arguments[0] if kind == "model" and arguments else options.get("revision")
            with Path(log).open("a") as file:
                print(json.dumps(Use(kind, str(path.absolute()), name, revision or "")), file=file)
            return path

        return wrapper

    cache.entry_path = recorded("entry", cache.entry_path)
    downloads.fetch = recorded("data", downloads.fetch)
    from nblib.models import checkpoint

    checkpoint.locate = recorded("model", checkpoint.locate)
    Path(log).touch()  # last, so that a list which exists is a whole one


def read_uses(log: Path) -> list[Use]:
    """What a kernel listed, each use once."""
    return [Use(*json.loads(line)) for line in dict.fromkeys(log.read_text().splitlines())]
