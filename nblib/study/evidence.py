"""A study's results, arranged for the tests of the paper's claims.

Each table has a `method`, a `language`, and a row for each item. A table is made once, and only
if a claim asks for it.
"""

from functools import cached_property

import pandas as pd

from nblib.explain.layers import first_late_layer, leans
from nblib.explain.neurons import KEY, aggregate
from nblib.measure.artefacts import artefacts
from nblib.study import Study
from nblib.study.editing import STRATEGIES


class Evidence:
    """The tables behind the claims. Those about an edit cover only the languages that have one."""

    def __init__(self, study: Study) -> None:
        self.study = study
        self._replies: dict[str, pd.DataFrame] = {}

    def replies(self, *methods: str) -> pd.DataFrame:
        """The methods' replies in the target languages."""
        for method in set(methods) - set(self._replies):
            self._replies[method] = self.study.replies(method, self.study.targets)
        table = pd.concat([self._replies[method] for method in methods], ignore_index=True)
        return self.edited(table) if set(methods) & set(STRATEGIES) else table

    def edited(self, table: pd.DataFrame, column: str = "language") -> pd.DataFrame:
        """The rows of languages whose edit is not empty."""
        return table[table[column].isin(self._edited_languages)]

    def beside_english(self) -> pd.DataFrame:
        """The original's replies to the `english` prompts, and to those in any `target`."""
        english = self.study.replies("original", "en").assign(method="english")
        replies = pd.concat([english, self.replies("original").assign(method="target")])
        return replies.assign(language="all")

    @cached_property
    def replaced(self) -> pd.DataFrame:
        """The replies before and after `replacement`, and with the `second choice`."""
        sources = {"replacement": "counterpart", "second choice": "second choice"}
        tables = [self.study.replaced(of).assign(method=name) for name, of in sources.items()]
        return pd.concat([self.replies("original"), *tables]).query("language != 'en'")

    def middle_layers(self) -> pd.DataFrame:
        """Each kind's `probability` in the middle third of the layers, before a correct reply."""
        shares, depth = self._shares, self.study.model.n_layers
        middle = shares["layer"].between(depth // 3, 2 * depth // 3)
        return shares.assign(method=shares["kind"])[middle & (shares["group"] == "correct")]

    def late_rise(self) -> pd.DataFrame:
        """How much more each reply's lean to the target `rise`s in the late layers than before.

        A group's mean exceeds the other's if most of the gap between them opens in those layers.
        """
        depth, tables = self.study.model.n_layers, []
        for group in ("confused", "correct"):
            lean = leans(self._shares, group).reindex(columns=range(depth + 1))
            rise = lean[depth] - 2 * lean[first_late_layer(depth)]
            tables.append(rise.rename("rise").reset_index().assign(method=group))
        return pd.concat(tables)

    def late_neurons(self) -> pd.DataFrame:
        """The `share` of each top list that is `found` in the late layers, beside one `half`."""
        top = self._importance()
        top["share"] = top["layer"] >= first_late_layer(self.study.model.n_layers)
        return pd.concat([top.assign(method="found"), top.assign(method="half", share=0.5)])

    def suppression(self) -> pd.DataFrame:
        """Both models' summed `score` for neurons that the original's other points chose.

        Whatever tops one noisy list is lower in the next, so the even points choose the neurons and
        the odd ones measure them. The counterpart is scored for the same token.
        """
        tables = []
        for language in self.study.targets:
            ours, theirs = (self.study.importance(language, of) for of in ("original", "same"))
            even = ours["sample"] % 2 == 0
            chosen = aggregate(ours[even]).head(self.study.params.n_neurons)[KEY]
            odd = pd.Index(ours.loc[~even, "sample"].unique(), name="sample")
            for method, listed in {"original": ours, "counterpart": theirs}.items():
                sums = listed.merge(chosen).groupby("sample")["score"].sum()
                sums = sums.reindex(odd, fill_value=0.0)
                tables.append(sums.reset_index().assign(language=language, method=method))
        return pd.concat(tables)

    def beside_random(self) -> pd.DataFrame:
        """The replies under the comparative edit and under every random one."""
        return pd.concat([self.replies("comparative"), self.edited(self.study.random_control())])

    def english_loss(self) -> pd.DataFrame:
        """The loss on English paragraphs, under the edit for each `language`."""
        loss = self.held_out_loss
        return loss[loss["language"] == "en"].assign(language=lambda rows: rows["edited_for"])

    def english_replies(self) -> pd.DataFrame:
        """The replies to English prompts, under the edit for each `language`."""
        replies = self.edited(self.study.english_control(), "edited_for")
        return replies.assign(language=replies["edited_for"])

    @cached_property
    def held_out_loss(self) -> pd.DataFrame:
        """The loss on paragraphs in each edit's language, and in English."""
        return self.edited(self.study.held_out_loss(), "edited_for")

    def artefacts(self) -> pd.DataFrame:
        """The edited and the tuned model's replies, and whether each has any `artefact`."""
        replies = self.replies("counterpart", "comparative")
        return replies.assign(artefact=artefacts(replies["completion"]).any(axis="columns"))

    def relevance(self) -> pd.DataFrame:
        """Replies with their `relevance`, which an echo and an empty reply lack."""
        replies = self.study.compare(["original", "comparative", "counterpart"])
        return self.edited(self.study.relevance(replies))

    @cached_property
    def _edited_languages(self) -> list[str]:
        return self.study.edited_languages()

    @cached_property
    def _shares(self) -> pd.DataFrame:
        return self.study.layer_shares()

    def _importance(self) -> pd.DataFrame:
        tables = [
            self.study.importance(language).assign(language=language)
            for language in self.study.targets
        ]
        return pd.concat(tables, ignore_index=True)
