"""The two scans, which find the best cut along an order, and the search that handles missing values for both.

`tallies` is None for the scan on a pair of sums. For more than two classes it is [4, classes], with these rows.
"""

import math

from secateur.kernels.credibility import Credibility, credible_span, sizes_start
from secateur.kernels.deviance import deviance
from secateur.kernels.jit import Floats, Ints, at, inline, step
from secateur.kernels.layout import (
    COUNT,
    EXCESS,
    FAR_ROWS,
    LEFT,
    LOOKAHEAD,
    MISSING,
    NEW_VALUE,
    RIGHT,
    TOLERANCE,
    UNDECIDED,
    Criterion,
    Node,
    cell_of,
)
from secateur.kernels.machine import prefetch

NODE_TALLY, PART_TALLY, LEFT_TALLY, COEFFICIENT = range(4)
BLOCK, SKIP_FROM = 16, 64


@inline
def screen_factor(mean: float, criterion: Criterion) -> float:
    """By ln x <= x - 1, a gain in entropy or deviance is at most this times the gain in squared error."""
    if criterion.entropy:
        return 1.0 / (mean * (1.0 - mean))
    if criterion.power <= 1.0:
        return 2.0 / mean if criterion.power else 1.0
    return 2.0 / math.pow(mean, criterion.power)


@inline
def predicted(mean: float, mass: float, criterion: Criterion) -> float:
    """What a node with this mean and mass will predict."""
    return (mean * mass + criterion.prior_total) / (mass + criterion.prior_mass)


@inline
def within_constraints(left: float, right: float, direction: int, node: Node) -> bool:
    """Whether two children's predictions keep every pruning of the tree monotone."""
    slack = TOLERANCE * node.spread
    inside = node.floor + slack < min(left, right) and max(left, right) < node.ceiling - slack
    return inside and (direction == 0 or (right - left) * direction > slack)


@inline
def _curvature(ratio: float, power: float) -> float:
    """The most by which a deviance can exceed its quadratic approximation, at this ratio of value to mean."""
    inverse = 1.0 / max(ratio, 1e-100)
    if power == 1.0:
        return (2.0 + min(inverse, 4.0)) / 3.0
    return (2.0 + max(inverse, inverse * inverse)) / 3.0


@step
def _pair_gain(left: float, excess: float, bar: float, direction: int, node: Node, criterion: Criterion) -> float:
    """The gain from a left side with this mass and excess; minus infinity if not allowed, or sure to miss `bar`."""
    mean, right = node.mean, node.mass - left
    rise, fall = excess / left, excess / right
    low, high = mean + rise, mean - fall
    if right <= 0.0 or (criterion.positive and min(low * left, high * right) <= 1e-12 * mean * node.mass):
        return -math.inf
    if criterion.monotone and not within_constraints(
        predicted(low, left, criterion), predicted(high, right, criterion), direction, node
    ):
        return -math.inf
    power = 1.0 if criterion.entropy else criterion.power
    if power == 0.0:
        return excess * (rise + fall)
    on_left, on_right = _curvature(low / mean, power), _curvature(high / mean, power)
    if criterion.entropy:
        on_left = on_left * (1.0 - mean) + _curvature((1.0 - low) / (1.0 - mean), power) * mean
        on_right = on_right * (1.0 - mean) + _curvature((1.0 - high) / (1.0 - mean), power) * mean
    if excess * (rise * on_left + fall * on_right) * node.screen / 2.0 + node.margin / 2.0 <= bar:
        return -math.inf
    gain = left * deviance(low, mean, power) + right * deviance(high, mean, power)
    if criterion.entropy:
        gain += left * deviance(1.0 - low, 1.0 - mean, power) + right * deviance(1.0 - high, 1.0 - mean, power)
        return gain / 2.0
    return gain


@inline
def _skip_blocks(
    order: Ints, cells: Floats, first: int, last: int, left: float, total: float, needed: float, node: Node
) -> tuple[int, float, float]:
    """Step over whole blocks of entries in which the excess cannot stray far enough for any cut to matter."""
    while first + BLOCK <= last:
        mass, excess, travel = 0.0, 0.0, 0.0
        if first + FAR_ROWS < last or (first > FAR_ROWS and first + BLOCK + LOOKAHEAD < last):
            for i in range(BLOCK):
                prefetch(cells, cell_of(order[at(first + LOOKAHEAD + i)]))
        for i in range(0, BLOCK, 2):
            one, other = cell_of(order[at(first + i)]), cell_of(order[at(first + i + 1)])
            mass += cells[one] + cells[other]
            excess += cells[one + EXCESS] + cells[other + EXCESS]
            travel += abs(cells[one + EXCESS]) + abs(cells[other + EXCESS])
        reach = abs(total - node.drift * left + excess / 2.0) + travel / 2.0 + abs(node.drift) * mass
        narrowest = min(left * (node.mass - left), (left + mass) * (node.mass - left - mass))
        if not reach * reach < needed * narrowest:
            break
        first, left, total = first + BLOCK, left + mass, total + excess
    return first, left, total


