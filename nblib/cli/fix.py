"""``nblib fix``: measure a model, learn an edit, check it, and write a checkpoint."""

import sys
from enum import StrEnum
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from nblib.cli.common import Overwrite


class Task(StrEnum):
    monolingual = "monolingual"
    crosslingual = "crosslingual"


def fix(
    model: Annotated[str, typer.Argument(help="A Hugging Face id or a folder.")],
    out: Annotated[Path, Option(help="The folder for edit.json, model/ and report.html.")],
    language: Annotated[
        list[str] | None, Option(help="A language to fix; repeat it. Default: all in the prompts.")
    ] = None,
    prompts: Annotated[str, Option(help="starter, lcb, or a file of your prompts.")] = "starter",
    task: Annotated[
        Task, Option(help="crosslingual: English prompts that ask for another language.")
    ] = Task.monolingual,
    edit: Annotated[Path | None, Option(help="Check and export this edit; learn none.")] = None,
    n_neurons: Annotated[int, Option(min=1, help="The most neurons to zero.")] = 100,
    n_test: Annotated[int, Option(min=1, help="Held-out prompts a language, at most.")] = 32,
    max_new_tokens: Annotated[int, Option(min=1, help="The length of the replies judged.")] = 48,
    system_prompt: Annotated[str, Option(help="The system prompt that you deploy with.")] = "",
    revision: Annotated[str, Option(help="A commit, tag or branch of the model.")] = "",
    dtype: Annotated[str, Option(help="auto, float32 or bfloat16, for running it.")] = "auto",
    device: Annotated[str, Option(help="auto, cpu, cuda, cuda:1, ...")] = "auto",
    seed: Annotated[int, Option(min=0, help="Seeds the samples of prompts and the fit.")] = 0,
    overwrite: Overwrite = False,
) -> None:
    """Learn one edit that keeps a model in its user's language, check it, and export it.

    The exit status is 0 if a checkpoint was written, and 1 if the model needs none or the edit does
    more harm than good.
    """
    from nblib import cache
    from nblib.cli.fix_summary import report, summary
    from nblib.cli.inputs import list_input_files
    from nblib.fix.delivery import FixDirectory
    from nblib.fix.repair import target_languages
    from nblib.models.edit import Edit
    from nblib.params import Params
    from nblib.study import Study, checks
    from nblib.utils.output_policy import OutputPolicy

    given = Edit.load(edit) if edit else None
    asked = [code for codes in language or () for code in codes.split(",") if code.strip()]
    settings = {
        "model": model,
        "revision": revision,
        "dtype": dtype,
        "device": device,
        "prompts": prompts,
        "fit_prompts": prompts,
        "languages": target_languages(prompts, task, asked or (given.languages if given else ())),
        "n_test": n_test,
        "n_crosslingual": n_test,
        "max_new_tokens": max_new_tokens,
        "system_prompt": system_prompt,
        "n_neurons": n_neurons,
        "seed": seed,
    }
    study = Study(Params.checked(settings))
    policy = OutputPolicy(overwrite, list_input_files([model, prompts, edit]))
    prompt_digests = [
        cache.hash_file(path) for path in list_input_files([prompts]) if path.is_file()
    ]
    directory = FixDirectory(out.expanduser(), policy, [settings, task, prompt_digests], given)
    directory.check_files()
    checks.check_repair(study, task, learning=given is None)
    if given is not None:
        given.check(study.model)

    with directory.lock():
        directory.check_model(study.model)
        outcome = study.repair(given, task, announce=lambda stage: print(stage, file=sys.stderr))
        page = report(study, outcome, task, given=given is not None)
        written = directory.write_outputs(
            study.model, outcome.edit, page, export=not outcome.reasons
        )
    print(summary(outcome, directory.path, written))
    raise typer.Exit(1 if outcome.reasons else 0)
