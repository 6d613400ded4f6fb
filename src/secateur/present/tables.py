"""The tables of a page, as text ready to be escaped."""

from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from secateur.data.exact import format_exact
from secateur.fitted import Fit
from secateur.formatting import format_number, plain
from secateur.kernels.jit import Floats
from secateur.kernels.sums import FIRST_CLASS, MASS, MEAN, ROWS, WEIGHT
from secateur.measure.tree import Tree
from secateur.present.diagram import Diagram, format_values, is_survival, quantity
from secateur.present.frames import stand_in_note
from secateur.present.path_table import format_breakpoint, withheld_note
from secateur.present.summary import candidates
from secateur.present.wording import format_evenly, loss_name, risk_unit, shorten
from secateur.tasks.classification import ClassOutcome
from secateur.tasks.means import MeanOutcome

MATRIX_CLASSES, LISTED_CLASSES, BANDS, COLUMNS_SHOWN = 8, 12, 10, 10
NAME_LETTERS, RULE_LETTERS = 80, 800
NO_FIGURE = "–"


@dataclass(frozen=True)
class Grid:
    """A table whose first `words` columns are words, and the rest figures."""

    header: list[str]
    rows: list[list[str]]
    caption: str = ""
    words: int = 1
    bars: list[float] = field(default_factory=list)  # by row, from 0 to 1


def _figure(value: float) -> str:
    return format_number(value, 3) if np.isfinite(value) else NO_FIGURE


def _share(value: float) -> str:
    return f"{value:.1%}" if np.isfinite(value) else NO_FIGURE


def _name(label: object) -> str:
    return shorten(plain(label), NAME_LETTERS)


def path_grid(fit: Fit, steps: Sequence[int | None]) -> Grid:
    """The pruning table at some steps; None stands for the fit's own tree where that is off the path."""
    path, tree, chosen = fit.path, fit.tree, fit.selection
    losses = {} if tree.rules is None else {"Training loss": fit.train_loss}
    if chosen is not None:
        name = "CV loss" if chosen.method == "cv" else "Held-out loss"
        losses |= {name: chosen.heldout_loss, "SE": chosen.heldout_se}
    show = format_exact if path.risks.dtype == object else lambda risk: format_number(risk, 6)
    known = fit.train_loss if chosen is None else chosen.heldout_loss[~np.isnan(chosen.heldout_loss)]
    alike = np.median(known, keepdims=True)
    rows = []
    for step in steps:
        if step is None:
            risk = show(tree.risk[tree.is_leaf].sum())
            rows.append([f"{tree.n_leaves:,}", "off the path", NO_FIGURE, risk, *[NO_FIGURE] * len(losses)])
        else:
            breakpoints = [format_breakpoint(values, step) for values in (path.alphas, path.cps)]
            own = [NO_FIGURE if np.isnan(x[step]) else format_evenly(x[[step]], alike, 5)[0] for x in losses.values()]
            rows.append([f"{path.n_leaves[step]:,}", *breakpoints, show(path.risks[step]), *own])
    caption = "A subtree is the best from its alpha up to that of the next smaller one."
    caption += "" if tree.outcome is None else f" Risk is in {risk_unit(tree)}, and alpha in the same per leaf."
    caption += f" Loss is the {loss_name(fit)}." if losses else ""
    caption += f" The choice was{candidates(fit)}, so another subtree may show less." if candidates(fit) else ""
    if chosen is not None and np.isnan(chosen.heldout_loss).any():
        caption += f" A loss shown as {NO_FIGURE} {withheld_note(tree)}"
    return Grid(["Leaves", "Alpha", "cp", "Risk", *losses], rows, caption, words=0)


