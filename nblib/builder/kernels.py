"""Run one chapter with papermill, in a fresh kernel of this very interpreter."""

import ast
import logging
import os
import subprocess
import sys
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import nbformat
import papermill
from jupyter_client.kernelspec import KernelSpec
from jupyter_client.manager import AsyncKernelManager
from jupyter_core.utils import run_sync
from nbclient.exceptions import DeadKernelError
from nbformat import NotebookNode

from nblib.builder.chapters import tidied
from nblib.builder.prose import with_stored_values
from nblib.progress import STATUS_FILE_VARIABLE
from nblib.show import RESULTS_VARIABLE

# Libraries' bars and advice would end up on the page.
_QUIET = {
    "HF_HUB_DISABLE_PROGRESS_BARS": "1",
    "HF_HUB_VERBOSITY": "error",
    "TRANSFORMERS_VERBOSITY": "error",
    "TOKENIZERS_PARALLELISM": "false",
    "TQDM_DISABLE": "1",
    "MPLBACKEND": "module://matplotlib_inline.backend_inline",
}
_START_SECONDS = 600  # the first import of torch from a network drive takes minutes


@dataclass(frozen=True)
class Outcome:
    """A chapter's notebook as far as it ran, with why it stopped or else its cells' times."""

    notebook: NotebookNode
    failure: str = ""
    seconds: Sequence[float] = ()


class _Manager(AsyncKernelManager):
    """Ignores installed kernel specifications, which may name any other environment."""

    @property
    def kernel_spec(self) -> KernelSpec:
        command = [sys.executable, "-m", "ipykernel_launcher", "-f", "{connection_file}"]
        return KernelSpec(argv=command, language="python")

    def client(self, **kwargs: Any) -> Any:
        self.last_client = super().client(**kwargs)  # papermill leaves its channels open
        return self.last_client


class Kernel:
    """A kernel for one notebook. It starts at once and imports what the notebook will import.

    Those imports are about half of a cached chapter's time, so a build starts each kernel while
    the chapter before it is still running.

    Args:
        notebook: What it will run.
        scratch: A new folder for its files.
        first: Statements to run before those imports.
        opened_in: Run as if a reader had opened the notebook in this folder: with nothing imported
            beforehand, and with widgets in place of a page's stills.

    Attributes:
        status_file: Holds one line on what the kernel is working on.
        results: The folder in which the chapter leaves the tables that it keeps.
    """

    def __init__(
        self,
        notebook: NotebookNode,
        scratch: Path,
        *,
        first: Sequence[str] = (),
        opened_in: Path | None = None,
    ) -> None:
        self._notebook = notebook
        self._output = scratch / "executed.ipynb"
        self.status_file = scratch / "status"
        self.results = scratch / "results"
        self.results.mkdir(parents=True)
        self.status_file.touch()
        environment = {
            **os.environ,
            **_QUIET,
            STATUS_FILE_VARIABLE: str(self.status_file),
            RESULTS_VARIABLE: "" if opened_in else str(self.results),
            "IPYTHONDIR": str(scratch),  # keeps the user's start-up files out
        }
        modules = [] if opened_in else _imported_modules(notebook)
        lines = [*first, *(f"__import__({module!r})" for module in modules)]
        self._manager = _Manager()
        run_sync(self._manager.start_kernel)(
            extra_arguments=[f"--IPKernelApp.exec_lines={line}" for line in lines],
            cwd=opened_in and str(opened_in),
            env=environment,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )

    def run(self) -> Outcome:
        """Execute the notebook up to its end or its first error."""
        logging.getLogger("papermill").setLevel(logging.CRITICAL)  # failures are reported below
        try:
            executed = papermill.execute_notebook(
                self._notebook,
                self._output,
                km=self._manager,
                progress_bar=False,
                start_timeout=_START_SECONDS,
            )
        except papermill.PapermillExecutionError as error:
            reason = (
                error.evalue if error.ename == "NblibError" else f"{error.ename}: {error.evalue}"
            )
            failure = f"{describe_cell(self._notebook, error.cell_index)}\n{reason}"
            return Outcome(nbformat.read(self._output, as_version=4), failure)
        except DeadKernelError:
            partial = nbformat.read(self._output, as_version=4)
            begun = [
                i for i, cell in enumerate(partial.cells) if cell.metadata.papermill.start_time
            ]
            reason = "The kernel died. The usual cause is too little memory."
            return Outcome(partial, f"{describe_cell(partial, begun[-1])}\n{reason}")
        seconds = [cell.metadata.papermill.duration or 0.0 for cell in executed.cells]
        return Outcome(with_stored_values(tidied(executed)), seconds=seconds)

    def close(self) -> None:
        """Stop the kernel, whether or not it has run."""
        if self._manager.has_kernel:
            if hasattr(self._manager, "last_client"):
                self._manager.last_client.stop_channels()
            run_sync(self._manager.shutdown_kernel)(now=True)


def describe_cell(notebook: NotebookNode, index: int) -> str:
    """A code cell's number, as a notebook shows it, with its first lines."""
    number = sum(cell.cell_type == "code" for cell in notebook.cells[: index + 1])
    lines = notebook.cells[index].source.splitlines()
    shown = lines if len(lines) <= 4 else [*lines[:3], "..."]
    return f"code cell {number}:" + "".join(f"\n    {line}" for line in shown)


def _imported_modules(notebook: NotebookNode) -> list[str]:
    modules: list[str] = []
    for cell in (cell for cell in notebook.cells if cell.cell_type == "code"):
        try:
            statements = ast.parse(cell.source).body
        except SyntaxError:  # a magic, or a mistake that running the cell will report
            continue
        for statement in statements:
            if isinstance(statement, ast.Import):
                modules += [alias.name for alias in statement.names]
            elif isinstance(statement, ast.ImportFrom) and statement.module:
                modules.append(statement.module)
    return list(dict.fromkeys(modules))
