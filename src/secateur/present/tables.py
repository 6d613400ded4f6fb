"""The tables of a page, as text ready to be escaped."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

from secateur.fitted import Fit
from secateur.formatting import (
    count_leaves,
    format_decimals,
    format_evenly,
    format_number,
    format_rate,
    name_class,
    plain,
    whole,
)
from secateur.kernels.jit import Floats, Ints
from secateur.kernels.sums import ROWS, WEIGHT
from secateur.measure.tree import Tree
from secateur.present.diagram import Diagram
from secateur.present.frames import described_leaves, stand_in_note
from secateur.present.leaf_rules import leaf_rules
from secateur.present.path_table import format_risk, losses_of, path_cells, subtrees_shown, withheld_note
from secateur.present.summary import candidates
from secateur.present.view import view_of
from secateur.present.wording import loss_name, risk_unit
from secateur.scoring.grades import grades_at
from secateur.tasks.base import Calibration, Confusion

MATRIX_CLASSES, LISTED_CLASSES, BANDS, COLUMNS_SHOWN = 8, 12, 10, 10
NAME_LETTERS = 80
# In ems: a digit, the space between columns, and the least room for words that may wrap.
LETTER, GUTTER, WORDS_ROOM = 0.64, 1.0, 16
NO_FIGURE = "–"


@dataclass(frozen=True)
class PageTable:
    """A table whose first `words` columns are words, and the rest figures."""

    title: str
    header: list[str]
    rows: list[list[str]]
    caption: str = ""
    words: int = 1
    bars: list[float] = field(default_factory=list)  # by row, from 0 to 1

    @property
    def least_width(self) -> float:
        """About the fewest ems in which it can be read as a table."""
        letters = 0
        for place, (name, *cells) in enumerate(zip(self.header, *self.rows, strict=True)):
            longest = max(map(len, cells), default=0)
            heading = min(max(map(len, name.split()), default=0) + 1, WORDS_ROOM)
            letters += max(heading, min(longest, WORDS_ROOM) if place < self.words else longest)
        return LETTER * letters + GUTTER * len(self.header)

    def in_terms(self, terms: dict[str, str]) -> "PageTable":
        """The table with its columns named as a field names them."""
        return replace(
            self, title=terms.get(self.title, self.title), header=[terms.get(name, name) for name in self.header]
        )


def _by_columns(title: str, columns: dict[str, list[str]], caption: str, words: int) -> PageTable:
    return PageTable(title, list(columns), [list(row) for row in zip(*columns.values(), strict=True)], caption, words)


def _cells(values: Iterable[float], write: Callable[..., str] = format_number, precision: int = 3) -> list[str]:
    return [write(value, precision) if np.isfinite(value) else NO_FIGURE for value in values]


def path_grid(fit: Fit, steps: Sequence[int | None]) -> PageTable:
    """The pruning table at some steps; None stands for the fit's own tree where that is off the path."""
    path, tree, chosen = fit.path, fit.tree, fit.selection
    heldout_name = "CV loss" if chosen and chosen.method == "cv" else "Held-out loss"
    losses = dict(zip(("Training loss", heldout_name, "SE"), losses_of(fit), strict=False))
    known = fit.train_loss if chosen is None else chosen.heldout_loss[~np.isnan(chosen.heldout_loss)]
    alike = np.median(known, keepdims=True)
    rows = []
    for step in steps:
        if step is None:
            risk = format_risk(tree.risk[tree.is_leaf].sum())
            rows.append([whole(tree.n_leaves), "off the path", NO_FIGURE, risk, *[NO_FIGURE] * len(losses)])
        else:
            own = [NO_FIGURE if np.isnan(x[step]) else format_evenly(x[[step]], alike, 5)[0] for x in losses.values()]
            rows.append([*path_cells(path, step), *own])
    caption = "A subtree is the best from its alpha up to that of the next smaller one."
    caption += "" if tree.outcome is None else f" Risk is in {risk_unit(tree)}, and alpha in the same per leaf."
    caption += f" Loss is the {loss_name(fit)}." if losses else ""
    caption += f" The choice was{candidates(fit)}, so another subtree may show less." if candidates(fit) else ""
    if chosen is not None and np.isnan(chosen.heldout_loss).any():
        caption += f" A loss shown as {NO_FIGURE} {withheld_note(tree)}"
    title = f"Pruning path: {subtrees_shown(path, steps)}"
    return PageTable(title, ["Leaves", "Alpha", "cp", "Risk", *losses], rows, caption, words=0)


