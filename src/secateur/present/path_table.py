"""The pruning table as text: short however long the path, with the chosen row marked."""

from collections.abc import Sized
from fractions import Fraction
from typing import Any

import numpy as np

from secateur.data.exact import format_exact
from secateur.errors import check_choice
from secateur.fitted import Fit
from secateur.formatting import ceiling, count, format_number, shortest, whole
from secateur.kernels.jit import Floats
from secateur.kernels.prune import Numbers
from secateur.kernels.sums import WEIGHT
from secateur.measure.tree import Tree
from secateur.present.wording import alpha_unit
from secateur.pruning.path import TYPED_SLACK, PruningPath

SCALES = ("total", "mean", "relative")


def rows_to_show(path: PruningPath, chosen: int | None, most: int | None) -> list[int]:
    """At most so many steps: the ends, the chosen one and its neighbours, and others spread over the sizes."""
    if most is None or len(path) <= most:
        return list(range(len(path)))
    near = [] if chosen is None else [chosen, chosen - 1, chosen + 1]
    sizes = np.geomspace(1, path.n_leaves[0], max(most - len(near), 2)).round()
    wanted = [*near, *np.searchsorted(-path.n_leaves, -sizes).tolist(), *range(len(path) - most, len(path))[::-1]]
    return sorted([step for step in dict.fromkeys(wanted) if 0 <= step < len(path)][: max(most, len(near) + 2)])


def withheld_note(tree: Tree) -> str:
    """Why some subtrees show no held-out loss."""
    return f"is withheld: with the other figures, it could give away fewer than {count(tree.min_rows, 'held-out row')}."


def subtrees_shown(path: PruningPath, steps: Sized) -> str:
    """How much of a path a table holds."""
    return f"{len(steps)} of " * (len(steps) < len(path)) + count(len(path), "subtree")


def losses_of(fit: Fit) -> list[Floats]:
    """Those that a fit has of each subtree's training loss, its held-out loss, and the standard error of that."""
    heldout = [] if fit.selection is None else [fit.selection.heldout_loss, fit.selection.heldout_se]
    return [] if fit.tree.rules is None else [fit.train_loss, *heldout]


def format_risk(risk: Fraction | float) -> str:
    """A subtree's risk, exactly if it was typed."""
    return format_exact(risk) if isinstance(risk, Fraction) else format_number(risk, 6)


def path_cells(path: PruningPath, step: int, unit: Any = 1) -> list[str]:
    """A subtree's leaves, alpha, cp and risk, the last as a multiple of `unit`."""
    breakpoints = [format_breakpoint(values, step) for values in (path.alphas, path.cps)]
    return [whole(path.n_leaves[step]), *breakpoints, format_risk(path.risks[step] / unit)]


def path_text(path: PruningPath, fit: Fit | None = None, max_rows: int | None = 16, scale: str = "total") -> str:
    """The table, with the choice and the losses of any `fit`. Losses are means per unit of weight.

    Alpha is always a total, so that it can be typed back. On the "mean" scale risk and a second alpha are per unit of
    weight, as in scikit-learn; on the "relative" scale risk and losses are shares of the root's, as in rpart.
    """
    check_choice("scale", scale, SCALES)
    tree = path.maximal
    chosen = fit.step if fit else None
    steps = rows_to_show(path, chosen, max_rows)
    losses = losses_of(fit) if fit else []
    columns = dict(zip(("train loss", "held-out loss", "s.e."), losses, strict=False))
    caption = f"alpha is in {alpha_unit(tree)}"
    unit: Any = 1
    if scale == "mean":
        unit = tree.require_sums()[1][0, WEIGHT]
        columns = {"mean alpha": path.alphas / unit, **columns}
        caption += "; mean alpha and risk are per unit of weight"
    elif scale == "relative":
        unit = tree.risk[0] or 1
        root_loss = next((loss[-1] for loss in losses if loss[-1] > 0), 1)
        columns = {name: loss / root_loss for name, loss in columns.items()}
        if tree.structure.given is None:
            caption += "; risk and losses are shares of the root's"
        else:
            caption += "; risk is a share of the root's, and losses of those of the given splits alone"
    lines = [["leaves", "alpha", "cp", "risk", *columns, ""]]
    for previous, step in zip([-1, *steps], steps, strict=False):
        if step > previous + 1:
            lines.append(["...", *[""] * (len(lines[0]) - 1)])
        figures = ["-" if np.isnan(column[step]) else format_number(column[step]) for column in columns.values()]
        lines.append([*path_cells(path, step, unit), *figures, "<- chosen" if step == chosen else ""])
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    table = ["  ".join(map(str.rjust, line, widths)).rstrip() for line in lines]
    if len(losses) > 1 and np.isnan(losses[1][steps]).any():
        table.append(f"- {withheld_note(tree)}")
    return "\n".join([f"Pruning path ({subtrees_shown(path, steps)}; {caption}):", *table])


def format_breakpoint(breakpoints: Numbers, step: int) -> str:
    """The shortest decimal, from four digits, that gives this same step when it is typed back."""
    value = breakpoints[step]
    if isinstance(value, Fraction):
        return str(value)
    following = breakpoints[step + 1] * (1 - 2 * TYPED_SLACK) if step + 1 < len(breakpoints) else np.inf
    for digits in range(4, 17):
        if (typed := ceiling(value, digits)) < following:
            return shortest(typed)
    return shortest(value)
