"""The back-test: whether new rows bear out what a tree expects.

A tree is *sound* if the new rows come, leaf by leaf, from the population that it was fitted on. Its figures are then
still off, by the chance of its training rows and because growth seeks out leaves that are extreme by chance. So a gap
is a finding only if it is more than the new rows and the training rows can explain together.
"""

from dataclasses import dataclass

import numpy as np

from secateur.inference.arrays import Floats, Ints
from secateur.kernels.sums import ROWS, WEIGHT
from secateur.measure.statistics import Statistics
from secateur.measure.tree import Tree
from secateur.notes import Note
from secateur.tasks.judgement import Contrast, Judgement, divide
from secateur.tasks.leaves import UNITS, WORTH

# How the 5% chance of a false finding is spent. The last tenth is left for drift and the monitoring alarm.
IN_TOTAL, BY_LEAF, AGAINST_ROOT = 0.025, 0.015, 0.005
CUTS_TRIED = 20  # in effect, in a column: neighbouring cuts are nearly the same test
SPLITS_COUNTED = 2  # the last ones above a leaf; the chance in earlier splits is spread over many more rows
WEAK = 0.5  # a test that would miss a gap of this much of the comparison's scale says little
ROUNDING = 1e-9


@dataclass(frozen=True, eq=False)
class BackTest:
    """What was tested and found.

    Attributes:
        findings: What is wrong.
        flags: For each comparison, and for all rows and then each leaf: 1 if observed is too high, -1 if too low.
        tested: Likewise, whether there were rows enough for a test.
        margin: The least gap in all rows that would be a finding, about; NaN if there was no such test.
        weak: Even a large gap could have gone unseen.
    """

    findings: tuple[Note, ...]
    flags: Ints
    tested: Floats
    margin: float
    weak: bool


def root_and_leaves(tree: Tree) -> Ints:
    """The nodes at which a tree is judged, in the order that tasks take them."""
    return np.append(0, np.flatnonzero(tree.is_leaf))


def trained_on(tree: Tree, nodes: Ints, seen: Floats) -> Floats:
    """The independent observations behind the predictions at `nodes`, the root first. `seen` are new rows' sums there.

    The root stands for the leaves in the new rows' mix, which rests on fewer if it favours small leaves.
    """
    assert tree.training is not None and tree.outcome is not None
    sums = tree.training.sums[nodes]
    counts = sums[:, WEIGHT if tree.provenance.design.weight_kind == "frequency" else ROWS].copy()
    if tree.training.variance is not None:
        counts = _effective_counts(tree.training, nodes)
    shares = seen[1:, WEIGHT] / seen[0, WEIGHT]
    counts[0] /= max(shares**2 @ (sums[0, WEIGHT] / sums[1:, WEIGHT]), 1)
    return counts


def _effective_counts(training: Statistics, nodes: Ints) -> Floats:
    """Grouped rows count as their groups, and weighted ones by Kish's number, whichever is less."""
    assert training.variance is not None
    variance = training.variance[nodes]
    counts: Floats = np.maximum(np.minimum(training.sums[nodes, WEIGHT] * variance[:, WORTH], variance[:, UNITS]), 1)
    return counts


def back_test(tree: Tree, nodes: Ints, judgement: Judgement) -> BackTest:
    """Test each comparison in all rows and by leaf, and the tree's loss against the root's."""
    comparisons = judgement.comparisons
    searched = (2.0 * CUTS_TRIED * max(len(tree.schema), 1)) ** np.minimum(tree.depths[nodes], SPLITS_COUNTED)
    findings = []
    flags = np.zeros((len(comparisons), len(nodes)), np.int64)
    tested = np.zeros(flags.shape)
    margins = np.full(len(comparisons), np.nan)
    for index, comparison in enumerate(comparisons):
        tails = np.full(len(nodes), BY_LEAF / max(int(np.count_nonzero(comparison.masses[1:])), 1))
        tails[0] = IN_TOTAL
        tails /= 2 * len(comparisons)
        below, above = _margins(comparison, tails, tails / searched)
        if tree.n_nodes == 1:  # its one leaf is the total
            below[1:] = above[1:] = np.nan
        gaps = comparison.observed - comparison.expected
        flags[index] = (gaps > above).astype(np.int64) - (-gaps > below)
        tested[index] = ~np.isnan(gaps + above + below)
        margins[index] = np.maximum(below[0], above[0])
        findings += [_finding(comparison, nodes, entry) for entry in np.flatnonzero(flags[index]).tolist()]
    if judgement.excess is not None and tree.n_nodes > 1 and judgement.excess(AGAINST_ROOT) > 0:
        findings.append(Note("worse_than_root"))
    relative = divide(margins, [comparison.scale for comparison in comparisons])
    by_leaf_alone = not all(comparison.tests_total for comparison in comparisons)
    weak = not tested.any() if by_leaf_alone else not (relative <= WEAK).any()
    return BackTest(tuple(findings), flags, tested, float(np.fmax.reduce(margins, initial=np.nan)), weak)


def _margins(comparison: Contrast, tails: Floats, training_tails: Floats) -> tuple[Floats, Floats]:
    """How far observed may fall below expected, and how far above. The two samples' reaches add in quadrature."""
    if comparison.interval is None or comparison.allowance is None:
        return np.full(len(tails), np.nan), np.full(len(tails), np.nan)
    expected, observed = comparison.expected, comparison.observed
    lower, upper = comparison.interval(tails)
    least, most = comparison.allowance(training_tails)
    below = np.hypot(upper - observed, expected - least) + ROUNDING * np.abs(expected)
    above = np.hypot(observed - lower, most - expected) + ROUNDING * np.abs(expected)
    if not comparison.tests_total:
        below[0] = above[0] = np.nan
    return below, above


def _finding(comparison: Contrast, nodes: Ints, entry: int) -> Note:
    return Note(
        "off_expected",
        node=int(nodes[entry]) if entry else None,
        label=comparison.label,
        expected=float(comparison.expected[entry]),
        observed=float(comparison.observed[entry]),
    )
