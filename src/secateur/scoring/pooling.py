"""The best way to pool ranked values into k runs, by dynamic programming.

Under a deviance, the best of all partitions pools only neighbours in rank, and the best start of the last run never
moves back as more values are taken in (Grønlund and others, 2017, on k-means in one dimension). So each further run
takes about n log n steps.
"""

from collections.abc import Callable

import numpy as np

from secateur.kernels.jit import Floats, Ints

RunCost = Callable[[Ints, Ints], Floats]


def best_runs(values: Floats, masses: Floats, k: int, convex: Callable[[Floats], Floats]) -> Ints:
    """For each of some rising `values`, its run from 0 to k - 1, in the pooling that adds the least deviance."""
    n = len(values)
    mass_before = np.append(0.0, masses.cumsum())
    total_before = np.append(0.0, (masses * (values - values[0])).cumsum())

    def cost(start: Ints, end: Ints) -> Floats:
        """The deviance of pooling values[start:end], less a part that is the same for every partition."""
        mass = mass_before[end] - mass_before[start]
        mean = values[0] + (total_before[end] - total_before[start]) / np.where(mass > 0, mass, 1)
        return np.asarray(-mass * convex(np.clip(mean, values[start], values[end - 1])))

    least = np.append(np.inf, cost(np.zeros(n, np.int64), np.arange(1, n + 1)))
    starts = []
    for runs in range(2, k + 1):
        least, start = _with_another_run(least, runs, cost)
        starts.append(start)
    begins_run = np.zeros(n, np.int64)
    end = n
    for start in reversed(starts):
        end = start[end]
        begins_run[end] = 1
    return begins_run.cumsum()


def _with_another_run(earlier: Floats, runs: int, cost: RunCost) -> tuple[Floats, Ints]:
    """For each number of values, their least cost in so many `runs`, and where the last run then starts.

    Ends are settled at ever finer strides, each between two that are settled already and that bound its search.
    """
    n = len(earlier) - 1
    least = np.full(n + 1, np.inf)
    best = np.full(n + 2, runs - 1)
    best[n + 1] = n - 1
    for power in reversed(range((n - runs + 1).bit_length())):
        stride = 1 << power
        ends = np.arange(runs - 1 + stride, n + 1, 2 * stride)
        first = best[ends - stride]
        last = np.minimum(best[np.minimum(ends + stride, n + 1)], ends - 1)
        counts = last - first + 1
        offsets = counts.cumsum() - counts
        owner = np.repeat(np.arange(len(ends)), counts)
        tried = first[owner] + np.arange(len(owner)) - offsets[owner]
        totals = earlier[tried] + cost(tried, ends[owner])
        least[ends] = np.minimum.reduceat(totals, offsets)
        best[ends] = np.minimum.reduceat(np.where(totals == least[ends][owner], tried, n), offsets)
    return least, best
