"""How kernels are compiled and cached."""

import hashlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from functools import partial
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core import caching, config, event
from numpy.typing import DTypeLike, NDArray

from secateur.kernels.interpreter import Interpreter

Floats = NDArray[np.float64]
Ints = NDArray[Any]
Flags = NDArray[np.bool_]
Function = TypeVar("Function", bound=Callable[..., Any])

# An unsigned index spares the test for a negative one.
at = np.uint64
# A function that is passed a bare constant is compiled again for it. This makes it an ordinary 64-bit number.
whole = cast(Callable[[Any], int], np.int64)
CHECKS_BOUNDS = bool(config.BOUNDSCHECK)

# Numba checks only a kernel's own file for changes, so editing a callee would leave its callers stale.
_SOURCES = hashlib.sha256(b"".join(p.read_bytes() for p in sorted(Path(__file__).parent.glob("*.py"))))
# Kernels allocate nothing, so they go without reference counting, which costs more than a small node's scan.
_OPTIONS = {"nogil": True, "error_model": "numpy", "_nrt": False, "no_cfunc_wrapper": True}

interpreter = Interpreter()


class _OptionalCache(caching.FunctionCache):  # type: ignore[misc]
    """Numba's cache, except that a full or failing disk only costs a compilation."""

    def load_overload(self, *arguments: Any) -> Any:
        # Numba's own method first imports all that it could ever compile, which finished kernels do not need.
        with suppress(OSError):
            return self._load_overload(*arguments)

    def has_any(self) -> bool:
        """Whether some form of the kernel is on disk."""
        with suppress(OSError):
            return bool(self._cache_file._load_index())
        return False

    def save_overload(self, *arguments: Any) -> None:
        with suppress(OSError):
            super().save_overload(*arguments)


def kernel(function: Function) -> Function:
    """Compile a function that Python calls, and keep it on disk where a folder can be written."""
    # The name is the cache's key, and Numba's own key does not say whether the code checks its bounds.
    function.__qualname__ += "_" + _SOURCES.hexdigest()[:12] + ("_checked" if CHECKS_BOUNDS else "")
    compiled = numba.njit(**_OPTIONS)(function)
    with suppress(RuntimeError):  # no folder can be written
        compiled._cache = _OptionalCache(function)
        if not config.DISABLE_JIT:
            compiled._compile_for_args = partial(_prepare, compiled, compiled._compile_for_args)
    return cast(Function, compiled)


def _prepare(compiled: Any, compile_for: Callable[..., Any], *arguments: Any) -> Any:
    """What Numba is to run for a call that no loaded code fits."""
    if interpreter.is_worthwhile(arguments) and not compiled._cache.has_any():
        return interpreter.timed(compiled)
    interpreter.stop()
    return compile_for(*arguments)


def step(function: Function) -> Function:
    """Compile a function that only kernels call. Left unsaid, `forceinline` would be inherited from its caller."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, forceinline=False, **_OPTIONS)(function))


def inline(function: Function) -> Function:
    """Compile a function that only kernels call, and so often that the call itself would show."""
    return cast(Function, numba.njit(no_cpython_wrapper=True, forceinline=True, **_OPTIONS)(function))


def interpreted(function: Function) -> Function:
    """The Python behind a kernel, which also runs on arrays of fractions."""
    return cast(Function, getattr(function, "py_func", function))


@contextmanager
def on_compilation(notify: Callable[[], None]) -> Iterator[None]:
    """Call `notify` whenever a kernel has to be compiled because it is not on disk."""

    class Listener(event.Listener):  # type: ignore[misc]
        def on_start(self, _: object) -> None:
            notify()

        def on_end(self, _: object) -> None:
            pass

    with event.install_listener("numba:compile", Listener()):
        yield


def read_only(values: NDArray[Any], dtype: DTypeLike = np.float64) -> NDArray[Any]:
    """A contiguous view that cannot be written. Callers hold both kinds, and each would compile anew."""
    view = np.ascontiguousarray(values, dtype).view()
    view.flags.writeable = False
    return view
