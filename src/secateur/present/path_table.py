"""The pruning table as text: short however long the path, with the chosen row marked."""

from collections.abc import Mapping
from decimal import ROUND_CEILING, Context, Decimal
from fractions import Fraction

import numpy as np

from secateur.data.exact import format_exact
from secateur.errors import check_choice
from secateur.formatting import count, format_number
from secateur.kernels.jit import Floats
from secateur.kernels.prune import Numbers
from secateur.kernels.sums import WEIGHT
from secateur.measure.tree import Tree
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
    return f"is withheld: with the other figures, it could give away fewer than {tree.min_rows:,} held-out rows."


def _loss(value: float) -> str:
    return "-" if np.isnan(value) else format_number(value)


def path_text(
    path: PruningPath,
    chosen: int | None = None,
    losses: Mapping[str, Floats] | None = None,
    max_rows: int | None = 16,
    scale: str = "total",
) -> str:
    """The table, with a column for each of `losses`, which are means per unit of weight.

    Alpha is always a total, so that it can be typed back. On the "mean" scale risk and a second alpha are per unit of
    weight, as in scikit-learn; on the "relative" scale risk and losses are shares of the root's, as in rpart.
    """
    check_choice("scale", scale, SCALES)
    tree, steps = path.maximal, rows_to_show(path, chosen, max_rows)
    unit, alphas, risks, losses = (
        "risk" if tree.outcome is None else tree.outcome.wording.risk_unit,
        path.alphas,
        path.risks,
        dict(losses or {}),
    )
    caption = f"alpha is in {unit} per leaf" if tree.outcome else "alpha is in units of risk per leaf"
    if scale == "mean":
        weight = tree.require_sums()[1][0, WEIGHT]
        risks, caption = risks / weight, f"{caption}; mean alpha and risk are per unit of weight"
        losses = {"mean alpha": alphas / weight, **losses}
    elif scale == "relative":
        root_loss = (losses["train loss"][-1] or 1) if losses else 1
        risks, losses = risks / (tree.risk[0] or 1), {name: loss / root_loss for name, loss in losses.items()}
        caption += "; risk and losses are shares of the root's"
    show = format_exact if risks.dtype == object else lambda risk: format_number(risk, 6)
    lines = [["leaves", "alpha", "cp", "risk", *losses, ""]]
    for previous, step in zip([-1, *steps], steps, strict=False):
        if step > previous + 1:
            lines.append(["...", *[""] * (len(lines[0]) - 1)])
        cells = [f"{path.n_leaves[step]:,}", format_breakpoint(alphas, step), format_breakpoint(path.cps, step)]
        cells += [show(risks[step]), *(_loss(loss[step]) for loss in losses.values())]
        lines.append([*cells, "<- chosen" if step == chosen else ""])
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    table = ["  ".join(map(str.rjust, line, widths)).rstrip() for line in lines]
    shown = f"{len(steps)} of " if len(steps) < len(path) else ""
    if any(np.isnan(loss[steps]).any() for name, loss in losses.items() if name == "held-out loss"):
        table.append(f"- {withheld_note(tree)}")
    return "\n".join([f"Pruning path ({shown}{count(len(path), 'subtree')}; {caption}):", *table])


def format_breakpoint(breakpoints: Numbers, step: int) -> str:
    """The shortest decimal, from four digits, that gives this same step when it is typed back."""
    value = breakpoints[step]
    if isinstance(value, Fraction):
        return str(value)
    following = breakpoints[step + 1] * (1 - 2 * TYPED_SLACK) if step + 1 < len(breakpoints) else np.inf
    for digits in range(4, 17):
        typed = float(Context(digits, ROUND_CEILING).create_decimal(Decimal(repr(float(value)))))
        if typed < following:
            return repr(typed).removesuffix(".0")
    return repr(float(value)).removesuffix(".0")
