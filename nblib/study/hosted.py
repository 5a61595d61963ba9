"""Steps that need a model from outside the study: further models, relevance and the judge."""

import logging

import pandas as pd

from nblib.errors import NblibError
from nblib.measure.endpoints import Endpoint, ask, is_hosted, reply_notes
from nblib.measure.judge import judge_pairs, summarise_verdicts
from nblib.models.relevance import load_encoder, relevance
from nblib.study.setup import Setup

__all__ = ["HostedSteps", "summarise_verdicts"]


class HostedSteps(Setup):
    """No endpoint is contacted unless `further_models` or `judge` names one."""

    def further_replies(self, name: str, prompts: pd.DataFrame) -> pd.DataFrame:
        """Another model's assessed replies, with the study's decoding.

        Args:
            name: An entry of `further_models`: an id, a folder, or ``NAME@URL``.
            prompts: As from `prompts`.

        Returns:
            As from `answer`, with `model` (the name, with no URL) and `failed_requests`. A request
            that failed says nothing of the model, so it has no row. That column counts them, the
            same in every row, and a warning gives the cause.
        """
        if not is_hosted(name):
            model = self.load(name)
            replies = self.answer(prompts, model)
            model.release()
            return replies.assign(model=name, failed_requests=0)
        endpoint, params = Endpoint.parse(name), self.params
        replies = ask(
            endpoint,
            prompts,
            params.max_new_tokens,
            system_prompt=params.system_prompt,
            **self.sampling,
        )
        for note in reply_notes(replies):
            logging.getLogger("nblib").warning("%s: %s", endpoint.name, note)
        failed = replies["status"] == "failed"
        return self.assess(replies[~failed]).assign(
            model=endpoint.name, failed_requests=int(failed.sum())
        )

    def relevance(self, replies: pd.DataFrame) -> pd.DataFrame:
        """``replies`` with `relevance`, the cosine of prompt and reply, unless echo or empty."""
        return relevance(load_encoder(self.params.relevance_model), replies)

    def judge(
        self, first: pd.DataFrame, second: pd.DataFrame, criterion: str = "overall"
    ) -> pd.DataFrame:
        """The judge's verdicts on two sets of replies to the same prompts, as from `judge_pairs`.

        `summarise_verdicts` counts them. Call this only if `params.judge` is set.
        """
        if not self.params.judge:
            raise NblibError("There is no judge. Set the parameter `judge` to NAME@URL.")
        return judge_pairs(Endpoint.parse(self.params.judge), first, second, criterion)
