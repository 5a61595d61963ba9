"""What a study runs on: its models, its detector and its data."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import pandas as pd

from nblib.data.prompts import load_prompts
from nblib.data.tasks import load_nli, load_sentiment
from nblib.data.text import load_text
from nblib.measure.assess import assess
from nblib.measure.detect import Detector, load_detector
from nblib.models.generation import generate
from nblib.models.model import Model, load_model
from nblib.models.tuning import check_counterpart, tune_counterpart
from nblib.params import Params

Languages = str | Sequence[str] | None


class Setup:
    """The parameters, turned into objects."""

    def __init__(self, params: Params) -> None:
        self.params = params
        self.targets = params.targets
        """The languages under study."""
        self.languages = [*params.targets, "en"]
        """Those, and the English control."""
        self.prompting: dict[str, Any] = params.model_dump(
            include={"system_prompt", "chat_template"}
        )
        self.sampling: dict[str, Any] = params.model_dump(include={"temperature", "top_p", "seed"})
        self.decoding = {"max_new_tokens": params.max_new_tokens, **self.prompting, **self.sampling}
        """The arguments that the study passes to `generate`."""

    def load(self, name: str, revision: str = "") -> Model:
        """Any model, with the study's type and device."""
        return load_model(name, revision, self.params.dtype, self.params.device)

    @cached_property
    def model(self) -> Model:
        """The model under study."""
        return self.load(self.params.model, self.params.revision)

    @cached_property
    def counterpart(self) -> Model:
        """Its multilingual counterpart, tuned now if need be."""
        params = self.params
        if params.counterpart != "tuned":
            check_counterpart(
                params.model, params.counterpart, params.revision, params.counterpart_revision
            )
            return self.load(params.counterpart, params.counterpart_revision)
        return tune_counterpart(
            self.model,
            self.prompts("selection", answers=True),
            answer_tokens=params.tune_tokens,
            learning_rate=params.tune_learning_rate,
            seed=params.seed,
            **self.prompting,
        )

    @cached_property
    def fluency_model(self) -> Model:
        """The judge of fluency."""
        return self.load(self.params.fluency_model)

    @cached_property
    def detector(self) -> Detector:
        """The language detector."""
        params = self.params
        return load_detector(params.detector, params.detector_model or None, self.languages)

    def prompts(
        self,
        split: str = "test",
        languages: Languages = None,
        task: str = "monolingual",
        *,
        answers: bool = False,
    ) -> pd.DataFrame:
        """The `test` or `selection` prompts; by default in every language, English included."""
        params = self.params
        n = params.n_test if split == "test" else params.n_selection
        n = params.n_crosslingual if (task, split) == ("crosslingual", "test") else n
        tables = [
            load_prompts(
                self._prompt_set(language),
                language,
                task=task,
                split=split,
                n=n,
                seed=params.seed,
                answers=answers,
            )
            for language in self.codes(languages)
        ]
        return pd.concat(tables, ignore_index=True)

    def answer(self, prompts: pd.DataFrame, model: Model | None = None) -> pd.DataFrame:
        """Generate replies with the study's settings, and assess them."""
        return self.assess(generate(model or self.model, prompts, **self.decoding))

    def assess(self, replies: pd.DataFrame) -> pd.DataFrame:
        """Assess replies with the study's detector, and LCB's word list if LCB is at hand."""
        word_list = "lcb" if self.params.prompts == "lcb" else None
        return assess(replies, detector=self.detector, word_list=word_list)

    def paragraphs(self, split: str = "test", languages: Languages = None) -> pd.DataFrame:
        """Plain text: held out, or for the lens."""
        params = self.params
        n = params.n_paragraphs if split == "test" else params.lens_paragraphs
        return load_text(params.text, self.codes(languages), split=split, n=n, seed=params.seed)

    def task_rows(self, task: str, languages: Languages = None) -> pd.DataFrame:
        """The `nli` or `sentiment` rows of those languages that the set has."""
        params = self.params
        loader, name = (
            (load_nli, params.nli) if task == "nli" else (load_sentiment, params.sentiment)
        )
        return loader(name, self.codes(languages), n=params.n_task_rows, seed=params.seed)

    def codes(self, languages: Languages) -> list[str]:
        """One language, several, or by default all of the study's."""
        if languages is None:
            return self.languages
        return [languages] if isinstance(languages, str) else list(languages)

    def _prompt_set(self, language: str) -> str:
        """The English control comes from the starter set if a user's file has no English."""
        return self._english_set if language == "en" else self.params.prompts

    @cached_property
    def _english_set(self) -> str:
        name = self.params.prompts
        return name if "en" in set(load_prompts(name)["language"]) else "starter"
