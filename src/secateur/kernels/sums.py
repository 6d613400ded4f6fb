"""Sums over the rows below each node. A parent precedes its children; a row at node -1 takes no part."""

from secateur.kernels.deviance import deviance
from secateur.kernels.jit import Floats, Ints, at, kernel

# The columns of a node's sums when a mean is predicted. DEVIANCE is measured about the node's own mean.
ROWS, WEIGHT, MASS, MEAN, DEVIANCE = range(5)
FIRST_CLASS = 2  # for classes, the weight of each follows ROWS and WEIGHT


@kernel
def tally_classes(node_of_row: Ints, labels: Floats, weights: Floats, sums: Floats) -> None:
    """Add each row to its node."""
    for row in range(len(labels)):
        if node_of_row[row] >= 0:
            node = at(node_of_row[row])
            sums[node, ROWS] += 1.0
            sums[node, WEIGHT] += weights[row]
            sums[node, at(FIRST_CLASS + labels[row])] += weights[row]


@kernel
def add_upward(parent: Ints, sums: Floats) -> None:
    """Add each node's sums to its parent's, from the bottom up."""
    for node in range(len(parent) - 1, 0, -1):
        for field in range(sums.shape[1]):
            sums[parent[node], field] += sums[node, field]


@kernel
def tally_means(
    node_of_row: Ints, values: Floats, weights: Floats, masses: Floats, power: float, sums: Floats, first: Floats
) -> None:
    """Fill zeroed `sums` from each node's own rows.

    Means are measured from the `first` value met, so that a constant target has exactly no deviance.
    """
    for row in range(len(values)):
        if node_of_row[row] >= 0:
            node = at(node_of_row[row])
            first[node] = first[node] if sums[node, ROWS] > 0.0 else values[row]
            sums[node, ROWS] += 1.0
            sums[node, WEIGHT] += weights[row]
            sums[node, MASS] += masses[row]
            sums[node, MEAN] += masses[row] * (values[row] - first[node])
    for index in range(len(sums)):
        if sums[index, MASS] > 0.0:
            sums[index, MEAN] = first[index] + sums[index, MEAN] / sums[index, MASS]
    for row in range(len(values)):
        if node_of_row[row] >= 0:
            node = at(node_of_row[row])
            sums[node, DEVIANCE] += masses[row] * deviance(values[row], sums[node, MEAN], power)


@kernel
def merge_means(parts: Floats, owner: Ints, sums: Floats, power: float) -> None:
    """Merge each part into its owner's row of `sums`, the last part first; `parts` may be `sums` itself.

    A deviance about any number is the deviance about the mean plus the mean's own, so nothing cancels.
    """
    for index in range(len(parts) - 1, -1, -1):
        part = parts[index]
        if owner[index] < 0 or part[MASS] == 0.0:
            continue
        whole = sums[owner[index]]
        mass = whole[MASS] + part[MASS]
        mean = whole[MEAN] + (part[MEAN] - whole[MEAN]) * (part[MASS] / mass)
        if whole[MASS] > 0.0:
            whole[DEVIANCE] += whole[MASS] * deviance(whole[MEAN], mean, power)
            whole[DEVIANCE] += part[MASS] * deviance(part[MEAN], mean, power)
        whole[DEVIANCE] += part[DEVIANCE]
        whole[ROWS] += part[ROWS]
        whole[WEIGHT] += part[WEIGHT]
        whole[MASS], whole[MEAN] = mass, mean


@kernel
def deviances(values: Floats, means: Floats, power: float, out: Floats) -> None:
    """The unit deviance of each pair."""
    for i in range(len(values)):
        out[i] = deviance(values[i], means[i], power)


@kernel
def add_moments(tops: Floats, bottoms: Floats, repeats: Floats, places: Ints, sums: Floats) -> None:
    """Add to `sums` [places, 10] each unit's y, m, nonzero, yy, ym, mm, yyy, yym, ymm and mmm, times its repeats.

    y is its top and m its bottom. Empty `bottoms` or `repeats` are all 1, and empty `places` all 0.
    """
    for unit in range(len(tops)):
        y = tops[unit]
        m = bottoms[unit] if len(bottoms) else 1.0
        count = repeats[unit] if len(repeats) else 1.0
        place = at(places[unit] if len(places) else 0)
        terms = (y, m, 1.0 * (y != 0.0), y * y, y * m, m * m, y * y * y, y * y * m, y * m * m, m * m * m)
        for moment in range(len(terms)):
            sums[place, moment] += count * terms[moment]