@step
def _scan_pair(
    order: Ints,
    cells: Floats,
    span: tuple[int, int],
    start: tuple[float, float],
    bar: float,
    direction: int | None,
    node: Node,
    criterion: Criterion,
) -> tuple[float, int]:
    """The best gain above `bar` among the cuts after entries `span`, and its entry, or -1.

    A `direction` of None asks for the gain in squared error with no constraint, and is compiled on its own.
    """
    (left, total), (first, last) = start, span
    for i in range(first):
        cell = cell_of(order[i])
        left += cells[cell]
        total += cells[cell + EXCESS]
    best, place, mass = -math.inf, -1, node.mass
    scale = 1.0 / (mass * node.screen)
    needed = bar * scale
    # Above power 1 the screen holds only while neither side's mean is under half the node's.
    steep = False if direction is None else criterion.power > 1.0
    half = node.mean / 2.0
    skipping = last - first >= SKIP_FROM and not steep
    while first < last:
        if skipping:
            first, left, total = _skip_blocks(order, cells, first, last, left, total, needed, node)
        stop = min(first + 2 * BLOCK, last) if skipping else last
        for i in range(first, stop):
            cell = cell_of(order[at(i)])
            left += cells[cell]
            total += cells[cell + EXCESS]
            excess, right = total - node.drift * left, mass - left
            if excess * excess > needed * left * right or (steep and not -half * left < excess < half * right):
                following = order[at(i + 1)]
                if following & NEW_VALUE and right > 0.0:
                    if direction is None:
                        gain = excess * excess * mass / (left * right)
                    else:
                        gain = _pair_gain(left, excess, bar, 0 if following & MISSING else direction, node, criterion)
                    if gain > bar:
                        best, place, bar = gain, i, gain + node.margin
                        needed = bar * scale
        first = stop
    return best, place


@step
def class_gain(tallies: Floats, left: float, mass: float, entropy: bool) -> float:
    """The gain in Gini impurity or entropy from a left side with the classes of LEFT_TALLY."""
    gain, right = 0.0, mass - left
    if right <= 0.0:
        return -math.inf
    for label in range(tallies.shape[1]):
        total, taken = tallies[PART_TALLY, label], tallies[LEFT_TALLY, label]
        if not entropy:
            gain += (taken * mass - total * left) * (taken * mass - total * left)
        elif total > 0.0:
            gain += deviance(taken, total * left / mass, 1.0)
            gain += deviance(total - taken, total * right / mass, 1.0)
    return gain / 2.0 if entropy else gain / (mass * left * right)


@step
def _scan_classes(
    order: Ints, cells: Floats, span: tuple[int, int], tallies: Floats, bar: float, node: Node, entropy: bool
) -> tuple[float, int]:
    """As `_scan_pair`, from the left side in LEFT_TALLY.

    The screen is Gini's gain, or chi-squared for entropy, kept up to date at a constant cost per entry as
    sum c (taken - share left)^2 = squares - 2 left cross + left^2 constant.
    """
    mass, left, squares, cross, constant = node.mass, 0.0, 0.0, 0.0, 0.0
    for label in range(tallies.shape[1]):
        share, taken = tallies[PART_TALLY, label] / mass, tallies[LEFT_TALLY, label]
        coefficient = 1.0 / share if entropy and share > 0.0 else 1.0
        tallies[COEFFICIENT, label] = coefficient
        left += taken
        squares += coefficient * taken * taken
        cross += coefficient * share * taken
        constant += coefficient * share * share
    best, place, per_mass = -math.inf, -1, 1.0 / mass
    for i in range(span[1]):
        cell = cell_of(order[i])
        weight, label = cells[cell], int(cells[cell + EXCESS])
        taken, scaled = tallies[LEFT_TALLY, at(label)], tallies[COEFFICIENT, at(label)] * weight
        tallies[LEFT_TALLY, at(label)] = taken + weight
        left += weight
        squares += scaled * (2.0 * taken + weight)
        cross += scaled * tallies[PART_TALLY, at(label)] * per_mass
        # The slack covers the cancellation in this form.
        bound = squares * (1.0 + 1e-9) - left * (2.0 * cross - left * constant)
        if bound * mass > bar * left * (mass - left) and i >= span[0] and order[i + 1] & NEW_VALUE:
            gain = class_gain(tallies, left, mass, entropy)
            if gain > bar:
                best, place, bar = gain, i, gain + node.margin
    return best, place


