"""The study's parameters: flat keys, defined once, with the `laptop` values as defaults."""

import ast
import difflib
from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import yaml
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from nblib.errors import NblibError
from nblib.measure.languages import language_code
from nblib.resources import resource

# Both a chapter's own parameters cell and the one that papermill injects start with this line.
PARAMETERS_HEADING = "# Parameters"
# The parameters that may name a file or a folder, with the words that mean something else.
LOCATIONS = {
    **dict.fromkeys(("model", "further_models", "fluency_model", "relevance_model"), ()),
    **dict.fromkeys(("prompts", "fit_prompts"), ("starter", "lcb")),
    "counterpart": ("tuned",),
    "lens": ("fitted",),
    "detector_model": (),
}


def _as_list(value: Any) -> Any:
    """`papermill -p` and `--set` pass scalars, so "es,zh" and "[es, zh]" are lists too."""
    if isinstance(value, str):
        return [item.strip(" '\"") for item in value.strip("[] ").split(",") if item.strip()]
    return value if isinstance(value, list | tuple) else [value]


def _as_language(value: Any) -> str:
    return language_code("no" if value is False else str(value))  # YAML reads `no` as false


def _distinct(items: list[Any]) -> list[Any]:
    return list(dict.fromkeys(items))


def _not_a_switch(value: Any) -> Any:
    if isinstance(value, bool):
        raise ValueError("expected a number")
    return value


Count = Annotated[int, BeforeValidator(_not_a_switch), Field(ge=1)]
CountOrZero = Annotated[int, BeforeValidator(_not_a_switch), Field(ge=0)]
Names = Annotated[list[str], BeforeValidator(_as_list), AfterValidator(_distinct)]
Counts = Annotated[list[Count], BeforeValidator(_as_list), AfterValidator(_distinct)]
Languages = Annotated[
    list[Annotated[str, BeforeValidator(_as_language)]],
    BeforeValidator(_as_list),
    AfterValidator(_distinct),
]


