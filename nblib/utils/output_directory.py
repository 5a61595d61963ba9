"""An output directory with a manifest: a JSON file that records the digest of each written file."""

import json
import shutil
from collections.abc import Collection, Iterable, Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any, Self

from nblib.cache import hash_file
from nblib.errors import NblibError
from nblib.utils.locking import lock_output
from nblib.utils.output_policy import OutputPolicy, is_unchanged
from nblib.utils.staging import create_staging_directory, remove_abandoned_staging


class OutputDirectory:
    """A directory that a command writes under an `OutputPolicy`, one group of files at a time.

    Attributes:
        path: The directory.
        manifest_path: Its manifest.
        policy: What the command may replace.
        records: For each group, such as a chapter: its `files`, their `digests`, and metadata.
    """

    def __init__(self, path: Path, manifest_name: str, policy: OutputPolicy) -> None:
        self.path, self.manifest_path, self.policy = path, path / manifest_name, policy
        self.records = self._read_manifest()

    @contextmanager
    def lock(self, *, wait: bool = False) -> Iterator[Self]:
        """Exclude other runs for the duration of a ``with`` block. See `lock_output`."""
        with lock_output(self.path, self.path / f".{self.manifest_path.stem}.lock", wait=wait):
            remove_abandoned_staging(self.path)
            self.records = self._read_manifest()
            yield self

    def list_files(self, group: str) -> list[str]:
        """The relative paths of the files that are recorded for ``group``."""
        return self.records.get(group, {}).get("files", [])

    def is_unchanged(self, name: str) -> bool:
        """Whether the file at the relative path ``name`` exists as it was written."""
        return is_unchanged(self.path / name, self._get_digests(name))

    def check(self, names: Iterable[str]) -> None:
        """Raise `NblibError` unless the files at these relative paths may be written now."""
        for name in names:
            self.policy.check(self.path / name, self._get_digests(name))

    def replace(self, group: str, files: Mapping[str, Path], **metadata: Any) -> None:
        """Replace the files of ``group`` by copies of ``files``, keyed by relative path."""
        with self.stage(group, **metadata) as staging:
            for name, source in files.items():
                (staging / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.copyfile(source, staging / name)

    @contextmanager
    def stage(self, group: str, retained: Collection[str] = (), **metadata: Any) -> Iterator[Path]:
        """Yield an empty directory, whose files replace those of ``group`` if the block succeeds.

        Args:
            group: The name of the group.
            retained: Files of the group that stay, even if the block does not write them.
            **metadata: JSON-serialisable values to record with the group.
        """
        with create_staging_directory(self.path) as staging:
            yield staging
            digests = {
                path.relative_to(staging).as_posix(): hash_file(path)
                for path in staging.rglob("*")
                if path.is_file()
            }
            self.check(digests)
            records = self._make_updated_records(group, digests, retained, metadata)
            manifest = staging / self.manifest_path.name
            manifest.write_text(json.dumps(records, indent=1))
            # Only unlinks and renames follow, so a full disk has changed nothing. In this order,
            # a killed run leaves no mixture of old and new files, and no unrecorded file.
            for name in {*self.list_files(group)} - {*digests, *retained}:
                self._remove_file(name)
            for name in digests:
                (self.path / name).unlink(missing_ok=True)
            manifest.replace(self.manifest_path)
            self.records = records
            for name in digests:
                (self.path / name).parent.mkdir(parents=True, exist_ok=True)
                shutil.move(staging / name, self.path / name)

    def _make_updated_records(
        self,
        group: str,
        digests: Mapping[str, str],
        retained: Collection[str],
        metadata: Mapping[str, Any],
    ) -> dict[str, dict[str, Any]]:
        """A copy of ``records`` with the new files in ``group``, and in no other group."""
        records = {}
        for other, record in self.records.items():
            names = [name for name in record["files"] if name not in digests]
            records[other] = record | {"files": names, "digests": _select_digests(record, names)}
        digests = {**_select_digests(self.records.get(group, {}), retained), **digests}
        return records | {group: {**metadata, "files": sorted(digests), "digests": digests}}

    def _remove_file(self, name: str) -> None:
        """Delete a file if the policy allows it, with the directories that this leaves empty."""
        if self.policy.can_remove(self.path / name, self._get_digests(name)):
            (self.path / name).unlink()
            for parent in Path(name).parents[:-1]:
                with suppress(OSError):
                    (self.path / parent).rmdir()

    def _get_digests(self, name: str) -> list[str]:
        digest_maps = (record.get("digests", {}) for record in self.records.values())
        return [digests[name] for digests in digest_maps if name in digests]

    def _read_manifest(self) -> dict[str, dict[str, Any]]:
        if not self.manifest_path.exists():
            return {}
        try:
            records = json.loads(self.manifest_path.read_bytes())
            return {
                group: {**record, "files": list(record["files"])}
                for group, record in records.items()
            }
        except (ValueError, AttributeError, KeyError, TypeError):
            raise NblibError(
                f"{self.manifest_path} is damaged. Delete it, or choose another output path."
            ) from None


def _select_digests(record: Mapping[str, Any], names: Iterable[str]) -> dict[str, str]:
    digests = record.get("digests", {})
    return {name: digests[name] for name in names if name in digests}