def leaf_grid(diagram: Diagram) -> Grid:
    """For every node of a drawing, the row that it has in the leaf table of a subtree where it is a leaf."""
    tree, layers = diagram.tree, {id(layer): layer for layer, _ in diagram.as_leaves}
    tables = {key: layer.leaves().set_index("node", drop=False) for key, layer in layers.items()}
    records = {key: table.to_dict("index") for key, table in tables.items()}
    leaves = pd.DataFrame([records[id(layer)][leaf] for layer, leaf in diagram.as_leaves])

    def values(name: str) -> list[str]:
        figures = leaves[name].to_numpy(np.float64)
        shown = [_share(figure) for figure in figures] if tree.classes else format_values(figures, tree)
        return [text if np.isfinite(figure) else NO_FIGURE for text, figure in zip(shown, figures, strict=True)]

    columns = {"Rule": [shorten(rule, RULE_LETTERS) for rule in leaves["rule"]]}
    if tree.classes:
        columns["Predicts"] = [_name(label) for label in leaves["prediction"]]
    words = len(columns)
    columns["Rows"] = [f"{rows:,}" for rows in leaves["rows"]]
    sizes = {"weight": not leaves["weight"].eq(leaves["rows"]).all(), "exposure": not is_survival(tree)}
    for name in ("weight", "exposure", "events", "median"):
        if name in leaves and sizes.get(name, True) and leaves[name].notna().any():
            columns[name.capitalize()] = [_figure(figure) for figure in leaves[name]]
    columns["Fitted"] = values("fitted")
    if not is_survival(tree):
        columns["Relativity"] = [f"{ratio:.2f}" if np.isfinite(ratio) else NO_FIGURE for ratio in leaves["relativity"]]
    mixed = tree.heldout is not None
    if mixed:
        columns["Held-out rows"] = [f"{rows:,}" if rows else NO_FIGURE for rows in leaves["heldout_rows"]]
    columns["Observed"] = [
        x + "†" * (mixed and basis == "training") for x, basis in zip(values("observed"), leaves["basis"], strict=True)
    ]
    ends = zip(values("lower"), values("upper"), strict=True)
    columns["95% interval"] = [NO_FIGURE if low == high == NO_FIGURE else f"{low} to {high}" for low, high in ends]
    rows = [list(row) for row in zip(*columns.values(), strict=True)]
    return Grid(list(columns), rows, _leaf_caption(tree, leaves), words)


def _leaf_caption(tree: Tree, leaves: pd.DataFrame) -> str:
    if len(tree.classes) == 2:
        what = f"the share of “{_name(tree.classes[1])}”"
    else:
        what = "the share of the predicted class" if tree.classes else quantity(tree)
    said = [f"Fitted and observed values are {what}."]
    said.append("" if is_survival(tree) else "Relativity is the fitted value over that of all rows.")
    if tree.heldout is None:
        said.append("Observed values and intervals come from the training rows, so they are optimistic.")
    else:
        said.append("Observed values and intervals come from the held-out rows, and the rest from the training rows.")
        said.append(
            f"† marks where training rows stand in: {stand_in_note(tree)}" * bool(leaves["basis"].eq("training").any())
        )
    methods = list(dict.fromkeys(leaves["interval"]))
    said += [
        f"Each interval ({x}) is for its leaf alone and is no part of a certificate."
        for x in methods
        if x[:5] != "none:"
    ]
    said += [f"Where an interval is absent:{x[5:]}." for x in methods if x[:5] == "none:"]
    return " ".join(filter(None, said))


def _checked_rows(tree: Tree) -> tuple[Floats, str]:
    """The sums of each leaf's held-out rows, unless most are withheld or there are none, and what rows they are."""
    if tree.heldout is not None:
        seen = tree.heldout.sums[tree.is_leaf]
        withheld = tree.heldout.sums[0, ROWS] - seen[seen[:, WEIGHT] > 0, ROWS].sum()
        if not withheld:
            return seen, "Held-out rows"
        if withheld < tree.heldout.sums[0, ROWS] / 2:
            return seen, f"Held-out rows, less {withheld:,.0f} in leaves whose figures are withheld"
    return tree.require_sums()[1][tree.is_leaf], "Training rows, which flatter the tree"


