"""Rows that lie in separate parts, and the one operation through which growth reaches them."""

from collections.abc import Callable, Sequence
from typing import Any, Protocol

import numpy as np
from numpy.typing import NDArray

from secateur.kernels.jit import Flags, Ints
from secateur.tasks.base import Response

# Arrays with a row each: "values", "weights" and perhaps "extent" of the response, and whatever else a job keeps,
# such as "codes" [rows, columns] and "folds" [rows, ways of dividing them].
Part = dict[str, NDArray[Any]]


class MapReduce(Protocol):
    """One round of work on every part."""

    def __call__(
        self,
        gather: Callable[[Part], Sequence[Any]],
        combine: Callable[[list[Any]], Any],
        finishers: Sequence[Callable[[Any], Any]],
    ) -> list[Any]:
        """The result of each finisher.

        `gather` makes one piece for each finisher from a part. `combine` joins a finisher's pieces in the order of
        their parts, perhaps a few at a time. None of them may change its argument.
        """


def _narrowed(values: NDArray[Any]) -> NDArray[Any]:
    with np.errstate(all="ignore"):
        for dtype in (np.uint8, np.float32):
            if ((narrow := values.astype(dtype)) == values).all():
                return narrow
    return values


def new_part(response: Response, **others: NDArray[Any] | None) -> Part:
    """A part, with its response in the fewest bytes that lose nothing."""
    own = {"values": response.values, "weights": response.weights, "extent": response.extent}
    part = {name: _narrowed(array) for name, array in own.items() if array is not None}
    return part | {name: array for name, array in others.items() if array is not None}


def response_of(part: Part) -> Response:
    """A part's response as the tasks take it."""
    extent = part["extent"].astype(np.float64) if "extent" in part else None
    return Response(part["values"].astype(np.float64), part["weights"].astype(np.float64), extent)


def take(part: Part, rows: Ints) -> Part:
    """Some of a part's rows."""
    return {name: array.take(rows, axis=0) for name, array in part.items()}


def concatenated(parts: Sequence[Part]) -> Part:
    """Several parts as one."""
    return {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}


def rows_by_label(labels: Ints, count: int, wanted: Flags | None = None) -> list[Ints]:
    """For each label from 0 to `count` - 1, the `wanted` rows that have it, in order. Negative labels are skipped."""
    rows = np.flatnonzero(labels >= 0 if wanted is None else wanted & (labels >= 0))
    own = labels[rows].astype(np.min_scalar_type(count))  # short integers are sorted in linear time
    return np.split(rows[np.argsort(own, kind="stable")], np.bincount(own, minlength=count).cumsum()[:-1])
