"""``nblib bench``: put prompts to a local or hosted model, save its replies, and score them."""

import json
import logging
from collections import Counter
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from nblib.cli.common import Overwrite, check_output_file, option, save_text, tell
from nblib.cli.score import score
from nblib.errors import NblibError

if TYPE_CHECKING:
    import pandas as pd

    from nblib.measure.addresses import Endpoint
    from nblib.models.model import Model
    from nblib.utils.output_file import OutputFile

INCOMPLETE = 3
"""The exit status if any request failed."""

_PROMPTS, _DECODING, _LOCAL, _HOSTED = "Prompts", "Decoding", "A local model", "A hosted model"
_OUTPUT = "Output"
_HOSTED_ONLY = ("fresh", "concurrency", "timeout", "retries", "extra_body")
_LOCAL_ONLY = ("edit", "revision", "dtype", "device", "raw")
_COLUMNS = (
    *("model", "task", "source", "language", "id", "split", "prompt", "completion"),
    *("status", "finished", "detail", "served_by"),
)
_NAMED_SETS = ("starter", "lcb")

# One function identifies the model, and the other does the long work of getting its replies.
Source = tuple[Callable[[], Any], Callable[[], "pd.DataFrame"]]


def _flag(panel: str, name: str, text: str) -> Any:
    return typer.Option(name, help=text, rich_help_panel=panel)