def leaf_grid(diagram: Diagram, chosen: Tree, numbers: Ints) -> PageTable:
    """For every node of a drawing, the row that it has in the leaf table of a subtree where it is a leaf.

    An approximate interval borrows from the subtree's other leaves, so the `chosen` tree's leaves have their own rows.
    `numbers` is each drawn node's number in that tree, or -1.
    """
    tree = diagram.tree
    view = view_of(tree)
    layers = dict.fromkeys(layer for layer, _ in diagram.as_leaves)
    records = {layer: described_leaves(layer).set_index("node").to_dict("index") for layer in layers}
    own = described_leaves(chosen).set_index("node").to_dict("index")
    drawn = zip(diagram.as_leaves, numbers.tolist(), strict=True)
    leaves = pd.DataFrame([own.get(number) or records[layer][leaf] for (layer, leaf), number in drawn])

    def values(name: str) -> list[str]:
        figures = leaves[name].to_numpy(np.float64)
        return list(np.where(np.isfinite(figures), view.figures(figures), NO_FIGURE).tolist())

    columns = {"Rule": list(leaves["rule"])}
    if "prediction" in leaves:
        columns["Predicts"] = [_class_name(tree, tree.classes.index(label)) for label in leaves["prediction"]]
    if chosen.grading is not None:
        graded = dict(zip(own, grades_at(chosen, np.array([*own])), strict=True))
        columns["Grade"] = [plain(graded.get(number, NO_FIGURE)) for number in numbers.tolist()]
    words = len(columns)
    columns["Rows"] = [whole(rows) for rows in leaves["rows"]]
    if not leaves["weight"].eq(leaves["rows"]).all():
        columns["Weight"] = _cells(leaves["weight"])
    outcome, sums = tree.require_sums()
    columns |= {name.capitalize(): _cells(sizes) for name, sizes in outcome.sizes(sums).items()}
    if "median" in leaves and leaves["median"].notna().any():
        columns["Median"] = ["not reached" if np.isnan(x) else format_number(x, 3) for x in leaves["median"]]
    columns[view.fitted_name] = values("fitted")
    caption = f"Fitted and observed values are {view.quantity}."
    if not view.wording.relative:
        columns["Relativity"] = _cells(leaves["relativity"], format_decimals, 2)
        caption += " Relativity is the fitted value over that of all rows."
    if tree.heldout is not None:
        columns["Held-out rows"] = [whole(rows) if rows else NO_FIGURE for rows in leaves["heldout_rows"]]
    stands_in = ~leaves["held"] & (tree.heldout is not None)
    columns["Observed"] = [text + "†" * marked for text, marked in zip(values("observed"), stands_in, strict=True)]
    ends = zip(values("lower"), values("upper"), strict=True)
    if leaves["upper"].notna().any():
        columns["95% interval"] = [NO_FIGURE if low == high == NO_FIGURE else f"{low} to {high}" for low, high in ends]
    return _by_columns("Leaves", columns, f"{caption} {_interval_note(tree, leaves)}", words)


def _interval_note(tree: Tree, leaves: pd.DataFrame) -> str:
    if tree.heldout is None:
        said = ["Observed values come from the training rows, so they are optimistic."]
    else:
        said = ["Observed values and intervals come from the held-out rows, and the rest from the training rows."]
        said += [] if leaves["held"].all() else [f"† marks where training rows stand in: {stand_in_note(tree)}"]
    absent = leaves["upper"].isna()
    for method in leaves["method"][~absent].unique():
        said.append(f"Any intervals ({method}) hold for all leaves at once, and are no part of a certificate.")
    return " ".join(said + ["The technical notes say why a leaf has no interval."] * bool(absent.any()))


def absent_intervals(tree: Tree) -> list[str]:
    """Why some leaves have no interval, and how to get one."""
    leaves = described_leaves(tree)
    return [f"Where an interval is absent: {why}." for why in leaves["why_none"][leaves["upper"].isna()].unique()]


def _checked_rows(tree: Tree) -> tuple[Floats, str]:
    """The sums of each leaf's held-out rows, unless most are withheld or there are none, and what rows they are."""
    if tree.heldout is not None:
        seen = tree.heldout.sums[tree.is_leaf]
        withheld = tree.heldout.sums[0, ROWS] - seen[seen[:, WEIGHT] > 0, ROWS].sum()
        if not withheld:
            return seen, "Held-out rows"
        if withheld < tree.heldout.sums[0, ROWS] / 2:
            return seen, f"Held-out rows, less {whole(withheld)} in leaves whose figures are withheld"
    return tree.require_sums()[1][tree.is_leaf], "Training rows, which flatter the tree"


def check_grid(tree: Tree, numbered: bool = True) -> PageTable:
    """What was observed against what the tree predicts: on held-out rows if it has any, else on training rows.

    Leaves are named by their rules, and if `numbered` by their nodes too.
    """
    outcome, sums = tree.require_sums()
    seen, basis = _checked_rows(tree)
    basis += "" if np.array_equal(seen[:, ROWS], seen[:, WEIGHT]) else ", by weight"
    # The root comes first, with no rows seen, because a shrunken prediction depends on its sums.
    seen = np.vstack([np.zeros_like(sums[0]), seen])
    compared = outcome.comparison(np.vstack([sums[0], sums[tree.is_leaf]]), seen)
    if isinstance(compared, Confusion):
        return _confusion(tree, compared.counts, basis + ", as sampled, without priors" * outcome.task.has_priors)
    return _calibration(tree, Calibration(*(column[1:] for column in compared)), seen[1:, ROWS], basis, numbered)


