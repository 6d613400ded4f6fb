"""Rows that are equal, taken together."""

from secateur.kernels.jit import Floats, Ints, at, kernel


@kernel
def follows_patterns(values: Floats, of_row: Ints, by_pattern: Floats) -> bool:
    """Whether every row has the value of its pattern. Every NaN is one value."""
    differing = 0
    for row in range(len(values)):
        value = values[row]
        expected = by_pattern[at(of_row[row])]
        differing += (value != expected) & ((value == value) | (expected == expected))
    return differing == 0


@kernel
def number_pools(patterns: Ints, values: Floats, known: Ints, pools: Ints, examples: Ints) -> int:
    """Fill `pools` with each row's pool and `examples` with a row of each pool. Returns how many there are.

    `known` [patterns, values] starts at -1. A row whose value is not a place in it has a pool to itself.
    """
    used = 0
    for row in range(len(values)):
        value = values[row]
        listed = 0.0 <= value < known.shape[1] and value == int(value)
        pool = known[at(patterns[row]), at(value)] if listed else -1
        if pool < 0:
            pool = used
            examples[pool] = row
            used += 1
            if listed:
                known[at(patterns[row]), at(value)] = pool
        pools[row] = pool
    return used


@kernel
def sum_pools(pools: Ints, masses: Floats, scale: float, among: Ints, sums: Floats) -> None:
    """Add to `sums` [pools, 3] the number of rows marked in `among`, their masses times `scale`, and those squared."""
    for row in range(len(pools)):
        pool = at(pools[row])
        mass = masses[row] * scale * among[row]
        sums[pool, 0] += among[row]
        sums[pool, 1] += mass
        sums[pool, 2] += mass * mass
