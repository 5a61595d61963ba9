"""A workshop's folder. Students work in it, so a file that has changed is kept, by default."""

import json
import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from nblib.builder.console import tell
from nblib.cache import digest_bytes
from nblib.errors import NblibError
from nblib.exercises.offline import HUB, RECORD
from nblib.progress import track
from nblib.utils.locking import lock_output
from nblib.utils.output_policy import OutputExistsError, OutputPolicy, is_unchanged
from nblib.utils.staging import create_staging_directory, write_atomically

_LOCK = "offline/.lock"
_ELSEWHERE = "Choose a new folder."


class WorkshopFolder:
    """The folder, and its record of how it was made.

    Attributes:
        path: Where it is.
        chapters: For each finished chapter, the facts that `finish` was given.
    """

    def __init__(self, path: Path, recipe: Mapping[str, Any], policy: OutputPolicy) -> None:
        self.path, self._policy = path, policy
        self._record: dict[str, Any] = {"recipe": recipe, "chapters": {}, "written": {}}
        if (path / RECORD).exists():
            try:
                earlier = json.loads((path / RECORD).read_bytes())
                self._record = {key: earlier[key] for key in self._record}
            except ValueError, KeyError, TypeError:
                raise NblibError(f"{path / RECORD} is damaged. {_ELSEWHERE}") from None
        made = self._record["recipe"]
        if changed := [key for key in recipe if made.get(key) != recipe[key]]:
            raise NblibError(
                f"The workshop in {path} was made with another {', '.join(changed)}, and its "
                "notebooks depend on that. Give the same parameters and files, or a new folder."
            )
        self.chapters: dict[str, dict[str, Any]] = self._record["chapters"]
        self._save()

    def write(self, name: str, content: str) -> None:
        """Write a file that people may edit, unless the policy keeps the one that is there."""
        target, written = self.path / name, self._record["written"].setdefault(name, [])
        try:
            self._policy.check(target, written)
        except OutputExistsError:
            tell(f"Kept {target}, which has someone's changes. --overwrite replaces it.")
            return
        # Recording first means that a killed run leaves no file that looks like a student's.
        written.append(digest_bytes(content.encode()))
        self._save()
        with write_atomically(target) as temporary:
            temporary.write_bytes(content.encode())

    def needs_writing(self, name: str) -> bool:
        """Whether a recorded file is missing, or has changed and --overwrite is to restore it."""
        target, written = self.path / name, self._record["written"].get(name)
        if self._policy.overwrite and written:
            return not is_unchanged(target, written)
        return not target.exists()

    def add(self, files: Mapping[str, Path | bytes]) -> None:
        """Copy in whichever of these files are missing. Links become real files."""
        for name, source in files.items():
            target = self.path / name
            if isinstance(source, bytes) and target.exists() and target.read_bytes() != source:
                raise NblibError(
                    f"{name.removeprefix(f'{HUB}/')} has moved to another commit since the "
                    f"workshop in {self.path} was begun. {_ELSEWHERE}"
                )
        missing = [name for name in files if not (self.path / name).exists()]
        with create_staging_directory(self.path) as staging:
            for name in track(missing, "Copying files"):
                if isinstance(source := files[name], bytes):
                    (staging / "copy").write_bytes(source)
                else:
                    shutil.copyfile(source, staging / "copy")
                (self.path / name).parent.mkdir(parents=True, exist_ok=True)
                (staging / "copy").replace(self.path / name)

    def finish(self, chapter: str, **facts: Any) -> None:
        """Record that a chapter is done, with JSON-able facts about it."""
        self.chapters[chapter] = facts
        self._save()

    def _save(self) -> None:
        with write_atomically(self.path / RECORD) as temporary:
            temporary.write_text(json.dumps(self._record))


def check_folder(path: Path) -> None:
    """Refuse a folder that holds anything but a workshop."""
    if path.is_file():
        raise NblibError(f"{path} is a file. {_ELSEWHERE}")
    # A run that was killed at its very start leaves only these.
    ours = {path / _LOCK, (path / _LOCK).parent}
    if not (path / RECORD).exists() and any(found not in ours for found in path.rglob("*")):
        raise NblibError(f"{path} is neither empty nor a workshop. {_ELSEWHERE}")


@contextmanager
def opened(
    path: Path, recipe: Mapping[str, Any], policy: OutputPolicy = OutputPolicy()
) -> Iterator[WorkshopFolder]:
    """Open a folder for one run at a time. ``recipe`` is what an earlier run must have shared."""
    check_folder(path)
    with lock_output(path, path / _LOCK):
        yield WorkshopFolder(path, recipe, policy)
