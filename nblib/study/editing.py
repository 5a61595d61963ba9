"""Section 5.1 of the paper: edits, and the replies that each method gives."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import pandas as pd

from nblib.errors import NblibError
from nblib.fix.strategies import by_comparison, by_frequency, by_score, random_edit
from nblib.models.edit import Edit
from nblib.models.model import Model
from nblib.study.mechanism import MechanismSteps
from nblib.study.setup import Languages

STRATEGIES = ("frequency", "score", "comparative")
"""The paper's three."""
EDITS = (*STRATEGIES, "same token", "random")


class EditingSteps(MechanismSteps):
    """The paper's edits, one for each language."""

    def edit(
        self,
        method: str,
        language: str,
        n: int | None = None,
        *,
        draw: int = 0,
        source: str | None = None,
    ) -> Edit:
        """One language's edit. It is empty if no selection prompt was confused.

        Args:
            method: One of `EDITS`. `same token` is `comparative` with the counterpart scored for
                the original's token; `random` matches `comparative` layer by layer.
            language: A target language.
            n: How many neurons, by default `n_neurons`.
            draw: Which random edit.
            source: Choose from this source's prompts only.
        """
        if method not in EDITS:
            raise NblibError(f"Unknown method {method!r}. Choose from {', '.join(EDITS)}.")
        n = self.params.n_neurons if n is None else n
        if method == "random":
            return self.random_like(self.edit("comparative", language, n, source=source), draw)

        def importance(of: str) -> pd.DataFrame:
            table = self.importance(language, of)
            return table if source is None else table[table["source"] == source]

        if method == "frequency":
            neurons = by_frequency(importance("original"), n)
        elif method == "score":
            neurons = by_score(importance("original"), n)
        else:
            theirs = importance("same" if method == "same token" else "counterpart")
            neurons = by_comparison(importance("original"), theirs, n)
        return Edit.of(self.model, neurons, method, [language])

    def random_like(self, edit: Edit, draw: int = 0) -> Edit:
        """A random edit with as many neurons as ``edit`` in each layer."""
        return random_edit(self.model, edit, seed=1000 * self.params.seed + draw)

    def edited_languages(self) -> list[str]:
        """The targets with a confused selection reply. Any other has the empty edit."""
        confused = set(self.confused(split="selection")["language"])
        return [language for language in self.targets if language in confused]

    @contextmanager
    def using(self, method: str, language: str) -> Iterator[Model]:
        """The model as it is under `original`, `counterpart` or an edit for ``language``."""
        if method in ("original", "counterpart"):
            yield self.model if method == "original" else self.counterpart
        else:
            with self.edit(method, language).applied(self.model) as model:
                yield model

    def replies(
        self, method: str = "original", languages: Languages = None, task: str = "monolingual"
    ) -> pd.DataFrame:
        """A method's assessed replies to the test prompts, with a `method` column.

        The default is every target; and English too, unless each language has its own edit.
        """
        if method not in EDITS:
            with self.using(method, "en") as model:
                return self.answer(self.prompts("test", languages, task), model).assign(
                    method=method
                )
        tables = [
            self.edited(self.edit(method, language), self.prompts("test", language, task))
            for language in self.codes(languages or self.targets)
        ]
        return pd.concat(tables, ignore_index=True)

    def edited(self, edit: Edit, prompts: pd.DataFrame) -> pd.DataFrame:
        """The assessed replies to ``prompts`` under ``edit``, with its `method`."""
        with edit.applied(self.model):
            return self.answer(prompts).assign(method=edit.method)

    def compare(self, methods: Sequence[str], languages: Languages = None) -> pd.DataFrame:
        """The :meth:`replies` of several methods to the same prompts; by default in the targets."""
        tables = [self.replies(method, languages or self.targets) for method in methods]
        return pd.concat(tables, ignore_index=True)

    @property
    def sweep_languages(self) -> list[str]:
        """The languages that get the sweep and every random edit."""
        return self.params.sweep_languages or self.targets

    def random_control(self) -> pd.DataFrame:
        """The replies under each random edit, numbered by `draw`."""
        tables = [
            self.edited(
                self.edit("random", language, draw=draw), self.prompts("test", language)
            ).assign(draw=draw)
            for language in self.targets
            for draw in range(self.params.n_random if language in self.sweep_languages else 1)
        ]
        return pd.concat(tables, ignore_index=True)

    def sweep(self, method: str = "comparative") -> pd.DataFrame:
        """The replies under edits of each size, from none up, with `n_neurons` as asked for."""
        sizes = sorted({0, self.params.n_neurons, *self.params.neuron_counts})
        tables = [
            self.edited(self.edit(method, language, n), self.prompts("test", language)).assign(
                n_neurons=n
            )
            for language in self.sweep_languages
            for n in sizes
        ]
        return pd.concat(tables, ignore_index=True)
