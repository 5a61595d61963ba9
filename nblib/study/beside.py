"""The reference run, as the chapters show it beside their own run and the paper."""

from functools import cache
from pathlib import PurePosixPath

import pandas as pd
from matplotlib.figure import Figure

from nblib.measure.languages import language_name
from nblib.reference import reference_table
from nblib.show.findings import claims_table
from nblib.show.rates import rate_dots
from nblib.show.text import Html

_WEAK_FROM = 35  # per cent of replies


def setting(parameter: str) -> str:
    """The value of one of the reference run's parameters, as text."""
    return reference_table("setup_parameters").set_index("parameter")["value"][parameter]


def model_name() -> str:
    """The reference run's model."""
    return PurePosixPath(setting("model")).name


@cache
def weak_languages() -> tuple[str, ...]:
    """The languages in which the original hands the question back so often that a pass is cheap."""
    echoes = reference_table("introduction_outcomes").query("outcome == 'echo'")
    return tuple(echoes.loc[echoes["share"] >= _WEAK_FROM, "language"])


def named(name: str) -> pd.DataFrame:
    """One of the reference run's tables, with its languages by name and the weak ones marked."""

    def label(code: str) -> str:
        if code in ("all", "average"):
            return code
        return language_name(code) + " †" * (code in weak_languages())

    rows = reference_table(name)
    return rows.assign(language=rows["language"].map(label))


def reference_caption(text: str) -> str:
    """A caption for something drawn from :func:`named`, which explains its marks."""
    return (
        f"The reference run ({model_name()} on LCB). {text} † The model can barely write this "
        f"language, so a pass means little: {_WEAK_FROM}% or more of the original's replies only "
        "repeat the question, and many clean ones only reorder its words."
    )


def three_runs(this: pd.DataFrame, reference: pd.DataFrame, paper: pd.DataFrame) -> pd.DataFrame:
    """Three tables of one shape as one, with a `run` column that names each."""
    runs = {"This run": this, "Reference run": reference, "The paper": paper}
    return pd.concat([rows.assign(run=run) for run, rows in runs.items()], ignore_index=True)


def three_runs_caption(text: str, model: str) -> str:
    """A caption for :func:`three_runs`, where this run is of ``model``."""
    return (
        f"{text} This run: {model}. Reference run: {model_name()} on LCB, in 14 languages. "
        "The paper: Llama-3-8B-Instruct on LCB."
    )


def reference_verdicts(*names: str) -> Html:
    """The reference run's verdicts on some of the paper's claims."""
    claims = reference_table("claims").set_index("name").loc[list(names)]
    return claims_table(claims, f"The paper's claims in the reference run ({model_name()} on LCB).")


def headline_figure() -> Figure:
    """Every method's LPR and clean replies in the reference run, averaged over its languages."""
    titles = {
        "original": "Original",
        "comparative": "The paper's edit",
        "learned": "Our learned edit",
        "system prompt": "A system prompt",
        "logit bias": "A logit bias",
        "steering": "Steering",
        "counterpart": "Multilingual tuning",
    }
    averages = reference_table("methods_average").set_index("method").loc[list(titles)]
    return rate_dots(
        averages.rename(index=titles).reset_index(),
        ["lpr", "clean"],
        panels=None,
        label=f"Replies of {model_name()} to LCB, mean of 14 languages (%)",
    )
