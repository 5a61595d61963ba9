"""The chapters' exercises. A check tries a function on small made-up data, and loads no model."""

from nblib.exercises.checking import check

__all__ = ["check"]
