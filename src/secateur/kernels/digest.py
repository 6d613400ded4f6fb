"""Fingerprints of rows that do not depend on the order of rows or columns."""

import numpy as np

from secateur.kernels.jit import Floats, Ints, at, inline, kernel


@inline
def _mix(word: int) -> int:
    """The finishing step of the SplitMix64 generator."""
    mixed = (at(word) ^ at(word) >> at(30)) * at(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ mixed >> at(27)) * at(0x94D049BB133111EB)
    return mixed ^ mixed >> at(31)  # type: ignore[return-value]


@inline
def _hash(value: float, salt: int) -> int:
    bits = np.float64(value).view(np.uint64)
    word = at(1) if value != value else at(0) if value == 0.0 else bits
    return _mix(word + at(salt))  # type: ignore[arg-type]


@kernel
def checksum(values: Floats, salt: int, factors: Ints) -> int:
    """The sum, modulo 2 ** 64, of each value's hash times its row's factor."""
    total = at(0)
    for row in range(len(values)):
        total += _hash(values[row], salt) * factors[row]
    return total  # type: ignore[return-value]


@kernel
def add_to_hashes(values: Floats, salt: int, hashes: Ints) -> None:
    """Add a hash of each value to its row's. Every NaN is one value, as is every zero."""
    for row in range(len(values)):
        hashes[row] += _hash(values[row], salt)


@kernel
def add_coarse_to_hashes(values: Floats, salt: int, hashes: Ints) -> None:
    """As `add_to_hashes`, for the values at single precision."""
    for row in range(len(values)):
        hashes[row] += _hash(np.float64(np.float32(values[row])), salt)


@kernel
def mix_keys(keys: Ints, salt: int, hashes: Ints) -> None:
    """Fill `hashes` with a hash of each unsigned 64-bit key."""
    for row in range(len(keys)):
        hashes[row] = _mix(keys[row] + at(salt))
