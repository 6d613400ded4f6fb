"""The exact cost-complexity path: one maximal tree, and the step at which each node becomes a leaf."""

import operator
from collections.abc import Iterator
from dataclasses import dataclass
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from secateur.checks import check_whole
from secateur.data.exact import to_fraction
from secateur.data.frozen import Frozen, freeze
from secateur.deferred import deferred
from secateur.errors import InputError
from secateur.kernels.jit import Floats, Ints, interpreted
from secateur.kernels.prune import Numbers, collapse_alphas
from secateur.kernels.sums import ROWS
from secateur.measure.tree import Tree
from secateur.tasks.base import Outcome

# Risks that are floats but not whole numbers carry rounding error. A gain under NO_GAIN of its node's risk is none,
# and alphas within TIED of each other are one.
NO_GAIN, TIED = 1e-13, 1e-11
TYPED_SLACK = 1e-13  # so that a breakpoint worked out by hand gives its own row


@dataclass(frozen=True, eq=False, repr=False)
class PruningPath(Frozen):
    """The nested subtrees that minimise risk + alpha x leaves, largest first.

    Subtree i is the smallest minimiser for every alpha from `alphas[i]` up to, but not including, `alphas[i + 1]`.
    Alphas and risks are totals over the training rows; they are fractions if the tree was typed by hand.
    The last subtree is the root or, if growth started from given splits, those splits alone.

    Attributes:
        maximal: The tree as it was grown. `path[i]` is subtree i, and `len(path)` is their number.
        first_step: By node, the first subtree in which it has no children. For a given split it is past the last.
        alphas: The least alpha at which each subtree is the best.

    >>> path = PruningPath.of(Tree.from_dict({"risk": 9, "children": [{"risk": 1}, {"risk": 3}]}))
    >>> path.at(alpha=5).n_leaves
    1
    """

    maximal: Tree
    first_step: Ints
    alphas: Numbers

    @staticmethod
    def of(tree: Tree) -> "PruningPath":
        """The path of a tree on its own risks. Any cut is left behind, since it was chosen for that tree alone.

        Args:
            tree: The tree to prune.
        """
        tree = tree.with_cut(None)
        n, exact, inner = tree.n_nodes, tree.risk.dtype == object, ~tree.is_leaf
        gain = split_gains(tree.parent, tree.risk)
        rounded = not exact and not are_whole(tree.risk)
        if rounded:
            gain[np.abs(gain) <= NO_GAIN * tree.risk] = 0
        widths = None if tree.structure.widths is None else np.where(inner, 1, tree.structure.widths)[1:]
        removed = np.bincount(tree.parent[1:], widths, n).astype(np.int64) - inner
        alpha = np.full(n, Fraction(0)) if exact else np.zeros(n)
        collapse = interpreted(collapse_alphas) if exact else collapse_alphas
        removed = removed.astype(object) if exact else removed
        given = tree.structure.given
        if given is not None:
            # The kernel passes over a node that removes no leaves, so each branch below is pruned on its own.
            removed[given] = 0
            alpha[given] = np.inf
            inner &= ~given
        collapse(tree.parent, gain, removed, alpha, np.full((3, n), -1, np.int32))
        splits = np.flatnonzero(inner & (alpha > 0))
        splits = splits[alpha[splits].argsort()]
        rising, fresh = np.concatenate([abs(alpha[-1:]) * 0, alpha[splits]]), np.ones(len(splits) + 1, bool)
        fresh[1:] = rising[1:] > (rising[:-1] * (1 + TIED) if rounded else rising[:-1])
        first_step = np.zeros(n, np.int64)
        first_step[splits] = fresh[1:].cumsum()
        if given is not None:
            first_step[given] = fresh.sum()
        return PruningPath(tree, first_step, rising[fresh])

    @cached_property
    def n_leaves(self) -> Ints:
        """Each subtree's number of leaves."""
        tree = self.maximal
        return freeze(
            self.totals(np.where(tree.is_leaf, 1 if tree.structure.widths is None else tree.structure.widths, 1))
        )

    @cached_property
    def risks(self) -> Numbers:
        """Each subtree's risk."""
        return freeze(self.totals(self.maximal.risk))

    def __len__(self) -> int:
        return len(self.alphas)

    def __getitem__(self, index: int) -> Tree:
        step = range(len(self))[operator.index(index)]
        return self.maximal.pruned(self.first_step > step)

    def __iter__(self) -> Iterator[Tree]:
        return (self[step] for step in range(len(self)))

    @cached_property
    def cps(self) -> Numbers:
        """Each alpha as a share of the root's risk, as rpart gives it."""
        cps: Numbers = self.alphas / (self.maximal.risk[0] or 1)
        return freeze(cps)

    def totals(self, by_node: Numbers) -> Numbers:
        """For each subtree, the sum over its leaves of a figure that every node has.

        Args:
            by_node: One figure for each node of `maximal`.
        """
        changes = np.zeros(len(self) + 1, by_node.dtype)
        np.add.at(changes, self.first_step, split_gains(self.maximal.parent, by_node))
        changes[0] += by_node[self.maximal.is_leaf].sum()
        totals = changes[:-1].cumsum()
        # The last is summed afresh, without the rounding of all the steps before it.
        given = self.maximal.structure.given
        totals[-1] = by_node[0] if given is None else by_node[self.maximal.structure.kept_by(given) & ~given].sum()
        return totals

    def index(self, *, alpha: Any = None, cp: Any = None, max_leaves: int | None = None) -> int:
        """The place on the path of the subtree for one `alpha` or `cp`, or the largest within `max_leaves`.

        Args:
            alpha: The price of a leaf, in the units of the total training risk.
            cp: The price of a leaf as a share of the root's risk, as in rpart.
            max_leaves: Take the largest subtree on the path with at most this many leaves.
        """
        if sum(given is not None for given in (alpha, cp, max_leaves)) != 1:
            raise InputError("Give exactly one of alpha, cp and max_leaves.")
        if max_leaves is not None:
            check_whole("max_leaves", max_leaves, 1, 2**62)
            if max_leaves < self.n_leaves[-1]:
                raise InputError(
                    f"The given splits make {self.n_leaves[-1]:,} leaves, and are never pruned. Ask for at least that "
                    "many, or collapse a node."
                )
            return int(np.searchsorted(-self.n_leaves, -max_leaves))
        name, given, breakpoints = ("cp", cp, self.cps) if alpha is None else ("alpha", alpha, self.alphas)
        value: Any = given if isinstance(given, float) and given == given else to_fraction(given, name)
        if value < 0:
            raise InputError(f"{name} cannot be {given}. Give a number of 0 or more.")
        if breakpoints.dtype != object or isinstance(value, float):
            slack = 0 if breakpoints.dtype == object or are_whole(self.maximal.risk) else TYPED_SLACK
            value, breakpoints = float(value) * (1 + slack), breakpoints.astype(np.float64)
        return int(np.searchsorted(breakpoints, value, side="right")) - 1

    def nearest(self, leaves: int) -> int:
        """The place of the largest subtree with at most so many leaves, or else of the smallest.

        Args:
            leaves: The most leaves wanted.
        """
        return self.index(max_leaves=max(leaves, int(self.n_leaves[-1])))

    def at(self, *, alpha: Any = None, cp: Any = None, max_leaves: int | None = None) -> Tree:
        """The subtree for one `alpha` or `cp`, or the largest with at most `max_leaves` leaves. Nothing is refitted.

        Args:
            alpha: The price of a leaf, in the units of the total training risk.
            cp: The price of a leaf as a share of the root's risk, as in rpart.
            max_leaves: Take the largest subtree on the path with at most this many leaves.
        """
        return self[self.index(alpha=alpha, cp=cp, max_leaves=max_leaves)]

    def best_of_size(self, leaves: int) -> Tree:
        """The pruning of least risk with exactly so many leaves. Its `remark` says when it is off the path.

        Args:
            leaves: The number of leaves.
        """
        tree: Tree = deferred("pruning.sizes").best_of_size(self, leaves)
        return tree

    @property
    def table(self) -> pd.DataFrame:
        """One row a subtree, largest first: leaves, alpha, cp and risk."""
        return pd.DataFrame({"leaves": self.n_leaves, "alpha": self.alphas, "cp": self.cps, "risk": self.risks})

    def __repr__(self) -> str:
        return str(deferred("present.path_table").path_text(self))

    def _repr_html_(self) -> str:
        return str(deferred("present.notebook").path_html(self))


def are_whole(risks: Numbers) -> bool:
    """Whether floats hold these risks, and every sum of them, without rounding."""
    return bool(risks[0] < 2**53 and risks[0] % 1 == 0 and (risks == np.floor(risks)).all())


def split_gains(parent: Ints, by_node: Numbers) -> Numbers:
    """What each inner node's figure exceeds its children's by; 0 at a leaf."""
    gains = by_node * 0
    gains[parent[1:]] = by_node[parent[1:]]
    np.subtract.at(gains, parent[1:], by_node[1:])
    return gains


def node_risks(tree: Tree, outcome: Outcome) -> Floats:
    """Each node's risk on the rows that reach a leaf.

    rpart can leave training rows at an inner node. Counted there and in neither child, their loss would pass for gain.
    """
    sums = tree.require_sums()[1]
    if tree.rules is not None and sums[tree.is_leaf, ROWS].sum() < sums[0, ROWS]:
        sums = outcome.with_fitted(tree.parent, outcome.roll_up(tree.parent, sums * tree.is_leaf[:, None]))
    return outcome.risk(sums)
