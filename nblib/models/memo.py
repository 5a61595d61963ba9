"""Memoise functions of a model on disk."""

import functools
import inspect
from collections.abc import Callable, Mapping
from typing import Any, cast

import numpy as np
import pandas as pd
import torch
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file

from nblib import cache


class UncacheableError(Exception):
    """An argument is in a state that no key describes."""


def describe(value: Any) -> Any:
    """A JSON-able stand-in for an argument, which changes whenever its content does."""
    if hasattr(value, "cache_key"):
        if (key := value.cache_key()) is None:
            raise UncacheableError
        return key
    if isinstance(value, torch.Tensor):
        content = value.detach().cpu().contiguous().flatten().view(torch.uint8).numpy()
        return [list(value.shape), str(value.dtype), cache.digest_bytes(content)]
    if isinstance(value, pd.DataFrame):
        return describe(value.to_dict("list"))
    if isinstance(value, pd.Series | np.ndarray | np.generic):
        return describe(value.tolist())
    if isinstance(value, Mapping):
        return [[str(name), describe(item)] for name, item in value.items()]
    if isinstance(value, list | tuple | range):
        return [describe(item) for item in value]
    return value


def memoised[**P, R: (pd.DataFrame, dict[str, torch.Tensor])](
    version: int,
) -> Callable[[Callable[P, R]], Callable[P, R]]:
    """Cache a function that returns a DataFrame or a dict of tensors, by all its arguments.

    Args:
        version: Raise it whenever the function, or anything that it calls, gives other results.
    """

    def decorate(function: Callable[P, R]) -> Callable[P, R]:
        signature = inspect.signature(function)
        is_table = signature.return_annotation is pd.DataFrame

        @functools.wraps(function)
        def wrapper(*args: P.args, **kwargs: P.kwargs) -> R:
            arguments = signature.bind(*args, **kwargs)
            arguments.apply_defaults()
            try:
                key = [version, describe(arguments.arguments)]
            except UncacheableError:
                return function(*args, **kwargs)
            suffix = ".parquet" if is_table else ".safetensors"
            path = cache.entry_path(function.__name__.lstrip("_"), key, suffix)
            try:
                return cast(
                    R, pd.read_parquet(path) if is_table else dict(sorted(load_file(path).items()))
                )
            except (OSError, ValueError, SafetensorError):  # absent, or cut short in a copy
                pass
            result: Any = function(*args, **kwargs)
            # Sorted here and above, or a key made from them would differ on a second run.
            result = result if is_table else dict(sorted(result.items()))
            with cache.replacing(path) as temporary:
                result.to_parquet(temporary) if is_table else save_file(result, temporary)
            return result

        return wrapper

    return decorate
