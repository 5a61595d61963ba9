"""Find what would stop a study, before its long work."""

import pandas as pd

from nblib.data.prompts import load_prompts
from nblib.errors import NblibError
from nblib.explain.importance import require_equation_5
from nblib.explain.lens import load_lens
from nblib.explain.tokens import check_word_lists
from nblib.fix.repair import target_languages
from nblib.measure.endpoints import Endpoint, check_endpoint, is_hosted
from nblib.models import checkpoint
from nblib.models.generation import encode_prompts
from nblib.models.tuning import check_counterpart, require_answers
from nblib.study.better import BetterEditSteps
from nblib.study.setup import Setup


def check(study: BetterEditSteps) -> None:
    """Raise the first problem with the data or the models. Quick checks come before downloads."""
    params = study.params
    _check_endpoints(study)
    check_word_lists(study.languages)
    prompts = _check_data(study)
    target_languages(study.fit_prompts, "monolingual", study.targets)
    load_prompts("starter", params.unseen_languages)
    others = [params.fluency_model, params.relevance_model]
    others += [name for name in params.further_models if not is_hosted(name)]
    checkpoint.locate(params.model, params.revision or None, weights=False)
    for name in others:
        checkpoint.locate(name, weights=False)
    if params.counterpart != "tuned":
        check_counterpart(
            params.model, params.counterpart, params.revision, params.counterpart_revision
        )
    require_equation_5(study.model)
    for table in prompts:
        encode_prompts(study.model, table, params.max_new_tokens, **study.prompting)
    if params.lens != "fitted":
        load_lens(study.model, params.lens)
    if params.counterpart != "tuned":
        checkpoint.locate(params.counterpart, params.counterpart_revision or None)
    for name in others:
        checkpoint.locate(name)


def check_repair(study: BetterEditSteps, task: str, *, learning: bool) -> None:
    """Raise the first problem that would stop `nblib fix`, short of loading any weights."""
    splits = ("test", "selection") if learning else ("test",)
    tables = [study.prompts(split, study.targets, task) for split in splits]
    for split, table in zip(splits, tables, strict=True):
        _require_each(study, study.targets, table, split)
    if learning:
        check_word_lists(study.targets)
    study.assess(tables[0].assign(completion=""))
    for table in tables:
        encode_prompts(study.model, table, study.params.max_new_tokens, **study.prompting)


def _require_each(study: Setup, languages: list[str], prompts: pd.DataFrame, split: str) -> None:
    if missing := set(languages) - set(prompts["language"]):
        raise NblibError(
            f"{study.params.prompts} has too few prompts in {', '.join(sorted(missing))}: none "
            f"is left for the {split} split. Add more, or leave the language out."
        )


def _check_endpoints(study: Setup) -> None:
    """Try each endpoint that the parameters name, once all their URLs are known to be sound."""
    names = [*filter(is_hosted, study.params.further_models), study.params.judge]
    for endpoint in dict.fromkeys(Endpoint.parse(name) for name in names if name):
        check_endpoint(endpoint)


def _check_data(study: Setup) -> list[pd.DataFrame]:
    """Load every data set, and return the prompts."""
    tuned = study.params.counterpart == "tuned"
    test, selection = study.prompts("test"), study.prompts("selection", answers=tuned)
    _require_each(study, study.languages, test, "test")
    _require_each(study, study.languages, selection, "selection")
    if tuned:
        require_answers(selection[selection["language"] != "en"])
    study.assess(test.assign(completion=""))  # the detector and the word list may be downloads
    study.paragraphs()
    study.task_rows("nli")
    study.task_rows("sentiment")
    return [test, selection, study.prompts("test", task="crosslingual")]
