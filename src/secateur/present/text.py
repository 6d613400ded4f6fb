"""A tree as indented text."""

import numpy as np

from secateur.data.exact import format_exact
from secateur.formatting import count, format_number, plain
from secateur.kernels.layout import LEFT
from secateur.kernels.sums import MASS, ROWS, WEIGHT
from secateur.measure.tree import Tree
from secateur.present.conditions import LEVELS_SHOWN, conditions, describe
from secateur.tasks.means import MeanOutcome
from secateur.tasks.survival import Survival
from secateur.tree.conditions import split_at

CLASSES_SHOWN = 4


def digits_to_tell_apart(tree: Tree) -> int:
    """Enough significant digits to show how a tree's predictions differ, however large they all are."""
    size, spread = np.abs(tree.predictions).max(), np.ptp(tree.predictions)
    return int(min(4 + np.log10(max(size / spread, 1)), 17)) if spread > 0 else 6


def fold_depth(tree: Tree, max_nodes: int | None) -> int:
    """The greatest depth down to which the tree has at most `max_nodes` nodes; at least 1."""
    reached = np.bincount(tree.depths).cumsum()
    return len(reached) if max_nodes is None else max(int(np.searchsorted(reached, max_nodes, "right")) - 1, 1)


def node_summaries(tree: Tree) -> list[str]:
    """For each node, its prediction and then, in brackets, what its rows were."""
    if tree.rules is None:
        decided = [f" -> {plain(label)}" for label in tree.predictions] if tree.classes else [""] * tree.n_nodes
        return [f"risk {format_exact(risk)}{label}" for risk, label in zip(tree.risk, decided, strict=True)]
    (outcome, sums), lines = tree.require_sums(), []
    digits = digits_to_tell_apart(tree) if isinstance(outcome, MeanOutcome) else 0
    for node, own in enumerate(sums):
        facts, value = [count(own[ROWS], "row")], tree.predictions[node]
        if (sums[0, WEIGHT], sums[-1, WEIGHT]) != (sums[0, ROWS], sums[-1, ROWS]):
            facts.append(f"weight {format_number(own[WEIGHT])}")
        if tree.classes:
            shares, value = tree.probabilities[node], plain(value)
            shown = np.sort(np.argsort(-shares, kind="stable")[:CLASSES_SHOWN])
            facts += [f"{plain(tree.classes[label])} {shares[label]:.1%}" for label in shown]
        else:
            value = f"{value:.{digits}g}" if digits > 6 else format_number(value, digits)
            if isinstance(outcome.task, Survival):
                value = f"hazard x {value}"
            elif getattr(outcome.task, "exposure", None):
                value = f"rate {value}"
                facts.append(f"exposure {format_number(own[MASS])}")
        if tree.lifetables is not None and tree.is_leaf[node]:
            median = tree.lifetables.median(node)
            facts.append("median not reached" if np.isnan(median) else f"median {format_number(median)}")
        lines.append(f"{value}  ({', '.join(facts)})")
    return lines


def _details(tree: Tree, node: int) -> list[str]:
    split = split_at(tree.structure, node)
    lines = [f"split: {describe(split.questions[0], LEFT)}, gain {format_number(split.questions[0].score)}"]
    lines += [f"surrogate: {describe(x, LEFT)}, agrees on {x.score:.1%}" for x in split.questions[1:]]
    lines += [f"competitor: {describe(x, LEFT)}, gain {format_number(x.score)}" for x in split.competitors]
    return [*lines, f"anything else goes to the {'first' if split.fallback == LEFT else 'second'} branch"]


def tree_text(tree: Tree, max_nodes: int | None, details: bool) -> str:
    """One line a node, with leaves starred."""
    inner = ~tree.is_leaf & (tree.depths < fold_depth(tree, max_nodes))
    shown = tree.pruned(inner)
    original = shown.places_in(tree)
    leaves_before = np.append(
        0, np.cumsum(tree.is_leaf * (1 if tree.structure.widths is None else tree.structure.widths))
    )
    below = np.diff(leaves_before[np.append(original, tree.n_nodes)])
    if tree.rules is None:
        titles = [plain(name) for name in shown.structure.names or [f"node {node}" for node in original]]
    else:
        titles = conditions(shown, LEVELS_SHOWN)
    last_child = {parent: node for node, parent in enumerate(shown.parent.tolist())}
    lines, margins = [], [""] * shown.n_nodes
    for node, (parent, summary) in enumerate(zip(shown.parent.tolist(), node_summaries(shown), strict=True)):
        branch, indent = ("└─ ", "   ") if last_child[parent] == node else ("├─ ", "│  ")
        margins[node] = margins[parent] + indent if node else ""
        ending = "" if not shown.is_leaf[node] else " *" if below[node] == 1 else f" ... {below[node]:,} leaves"
        lines.append(f"{margins[parent] + branch if node else ''}{titles[node]}: {summary}{ending}")
        if details and tree.rules is not None and not shown.is_leaf[node]:
            lines += [f"{margins[node]}│    {line}" for line in _details(shown, node)]
    return "\n".join([*lines, plain(tree.remark)] if tree.remark else lines)
