"""A tree as indented text."""

import numpy as np

from secateur.data.exact import format_exact
from secateur.formatting import count, count_leaves, format_number, format_share, plain, quote
from secateur.kernels.jit import Ints
from secateur.kernels.layout import LEFT
from secateur.kernels.sums import ROWS, WEIGHT
from secateur.measure.tree import Tree
from secateur.present.claims import split_marks, splits_key
from secateur.present.conditions import branches, describe
from secateur.present.folding import fold, leaves_below
from secateur.present.view import view_of
from secateur.tree.conditions import split_at


def node_sizes(tree: Tree, digits: int = 4, unit: str = "row") -> list[list[str]]:
    """For each node, its rows, their weight if that differs, and any exposure. A typed tree has its risk instead."""
    if tree.rules is None:
        return [[f"risk {format_exact(risk)}"] for risk in tree.risk]
    outcome, sums = tree.require_sums()
    sizes = {} if np.array_equal(sums[:, WEIGHT], sums[:, ROWS]) else {"weight": sums[:, WEIGHT]}
    sizes |= {name: values for name, values in outcome.sizes(sums).items() if name == "exposure"}
    return [
        [count(rows, unit), *(f"{name} {format_number(values[node], digits)}" for name, values in sizes.items())]
        for node, rows in enumerate(sums[:, ROWS])
    ]


def median_note(tree: Tree, leaf: int, digits: int = 4) -> list[str]:
    """A leaf's median time, if the tree has times."""
    if tree.lifetables is None or not tree.is_leaf[leaf]:
        return []
    median = tree.lifetables.median(leaf)
    return [f"median {'not reached' if np.isnan(median) else format_number(median, digits)}"]


def node_summaries(tree: Tree) -> list[tuple[str, str]]:
    """For each node, its prediction and what its rows were. A typed tree has only the first."""
    if tree.rules is None:
        decided = [f" -> {plain(label)}" for label in tree.predictions] if tree.classes else [""] * tree.n_nodes
        return [(risk + label, "") for (risk,), label in zip(node_sizes(tree), decided, strict=True)]
    view = view_of(tree)
    summaries = []
    for node, sizes in enumerate(node_sizes(tree)):
        value, figures = view.summary(node)
        summaries.append((value, ", ".join([*sizes, *figures, *median_note(tree, node)])))
    return summaries


def _details(tree: Tree, node: int) -> list[str]:
    split = split_at(tree.structure, node)
    lines = [f"split: {describe(split.questions[0], LEFT)}, gain {format_number(split.questions[0].score)}"]
    lines += [f"surrogate: {describe(x, LEFT)}, agrees on {format_share(x.score)}" for x in split.questions[1:]]
    lines += [f"competitor: {describe(x, LEFT)}, gain {format_number(x.score)}" for x in split.competitors]
    return [*lines, f"anything else goes to the {'first' if split.fallback == LEFT else 'second'} branch"]


def _tags(tree: Tree, numbers: Ints | None) -> list[str]:
    """For each node, its name and whether its split was given; with `numbers`, its number and label too."""
    structure = tree.structure
    if tree.rules is None:
        return [""] * tree.n_nodes
    tags = []
    for node in range(tree.n_nodes):
        parts = [] if numbers is None else [f"node {numbers[node]}", structure.labels[node]]
        if structure.names and structure.names[node]:
            parts.append(quote(structure.names[node]))
        if structure.given is not None and structure.given[node]:
            parts.append("split given")
        tags.append(f"  [{', '.join(parts)}]" if parts else "")
    return tags


def tree_text(tree: Tree, max_nodes: int | None, details: bool) -> str:
    """One line a node, with leaves starred and tested splits marked."""
    shown = fold(tree, np.inf if max_nodes is None else max_nodes, counting_inner=True)
    below = leaves_below(tree, tree.is_leaf, shown.places_in(tree))
    titles = branches(shown)
    last_child = {parent: node for node, parent in enumerate(shown.parent.tolist())}
    margins = [""] * shown.n_nodes
    marks = split_marks(shown)
    tags = _tags(shown, shown.places_in(tree) if details else None)
    lines = []
    for node, (parent, (value, facts)) in enumerate(zip(shown.parent.tolist(), node_summaries(shown), strict=True)):
        branch, indent = ("└─ ", "   ") if last_child[parent] == node else ("├─ ", "│  ")
        margins[node] = margins[parent] + indent if node else ""
        summary = f"{value}  ({facts})" if facts else value
        ending = "" if not shown.is_leaf[node] else " *" if below[node] == 1 else f" ... {count_leaves(below[node])}"
        ending += f" {marks[node]}" if marks[node] else ""
        lines.append(f"{margins[parent] + branch if node else ''}{titles[node]}: {summary}{ending}{tags[node]}")
        if details and tree.rules is not None and not shown.is_leaf[node]:
            lines += [f"{margins[node]}│    {line}" for line in _details(shown, node)]
    return "\n".join([*lines, *filter(None, (splits_key(shown), tree.remark))])
