"""From a sweep's ``--over`` options to its runs, each with valid parameters and a folder's name."""

import itertools
import math
import re
import shlex
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, get_origin

from nblib.builder.console import tell
from nblib.cache import digest
from nblib.data.tables import some_places
from nblib.errors import NblibError
from nblib.measure.addresses import Endpoint, is_hosted
from nblib.params import Params, load_params

_VALUE = re.compile(
    r"""\s*(?: "(?P<double>[^"]*)" | '(?P<single>[^']*)' | (?P<list>\[[^][]*\])
             | (?P<bare>[^\s,"'[][^,]*?)(?<![]\s]) )\s*,""",
    re.VERBOSE,
)
# Text that every file system keeps apart from all other such text, so no capitals.
_PLAIN = re.compile(r"[a-z0-9]+([._-][a-z0-9]+)*")
_LONGEST_NAME = 100


@dataclass(frozen=True)
class Run:
    """One combination.

    Attributes:
        params: All its parameters.
        swept: The values of the swept ones, as text, in the order of the options.
        name: Its folder's name, which depends on those values alone.
    """

    params: Params
    swept: dict[str, str]
    name: str

    @property
    def label(self) -> str:
        """What messages call it."""
        return _label(self.swept)


def combinations(
    profile: str, settings: Mapping[str, str], over: Sequence[str], limit: int
) -> list[Run]:
    """Every distinct combination of the swept values, with the last key changing fastest.

    Args:
        profile: A profile's name or a YAML file.
        settings: Changes to it that all the runs share.
        over: Each swept key and its values, as ``KEY=A,B``.
        limit: The most combinations to accept.

    Raises:
        NblibError: If any combination is invalid. The message covers them all.
    """
    axes: dict[str, list[str]] = {}
    for key, values in map(parse_axis, over):
        if key in axes or key in settings:
            raise NblibError(f"`{key}` is given twice. Put all its values in one --over.")
        axes[key] = values
    if (count := math.prod(map(len, axes.values()))) > limit:
        raise NblibError(
            f"That makes {count:,} combinations, and each is a build. Sweep over fewer values, or "
            f"add --limit {count}."
        )

    runs: dict[str, Run] = {}
    problems: dict[str, list[str]] = {}
    for chosen in itertools.product(*axes.values()):
        typed = dict(zip(axes, chosen, strict=True))
        try:
            params = load_params(profile, {**settings, **typed})
        except NblibError as error:
            problems.setdefault(str(error), []).append(_label(typed))
            continue
        swept = {key: getattr(params, key) for key in axes}
        run = Run(params, {key: _text(value) for key, value in swept.items()}, folder_name(swept))
        runs.setdefault(run.label, run)
    if problems:
        raise NblibError(explain_problems(problems, count))
    if len(runs) < count:
        tell(f"Note: some values are the same, so {count} combinations make {len(runs)} runs.")
    return list(runs.values())


def parse_axis(option: str) -> tuple[str, list[str]]:
    """The key and values of ``KEY=A,B``. A comma in brackets or quotes separates nothing."""
    key, equals, text = (part.strip() for part in option.partition("="))
    if not (equals and key):
        raise NblibError("--over takes KEY=A,B, such as n_neurons=30,100.")
    field = Params.model_fields.get(key)
    values, rest = [], f"{text},"
    while rest:
        if not (match := _VALUE.match(rest)):
            raise NblibError(
                f"--over {key} has an empty value, or an unmatched bracket or quote. Write a list "
                f"""as [a,b] and text as "a, b" or "", and quote it all: --over '{key}=...'."""
            )
        if match["list"] and field and get_origin(field.annotation) is not list:
            raise NblibError(
                f"`{key}` is not a list, so write its values without brackets: --over {key}=A,B. "
                "Text that begins with a bracket goes in quotes."
            )
        values.append(next(group for group in match.groups() if group is not None))
        rest = rest[match.end() :]
    if key in ("judge", "further_models"):  # a URL with a password must not be printed or saved
        for name in re.split(r"[][,]", ",".join(values)):
            if is_hosted(name):
                Endpoint.parse(name.strip(" '\""))
    return key, values


def folder_name(swept: Mapping[str, Any]) -> str:
    """``languages=es+zh,seed=1``. Where a value is changed or cut, a digest ends the name."""
    parts, is_exact = [], True
    for key, value in sorted(swept.items()):
        items = [_text(item) for item in (value if isinstance(value, list) else [value])]
        is_exact &= all(map(_PLAIN.fullmatch, items))
        safe = (re.sub(r"[^\w.]+", "-", item, flags=re.ASCII).strip("-.") for item in items)
        parts.append(f"{key}={'+'.join(safe)}")
    name = ",".join(parts)
    if is_exact and len(name) <= _LONGEST_NAME:
        return name
    return f"{name[:_LONGEST_NAME]}@{digest(dict(swept))[:12]}"


def explain_problems(problems: Mapping[str, Sequence[str]], total: int) -> str:
    """Each message once, under the runs that it applies to, unless that is all ``total``."""
    return "\n\n".join(
        message if len(names) == total else f"With {some_places(names)}:\n{message}"
        for message, names in problems.items()
    )


def _label(values: Mapping[str, str]) -> str:
    return shlex.join(f"{key}={value}" for key, value in values.items())


def _text(value: Any) -> str:
    """A value as ``--set`` takes it."""
    if isinstance(value, list):
        return ",".join(map(_text, value))
    return str(value).lower() if isinstance(value, bool) else str(value)