@inline
def _allowed_span(order: Ints, cells: Floats, counted: bool, left: int, right: int) -> tuple[int, int]:
    """The entries after which a cut leaves at least `left` and `right` rows on its two sides."""
    if not counted:
        return max(left - 1, 0), len(order) - right
    first, last = -1, len(order)
    while left > 0 and first + 1 < last:
        first += 1
        left -= int(cells[cell_of(order[at(first)]) + COUNT])
    while right > 0 and last > 0:
        last -= 1
        right -= int(cells[cell_of(order[at(last)]) + COUNT])
    return max(first, 0), last


@inline
def start_tallies(missing: Ints, cells: Floats, tallies: Floats, side: int) -> None:
    """Set the class totals for a scan in which the `missing` entries go to `side`, or take no part."""
    for label in range(tallies.shape[1]):
        tallies[PART_TALLY, label], tallies[LEFT_TALLY, label] = tallies[NODE_TALLY, label], 0.0
    for i in range(len(missing) if side != RIGHT else 0):
        cell = cell_of(missing[i])
        if side == LEFT:
            tallies[LEFT_TALLY, int(cells[cell + EXCESS])] += cells[cell]
        else:
            tallies[PART_TALLY, int(cells[cell + EXCESS])] -= cells[cell]


@inline
def best_cut(
    order: Ints,
    cells: Floats,
    counted: bool,
    tallies: Floats | None,
    bar: float,
    direction: int,
    node: Node,
    criterion: Criterion,
    credibility: Credibility | None,
) -> tuple[float, int, int]:
    """The best gain above `bar`, the entry that its cut follows (-1 if none) and the side of missing values."""
    present, missing_rows, missing_mass, missing_excess = len(order), 0, 0.0, 0.0
    while present > 0 and order[at(present - 1)] & MISSING:
        present -= 1
        cell = cell_of(order[at(present)])
        missing_rows += int(cells[cell + COUNT]) if counted else 1
        missing_mass += cells[cell]
        missing_excess += cells[cell + EXCESS]
    learning = missing_rows > 0 and criterion.learn_missing
    best, place, chosen = -math.inf, -1, UNDECIDED
    if missing_rows > 0 and not learning:
        mass, mean, drift, screen = node.mass - missing_mass, node.mean, 0.0, 1.0
        if present < 2 or mass <= 0.0:
            return best, place, chosen
        if tallies is None:
            drift = (node.drift * node.mass - missing_excess) / mass
            mean += drift - node.drift
            edge = min(mean, 1.0 - mean) if criterion.entropy else mean
            if (criterion.entropy or criterion.power > 0.0) and edge < 1e-12 * node.mean:
                return best, place, chosen
            screen = screen_factor(mean, criterion)
        node = Node(
            node.rows - missing_rows, mass, mean, drift, node.spread, node.margin, screen, node.floor, node.ceiling
        )
    for attempt in range(2 if learning else 1):
        side = (LEFT if attempt else RIGHT) if learning else UNDECIDED
        scanned = order[: len(order) if side == RIGHT else present]
        needed = criterion.min_leaf - (missing_rows if side == LEFT else 0)
        span = _allowed_span(scanned, cells, counted, needed, criterion.min_leaf)
        span = span[0], min(span[1], present)
        if credibility is not None:
            on_left = order[present if side == LEFT else len(order) :]
            sizes = credibility.bins[sizes_start(credibility, cells) :] if counted else credibility.cells
            span = credible_span(scanned, on_left, sizes, span, credibility)
        if span[0] >= span[1]:
            continue
        bar = max(bar, best - node.margin)
        if tallies is None:
            start = (missing_mass, missing_excess) if side == LEFT else (0.0, 0.0)
            if criterion.power == 0.0 and not criterion.entropy and not criterion.monotone:
                gain, found = _scan_pair(scanned, cells, span, start, bar, None, node, criterion)
            else:
                gain, found = _scan_pair(scanned, cells, span, start, bar, direction, node, criterion)
        else:
            start_tallies(order[present:], cells, tallies, side)
            gain, found = _scan_classes(scanned, cells, span, tallies, bar, node, criterion.entropy)
        if found >= 0 and (gain > best + node.margin or found < place):
            best, place, chosen = gain, found, side
    return best, place, chosen
