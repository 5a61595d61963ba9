"""The output directory of `nblib fix`: an edit, its checkpoint and a report, written together."""

import shutil
from pathlib import Path
from typing import Any

from nblib import cache
from nblib.errors import NblibError
from nblib.fix.export import check_exportable, export_model
from nblib.models.edit import Edit
from nblib.models.files import list_model_files, list_weight_files
from nblib.models.model import Model
from nblib.utils.output_directory import OutputDirectory
from nblib.utils.output_policy import OutputPolicy

EDIT, MODEL, REPORT, MANIFEST = "edit.json", "model", "report.html", "nblib-fix.json"
_GROUP = "fix"


class FixDirectory(OutputDirectory):
    """The directory given by ``--out``.

    Args:
        path: The directory.
        policy: What the run may replace.
        settings: JSON-serialisable values that, with the model's weights, identify the run.
            Replacing another run's results needs --overwrite.
        given_edit: The value of ``--edit``. If the directory's edit file holds the same edit,
            that file stays, and so does its checkpoint unless the run writes a new one.
    """

    def __init__(
        self, path: Path, policy: OutputPolicy, settings: Any, given_edit: Edit | None = None
    ) -> None:
        super().__init__(path, MANIFEST, policy)
        self._settings, self._given_edit = settings, given_edit

    def check_files(self) -> None:
        """Raise `NblibError` unless the run's files may be written. This needs no model."""
        self._check_model_directory()
        self.check(self._list_replaced_files())

    def check_model(self, model: Model) -> None:
        """Raise `NblibError` unless this run may, and can, export ``model`` here."""
        self._check_run(model)
        check_exportable(model)
        size = sum(path.stat().st_size for path in list_model_files(model.folder))
        existing = next(p for p in (self.path, *self.path.absolute().parents) if p.exists())
        if (free := shutil.disk_usage(existing).free) < size:
            raise NblibError(
                f"The checkpoint needs {size / 1e6:,.1f} MB, and {existing} has "
                f"{free / 1e6:,.1f} MB free. Free some space, or choose another --out."
            )

    def write_outputs(
        self, model: Model, edit: Edit | None, report: str, *, export: bool
    ) -> list[Path]:
        """Write the report, ``edit`` if there is one, and the checkpoint if ``export``.

        Returns:
            The paths that were written.
        """
        has_given_edit, checkpoint = self._has_given_edit(), self._list_checkpoint_files()
        retained = [EDIT] if has_given_edit else []
        # A checkpoint with one changed file stays whole: without the others it would not load.
        if not export and (has_given_edit or not all(map(self.is_unchanged, checkpoint))):
            retained += checkpoint
        with self.stage(_GROUP, retained, run_id=self._make_run_id(model)) as staging:
            (staging / REPORT).write_text(report, encoding="utf-8")
            if edit is not None and not has_given_edit:
                edit.save(staging / EDIT)
            if edit is not None and export:
                export_model(model, edit, staging / MODEL)
            self._check_model_directory()
            self._check_run(model)
            return [self.path / name for name in (EDIT, REPORT, MODEL) if (staging / name).exists()]

    def _check_model_directory(self) -> None:
        """Refuse a `model` directory that holds another model, even with --overwrite."""
        directory = self.path / MODEL
        weights = [f"{MODEL}/{path.name}" for path in list_weight_files(directory) if path.exists()]
        is_own = self._list_checkpoint_files() and all(map(self.is_unchanged, weights))
        if any(directory.glob("*")) and not is_own:
            raise NblibError(
                f"{directory} holds a model that `nblib fix` has no record of writing. Move it, "
                "or choose another --out."
            )

    def _check_run(self, model: Model) -> None:
        if model.folder.resolve().is_relative_to((self.path / MODEL).resolve()):
            raise NblibError(f"{self.path / MODEL} is the model being fixed. Choose another --out.")
        recorded_run_id = self.records.get(_GROUP, {}).get("run_id")
        has_results = any((self.path / name).exists() for name in self._list_replaced_files())
        if has_results and recorded_run_id not in (None, self._make_run_id(model)):
            self.policy.require_overwrite(self.path, "holds the results of another run")

    def _make_run_id(self, model: Model) -> str:
        given_edit = None if self._given_edit is None else self._given_edit.model_dump()
        return cache.digest([self._settings, model.fingerprint, given_edit])

    def _list_replaced_files(self) -> list[str]:
        names = {EDIT, REPORT, f"{MODEL}/config.json", *self.list_files(_GROUP)}
        return sorted(names - {EDIT} if self._has_given_edit() else names)

    def _list_checkpoint_files(self) -> list[str]:
        return [name for name in self.list_files(_GROUP) if name.startswith(f"{MODEL}/")]

    def _has_given_edit(self) -> bool:
        try:
            return self._given_edit is not None and Edit.load(self.path / EDIT) == self._given_edit
        except NblibError:
            return False
