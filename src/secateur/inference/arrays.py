"""The array types and limits that this package shares. It does not load the compiler."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Interval = tuple[Floats, Floats]

SMALLEST_ETA = 1e-100  # SciPy's beta quantiles cannot be trusted further out, so a smaller tail counts as none


def floats(values: ArrayLike) -> Floats:
    """The values as an array of doubles."""
    return np.asarray(values, dtype=np.float64)


def broadcast(*values: ArrayLike) -> tuple[Floats, ...]:
    """The values as arrays of doubles of one shape."""
    return tuple(np.broadcast_arrays(*map(floats, values)))
