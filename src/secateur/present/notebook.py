"""How trees, paths, certificates and fits look in a notebook: no script, and the notebook's own colours."""

from typing import Any

import numpy as np

from secateur.fitted import Fit
from secateur.formatting import count
from secateur.measure.tree import Tree
from secateur.present.diagram import Diagram, fold_by_depth, folded_note, leaves_below
from secateur.present.markup import asset, render
from secateur.present.path_table import rows_to_show
from secateur.present.stops import MAX_DEPTH
from secateur.present.summary import how_chosen, remarks, title
from secateur.present.tables import path_grid
from secateur.pruning.path import PruningPath
from secateur.selection.certificate import Certificate

MAX_LEAVES, MAX_ROWS = 40, 12


def _cell(**parts: Any) -> str:
    return render("notebook.html", style=asset("parts.css"), **parts)


def _drawing(tree: Tree) -> dict[str, Any]:
    shown = fold_by_depth(tree, MAX_LEAVES)
    shown = shown.pruned(~shown.is_leaf & (shown.depths < MAX_DEPTH))
    ends = np.flatnonzero(shown.is_leaf)
    places = shown.places_in(tree)
    notes = dict(zip(ends.tolist(), map(folded_note, leaves_below(tree, tree.is_leaf, places[ends])), strict=True))
    folded = f"Folded at depth {shown.depths.max()}." if shown.n_nodes < tree.n_nodes else ""
    return {
        "diagram": Diagram(shown),
        "numbers": places,
        "notes": notes,
        "remark": f"{folded} {tree.remark or ''}".strip(),
    }


def _table(fit: Fit, step: int | None) -> dict[str, Any]:
    steps = rows_to_show(fit.path, step, MAX_ROWS)
    shown = f"{len(steps)} of " if len(steps) < len(fit.path) else ""
    return {
        "grid": path_grid(fit, steps),
        "grid_title": f"Pruning path: {shown}{count(len(fit.path), 'subtree')}",
        "current": None if step is None else steps.index(step),
    }


def tree_html(tree: Tree) -> str:
    """A tree's drawing, folded by depth past 40 leaves."""
    return _cell(title=f"Tree with {count(tree.n_leaves, 'leaf', 'leaves')}", **_drawing(tree))


def path_html(path: PruningPath) -> str:
    """A path's pruning table, thinned to a dozen rows."""
    return _cell(**_table(Fit.of(path), None))


def certificate_html(certificate: Certificate) -> str:
    """A guarantee in plain words, with its assumptions."""
    return _cell(assessment=certificate)


def fit_html(fit: Fit) -> str:
    """A fit's tree, its pruning table, how the tree was chosen and what is guaranteed of it."""
    said = [*remarks(fit), how_chosen(fit)]
    return _cell(title=title(fit), said=said, assessment=fit.assessment, **_drawing(fit.tree), **_table(fit, fit.step))
