"""A tree in Graphviz's DOT language."""

import textwrap
from dataclasses import replace

from secateur.exporters.source import tree_of
from secateur.fitted import Fit
from secateur.formatting import plain
from secateur.kernels.layout import LEFT, RIGHT
from secateur.measure.tree import Tree
from secateur.present.conditions import describe
from secateur.present.text import node_summaries
from secateur.tree.conditions import split_at

LINE_WIDTH = 44


def to_dot(tree: Tree | Fit) -> str:
    """The whole tree as a Graphviz graph. Nodes have the numbers of `tree.nodes()`, and each edge its condition.

    Args:
        tree: A `Tree`, or a `Fit` for its chosen tree.

    >>> print(to_dot(Tree.from_dict({"risk": 9, "children": [{"risk": 1}, {"risk": 3}]})).splitlines()[-2])
      0 -> 2
    """
    tree = tree_of(tree)
    lines = [
        "digraph tree {",
        "  ordering=out",
        '  node [shape=box, style="rounded,filled", fillcolor=white, fontname=Helvetica]',
        "  edge [fontname=Helvetica, fontsize=11]",
    ]
    names = tree.structure.names
    edges = [""] * tree.n_nodes
    for node, summary in enumerate(node_summaries(tree)):
        parts = [plain(names[node]), *summary] if names and names[node] else list(summary)
        if tree.rules is not None and not tree.is_leaf[node]:
            split = split_at(tree.structure, node)
            question = replace(split.questions[0], missing=split.missing_side)
            for side, child in ((LEFT, node + 1), (RIGHT, tree.right[node])):
                edges[child] = f" [label={_quoted([describe(question, side, None)])}]"
            if surrogates := split.questions[1:]:
                parts += [f"surrogate, left if: {describe(surrogate, LEFT, None)}" for surrogate in surrogates]
                parts.append(f"otherwise {'left' if split.fallback == LEFT else 'right'}")
        shade = ', fillcolor="#dceaf7"' if tree.is_leaf[node] else ""
        lines.append(f"  {node} [label={_quoted(parts)}{shade}]")
    lines += [f"  {parent} -> {node}{edges[node]}" for node, parent in enumerate(tree.parent.tolist()) if node]
    return "\n".join([*lines, "}"]) + "\n"


def _quoted(paragraphs: list[str]) -> str:
    """A label in which Graphviz finds no escape or entity, as one short string a line: it limits their length."""
    wrapped = [line for text in paragraphs for line in textwrap.wrap(text, LINE_WIDTH, break_on_hyphens=False)]
    escaped = [line.replace("\\", "\\\\").replace('"', '\\"').replace("&", "&amp;") for line in wrapped]
    return '"' + '\\n" + "'.join(escaped) + '"'
