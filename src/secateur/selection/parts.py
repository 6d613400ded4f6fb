"""Rows in parts, so that one piece of code serves a table in memory and one on a cluster."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Protocol, TypeVar

from secateur.growth.workers import Workers

Value = TypeVar("Value", covariant=True)
Result = TypeVar("Result")


class Parts(Protocol[Value]):
    """A value for each part of some rows. The work done on them must be fit to be pickled."""

    def map(self, work: Callable[[Value], Result]) -> "Parts[Result]":
        """`work` on each value. The results stay where the values are."""

    def summarise(self, work: Callable[[Value], Result], combine: Callable[[list[Result]], Result]) -> Result:
        """`work` on each value, and the results combined in a fixed order."""


@dataclass(frozen=True, eq=False)
class LocalParts(Parts[Value]):
    """`Parts` in memory."""

    values: Sequence[Value]
    workers: Workers = field(default_factory=Workers)

    def map(self, work: Callable[[Value], Result]) -> Parts[Result]:
        return LocalParts(list(self.workers.map(work, self.values)), self.workers)

    def summarise(self, work: Callable[[Value], Result], combine: Callable[[list[Result]], Result]) -> Result:
        return combine(list(self.workers.map(work, self.values)))


def total(parts: Sequence[Any]) -> Any:
    """The sum of some numbers or arrays."""
    return sum(parts[1:], parts[0])


def each(combine: Callable[[Any], Any], parts: Sequence[Sequence[Any]]) -> list[Any]:
    """From sequences of one length, all their first members combined, then all their second, and so on."""
    return [combine(members) for members in zip(*parts, strict=True)]
