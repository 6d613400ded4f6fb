"""The arrays that growth works on, shared by its kernels.

Rows move as nodes split, so that a node is always a range of *positions* and soon fits in the cache.
A *sorted* column lists a node's rows by rising value. A *counted* column, one with few distinct values or a
category, holds a code per row and is summed into bins at each node. Either way a scan reads an *order*: a list
of entries, each pointing at a *cell* that holds a mass and an excess (mass times distance from the node's
mean), or, for more than two classes, a mass and a class.
"""

from typing import NamedTuple

from secateur.kernels.jit import Floats, Ints, inline

# An entry is (index of a cell's first number) << 2 | flags. That index is even, which frees the third bit.
NEW_VALUE = 3  # the value differs from the previous entry's; either of these two bits says so
MISSING = 4  # missing values come last
POSITION_SHIFT = 3
FAR_ROWS, LOOKAHEAD = 60_000, 48  # in a node this large, what an entry points at is fetched so many entries early
MAX_ROWS = 200_000_000  # a position must fit in 28 bits

# A row's record is a few 64-bit words: mass, value, then its number in the table and its 16-bit codes.
MASS, VALUE, ORIGIN = 0, 1, 2
FIRST_CODE = 10
# A record may stand for a pool of equal rows. It then ends in two more words: how many they are, and the sum of
# their squared masses over the square of their total. All the columns must be counted.
REPEATS, CONCENTRATION = -2, -1

# A bin is four numbers: the two of any cell, then its rows and a sum of squares.
EXCESS, COUNT, SQUARES = 1, 2, 3

# Fields of a column. SLOT is its row of `entries` or its lane of codes. A column's last bin is for missing values.
KIND, SLOT, FIRST_BIN, N_BINS, DIRECTION = range(5)
DISTINCT, TIED, COUNTED, CATEGORY, MANY_LEVELS = range(5)  # the first two kinds are sorted

LEFT, RIGHT, UNDECIDED = 0, 1, 2

# Fields of a cut. LOW and HIGH are its neighbours: places in a sorted column's order, or a counted one's codes.
LOW, HIGH, MISSING_SIDE, FLIPPED, N_LEVELS = range(5)
ALL_PRESENT = -1  # HIGH of the cut that asks only whether the value is missing

# Fields of a stored rule, which follow those of its cut. LOW and HIGH are then rows of the table.
COLUMN, ROLE, OWNER = 5, 6, 7
PRIMARY, SURROGATE, COMPETITOR = range(3)

# Scores that differ by less than this share of the node's impurity are tied.
TOLERANCE = 1e-10


@inline
def cell_of(entry: int) -> int:
    """Where the numbers of an entry's cell begin."""
    return (entry >> 2) & 0x3FFFFFFE


class Criterion(NamedTuple):
    """What a split is scored on, and which splits are allowed."""

    power: float  # of the Tweedie deviance: 0 is squared error or Gini, 1 Poisson, 2 gamma
    entropy: bool
    positive: bool  # each side needs a mean above zero
    prior_total: float  # a prediction is (total + prior_total) / (mass + prior_mass)
    prior_mass: float
    min_leaf: int
    min_split: int
    max_depth: int
    learn_missing: bool
    monotone: bool
    min_minority: float  # a node with less mass than this outside its heaviest class stays a leaf


class Node(NamedTuple):
    """The rows being split, or those of them that have a value in one column."""

    rows: int
    mass: float
    mean: float
    drift: float  # mean minus the number that the excesses were measured from
    spread: float  # largest value minus smallest
    margin: float  # by which a score must exceed another to beat it
    screen: float  # a gain is at most this times its squared-error counterpart
    floor: float  # predictions must stay strictly between these, for monotone constraints
    ceiling: float


class Rows(NamedTuple):
    """State that is indexed by position, so that threads on different nodes never meet."""

    words: Ints  # [2 n, width] records; nodes at even depth use the first half, their children the second
    numbers: Floats  # the same memory as floats
    codes: Ints  # the same memory as 16-bit codes
    flat: Floats  # the same memory in one line; see `cells_start`
    entries: Ints  # [sorted columns, n or more]
    sides: Ints
    second_sides: Ints  # those given by a surrogate
    moves: Ints  # a row's next position << 3, with 1 for left or 2 for right
    spare: Ints
    leaf_start: Ints  # by row of the table: the first position of its leaf
    pooled: bool  # whether records are pools, which then take the place of the table's rows


@inline
def cells_start(rows: Rows, start: int, half: int) -> int:
    """Where position 0 would have its cell, for the node at `start`. Cells borrow its children's future records."""
    return int(((1 - half) * len(rows.sides) + start) * rows.words.shape[1] - 2 * start)


class Search(NamedTuple):
    """One thread's working space for finding a node's best cut in each column."""

    columns: Ints  # [columns, 5]
    lane_bins: Ints  # the first bin of each lane of codes
    bins: Floats  # [4 x bins x classes]; all zero between nodes
    seen: Ints  # a bit per bin of one column; all zero between uses
    occupied: Ints  # the order of one column's bins that hold rows
    arranged: Ints  # the same, with the levels sorted
    level_starts: Ints
    level_keys: Ints
    level_codes: Ints  # by column, from its first bin on: the levels that its best cut mentions
    level_sides: Ints  # by bin: the side that its column's best cut gives that level
    cuts: Ints  # [columns, 5]
    scores: Floats  # [columns, 2]: a gain or an agreement, and an adjusted agreement
