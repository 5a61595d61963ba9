"""The paper's claims, each with one test that is the same for every run, and their verdicts."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import partial

import pandas as pd

from nblib.errors import NblibError
from nblib.measure.contrasts import contrasts, overall
from nblib.measure.intervals import Comparison
from nblib.measure.languages import language_name
from nblib.measure.verdicts import (
    DOES_NOT_HOLD,
    HOLDS,
    LOSS_MARGIN,
    Verdict,
    gain,
    no_harm,
)
from nblib.show.findings import change_in_words
from nblib.study import Study
from nblib.study.evidence import Evidence

no_higher_loss = partial(no_harm, margin=LOSS_MARGIN, lower_is_better=True)
less = partial(gain, lower_is_better=True)
_SAMPLE = ("language", "sample")


@dataclass(frozen=True)
class Claim:
    """A statement, and the comparison that tests it: ``method`` minus ``baseline``, in ``column``.

    The fields from ``baseline`` on are arguments of `contrasts`, but for ``unit``.
    """

    name: str
    section: str
    statement: str
    test: str
    table: Callable[[Evidence], pd.DataFrame]
    column: str
    method: str = "comparative"
    baseline: str = "original"
    on: str | tuple[str, ...] | None = "prompt"
    rule: Callable[[Comparison], Verdict] = gain
    unit: str = "points"
    chance: float | None = None

    def compare(self, evidence: Evidence) -> pd.DataFrame:
        """The comparison in each language, and over all."""
        return contrasts(
            self.table(evidence),
            self.column,
            self.method,
            self.baseline,
            on=self.on,
            rule=self.rule,
            scale=100 if self.unit == "points" else 1,
            chance=self.chance,
        )


# fmt: off
CLAIMS = (
    Claim(
        "confusion", "3.1", "An English-centric model strays from the user's language.",
        "Replies with a confused stretch: to target-language prompts, against English ones.",
        Evidence.beside_english, "confused", "target", "english", on=None,
    ),
    Claim(
        "tuning", "3.1", "Multilingual tuning reduces confusion.",
        "Line pass rate: the counterpart, against the original.",
        lambda e: e.replies("original", "counterpart"), "passed", "counterpart",
    ),
    Claim(
        "replacement", "3.2", "Replacing the token at the confusion point reduces confusion.",
        "Line pass rate: with the counterpart's token, against the original.",
        lambda e: e.replaced, "passed", "replacement",
    ),
    Claim(
        "replacement_control", "3.2", "It matters which token replaces it. (Our control.)",
        "Line pass rate: with the counterpart's token, against the model's own second choice.",
        lambda e: e.replaced, "passed", "replacement", "second choice",
    ),
    Claim(
        "english_middle", "4.1", "The middle layers lean to English, even before a correct reply.",
        "Probability in the lens's top 10, over the middle third: English, against the target.",
        Evidence.middle_layers, "probability", "english", "target", on=_SAMPLE,
    ),
    Claim(
        "late_transition", "4.1", "Correct and confused replies part in the last layers.",
        "The lean to the target language, as its rise in the last quarter of the layers minus its "
        "level before: correct replies, against confused ones.",
        Evidence.late_rise, "rise", "correct", "confused", on=None, unit="in probability",
    ),
    Claim(
        "late_neurons", "4.2", "Most of the important neurons lie in the last layers.",
        "Share of each top list in the last quarter of the layers, against one half, on the "
        "selection prompts. The score favours late layers by construction.",
        Evidence.late_neurons, "share", "found", "half", on=_SAMPLE,
    ),
    Claim(
        "suppression", "4.2", "They matter less in the counterpart.",
        "The top neurons' summed importance for the same token, at selection points that did not "
        "choose them: the counterpart, against the original.",
        Evidence.suppression, "score", "counterpart", on=_SAMPLE, rule=less, unit="nats",
    ),
    Claim(
        "editing", "5.1", "Zeroing the comparative neurons reduces confusion.",
        "Line pass rate: edited, against the original.",
        lambda e: e.replies("original", "comparative"), "passed",
    ),
    Claim(
        "editing_clean", "5.1", "It gives more clean replies, and not just echoes. (Our control.)",
        "Clean replies: edited, against the original.",
        lambda e: e.replies("original", "comparative"), "clean",
    ),
    Claim(
        "editing_control", "5.1", "The chosen neurons do better than random ones. (Our control.)",
        "Clean replies: edited, against the mean of the random edits.",
        Evidence.beside_random, "clean", baseline="random",
    ),
    *(
        Claim(
            f"beats_{other}", "5.1", f"Comparative selection beats selection by {other}.",
            f"Line pass rate: the comparative edit, against the {other} edit.",
            lambda e, other=other: e.replies(other, "comparative"),  # type: ignore[misc]
            "passed", baseline=other,
        )
        for other in ("score", "frequency")
    ),
    Claim(
        "target_tokens", "5.2", "The edit moves probability to the target language.",
        "Probability of target-language tokens in the top 10: edited, against the original.",
        lambda e: e.edited(e.study.target_tokens()), "probability", on=_SAMPLE,
    ),
    Claim(
        "out_of_domain", "5.2", "Neurons chosen on one source of prompts work on another.",
        "Line pass rate on the other sources: edited, against the original.",
        lambda e: e.edited(e.study.out_of_domain()), "passed",
    ),
    Claim(
        "fluency", "5.2", "The edit does not harm fluency.",
        "The fluency model's loss, where both replies are clean: edited, against the original.",
        lambda e: e.edited(e.study.fluency()), "loss", rule=no_higher_loss, unit="nats",
    ),
    Claim(
        "nli", "5.2", "The edit does not harm inference.",
        "Accuracy: edited, against the original.",
        lambda e: e.edited(e.study.classification("nli")), "correct",
        on=("premise", "hypothesis"), rule=no_harm, chance=1 / 3,
    ),
    Claim(
        "sentiment", "5.2", "The edit does not harm sentiment analysis.",
        "Accuracy: edited, against the original.",
        lambda e: e.edited(e.study.classification("sentiment")), "correct",
        on="text", rule=no_harm, chance=1 / 2,
    ),
    Claim(
        "target_loss", "5.2", "The edit does not harm prediction of its language. (Our control.)",
        "Loss on held-out text in the target language: edited, against the original.",
        lambda e: e.edited(e.held_out_loss), "loss", on="text", rule=no_higher_loss, unit="nats",
    ),
    Claim(
        "english_loss", "5.2", "The edit does not harm prediction of English. (Our control.)",
        "Loss on held-out English text: the mean of the edits, against the original.",
        Evidence.english_loss, "loss", on="text", rule=no_higher_loss, unit="nats",
    ),
    Claim(
        "english_replies", "5.2", "English prompts still get clean replies. (Our control.)",
        "Clean replies to English prompts: the mean of the edits, against the original.",
        Evidence.english_replies, "clean", rule=no_harm,
    ),
    Claim(
        "matches_tuning", "5.3", "The edit matches multilingual tuning.",
        "Line pass rate: edited, against the counterpart. The paper claims this for many "
        "languages, not for all.",
        lambda e: e.replies("counterpart", "comparative"), "passed", baseline="counterpart",
        rule=no_harm,
    ),
    Claim(
        "artefacts", "5.3", "Edited replies have fewer artefacts than tuned ones.",
        "Replies with a tag, link, timestamp or the like: edited, against the counterpart.",
        Evidence.artefacts, "artefact", baseline="counterpart", rule=less,
    ),
    Claim(
        "relevance", "5.3", "Edited replies keep closer to the subject than tuned ones.",
        "Cosine of prompt and reply, where neither is an echo: edited, against the counterpart.",
        Evidence.relevance, "relevance", baseline="counterpart", unit="",
    ),
)
# fmt: on


def findings(study: Study, names: Iterable[str] | None = None) -> pd.DataFrame:
    """Test the claims of these ``names``, or all of them.

    Returns:
        A row for each, indexed by `name`: the paper's `section`, the `claim`, its `test`, the
        whole `evidence` in words, the part of it that names the `exceptions` among the languages,
        the `unit`, and the figures and `verdict` of `contrasts` over all languages.
    """
    claims = {claim.name: claim for claim in CLAIMS}
    names = list(claims if names is None else names)
    if unknown := [name for name in names if name not in claims]:
        raise NblibError(f"There is no claim {unknown[0]!r}. Choose from {', '.join(claims)}.")
    evidence = Evidence(study)
    return pd.DataFrame([_finding(claims[name], evidence) for name in names]).set_index("name")


def _finding(claim: Claim, evidence: Evidence) -> dict[str, object]:
    compared = claim.compare(evidence)
    total = overall(compared)
    change = change_in_words(total, claim.unit)
    sentences = [f"{change[0].upper()}{change[1:]}."]
    if total["n"] and not total.get("above_chance", True):
        sentences.append("The original cannot be told from chance, so it has little to lose.")
    exceptions = _exceptions(compared)
    return {
        "name": claim.name,
        "section": claim.section,
        "claim": claim.statement,
        "test": claim.test,
        "evidence": " ".join([*sentences, exceptions]).strip(),
        "exceptions": exceptions,
        "unit": claim.unit,
        **total.drop(["method", "language", "above_chance"], errors="ignore").to_dict(),
    }


def _exceptions(compared: pd.DataFrame) -> str:
    """The languages with a clear verdict of their own, if one of them differs from the whole."""
    languages, clauses = compared.iloc[:-1], {}
    for verdict in (HOLDS, DOES_NOT_HOLD):
        if codes := list(languages.loc[languages["verdict"] == verdict, "language"]):
            clauses[verdict] = f"{verdict} in {', '.join(map(language_name, codes))}"
    if set(clauses) <= {overall(compared)["verdict"]}:
        return ""
    return f"Language by language, the claim {', and '.join(clauses.values())}."