def bench(
    context: typer.Context,
    model: Annotated[
        str,
        typer.Argument(
            metavar="MODEL", help="A Hugging Face id, a folder, or the name at --base-url."
        ),
    ],
    out: Annotated[
        Path, option(_OUTPUT, "FILE", "Where to save the replies: .csv, .jsonl or .json.")
    ],
    prompts: Annotated[
        str, option(_PROMPTS, "starter|lcb|FILE", "A prompt set, or your own prompts.")
    ] = "starter",
    language: Annotated[
        list[str] | None, option(_PROMPTS, "XX", "Repeatable, or es,zh. Default: all in the set.")
    ] = None,
    task: Annotated[
        Literal["monolingual", "crosslingual", "both"] | None,
        option(_PROMPTS, None, "Default: monolingual for a set, both for a file."),
    ] = None,
    split: Annotated[
        Literal["test", "selection", "all"] | None,
        option(_PROMPTS, None, "Default: test for a set, all for a file."),
    ] = None,
    n: Annotated[
        int | None,
        typer.Option(
            "--n", "-n", min=1, help="At most N a language and task.", rich_help_panel=_PROMPTS
        ),
    ] = None,
    max_new_tokens: Annotated[int, option(_DECODING, "N", "The longest reply.", min=1)] = 100,
    temperature: Annotated[float, option(_DECODING, "T", "0 is greedy.", min=0)] = 0.0,
    top_p: Annotated[float, option(_DECODING, "P", "The nucleus, when sampling.")] = 1.0,
    seed: Annotated[int, option(_DECODING, "N", "Seeds --n and the sampling.", min=0)] = 0,
    system_prompt: Annotated[str, option(_DECODING, "TEXT", "Sent with every prompt.")] = "",
    edit: Annotated[Path | None, option(_LOCAL, "FILE", "An edit to apply.")] = None,
    revision: Annotated[str | None, option(_LOCAL, "NAME", "A commit, tag or branch.")] = None,
    dtype: Annotated[
        Literal["auto", "float32", "bfloat16"], option(_LOCAL, None, "The weights' type.")
    ] = "auto",
    device: Annotated[str, option(_LOCAL, "NAME", "cpu, cuda, cuda:1, ...")] = "auto",
    raw: Annotated[bool, _flag(_LOCAL, "--no-chat-template", "Feed prompts as they are.")] = False,
    base_url: Annotated[
        str | None, option(_HOSTED, "URL", "An OpenAI-compatible API. Keys: the environment.")
    ] = None,
    fresh: Annotated[
        bool, _flag(_HOSTED, "--fresh", "Forget this endpoint's saved replies, and ask again.")
    ] = False,
    concurrency: Annotated[int, option(_HOSTED, "N", "Requests at once.", min=1, max=256)] = 4,
    timeout: Annotated[float, option(_HOSTED, "SECONDS", "For each attempt.", min=0.01)] = 120.0,
    retries: Annotated[int, option(_HOSTED, "N", "After a 429, 5xx or time-out.", min=0)] = 5,
    extra_body: Annotated[
        str | None, option(_HOSTED, "JSON", 'More fields, as in {"reasoning_effort": "low"}.')
    ] = None,
    overwrite: Overwrite = False,
    detector: Annotated[
        Literal["lingua", "fasttext"] | None, option(_OUTPUT, None, "As for nblib score.")
    ] = None,
    detector_model: Annotated[Path | None, option(_OUTPUT, "PATH", "A fastText model.")] = None,
    word_list: Annotated[
        Literal["lcb", "wordfreq"] | None, option(_OUTPUT, None, "The English words for wpr.")
    ] = None,
    output_format: Annotated[
        Literal["table", "csv", "json"], _flag(_OUTPUT, "--format", "How to print the scores.")
    ] = "table",
    report: Annotated[Path | None, option(_OUTPUT, "FILE.html", "Show failing replies.")] = None,
    fail_under: Annotated[
        float | None, option(_OUTPUT, "N", "Exit with 1 under N percent.", min=0, max=100)
    ] = None,
    fail_metric: Annotated[
        Literal["lpr", "acc", "wpr", "clean"], option(_OUTPUT, None, "What --fail-under tests.")
    ] = "lpr",
    each_language: Annotated[
        bool, _flag(_OUTPUT, "--each-language", "Apply --fail-under to each language.")
    ] = False,
) -> None:
    """Put prompts to a local or hosted model, save its replies, and score them."""
    from nblib import cache
    from nblib.cli.inputs import list_input_files
    from nblib.utils.output_policy import OutputPolicy

    endpoint = _endpoint(context, model, base_url)
    inputs = list_input_files([model, prompts, edit, detector_model])
    policy = OutputPolicy(overwrite, inputs)
    output = check_output_file("--out", out, policy, any_writer=True)
    if report:
        check_output_file("--report", report, policy)
    cache.check_cache_writable()
    if not 0 < top_p <= 1 or (top_p < 1 and not temperature):
        raise NblibError("--top-p is over 0 and at most 1, and needs a --temperature over 0.")
    table = _prompts(prompts, language, task, split, n, seed)
    _check_scoring(table, detector, detector_model, word_list)
    decoding: dict[str, Any] = {"max_new_tokens": max_new_tokens, "system_prompt": system_prompt}
    decoding |= {"temperature": temperature, "top_p": top_p, "seed": seed}
    with ExitStack() as stack:
        if endpoint:
            decoding["extra_body"] = _json_object(extra_body)
            pace = {"concurrency": concurrency, "timeout": timeout, "retries": retries}
            identify, answer = _hosted(endpoint, table, decoding, pace, fresh)
        else:
            decoding["chat_template"] = not raw
            loading = {"name": model, "revision": revision, "dtype": dtype, "device": device}
            local_model = _load_local_model(loading, edit, stack)
            # The path of a downloaded model is known only now.
            output.policy = OutputPolicy(overwrite, inputs + list_input_files([local_model.folder]))
            identify, answer = _local(local_model, edit, table, decoding)
        name = endpoint.name if endpoint else f"{model} + {edit.stem}" if edit else model
        run = [name, decoding, table.to_dict("list")]
        stack.enter_context(output.lock())
        # Only the same run may complete the file. With --fresh, the run is another.
        output.writer = cache.digest([run, None if fresh else identify()])
        output.check()
        replies = answer().assign(model=name)
        output.writer = cache.digest([run, identify()])
        _save_replies(replies, output)

    from nblib.measure.endpoints import reply_notes

    failed = replies["status"] == "failed"
    if failed.all():  # there is nothing to score
        tell(reply_notes(replies))
        raise typer.Exit(INCOMPLETE)
    try:
        score(
            [output.path],
            detector=detector,
            detector_model=detector_model,
            word_list=word_list,
            output_format=output_format,
            report=report,
            fail_under=fail_under,
            fail_metric=fail_metric,
            each_language=each_language,
            overwrite=overwrite,
        )
        status = 0
    except typer.Exit as verdict:
        status = verdict.exit_code
    tell(reply_notes(replies))
    raise typer.Exit(INCOMPLETE if failed.any() else status)


def _endpoint(context: typer.Context, model: str, base_url: str | None) -> Endpoint | None:
    """The endpoint that the user names, if any. Options for the other kind are refused."""
    from nblib.measure.addresses import Endpoint, is_hosted

    if base_url is not None and "://" in model:
        raise NblibError("Give the URL once: as NAME@URL, or with --base-url.")
    endpoint = None
    if base_url is not None:
        endpoint = Endpoint(model, base_url)
    elif is_hosted(model):
        endpoint = Endpoint.parse(model)
    for parameter in context.command.params:
        is_given = context.params[str(parameter.name)] != parameter.default
        if is_given and parameter.name in (_LOCAL_ONLY if endpoint else _HOSTED_ONLY):
            kind = "a local model, not an endpoint" if endpoint else "an endpoint (--base-url)"
            raise NblibError(f"{parameter.opts[0]} is for {kind}. Leave it out.")
    return endpoint