def _calibration(tree: Tree, compared: Calibration, leaf_rows: Floats, basis: str, numbered: bool) -> PageTable:
    view = view_of(tree)
    mass, fitted, observed = compared
    order = np.argsort(fitted, kind="stable")
    parts = np.column_stack((leaf_rows, mass, mass * fitted, mass * observed))[order]
    middles = mass[order].cumsum() - mass[order] / 2
    banded = len(mass) > BANDS
    band = np.minimum(BANDS * middles // mass.sum(), BANDS - 1) if banded else np.arange(len(mass))
    starts = np.unique(band, return_index=True)[1]
    names = np.array([*_band_names(tree, np.split(order, starts[1:]), banded, numbered), "All"], object)
    totals = np.add.reduceat(parts, starts)
    totals = np.vstack([totals, totals.sum(axis=0)])
    used = totals[:, 1] > 0
    rows, masses, expected, observed = totals[used].T
    columns = {"Leaves" if banded else "Leaf": list(names[used]), "Rows": [*map(whole, rows)]}
    columns |= {"Fitted": view.figures(expected / masses), "Observed": view.figures(observed / masses)}
    if view.wording.in_ratios:
        columns["Observed / fitted"] = _cells(observed / np.where(expected, expected, np.nan), format_decimals, 2)
    else:
        differences = np.where(np.isclose(observed, expected, 1e-13, 0), 0, observed - expected)
        columns["Difference"] = _cells(differences / masses)
    grouping = "Leaves are pooled into bands of similar size" if banded else "One line a leaf"
    return _by_columns("Observed against fitted", columns, f"{basis}. {grouping}, lowest fitted value first.", words=1)


def _band_names(tree: Tree, bands: list[Ints], banded: bool, numbered: bool) -> list[str]:
    """A name for each band of places among the leaves."""
    nodes = np.flatnonzero(tree.is_leaf)
    if not banded:
        rules = leaf_rules(tree)
        return [f"node {nodes[leaf]}: " * numbered + rules[leaf][0] for (leaf,) in bands]
    names = []
    for band in bands:
        numbers = ", ".join(map(str, np.sort(nodes[band])))
        names.append(count_leaves(len(band)) + f": node{'s' * (len(band) > 1)} {numbers}" * numbered)
    return names


def _class_name(tree: Tree, place: int) -> str:
    return name_class(tree.require_sums()[0].task.columns[0], tree.classes, place)


def _confusion(tree: Tree, counts: np.ndarray, basis: str) -> PageTable:
    """`counts` is by actual class, then by predicted class."""
    names = [_class_name(tree, place) for place in range(len(tree.classes))]
    actual = counts.sum(axis=1)
    right = [
        format_rate(hits / total) if total else NO_FIGURE for hits, total in zip(counts.diagonal(), actual, strict=True)
    ]
    if len(names) <= MATRIX_CLASSES:
        rows = [[name, *_cells(counts[k]), right[k]] for k, name in enumerate(names)]
        return PageTable("Confusion", ["Actual ↓ predicted →", *names, "Right"], rows, f"{basis}.")
    listed = np.argsort(-actual, kind="stable")[:LISTED_CLASSES]
    rows = [[names[k], *_cells((actual[k], counts[:, k].sum(), counts[k, k])), right[k]] for k in listed]
    some = f" The {len(listed)} commonest of {len(names)} classes." if len(listed) < len(names) else ""
    return PageTable("Confusion", ["Class", "Actual", "Predicted", "Both", "Right"], rows, f"{basis}.{some}")


def importance_grid(tree: Tree) -> PageTable:
    """The columns with the largest shares of the gain."""
    gains = tree.importance
    shares = gains[gains > 0] / gains.sum()
    shown = shares.iloc[:COLUMNS_SHOWN]
    caption = "Each column’s share of the gain from this subtree’s splits." if len(shown) else "No split has any gain."
    caption += f" The first {len(shown)} of {whole(len(shares))} columns used." if len(shown) < len(shares) else ""
    rows = [[plain(name), format_rate(share)] for name, share in shown.items()]
    return PageTable("Importance", ["Column", "Share"], rows, caption, bars=(shown / shown.max()).tolist())


def table_of(title: str, columns: dict[str, list[str]], caption: str, words: int = 1) -> PageTable:
    """A table of those columns that hold anything."""
    kept = {name: cells for name, cells in columns.items() if set(cells) - {NO_FIGURE, ""}}
    return PageTable(title, list(kept), [list(row) for row in zip(*kept.values(), strict=True)], caption, words)
