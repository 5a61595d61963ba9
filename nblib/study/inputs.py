"""One name for everything, beyond its source and parameters, that shapes a chapter's page."""

import uuid
from importlib import metadata
from pathlib import Path

import nblib
from nblib import cache
from nblib.data.prompts import load_prompts
from nblib.measure.addresses import is_hosted
from nblib.models import checkpoint
from nblib.resources import resource
from nblib.study import Study, provenance


def inputs_digest(study: Study) -> str | None:
    """A digest of the code, packages, machine, models and data, or None if we cannot know them.

    What a hosted model or a published lens gives may change without a sign here.
    """
    params = study.params
    if params.judge or params.lens != "fitted" or any(map(is_hosted, params.further_models)):
        return None
    named = [params.fluency_model, params.relevance_model, *params.further_models]
    folders = [study.model.folder, *map(checkpoint.locate, named)]
    if params.counterpart != "tuned":
        folders.append(study.counterpart.folder)
    tables = [
        *(
            load_prompts(name, task=task, answers=params.counterpart == "tuned")
            for name in dict.fromkeys([params.prompts, study.fit_prompts])
            for task in ("monolingual", "crosslingual")
        ),
        *map(study.paragraphs, ("selection", "test")),
        *map(study.task_rows, ("nli", "sentiment")),
    ]
    files = [
        *Path(nblib.__file__).parent.rglob("*"),
        *resource("book/results").rglob("*"),
        *(path for folder in folders for path in folder.glob("*.jinja")),
        *([Path(params.detector_model).expanduser()] if params.detector_model else []),
    ]
    contents = {
        str(path): cache.digest_bytes(path.read_bytes())
        for path in files
        if path.is_file() and "__pycache__" not in path.parts
    }
    return cache.digest(
        [
            contents,
            sorted(f"{package.name} {package.version}" for package in metadata.distributions()),
            [[checkpoint.fingerprint(f), checkpoint.settings_digests(f)] for f in folders],
            [table.to_csv() for table in (*tables, provenance.hardware(study))],
            # Whoever empties the cache, or moves to another, expects everything to be done again.
            cache.remember("identity", 1, lambda: uuid.uuid4().hex),
        ]
    )