class Params(BaseModel):
    """Everything that a run of the book depends on."""

    model_config = ConfigDict(extra="forbid", frozen=True, use_attribute_docstrings=True)

    model: str = "HuggingFaceTB/SmolLM2-135M-Instruct"
    """The model under study: a Hugging Face id or a folder."""
    revision: str = ""
    """The model's commit, tag or branch on Hugging Face. Empty means the latest."""
    counterpart: str = "tuned"
    """A multilingual model of the same shape, or `tuned` to tune one on the selection prompts."""
    counterpart_revision: str = ""
    """As `revision`, for a named counterpart."""
    further_models: Names = []
    """More models for the benchmark: ids, folders, or `NAME@URL` for a hosted endpoint."""
    fluency_model: str = "HuggingFaceTB/SmolLM2-360M-Instruct"
    """The model whose perplexity stands for fluency."""
    dtype: Literal["auto", "float32", "bfloat16"] = "auto"
    """`auto` is float32 on a CPU and bfloat16 on a GPU."""
    device: str = "auto"
    """`cpu`, `cuda`, `cuda:1`, ... `auto` spreads the model over the GPUs, if there are any."""

    prompts: str = "starter"
    """`starter`, `lcb`, or a file of prompts."""
    languages: Languages = ["es", "zh"]
    """The target languages. English is always added as a control."""
    n_test: Count = 48
    """Held-out prompts a language, at most. Everything reported comes from these."""
    n_selection: Count = 96
    """Selection prompts a language, at most. Everything fitted sees only these."""
    n_crosslingual: CountOrZero = 16
    """Cross-lingual test prompts a language, at most."""

    max_new_tokens: Count = 24
    """The longest reply, in tokens."""
    chat_template: bool = True
    """Wrap prompts in the model's chat template. The paper's code does not."""
    system_prompt: str = ""
    """A system prompt for every request. Empty leaves the template's own."""
    temperature: float = Field(default=0.0, ge=0)
    """0 is greedy decoding. LCB samples at 0.3."""
    top_p: float = Field(default=1.0, gt=0, le=1)
    """Nucleus size when sampling. LCB uses 0.75."""
    seed: CountOrZero = 0
    """Seeds the samples of prompts, decoding, tuning and the random controls."""

    detector: Literal["lingua", "fasttext"] = "lingua"
    """The language detector. fastText is LCB's, and needs a download."""
    detector_model: str = ""
    """A fastText model file to use in place of `lid.176.bin`."""

    tune_tokens: Count = 24
    """Answer tokens of each example that the tuned counterpart learns from."""
    tune_learning_rate: float = Field(default=1e-4, gt=0)
    """AdamW's learning rate for the tuned counterpart."""

    lens: str = "fitted"
    """`fitted`, or the name or folder of a published tuned lens."""
    lens_languages: Languages = []
    """The languages to look at through the lens. Empty means all of `languages`."""
    lens_paragraphs: Count = 24
    """Paragraphs a language, and as many chats, that the lens is fitted on."""
    lens_steps: CountOrZero = 0
    """Steps of KL training that refine the lens after its regression fit."""
    token_languages: Literal["wordfreq", "detector"] = "wordfreq"
    """How a token gets its language. The paper asks the detector."""

    top_k: Count = 300
    """Most important neurons kept for each confused reply."""
    n_neurons: Count = 100
    """Neurons that an edit zeroes."""
    counterpart_token: Literal["own", "same"] = "own"
    """Score the counterpart for its own top token, as the paper's code does, or the original's."""
    neuron_counts: Counts = [10, 30, 300]
    """Further edit sizes for the sweep."""
    n_random: Count = 3
    """Random edits that make up the control."""
    sweep_languages: Languages = []
    """The languages that get the sweep and more than one random edit. Empty means all."""

    nli: Literal["starter", "xnli"] = "starter"
    """The natural language inference set."""
    sentiment: Literal["starter", "mabsa"] = "starter"
    """The sentiment set."""
    text: Literal["starter", "ntrex"] = "starter"
    """Plain text, for the lens and for held-out loss."""
    n_task_rows: Count = 36
    """Inference and sentiment rows a language, at most."""
    n_paragraphs: Count = 12
    """Held-out paragraphs a language, at most."""

    fit_prompts: str = ""
    """What the learned edit is fitted on. Empty means `prompts`, or the starter set under LCB."""
    learned_counts: Counts = [30]
    """Further sizes of the learned edit, for its sweep."""
    learned_sweep: Literal["truncate", "refit"] = "truncate"
    """Take each smaller edit from the one fit, or fit every size afresh on `sweep_languages`."""
    unseen_languages: Languages = ["fr", "it", "tr"]
    """Languages to leave out of a fit, to see whether the learned edit transfers."""
    n_unseen: Count = 16
    """Test prompts in each of those, at most."""
    n_requests: CountOrZero = 16
    """Test prompts a language that ask for English or for code, at most."""
    n_baseline: Count = 16
    """Selection prompts a language on which each baseline's setting is chosen."""

    relevance_model: str = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
    """The sentence encoder that compares a reply with its prompt."""
    judge: str = ""
    """`NAME@URL` of a hosted model that compares replies in pairs. Empty means no judge."""

    @model_validator(mode="after")
    def _languages_agree(self) -> Self:
        if not self.targets:
            raise ValueError("`languages` needs a language other than English, the control")
        for name in ("lens_languages", "sweep_languages"):
            if extra := set(getattr(self, name)) - set(self.targets):
                raise ValueError(f"`{name}` has {sorted(extra)}: add them to `languages` too")
        return self

    @property
    def targets(self) -> list[str]:
        """The languages under study, without the English control."""
        return [language for language in self.languages if language != "en"]

    @classmethod
    def checked(cls, values: Mapping[str, Any]) -> Self:
        """Validate ``values``, with every mistake explained in one message."""
        try:
            return cls.model_validate(dict(values))
        except ValidationError as error:
            problems = "\n".join(f"- {_explain(problem)}" for problem in error.errors())
            raise NblibError(f"Bad parameters:\n{problems}") from None

    @classmethod
    def from_notebook(cls, namespace: Mapping[str, Any]) -> Self:
        """Collect the parameters from a notebook's ``globals()``.

        Papermill only warns about a mistyped name, so any name that a parameters cell assigns must
        be a parameter. A name since removed from the cell, or deleted, no longer counts.
        """
        names = set(cls.model_fields)
        for cell in reversed(namespace.get("In", [])[:-1]):
            if not cell.startswith(PARAMETERS_HEADING):
                break
            assigned = (node for node in ast.walk(ast.parse(cell)) if isinstance(node, ast.Assign))
            names |= {t.id for node in assigned for t in node.targets if isinstance(t, ast.Name)}
        return cls.checked({name: namespace[name] for name in names if name in namespace})


def _explain(problem: Mapping[str, Any]) -> str:
    message = problem["msg"].removeprefix("Value error, ")
    if not problem["loc"]:
        return message
    name = str(problem["loc"][0])
    if problem["type"] not in ("extra_forbidden", "invalid_key"):
        return f"`{name}` cannot be {problem['input']!r}: {message}"
    if close := difflib.get_close_matches(name.lower(), Params.model_fields, n=1):
        return f"`{name}` is not a parameter. Did you mean `{close[0]}`?"
    return f"`{name}` is not a parameter. They are: {', '.join(Params.model_fields)}."


def load_params(
    name_or_file: str | Path = "laptop", overrides: Mapping[str, Any] | None = None
) -> Params:
    """Read a shipped profile or a YAML file, and apply ``overrides`` on top."""
    profiles = {path.stem: path for path in sorted(resource("params").glob("*.yaml"))}
    path = profiles.get(str(name_or_file), Path(name_or_file))
    if not path.is_file():
        raise NblibError(f"{name_or_file} is no file, and no profile ({', '.join(profiles)}).")
    try:
        values = yaml.safe_load(path.read_bytes()) or {}
    except yaml.YAMLError as error:
        raise NblibError(f"{path} is not valid YAML: {error}") from None
    if not isinstance(values, dict):
        raise NblibError(f"{path} must hold one `key: value` a line.")
    return Params.checked({**values, **(overrides or {})})