def _prompts(
    name: str,
    languages: list[str] | None,
    task: str | None,
    split: str | None,
    n: int | None,
    seed: int,
) -> pd.DataFrame:
    import pandas as pd

    from nblib.data.prompts import load_prompts
    from nblib.data.sampling import language_codes

    task = task or ("monolingual" if name in _NAMED_SETS else "both")
    split = split or ("test" if name in _NAMED_SETS else "all")
    codes = language_codes(",".join(languages).split(",")) if languages else None
    part = None if split == "all" else split
    load = partial(load_prompts, name, split=part, n=n, seed=seed)
    with _each_note_once():
        table = load(codes, task="crosslingual" if task == "both" else task)
        if task == "both":
            # Naming a language that has only cross-lingual prompts would be refused.
            plain = load(codes if table.empty else None)
            plain = plain[plain["language"].isin(codes)] if codes else plain
            table = pd.concat([plain, table], ignore_index=True)
    absent = [code for code in codes or () if code not in set(table["language"])]
    if absent or table.empty:
        where = f" in {', '.join(absent)}" if absent else ""
        raise NblibError(
            f"{name} has no prompts{where} for --task {task} and --split {split}. Change one."
        )
    return table


@contextmanager
def _each_note_once() -> Iterator[None]:
    """A file of prompts is read once for each task, with the same notes each time."""
    logger, seen = logging.getLogger("nblib"), Counter[str]()

    def is_new(record: logging.LogRecord) -> bool:
        seen[record.getMessage()] += 1
        return seen[record.getMessage()] == 1

    logger.addFilter(is_new)
    try:
        yield
    finally:
        logger.removeFilter(is_new)


def _check_scoring(
    prompts: pd.DataFrame, detector: str | None, model_path: Path | None, word_list: str | None
) -> None:
    """Find a language that the detector lacks, or a download that fails, before the replies."""
    from nblib.measure.metrics import score_records

    blanks = [{"language": code, "completion": ""} for code in set(prompts["language"])]
    name = detector or ("fasttext" if model_path else "lingua")
    score_records(blanks, None, name, model_path, word_list, ["wpr"])


def _json_object(text: str | None) -> dict[str, Any]:
    try:
        if isinstance(fields := json.loads(text or "{}"), dict):
            return fields
    except ValueError:
        pass
    raise NblibError("""--extra-body takes a JSON object, as in '{"reasoning_effort": "low"}'.""")


def _hosted(
    endpoint: Endpoint,
    prompts: pd.DataFrame,
    decoding: dict[str, Any],
    pace: dict[str, Any],
    fresh: bool,
) -> Source:
    from nblib.measure.endpoints import ask, check_endpoint

    def answer() -> pd.DataFrame:
        if fresh:
            check_endpoint(endpoint, pace["timeout"])  # or a mistyped key would lose the replies
            endpoint.forget()
        _announce(prompts, str(endpoint))
        try:
            return ask(endpoint, prompts, **decoding, **pace)
        except KeyboardInterrupt:
            tell([f"Run it again{' without --fresh' if fresh else ''} to resume."], "Stopped")
            raise

    return endpoint.cache_key, answer


def _load_local_model(loading: dict[str, Any], edit_file: Path | None, stack: ExitStack) -> Model:
    """The model, with the edit applied until ``stack`` closes."""
    from nblib.models.edit import Edit
    from nblib.models.model import load_model

    edit = Edit.load(edit_file) if edit_file else None
    model = load_model(**loading)
    return model if edit is None else stack.enter_context(edit.applied(model))


def _local(
    model: Model, edit_file: Path | None, prompts: pd.DataFrame, decoding: dict[str, Any]
) -> Source:
    from nblib.measure.reasoning import split_reasoning
    from nblib.models.generation import generate

    if edit_file and (prompts["split"] != "test").any():
        tell(["The edit may have been made from some of these prompts. See --split test."])

    def answer() -> pd.DataFrame:
        _announce(prompts, model.name)
        replies = generate(model, prompts, **decoding)
        answers = [text[split_reasoning(text)[1] :].strip() for text in replies["completion"]]
        statuses = ["ok" if text else "empty" for text in answers]
        return replies.assign(status=statuses, detail="", served_by="")

    return model.cache_key, answer


def _announce(prompts: pd.DataFrame, model: str) -> None:
    languages = ", ".join(dict.fromkeys(prompts["language"]))
    tell([f"{len(prompts):,} in {languages}, for {model}."], "Prompts")


def _save_replies(replies: pd.DataFrame, output: OutputFile) -> None:
    from nblib.measure.assess import records_of
    from nblib.show.plain import as_csv, as_json

    rows = records_of(replies[list(_COLUMNS)])
    suffix = output.path.suffix.lower()
    # Excel needs the byte-order mark to read UTF-8.
    text = "\ufeff" + as_csv(rows) if suffix == ".csv" else as_json(rows, lines=suffix == ".jsonl")
    save_text(output, text)
