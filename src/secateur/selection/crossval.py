"""K-fold cross-validation of a whole path."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace

import numpy as np

from secateur.growth.exact.grower import Grower
from secateur.growth.workers import Workers
from secateur.kernels.jit import Floats, Ints
from secateur.kernels.sums import WEIGHT
from secateur.measure.tree import Tree
from secateur.pruning.path import TIED, PruningPath
from secateur.selection.evidence import Evidence, mean_and_error, smallest_within
from secateur.selection.settings import Selection
from secateur.tasks.base import Response
from secateur.tasks.sample import Sample

FoldSums = tuple[Floats, float, float]  # `Evidence.sums`, and the totals of its w and v


def fold_steps(path: PruningPath, fold: PruningPath) -> Ints:
    """For each node of a fold's tree, the first subtree of `path` for which it stands as a leaf.

    A subtree is tested at the geometric mean of its interval's ends, scaled by the fold's share of the weight.
    """
    share = fold.maximal.require_sums()[1][0, WEIGHT] / path.maximal.require_sums()[1][0, WEIGHT]
    tested = np.append(np.sqrt(path.alphas[:-1]) * np.sqrt(path.alphas[1:]) * share * (1 + TIED), np.inf)
    return np.searchsorted(tested, fold.alphas)[fold.first_step]


def are_frequencies(sample: Sample) -> bool:
    """Whether a unit of weight counts as an observation in standard errors, as it does in rpart.

    Undeclared weights do if they are whole numbers. Otherwise their scale, which is arbitrary, must not matter.
    """
    weights, kind = sample.response.weights, sample.design.weight_kind
    return sample.groups is None and (kind == "frequency" or (kind is None and bool((weights % 1 == 0).all())))


def fold_sums(
    tree: Tree, steps: Ints, count: int, leaves: Ints, response: Response, groups: Ints | None, frequencies: bool
) -> FoldSums:
    """What a fold's held-out rows add to the loss of each of `count` subtrees. A cap is for certificates only."""
    evidence = Evidence.gather(tree, steps, count, leaves, response, groups).rescored(cap=np.inf)
    weights = evidence.weights
    return evidence.sums(None, frequencies), weights.sum(), (weights if frequencies else weights**2).sum()


def choose(loss: Floats, error: Floats, rule: str) -> int:
    """The subtree that the minimum or the one-standard-error rule picks."""
    least = smallest_within(loss)
    return least if rule == "min" else smallest_within(loss, float(error[least]))


def conclude(repeats: Iterable[Iterable[FoldSums]], rule: str, folds: int, rows: int) -> Selection:
    """The selection from the sums of each repeat's folds."""
    curves = []
    for parts in repeats:
        total: FoldSums = (np.zeros((3, 1)), 0.0, 0.0)
        for sums, weight, emphasis in parts:
            total = total[0] + sums, total[1] + weight, total[2] + emphasis
        curves.append(mean_and_error(*total))
    loss, error = np.mean(curves, axis=0)
    choices = tuple(choose(*curve, rule) for curve in curves)
    return Selection("cv", rule, choose(loss, error, rule), loss, error, rows, folds, choices)


def cross_validate(
    grower: Grower,
    path: PruningPath,
    assignments: Sequence[Callable[[], Ints]],
    rule: str,
    workers: Workers,
    report: Callable[[float], None],
) -> Selection:
    """Cross-validate the path of the grower's whole sample, once for each way of assigning rows to folds."""
    sample, frequencies, count = grower.sample, are_frequencies(grower.sample), 0

    def score(job: tuple[Ints, int]) -> FoldSums:
        held = job[0] == job[1]
        fold = PruningPath.of(grower.grow(workers.alone(), part=~held))
        rows = sample.take(np.flatnonzero(held)).once()
        tree = fold.maximal
        steps, leaves = fold_steps(path, fold), tree.structure.route(rows)
        return fold_sums(tree, steps, len(path), leaves, rows.response, rows.groups, frequencies)

    def repeat(number: int, folds: Ints) -> Iterable[FoldSums]:
        nonlocal count
        count = int(folds.max()) + 1
        for done, sums in enumerate(workers.map(score, [(folds, fold) for fold in range(count)]), 1):
            report((number + done / count) / len(assignments))
            yield sums

    selection = conclude((repeat(n, assign()) for n, assign in enumerate(assignments)), rule, 0, len(sample.once()))
    return replace(selection, folds=count)
