"""The study's named steps, from parameters to results.

A chapter spells out its own step with the library's small functions. What an earlier chapter
spelled out, it gets from one call here, and so from the cache.
"""

from nblib.study import checks
from nblib.study.better import BetterEditSteps
from nblib.study.hosted import HostedSteps


class Study(HostedSteps, BetterEditSteps):
    """Every step of the study, for one set of parameters. Nothing is computed until asked for."""

    def check(self) -> None:
        """Raise an `NblibError` now for whatever would stop the study later."""
        checks.check(self)
