"""What opens below each fold of a page's drawing, so that any row can be followed to its own leaf."""

from typing import NamedTuple

import numpy as np

from secateur.data.exact import format_exact
from secateur.present.conditions import branches
from secateur.present.folding import end_tags, fold
from secateur.present.stops import Stops
from secateur.present.view import view_of


class FoldLine(NamedTuple):
    """A node below a fold. Only an end has a `value` and a `tag`."""

    depth: int
    condition: str
    value: str
    tag: str


def fold_lines(stops: Stops, most: int) -> dict[int, list[FoldLine]]:
    """For each fold of the fit's own tree, the nodes below it, as far as a tree of `most` leaves has them."""
    folds = np.flatnonzero(stops.below[stops.home] > 1).tolist()
    if not folds:
        return {}
    tree = stops.fit.tree
    shown = fold(tree, most)
    places = shown.places_in(tree)
    tags = end_tags(tree, shown)
    conditions = branches(shown, None)
    if tree.rules is None:
        values = [f"risk {format_exact(risk)}" for risk in shown.risk]
    else:
        values = [card.value for card in view_of(shown).cards([()] * shown.n_nodes)]
    depths = shown.depths.tolist()
    lines: dict[int, list[FoldLine]] = {}
    for end in folds:
        top = int(np.searchsorted(places, stops.numbers[end]))
        lines[end] = []
        if top == shown.n_nodes or places[top] != stops.numbers[end]:
            continue
        for node in range(top + 1, shown.n_nodes):
            if depths[node] <= depths[top]:
                break
            condition = f"{conditions[node].subject} {conditions[node].test}"
            value = values[node] if node in tags else ""
            lines[end].append(FoldLine(depths[node] - depths[top] - 1, condition, value, tags.get(node, "")))
    return lines
