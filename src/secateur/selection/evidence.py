"""What held-out rows say of every subtree on a path, in memory that grows with nodes plus rows."""

from dataclasses import dataclass, replace

import numpy as np

from secateur.kernels.heldout import Ladder, Scored, find_rungs, loss_changes, row_losses
from secateur.kernels.jit import Floats, Ints, read_only
from secateur.measure.tree import Tree
from secateur.tasks.base import Response


@dataclass(frozen=True, eq=False)
class Evidence:
    """Held-out rows, gathered into independent units: single rows, or groups with their rows side by side."""

    ladder: Ladder
    scored: Scored
    steps: int
    unit_starts: Ints
    weights: Floats  # by unit

    @staticmethod
    def gather(
        tree: Tree, first_step: Ints, steps: int, leaves: Ints, response: Response, groups: Ints | None
    ) -> "Evidence":
        """Evidence on the subtrees in which each node of `tree` is a leaf from its `first_step` on.

        A group's loss is the weighted mean of its rows', and its weight is their total.
        """
        outcome, sums = tree.require_sums()
        starts, weights, shares = np.arange(len(leaves) + 1), response.weights, None
        if groups is not None and len(groups):
            order = np.argsort(groups)
            leaves, response, groups = leaves[order], response.take(order), groups[order]
            starts = np.flatnonzero(np.concatenate([[True], groups[1:] != groups[:-1], [True]]))
            weights = np.add.reduceat(response.weights, starts[:-1])
            shares = response.weights / np.repeat(weights, np.diff(starts))
        scored, predictions = outcome.scoring(tree.parent, sums, leaves, response)
        last_step = np.append(steps, first_step[tree.parent[1:]])
        rungs = np.empty(tree.n_nodes, np.int32)
        ladder = Ladder(read_only(first_step, np.int64), last_step, rungs, tree.parent, predictions)
        find_rungs(ladder)
        return Evidence(ladder, scored if shares is None else scored._replace(shares=shares), steps, starts, weights)

    def losses(self, step: int) -> Floats:
        """Each unit's loss under one subtree."""
        ladder, losses = self.ladder, np.empty(len(self.scored.leaves))
        reached = np.maximum.accumulate(np.where(ladder.last_step > step, np.arange(len(ladder.parent)), 0))
        row_losses(self.scored, ladder.prediction[reached][self.scored.leaves], losses)
        return losses if len(losses) == len(self.weights) else np.add.reduceat(losses, self.unit_starts[:-1])

    def sums(self, against: int | None = None, frequencies: bool = True) -> Floats:
        """[3, subtrees]: over units, the sums of w d, v d and v d^2. They add up across separate sets of units.

        d is a subtree's loss, less that of subtree `against`; w is the unit's weight; v is w if weights are
        `frequencies`, and otherwise w^2.
        """
        reference = np.zeros(len(self.weights)) if against is None else self.losses(against)
        units = np.stack([reference, self.weights, self.weights if frequencies else self.weights**2])
        changes, touched = np.zeros((self.steps, 3)), np.zeros(2 * self.steps, np.int64)
        loss_changes(self.ladder, self.scored, self.unit_starts, units, changes, np.zeros(self.steps), touched)
        return changes.cumsum(axis=0).T

    def rescored(self, **changes: object) -> "Evidence":
        """The same rows under another loss; `changes` are to the fields of `Scored`."""
        return replace(self, scored=self.scored._replace(**changes))  # type: ignore[arg-type]


def mean_and_error(sums: Floats, weight: float, emphasis: float) -> tuple[Floats, Floats]:
    """Each subtree's mean loss and its standard error, from `Evidence.sums` and the totals of w and v."""
    mean = np.maximum(sums[0] / weight, 0)
    return mean, np.sqrt(np.maximum(sums[2] - 2 * mean * sums[1] + mean**2 * emphasis, 0)) / weight


def smallest_within(losses: Floats, allowance: float = 0.0) -> int:
    """The smallest subtree whose loss is the least, or within an `allowance` of it. Rounding breaks no tie."""
    finite = losses[np.isfinite(losses)]
    limit = (finite.min() + allowance) * (1 + 1e-10) + 1e-14 * finite.max()
    return int(np.flatnonzero(losses <= limit)[-1])
