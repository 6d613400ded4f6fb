"""How trees, paths, certificates and fits look in a notebook: no script, and the notebook's own colours."""

from typing import Any

from secateur.fitted import Fit
from secateur.measure.tree import Tree
from secateur.present.claims import splits_sentence
from secateur.present.diagram import Diagram
from secateur.present.folding import MAX_DEPTH, cut_at, end_tags, fold
from secateur.present.markup import render
from secateur.present.path_table import rows_to_show
from secateur.present.tables import path_grid
from secateur.pruning.path import PruningPath
from secateur.selection.certificate import Certificate

MAX_LEAVES, MAX_ROWS = 40, 12


def _drawing(tree: Tree) -> dict[str, Any]:
    shown = cut_at(fold(tree, MAX_LEAVES), MAX_DEPTH)
    folded = f"Folded at depth {shown.depths.max()}." if shown.n_nodes < tree.n_nodes else ""
    remark = " ".join(filter(None, (folded, splits_sentence(tree), tree.remark)))
    return {"diagram": Diagram(shown), "tags": end_tags(tree, shown), "remark": remark}


def _table(fit: Fit, step: int | None) -> dict[str, Any]:
    steps = rows_to_show(fit.path, step, MAX_ROWS)
    return {"grid": path_grid(fit, steps), "current": None if step is None else steps.index(step)}


def tree_html(tree: Tree) -> str:
    """A tree's drawing, folded by depth past 40 leaves."""
    return render("notebook.html", tree=tree, **_drawing(tree))


def path_html(path: PruningPath) -> str:
    """A path's pruning table, thinned to a dozen rows."""
    return render("notebook.html", **_table(Fit.of(path), None))


def certificate_html(certificate: Certificate) -> str:
    """A guarantee in plain words, with its assumptions."""
    return render("notebook.html", assessment=certificate)


def fit_html(fit: Fit) -> str:
    """A fit's tree, its pruning table, how the tree was chosen and what is guaranteed of it."""
    return render("notebook.html", fit=fit, assessment=fit.assessment, **_drawing(fit.tree), **_table(fit, fit.step))
