"""What a run was made with. Pages get published, so nothing here names a folder or a host."""

import os
import platform
import re
from importlib import metadata
from pathlib import Path
from typing import Any

import pandas as pd
import psutil
import torch

from nblib.measure.addresses import Endpoint, is_hosted
from nblib.models import checkpoint
from nblib.params import LOCATIONS, Params
from nblib.study.setup import Setup

# Parameters that may hold a path or a URL. Any other text, such as a system prompt, stays whole.
_PRIVATE = {*LOCATIONS, "judge"}
_DIGITS = 12  # of a commit or a fingerprint


def public_name(name: str) -> str:
    """A Hugging Face id as it is; a file, folder or endpoint without its path or URL."""
    if is_hosted(name):
        return Endpoint.parse(name).name
    path = Path(name).expanduser()
    return path.resolve().name if name and (path.is_absolute() or path.exists()) else name


def models(study: Setup) -> pd.DataFrame:
    """Each model's `role`, `name`, `revision`, `fingerprint`, and weights in `millions`."""
    params = study.params
    local = {"under study": study.model, "counterpart": study.counterpart}
    rows = [_local(role, model.name, model.folder) for role, model in local.items()]
    others = [
        *(("benchmark", name) for name in params.further_models),
        ("fluency", params.fluency_model),
        ("relevance", params.relevance_model),
        *([("judge", params.judge)] if params.judge else []),
    ]
    for role, name in others:
        hosted = {"role": role, "name": f"{public_name(name)} (hosted)"}
        rows.append(hosted if is_hosted(name) else _local(role, name, checkpoint.locate(name)))
    return pd.DataFrame(rows)


def data(study: Setup) -> pd.DataFrame:
    """How many `rows` of which `set` each `use` had, in which `languages`."""
    params = study.params
    parts = {
        "selection prompts": (params.prompts, study.prompts("selection")),
        "test prompts": (params.prompts, study.prompts("test")),
        "cross-lingual prompts": (params.prompts, study.prompts("test", task="crosslingual")),
        "held-out text": (params.text, study.paragraphs()),
        "inference": (params.nli, study.task_rows("nli", study.targets)),
        "sentiment": (params.sentiment, study.task_rows("sentiment", study.targets)),
    }
    rows = [
        (use, public_name(name), ", ".join(table["language"].unique()), len(table))
        for use, (name, table) in parts.items()
    ]
    return pd.DataFrame(rows, columns=["use", "set", "languages", "rows"])


def parameters(params: Params) -> pd.DataFrame:
    """Each `parameter` with its `value` as text, and whether that is `changed` from the default."""
    defaults, rows = Params().model_dump(), []
    for name, value in params.model_dump().items():
        items = value if isinstance(value, list) else [value]
        text = ", ".join(map(public_name if name in _PRIVATE else str, items))
        rows.append((name, text, value != defaults[name]))
    return pd.DataFrame(rows, columns=["parameter", "value", "changed"])


def versions() -> pd.DataFrame:
    """The `version` of Python, of nblib and of each `package` that it needs."""
    needed = [line for line in metadata.requires("nblib") or [] if "extra ==" not in line]
    names = ["nblib", *sorted(re.split(r"[^\w.-]", line)[0] for line in needed)]
    rows = [("Python", platform.python_version()), *((n, metadata.version(n)) for n in names)]
    return pd.DataFrame(rows, columns=["package", "version"])


def hardware(study: Setup) -> pd.DataFrame:
    """The machine, as `item` and `value`."""
    gpus = [] if study.model.on_cpu else range(torch.cuda.device_count())
    facts = {
        "system": f"{platform.system()} on {platform.machine()}",
        "processor": f"{os.cpu_count()} cores, {torch.backends.cpu.get_cpu_capability()}",
        "threads used": str(torch.get_num_threads()),
        "memory": f"{psutil.virtual_memory().total / 2**30:.0f} GiB",
        "GPU": ", ".join(map(torch.cuda.get_device_name, gpus)) or "none used",
        "number type": study.model.dtype_name,
    }
    return pd.DataFrame(facts.items(), columns=["item", "value"])


def _local(role: str, name: str, folder: Path) -> dict[str, Any]:
    return {
        "role": role,
        "name": public_name(name),
        "revision": folder.name[:_DIGITS] if folder.parent.name == "snapshots" else None,
        "fingerprint": checkpoint.fingerprint(folder)[:_DIGITS],
        "millions": checkpoint.count_weights(folder) / 1e6,
    }
