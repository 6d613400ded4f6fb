"""Running kernels as plain Python, which is quicker than compiling them for a table of a few dozen rows."""

import time
from collections.abc import Callable, Iterator
from functools import cache
from types import FunctionType
from typing import Any

import numpy as np

MOST_BYTES = 12_000  # in any one array that grows with the work
SECONDS = 3.0  # after which compiling would have been the better bargain


class Interpreter:
    """Serves a process's kernel calls for as long as they are all small, and take little time together."""

    def __init__(self) -> None:
        self.seconds_left = SECONDS

    def is_worthwhile(self, arguments: tuple[Any, ...]) -> bool:
        """Whether a call is small. Its work grows with its first argument and its floats; the rest may be scratch."""
        floats = [array for array in _arrays(arguments) if array.dtype == np.float64]
        return self.seconds_left > 0 and all(x.nbytes <= MOST_BYTES for x in (*_arrays(arguments[0]), *floats))

    def stop(self) -> None:
        """Leave all later calls to be compiled, so that the next process finds every kernel on disk."""
        self.seconds_left = 0.0

    def timed(self, kernel: Any) -> Callable[..., Any]:
        """A kernel as plain Python, whose time is counted."""

        def run(*arguments: Any) -> Any:
            began = time.perf_counter()
            with np.errstate(all="ignore"):  # compiled arithmetic wraps and overflows in silence
                result = _in_python(kernel.py_func)(*arguments)
            self.seconds_left -= time.perf_counter() - began
            return result

        return run


def _arrays(value: Any) -> Iterator[np.ndarray]:
    if isinstance(value, np.ndarray):
        yield value
    elif isinstance(value, tuple):
        for part in value:
            yield from _arrays(part)


@cache
def _in_python(function: Any) -> Callable[..., Any]:
    """A copy of a function that calls the Python behind each compiled function that it names."""
    names = dict(function.__globals__)
    for name in function.__code__.co_names:
        if hasattr(names.get(name), "py_func"):
            names[name] = _in_python(names[name].py_func)
    return FunctionType(function.__code__, names, closure=function.__closure__)