def check_grid(tree: Tree) -> Grid:
    """What was observed against what the tree predicts: on held-out rows if it has any, else on training rows."""
    outcome, sums = tree.require_sums()
    seen, basis = _checked_rows(tree)
    basis += "" if np.array_equal(seen[:, ROWS], seen[:, WEIGHT]) else ", by weight"
    if isinstance(outcome, ClassOutcome):
        counts = np.zeros((len(tree.classes),) * 2)
        np.add.at(counts, outcome.decisions(sums[tree.is_leaf]), seen[:, FIRST_CLASS:])
        return _confusion(tree, counts.T, basis + ("" if outcome.priors is None else ", as sampled, without priors"))
    assert isinstance(outcome, MeanOutcome)
    fitted = tree.predictions[tree.is_leaf]
    order = np.argsort(fitted, kind="stable")
    seen, fitted = seen[order], fitted[order]
    mass, banded = seen[:, MASS], len(fitted) > BANDS
    band = np.minimum(BANDS * (mass.cumsum() - mass / 2) // mass.sum(), BANDS - 1) if banded else np.arange(len(mass))
    parts = (np.ones(len(mass)), seen[:, ROWS], mass, mass * fitted, mass * (seen[:, MEAN] + outcome.offset))
    totals = np.add.reduceat(np.column_stack(parts), np.unique(band, return_index=True)[1])
    totals = np.vstack([totals, totals.sum(axis=0)])
    leaves, rows, masses, expected, observed = totals[totals[:, 2] > 0].T
    columns = {"Leaves": [*(f"{x:,.0f}" for x in leaves[:-1]), "All"], "Rows": [f"{x:,.0f}" for x in rows]}
    columns |= {"Fitted": format_values(expected / masses, tree), "Observed": format_values(observed / masses, tree)}
    if outcome.power > 0:
        columns["Observed / fitted"] = [
            f"{o / e:.2f}" if e else NO_FIGURE for o, e in zip(observed, expected, strict=True)
        ]
    else:
        columns["Difference"] = [
            _figure(x) for x in np.where(np.isclose(observed, expected, 1e-13, 0), 0, observed - expected) / masses
        ]
    grouping = "Leaves are pooled into bands of similar size" if banded else "One line a leaf"
    caption = f"{basis}. {grouping}, lowest fitted value first."
    return Grid(list(columns), [list(row) for row in zip(*columns.values(), strict=True)], caption, words=0)


def _confusion(tree: Tree, counts: np.ndarray, basis: str) -> Grid:
    """`counts` is by actual class, then by predicted class."""
    names, actual = [_name(label) for label in tree.classes], counts.sum(axis=1)
    right = [_share(counts[k, k] / total) if total else NO_FIGURE for k, total in enumerate(actual)]
    if len(names) <= MATRIX_CLASSES:
        rows = [[name, *map(_figure, counts[k]), right[k]] for k, name in enumerate(names)]
        return Grid(["Actual ↓ predicted →", *names, "Right"], rows, f"{basis}.")
    listed = np.argsort(-actual, kind="stable")[:LISTED_CLASSES]
    rows = [[names[k], *map(_figure, (actual[k], counts[:, k].sum(), counts[k, k])), right[k]] for k in listed]
    some = f" The {len(listed)} commonest of {len(names)} classes." if len(listed) < len(names) else ""
    return Grid(["Class", "Actual", "Predicted", "Both", "Right"], rows, f"{basis}.{some}")


def importance_grid(tree: Tree) -> Grid:
    """The columns with the largest shares of the gain."""
    gains = tree.importance
    shares = gains[gains > 0] / gains.sum()
    shown = shares.iloc[:COLUMNS_SHOWN]
    caption = "Each column’s share of the gain from this subtree’s splits." if len(shown) else "No split has any gain."
    caption += f" The first {len(shown)} of {len(shares):,} columns used." if len(shown) < len(shares) else ""
    rows = [[_name(name), _share(share)] for name, share in shown.items()]
    return Grid(["Column", "Share"], rows, caption, bars=(shown / shown.max()).tolist())
