"""Beyond the paper: the learned edit, and the baselines that it has to beat."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

import pandas as pd

from nblib.data.prompts import load_prompts
from nblib.data.text import load_text
from nblib.fix import baselines
from nblib.fix.checkup import HeldOut
from nblib.fix.learned import learn_edit
from nblib.fix.repair import Outcome, hold_out, repair
from nblib.measure.metrics import summarise
from nblib.models.competence import text_loss
from nblib.models.edit import Edit
from nblib.models.model import Model
from nblib.study.robustness import RobustnessSteps
from nblib.study.setup import Languages


class BetterEditSteps(RobustnessSteps):
    """One edit for all languages, which needs no counterpart."""

    @property
    def fit_prompts(self) -> str:
        """What the learned edit and the baselines are fitted on. All of LCB stays held out."""
        params = self.params
        return params.fit_prompts or ("starter" if params.prompts == "lcb" else params.prompts)

    def learned_edit(
        self, n: int | None = None, languages: Languages = None, task: str = "monolingual"
    ) -> Edit:
        """The learned edit, by default of `n_neurons` and for all the targets."""
        params = self.params
        return learn_edit(
            self.model,
            self.codes(languages or self.targets),
            self.fit_prompts,
            n_neurons=params.n_neurons if n is None else n,
            task=task,
            n_prompts=params.n_selection,
            seed=params.seed,
            **self.prompting,
        )

    @contextmanager
    def using(self, method: str, language: str) -> Iterator[Model]:
        """The model as it is under any method but a baseline, `learned` included."""
        learned = method == "learned"
        with (
            self.learned_edit().applied(self.model) if learned else super().using(method, language)
        ) as model:
            yield model

    def replies(
        self, method: str = "original", languages: Languages = None, task: str = "monolingual"
    ) -> pd.DataFrame:
        """As for the paper's methods, and also for each of `BASELINES`, at its chosen setting."""
        if method not in baselines.BASELINES:
            return super().replies(method, languages, task)
        tables = []
        for language in self.codes(languages or self.targets):
            chosen = self.baseline_trials(method, language).query("chosen")["setting"].item()
            setting = self._settings(method, language)[chosen]
            tables.append(setting(self.prompts("test", language, task), self.answer))
        return pd.concat(tables, ignore_index=True).assign(method=method)

    def baseline_trials(self, method: str, language: str) -> pd.DataFrame:
        """Each `setting` on selection prompts. The best by `clean`, then LPR, is `chosen`."""
        params = self.params
        prompts = load_prompts(
            self.fit_prompts, language, split="selection", n=params.n_baseline, seed=params.seed
        )
        tried = [
            setting(prompts, self.answer).assign(method=method, setting=name)
            for name, setting in self._settings(method, language).items()
        ]
        scores = summarise(pd.concat(tried), ["method", "language", "setting"])
        best = scores.sort_values(["clean", "lpr"], ascending=False, kind="stable").index[0]
        return scores.assign(chosen=scores.index == best)

    def _settings(self, method: str, language: str) -> dict[str, baselines.Setting]:
        def text(code: str) -> list[str]:
            """Selection paragraphs or, for a language that has none, selection prompts."""
            paragraphs = load_text("starter", code, split="selection", n=4)["text"]
            return list(
                paragraphs if len(paragraphs) else self.prompts("selection", code)["prompt"]
            )

        return baselines.settings(self.model, method, language, text(language), text("en"))

    def learned_sweep(self) -> tuple[pd.DataFrame, pd.DataFrame]:
        """The test replies and held-out paragraphs under each size of edit, `n_neurons`."""
        params, replies, losses = self.params, [], []
        whole = self.learned_edit()
        for n in sorted({0, params.n_neurons, *params.learned_counts}):
            if n and params.learned_sweep == "refit":
                edit = self.learned_edit(n, self.sweep_languages)
            elif n <= params.n_neurons:
                edit = whole.model_copy(update={"neurons": whole.neurons[:n]})
            else:
                continue
            replies.append(
                self.edited(edit, self.prompts("test", self.sweep_languages)).assign(n_neurons=n)
            )
            with edit.applied(self.model):
                losses += [
                    text_loss(self.model, self.paragraphs("test", language)).assign(n_neurons=n)
                    for language in (*self.sweep_languages, "en")
                ]
        return pd.concat(replies, ignore_index=True), pd.concat(losses, ignore_index=True)

    def transfer(self) -> pd.DataFrame:
        """The `original`'s and the `learned` edit's replies in languages left out of the fit."""
        params = self.params
        seen = [code for code in self.targets if code not in params.unseen_languages]
        unseen = params.unseen_languages if seen else []  # with nothing to fit on, there is no test
        prompts = load_prompts(
            "lcb" if params.prompts == "lcb" else "starter",
            unseen,
            split="test",
            n=params.n_unseen,
            seed=params.seed,
        )
        original = self.answer(prompts).assign(method="original")
        learned = self.edited(self.learned_edit(languages=seen), prompts)
        return pd.concat([original, learned], ignore_index=True)

    def held_out(self, task: str = "monolingual") -> HeldOut:
        """What `nblib fix` checks an edit on."""
        params = self.params
        prompts = [self.prompts("test", self.targets, task), self.prompts("test", "en")]
        return hold_out(
            pd.concat(prompts, ignore_index=True),
            pd.concat(
                [self.paragraphs("test", code) for code in self.languages], ignore_index=True
            ),
            params.n_requests,
            params.seed,
        )

    def repair(
        self,
        edit: Edit | None = None,
        task: str = "monolingual",
        announce: Callable[[str], None] = lambda _: None,
    ) -> Outcome:
        """What `nblib fix` does before it writes: measure, learn or take an edit, check, decide."""

        def make_edit() -> Edit:
            return self.learned_edit(task=task) if edit is None else edit

        return repair(self.model, self.held_out(task), self.answer, make_edit, announce)
