"""What an exercise is, and how an attempt at it is marked."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import wraps
from typing import Any

from nblib.exercises.answers import copied, same

Function = Callable[..., Any]


class Case:
    """One call: what it is about, and its arguments in the order of the function's parameters."""

    def __init__(self, about: str, /, **arguments: Any) -> None:
        self.about, self.arguments = about, arguments


class UnreadableError(Exception):
    """A function returned something that is not the kind of answer asked for."""


@dataclass(frozen=True)
class Miss:
    """The first case that an attempt gets wrong.

    Attributes:
        case: That case.
        expected: What a right answer gives.
        got: What the attempt gave, or the exception that it raised.
        explanation: Why, if the attempt behaves like a known mistake on every case.
    """

    case: Case
    expected: Any
    got: Any
    explanation: str


def _call(function: Function, *arguments: Any) -> Any:
    return function(*arguments)


@dataclass(frozen=True)
class Exercise:
    """A function for a student to write.

    Attributes:
        name: The function's name, which is unique in the book.
        cases: Makes the calls to try, plainest first.
        right: A right answer, by way of the library wherever that takes made-up data.
        read: Turns any form of the result into the one that the chapter's later cells use.
        mistakes: The common wrong answers, each under its explanation.
        observe: Calls the function, and returns what all right answers have in common.
        in_place: Whether changing the first argument, and returning nothing, is an answer.
        tolerance: How far a number may be out, relatively or absolutely.
    """

    name: str
    cases: Callable[[], list[Case]]
    right: Function
    read: Function
    mistakes: Mapping[str, Any]  # functions, but mypy cannot type unlike lambdas in one dict
    observe: Function = _call
    in_place: bool = False
    tolerance: float = 1e-4

    def adapted(self, function: Function) -> Function:
        """``function`` as the chapter needs it: one form of result, and its arguments unharmed."""

        @wraps(function)
        def adapter(*arguments: Any, **keywords: Any) -> Any:
            arguments = copied(arguments)
            result = function(*arguments, **keywords)
            if result is None and self.in_place:
                result = arguments[0]
            try:
                return self.read(result)
            except (TypeError, ValueError, KeyError, AttributeError, RuntimeError):
                raise UnreadableError(result) from None

        return adapter

    def mark(self, attempt: Function) -> Miss | None:
        """Where ``attempt`` first goes wrong, or None if it is right."""
        wanted, found = self._results(self.right), self._results(attempt)
        for case, expected, got in zip(self.cases(), wanted, found, strict=True):
            if not same(expected, got, self.tolerance):
                alike = (
                    explanation
                    for explanation, mistake in self.mistakes.items()
                    if same(self._results(mistake), found, self.tolerance)
                )
                return Miss(case, expected, got, next(alike, ""))
        return None

    def _results(self, function: Function) -> list[Any]:
        results = []
        for case in self.cases():
            try:
                results.append(self.observe(self.adapted(function), *case.arguments.values()))
            except (Exception, SystemExit) as error:  # a student's code may raise anything
                results.append(error)
        return results
