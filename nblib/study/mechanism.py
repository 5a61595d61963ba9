"""Sections 3.2 and 4 of the paper: confusion points, layers and neurons."""

from functools import cached_property

import pandas as pd

from nblib.cache import digest
from nblib.explain.importance import attribute
from nblib.explain.lens import Lens, fit_lens, load_lens, top_tokens
from nblib.explain.points import (
    counterpart_choices,
    locate_points,
    replace_and_continue,
    second_choices,
)
from nblib.explain.tokens import label_tokens, language_shares
from nblib.study.setup import Languages, Setup


class MechanismSteps(Setup):
    """Where the original model's confusion arises."""

    def points(self, languages: Languages = None, split: str = "test") -> pd.DataFrame:
        """The original's replies, as from `locate_points`; by default in all targets."""
        codes, state = self.codes(languages or self.targets), self.model.cache_key()
        key = digest([codes, split, state])
        if state is None or key not in self._points:  # every edit starts from these
            replies = self.answer(self.prompts(split, codes))
            self._points[key] = locate_points(self.model, replies, self.detector)
        return self._points[key].copy()

    @cached_property
    def _points(self) -> dict[str, pd.DataFrame]:
        return {}

    def confused(self, languages: Languages = None, split: str = "test") -> pd.DataFrame:
        """Only the confused ones of :meth:`points`, numbered from 0. There may be none."""
        return self.points(languages, split).query("group == 'confused'").reset_index(drop=True)

    def replaced(self, source: str = "counterpart") -> pd.DataFrame:
        """Every test reply, with the token at each confusion point replaced.

        Args:
            source: `counterpart` takes its token; `second choice` is the control.
        """
        replies = self.answer(self.prompts())
        points = locate_points(self.model, replies, self.detector).query("group == 'confused'")
        tokens = (
            counterpart_choices(self.counterpart, points)
            if source == "counterpart"
            else second_choices(self.model, points)
        )
        new = replace_and_continue(
            self.model, points, tokens, self.params.max_new_tokens, **self.sampling
        )
        both = pd.concat([replies.drop(index=new.index), new]).sort_index()
        return self.assess(both).assign(replaced=both.index.isin(new.index))

    @property
    def lens_languages(self) -> list[str]:
        """The languages to look at through the lens."""
        return self.params.lens_languages or self.targets

    def lens_sequences(self, split: str = "selection") -> list[list[int]]:
        """Text for the lens: paragraphs, and chats, since it is read at the start of replies."""
        languages = [*self.lens_languages, "en"]
        paragraphs = self.paragraphs(split, languages)
        n_chats = self.params.lens_paragraphs if split == "selection" else self.params.n_paragraphs
        chats = self.answer(self.prompts(split, languages).groupby("language").head(n_chats))
        return [
            *map(self.model.tokenizer.encode, paragraphs["text"]),
            *(chats["prompt_ids"] + chats["completion_ids"]),
        ]

    @cached_property
    def lens(self) -> Lens:
        """The tuned lens."""
        params = self.params
        if params.lens != "fitted":
            return load_lens(self.model, params.lens)
        return fit_lens(self.model, self.lens_sequences(), params.lens_steps, params.seed)

    def label(self, tokens: pd.DataFrame, language: str) -> pd.DataFrame:
        """`label_tokens`, by the study's rule for a token's language."""
        detector = self.detector if self.params.token_languages == "detector" else None
        return label_tokens(self.model, tokens, language, detector)

    def layer_shares(self, lens: Lens | None = None) -> pd.DataFrame:
        """English and target tokens in each layer's top 10, at the point of each test reply.

        Returns:
            A table of `language, group, sample, layer, kind, count, probability`.
        """
        tables = []
        for language in self.lens_languages:
            points = self.points(language)
            top = self.label(top_tokens(lens or self.lens, list(points["prefix_ids"])), language)
            top = top.assign(
                language=language, group=points["group"].to_numpy()[top["sample"].tolist()]
            )
            tables.append(language_shares(top, ["language", "group", "sample", "layer"]))
        return pd.concat(tables, ignore_index=True)

    def importance(self, language: str, of: str = "original") -> pd.DataFrame:
        """The top neurons at each confusion point of the selection prompts.

        Args:
            language: A target language.
            of: `original`; or the counterpart's, on the same prefixes: `own` for its own top token,
                `same` for the original's, or `counterpart` for whichever the parameters say.

        Returns:
            As from `attribute`, with the prompt's `source`. `sample` is a row of
            ``confused(language, "selection")``.
        """
        points = self.confused(language, "selection")
        of = self.params.counterpart_token if of == "counterpart" else of
        model = self.model if of == "original" else self.counterpart
        targets = None if of == "own" else list(points["token_id"])
        table = attribute(model, list(points["prefix_ids"]), targets, self.params.top_k)
        return table.assign(source=table["sample"].map(points["source"]))
