"""Read and compare answers, whether they come as lists, arrays, tensors or tables."""

import math
from collections.abc import Mapping
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd
import torch
from torch import Tensor


def made_up(*shape: int, seed: int) -> Tensor:
    """Normal numbers with one decimal place, so that feedback can show them. None is zero."""
    values = torch.randn(*shape, generator=torch.Generator().manual_seed(seed))
    return (values.abs() + 0.1).round(decimals=1) * values.sign()


def as_tensor(value: Any) -> Tensor:
    """A tensor keeps its device and its gradient."""
    if isinstance(value, Tensor):
        return value.float() if value.dtype == torch.float64 else value
    if isinstance(value, Real):
        return torch.tensor(float(value))
    if isinstance(value, np.ndarray | pd.Series):
        return torch.tensor(np.array(value, dtype=np.float32))
    if isinstance(value, str):
        raise TypeError(value)
    return torch.stack([as_tensor(item) for item in value])


def as_int(value: Any) -> int:
    if int(value) != value:
        raise ValueError(value)
    return int(value)


def as_ints(values: Any) -> list[int]:
    return [as_int(value) for value in values]


def as_floats(values: Any) -> list[float]:
    return [float(value) for value in (values.values() if isinstance(values, dict) else values)]


def as_text(value: Any) -> str:
    if not isinstance(value, str):
        raise TypeError(value)
    return str(value)


def as_pairs(neurons: Any) -> list[tuple[int, int]]:
    """(layer, neuron) pairs, from any collection of them or from a table."""
    if isinstance(neurons, pd.DataFrame):
        neurons = neurons.reset_index()[["layer", "neuron"]].to_numpy()
    return [(as_int(layer), as_int(neuron)) for layer, neuron in neurons]


def is_missing(value: Any) -> bool:
    """None and NaN both say that there is no value."""
    return value is None or pd.isna(value) is True


def copied(value: Any) -> Any:
    """A copy that a function may change in place. Gradients still flow through it."""
    if isinstance(value, Tensor):
        return value.clone()
    if isinstance(value, np.ndarray | pd.Series | pd.DataFrame):
        return value.copy()
    if type(value) is dict:
        return {key: copied(item) for key, item in value.items()}
    return type(value)(map(copied, value)) if type(value) in (list, tuple) else value


def same(a: Any, b: Any, tolerance: float) -> bool:
    """Whether two results agree. Exceptions agree if they are of one type."""
    a, b = (x.tolist() if isinstance(x, Tensor | np.ndarray) else x for x in (a, b))
    if isinstance(a, BaseException) or isinstance(b, BaseException):
        return type(a) is type(b)
    if isinstance(a, Mapping) and isinstance(b, Mapping):
        return a.keys() == b.keys() and all(same(a[key], b[key], tolerance) for key in a)
    if isinstance(a, list) and isinstance(b, list):
        return len(a) == len(b) and all(same(x, y, tolerance) for x, y in zip(a, b, strict=True))
    if isinstance(a, float) and isinstance(b, float):
        close = math.isclose(a, b, rel_tol=tolerance, abs_tol=tolerance)
        return close or (math.isnan(a) and math.isnan(b))
    return a == b
