"""Section 5.2 of the paper: what else an edit changes.

Each step gives one row for each method and item, in the same order for every method, so that two
methods can be compared in pairs.
"""

from collections.abc import Callable, Sequence

import pandas as pd

from nblib.explain.tokens import TARGET, language_shares
from nblib.models import competence
from nblib.models.likelihood import next_tokens
from nblib.models.model import Model
from nblib.study.editing import EditingSteps

BEFORE_AND_AFTER = ("original", "comparative")


class RobustnessSteps(EditingSteps):
    """The original beside the edited model, on everything but the benchmark."""

    def each(
        self, methods: Sequence[str], measure: Callable[[Model, str], pd.DataFrame]
    ) -> pd.DataFrame:
        """``measure(model, language)`` for each `method` and target, which is `edited_for`."""
        tables = []
        for method in methods:
            for language in self.targets:
                with self.using(method, language) as model:
                    tables.append(
                        measure(model, language).assign(method=method, edited_for=language)
                    )
        return pd.concat(tables, ignore_index=True)

    def target_tokens(self, methods: Sequence[str] = BEFORE_AND_AFTER) -> pd.DataFrame:
        """Target tokens' `count` and `probability` in the top 10, at the original's points."""
        points = {language: self.points(language) for language in self.targets}

        def measure(model: Model, language: str) -> pd.DataFrame:
            top = self.label(next_tokens(model, list(points[language]["prefix_ids"])), language)
            shares = language_shares(top, ["sample"])
            shares = shares[shares["kind"] == TARGET]
            return shares.assign(language=language, group=points[language]["group"].to_numpy())

        return self.each(methods, measure)

    def fluency(self, methods: Sequence[str] = BEFORE_AND_AFTER) -> pd.DataFrame:
        """The clean test replies, with their `perplexity` and `loss` under the fluency model.

        Perplexity rewards English and loops, so no other reply is scored.
        """
        tables = [self.replies(method, self.targets) for method in methods]
        self.model.release()  # the judge is the larger model
        scored = [competence.perplexity(self.fluency_model, t[t["clean"]]) for t in tables]
        self.fluency_model.release()
        return pd.concat(scored, ignore_index=True)

    def out_of_domain(self, method: str = "comparative") -> pd.DataFrame:
        """Replies to each language's other sources, with neurons `selected_on` its first alone.

        The `original`'s replies to the same prompts come too. A language with one source has none.
        """
        tables = [self.replies("original", self.targets).head(0).assign(selected_on="")]
        for language in self.targets:
            prompts = self.prompts("test", language)
            source = min(prompts["source"])
            others = prompts[prompts["source"] != source]
            if len(others):
                edit = self.edit(method, language, source=source)
                pair = [self.answer(others).assign(method="original"), self.edited(edit, others)]
                tables += [table.assign(selected_on=source) for table in pair]
        return pd.concat(tables, ignore_index=True)

    def classification(self, task: str, methods: Sequence[str] = BEFORE_AND_AFTER) -> pd.DataFrame:
        """The `nli` or `sentiment` rows, with `predicted`, `correct` and `chance`."""
        frame, words = competence.TASKS[task]
        return self.each(
            methods,
            lambda model, code: competence.classify(
                model, self.task_rows(task, code), frame, words
            ),
        )

    def held_out_loss(self, methods: Sequence[str] = BEFORE_AND_AFTER) -> pd.DataFrame:
        """Each held-out paragraph's `loss`, in the language `edited_for` and in English."""

        def measure(model: Model, language: str) -> pd.DataFrame:
            texts = [self.paragraphs("test", code) for code in (language, "en")]
            return pd.concat([competence.text_loss(model, text) for text in texts])

        return self.each(methods, measure)

    def english_control(self, methods: Sequence[str] = BEFORE_AND_AFTER) -> pd.DataFrame:
        """The replies to the English test prompts, under the edit for each language."""
        return self.each(methods, lambda model, _: self.answer(self.prompts("test", "en"), model))
