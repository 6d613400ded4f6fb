"""What a drawing of a tree says at each node, whether matplotlib or a browser draws it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from secateur.data.exact import format_exact
from secateur.formatting import count, format_number, plain
from secateur.kernels.jit import Flags, Floats, Ints
from secateur.kernels.layout import LEFT, RIGHT, UNDECIDED
from secateur.kernels.sums import MASS, ROWS, WEIGHT
from secateur.measure.tree import Tree
from secateur.present.conditions import describe
from secateur.present.text import digits_to_tell_apart
from secateur.present.wording import format_evenly
from secateur.tasks.means import MeanOutcome
from secateur.tasks.survival import Survival
from secateur.tree.conditions import split_at

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
PALETTE = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#333333")
BELOW, ABOVE, OTHER = PALETTE[0], PALETTE[1], "#B0B0B0"
MISSING_NOTE = "missing values go this way"
SMALLEST_RATIO = 1e-3  # so that a rate of zero has a bar of finite length


@dataclass(frozen=True)
class Branch:
    """The condition that leads to a node, in two parts so that it can be set on two lines."""

    subject: str
    test: str = ""
    takes_missing: bool = False


@dataclass(frozen=True)
class Card:
    """A node's prediction and figures. Its bar shows either `shares` of classes or a `deviation` from the root."""

    value: str
    facts: tuple[str, ...] = ()
    shares: tuple[tuple[str, float], ...] = ()  # colours and their parts of the bar
    deviation: float | None = None


def fold_by_depth(tree: Tree, max_leaves: int) -> Tree:
    """The tree itself if it is small enough, and otherwise as many of its top levels as fit."""
    if tree.is_leaf.sum() <= max_leaves:
        return tree
    ends = np.bincount(tree.depths) + np.append(0, np.bincount(tree.depths, tree.is_leaf).cumsum()[:-1])
    depth = max(int(np.searchsorted(ends, max_leaves, "right")) - 1, 1)
    return tree.pruned(~tree.is_leaf & (tree.depths < depth))


def leaves_below(tree: Tree, ends: Flags, places: Ints) -> Ints:
    """How many leaves each of `places`, the ends of a folded tree in preorder, stands for.

    `ends` marks the leaves to count. In preorder, all of those between one place and the next lie below the first.
    """
    counted: Ints = np.add.reduceat(
        ends * (1 if tree.structure.widths is None else np.where(tree.is_leaf, tree.structure.widths, 1)), places
    )
    return counted


def folded_note(leaves: int) -> str:
    """What an end of a drawing says if it stands for several leaves."""
    return "" if leaves == 1 else f"… {count(leaves, 'leaf', 'leaves')}"


def is_survival(tree: Tree) -> bool:
    """Whether the tree predicts a relative hazard."""
    return tree.outcome is not None and isinstance(tree.outcome.task, Survival)


def quantity(tree: Tree) -> str:
    """The name of what a tree with an outcome predicts."""
    task = tree.require_sums()[0].task
    target, exposure = plain(task.columns[0]), getattr(task, "exposure", None)
    if is_survival(tree):
        return "relative hazard"
    return target if tree.classes else f"{target} per unit of {plain(exposure)}" if exposure else f"mean {target}"


def format_values(values: Floats, tree: Tree) -> list[str]:
    """Means or rates, to one number of decimals that is enough to tell the tree's predictions apart."""
    return format_evenly(values, tree.predictions, digits_to_tell_apart(tree) if tree.n_nodes > 1 else 4)


