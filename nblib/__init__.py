"""Measure, explain and fix language confusion in chat models.

The public names load on first use, so ``import nblib`` costs nothing and scoring needs no torch.
"""

from importlib import import_module
from typing import Any

_HOMES = {
    "Edit": "nblib.models.edit",
    "NblibError": "nblib.errors",
    "generate": "nblib.models.generation",
    "learn_edit": "nblib.fix.learned",
    "load_model": "nblib.models.model",
    "reference_edit": "nblib.reference",
    "score": "nblib.measure.metrics",
    "top_neurons": "nblib.explain.importance",
}
__all__ = sorted(_HOMES)


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'nblib' has no attribute {name!r}")
    return getattr(import_module(_HOMES[name]), name)


def __dir__() -> list[str]:
    return __all__