class Diagram:
    """The labels and bars of a tree that is small enough to draw."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.children: list[list[int]] = [[] for _ in range(tree.n_nodes)]
        for node, parent in enumerate(tree.parent[1:].tolist(), 1):
            self.children[parent].append(node)

    @cached_property
    def as_leaves(self) -> list[tuple[Tree, int]]:
        """For each node, a pruning in which it is a leaf, and its number there. Nodes of one depth share one."""
        tree = self.tree
        found: dict[int, tuple[Tree, int]] = {}
        for depth in range(int(tree.depths.max()) + 1):
            layer = tree.pruned(~tree.is_leaf & (tree.depths < depth))
            places = layer.places_in(tree)
            found |= {int(places[leaf]): (layer, int(leaf)) for leaf in np.flatnonzero(layer.depths == depth)}
        return [found[node] for node in range(tree.n_nodes)]

    @cached_property
    def branches(self) -> list[Branch]:
        """The condition that leads to each node; in a typed tree, its name."""
        tree = self.tree
        if tree.rules is None:
            numbers = range(tree.n_nodes) if tree.structure.source is None else tree.structure.source
            return [Branch(plain(name)) for name in tree.structure.names or [f"node {node}" for node in numbers]]
        branches = [Branch("all rows")] * tree.n_nodes
        for node in np.flatnonzero(~tree.is_leaf).tolist():
            split = split_at(tree.structure, node)
            question, name = split.questions[0], plain(split.questions[0].column.name)
            for side, child in zip((LEFT, RIGHT), self.children[node], strict=True):
                test = describe(question, side).removeprefix(name + " ")
                test = "≥" + test[2:] if test.startswith(">=") else test
                branches[child] = Branch(name, test, split.missing_side == side)
        return branches

    @cached_property
    def class_colours(self) -> list[str]:
        """Each class's colour. If there are too many for the palette, the rarest share a grey."""
        classes = len(self.tree.classes)
        if classes <= len(PALETTE):
            return list(PALETTE[:classes])
        commonest = np.sort(np.argsort(-self.tree.probabilities[0], kind="stable")[: len(PALETTE) - 1]).tolist()
        return [PALETTE[commonest.index(place)] if place in commonest else OTHER for place in range(classes)]

    @cached_property
    def deviations(self) -> Floats:
        """Each node's distance from the root's prediction: a difference, or for rates the log of a ratio."""
        tree = self.tree
        if not isinstance(tree.outcome, MeanOutcome) or tree.sums is None:
            return np.zeros(tree.n_nodes)
        values: Floats = tree.predictions
        distances: Floats = (
            np.log(np.maximum(values / values[0], SMALLEST_RATIO)) if self._in_ratios else values - values[0]
        )
        return distances / float(np.abs(distances).max() or 1)

    @property
    def _in_ratios(self) -> bool:
        outcome = self.tree.outcome
        return isinstance(outcome, MeanOutcome) and outcome.power > 0 and bool(self.tree.predictions[0] > 0)

    @cached_property
    def cards(self) -> list[Card]:
        """What is written at each node. Every card has the same number of facts."""
        tree = self.tree
        risks = [f"risk {format_exact(risk)}" for risk in tree.risk]
        if tree.outcome is None or tree.sums is None:
            return [Card(risk) for risk in risks]
        sums = tree.sums
        sizes = [risks] if tree.rules is None else [[count(rows, "row") for rows in sums[:, ROWS]]]
        if tree.rules is not None and not np.array_equal(sums[:, WEIGHT], sums[:, ROWS]):
            sizes.append([f"weight {format_number(weight, 3)}" for weight in sums[:, WEIGHT]])
        if getattr(tree.outcome.task, "exposure", None):
            sizes.append([f"exposure {format_number(mass, 3)}" for mass in sums[:, MASS]])
        if tree.lifetables is not None:
            medians = [layer.lifetables.median(leaf) for layer, leaf in self.as_leaves if layer.lifetables]
            sizes.append([f"median {'not reached' if np.isnan(x) else format_number(x, 3)}" for x in medians])
        facts = list(zip(*sizes, strict=True))
        if tree.classes:
            return [self._class_card(node, own) for node, own in enumerate(facts)]
        values = format_values(tree.predictions, tree)
        return [Card(values[node], own, deviation=float(self.deviations[node])) for node, own in enumerate(facts)]

    def _class_card(self, node: int, facts: tuple[str, ...]) -> Card:
        tree = self.tree
        shares, label = tree.probabilities[node], tree.predictions[node]
        # With two classes every node quotes the same one, so that the figures can be compared down the page.
        quoted = f"{shares[1]:.1%} {plain(tree.classes[1])}" if len(shares) == 2 else ""
        parts = dict.fromkeys([*PALETTE, OTHER], 0.0)
        for colour, share in zip(self.class_colours, shares.tolist(), strict=True):
            parts[colour] += share
        quoted = quoted or f"{shares[tree.classes.index(label)]:.1%}"
        return Card(plain(label), (quoted, *facts), tuple(part for part in parts.items() if part[1]))

    @cached_property
    def swatches(self) -> list[tuple[str, str]]:
        """The key to the bars: each colour and its meaning."""
        tree = self.tree
        if tree.outcome is None or tree.sums is None:
            return []
        if tree.classes:
            named = [
                pair for pair in zip(self.class_colours, map(plain, tree.classes), strict=True) if pair[0] != OTHER
            ]
            rest = len(tree.classes) - len(named)
            return [*named, (OTHER, f"{rest} other classes")] if rest else named
        scale = " (log scale)" if self._in_ratios else ""
        return [(BELOW, "below"), (ABOVE, f"above the overall {self.cards[0].value}{scale}")]

    @property
    def heading(self) -> str:
        """What the predictions are of."""
        return f"{quantity(self.tree)}:" if self.swatches and self.tree.rules is not None else ""

    @property
    def marks_missing(self) -> bool:
        """Whether any branch is marked as the one that missing values take."""
        return any(branch.takes_missing for branch in self.branches)

    @property
    def surrogate_note(self) -> str:
        """How missing values pass the splits that have no marked branch, if there are any."""
        tree = self.tree
        inner = [] if tree.rules is None else np.flatnonzero(~tree.is_leaf).tolist()
        if not any(split_at(tree.structure, node).missing_side == UNDECIDED for node in inner):
            return ""
        return f"{'elsewhere, ' if self.marks_missing else ''}surrogate splits route missing values"
