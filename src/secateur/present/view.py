"""How a tree's predictions are shown. Whether they are classes or numbers is decided here, once, by `view_of`."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from secateur.formatting import format_evenly, format_number, format_rate, name_class, plain, quote, significant
from secateur.kernels.jit import Floats
from secateur.measure.tree import Tree

# Okabe and Ito's colours, which stay apart under the common kinds of colour blindness.
PALETTE = ("#0072B2", "#E69F00", "#009E73", "#CC79A7", "#56B4E9", "#D55E00", "#F0E442", "#333333")
BELOW, ABOVE, OTHER = PALETTE[0], PALETTE[1], "#B0B0B0"
LINE_COLOURS = tuple(colour for colour in PALETTE if colour != "#F0E442")  # yellow is too faint for a thin line
SMALLEST_RATIO = 1e-3  # so that a rate of zero has a bar of finite length
CLASSES_SHOWN = 4


@dataclass(frozen=True)
class Card:
    """A node's prediction and figures. Its bar shows either `shares` of classes or a `deviation` from the root."""

    value: str
    facts: tuple[str, ...] = ()
    shares: tuple[tuple[str, float], ...] = ()  # colours and their parts of the bar
    deviation: float | None = None


class NumberView:
    """A tree that predicts numbers."""

    constrained = "The prediction"  # what a monotone constraint acts on

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        self.wording = tree.require_sums()[0].wording
        self.quantity = self.wording.quantity  # what the leaf table's figures are
        self.fitted_name = "Fitted"
        # Enough significant digits to show how the predictions differ, however large they all are.
        spread = np.ptp(tree.predictions)
        size = np.abs(tree.predictions).max()
        self.digits = int(min(4 + np.log10(max(size / spread, 1)), 17)) if spread > 0 else 6

    def criterion(self, asked: str | None) -> str:
        """What splits reduce, given the growth setting."""
        return self.wording.risk_unit

    def summary(self, node: int) -> tuple[str, list[str]]:
        """A node's prediction for the tree's text, and the figures that follow its size."""
        write = significant if self.digits > 6 else format_number
        return self.wording.prefix + write(self.tree.predictions[node], self.digits), []

    def figures(self, values: Floats) -> list[str]:
        """Fitted or observed values, to one number of decimals."""
        return format_evenly(values, self.tree.predictions, self.digits if self.tree.n_nodes > 1 else 4)

    def cards(self, facts: list[tuple[str, ...]]) -> list[Card]:
        """Each node's card. The bar is a difference from the root's prediction, or for rates the log of a ratio."""
        values = self.tree.predictions
        distances = np.log(np.maximum(values / values[0], SMALLEST_RATIO)) if self._in_ratios else values - values[0]
        deviations = distances / (np.abs(distances).max() or 1)
        nodes = zip(self.figures(values), facts, deviations.tolist(), strict=True)
        return [Card(value, own, deviation=deviation) for value, own, deviation in nodes]

    def swatches(self) -> list[tuple[str, str]]:
        """The key to the bars: each colour and its meaning."""
        scale = " (log scale)" if self._in_ratios else ""
        return [(BELOW, "below"), (ABOVE, f"above the overall {self.figures(self.tree.predictions[:1])[0]}{scale}")]

    @property
    def _in_ratios(self) -> bool:
        return self.wording.in_ratios and bool(self.tree.predictions[0] > 0)


class ClassView:
    """A tree that chooses among classes. Its methods do what those of `NumberView` do."""

    def __init__(self, tree: Tree) -> None:
        self.tree = tree
        outcome = tree.require_sums()[0]
        self.wording = outcome.wording
        self.positive = outcome.positive
        target = outcome.task.columns[0]
        self.labels = [name_class(target, tree.classes, place) for place in range(len(tree.classes))]
        self._names_column = self.labels[0] != plain(tree.classes[0])
        stated = -1 if self.positive is None else self.positive
        name = quote(self.labels[stated] if self._names_column else tree.classes[stated])
        self.constrained = f"The probability of {name}"
        self.quantity = f"the share of {'the predicted class' if self.positive is None else name}"
        self.fitted_name = f"Share of {'predicted class' if self.positive is None else name}"
        # A label that every node has tells nothing, so a tree of probabilities then leads with those.
        self._leads_with_share = self.wording.probabilities and len(set(tree.predictions.tolist())) == 1

    def criterion(self, asked: str | None) -> str:
        return "entropy" if asked == "entropy" else "Gini impurity"

    def _predicted(self, node: int) -> int:
        return self.tree.classes.index(self.tree.predictions[node])

    def _stated_share(self, node: int) -> str:
        """The share of the positive class, so that nodes can be compared; without one, of the predicted class."""
        place = self._predicted(node) if self.positive is None else self.positive
        share = format_rate(self.tree.probabilities[node, place])
        return f"{share} {'with ' * self._names_column}{self.labels[place]}"

    def summary(self, node: int) -> tuple[str, list[str]]:
        shares = self.tree.probabilities[node]
        shown = [f"{self.labels[place]} {format_rate(shares[place])}" for place in _largest(shares, CLASSES_SHOWN)]
        if self._leads_with_share:
            return self._stated_share(node), shown if len(shares) > 2 else []
        return self.labels[self._predicted(node)], [self._stated_share(node)] if self._names_column else shown

    def figures(self, values: Floats) -> list[str]:
        return [format_rate(value) for value in values]

    def cards(self, facts: list[tuple[str, ...]]) -> list[Card]:
        cards = []
        for node, (shares, own) in enumerate(zip(self.tree.probabilities, facts, strict=True)):
            parts = [(colour, float(shares[self.colours == colour].sum())) for colour in (*PALETTE, OTHER)]
            bar = tuple(part for part in parts if part[1])
            if self._leads_with_share:
                cards.append(Card(self._stated_share(node), own, bar))
            else:
                cards.append(Card(self.labels[self._predicted(node)], (self._stated_share(node), *own), bar))
        return cards

    def swatches(self) -> list[tuple[str, str]]:
        named = [pair for pair in zip(self.colours.tolist(), self.labels, strict=True) if pair[0] != OTHER]
        rest = len(self.labels) - len(named)
        return [*named, (OTHER, f"{rest} other classes")] if rest else named

    @cached_property
    def colours(self) -> np.ndarray:
        """Each class's colour. If there are too many for the palette, the rarest share a grey."""
        colours = np.full(len(self.labels), OTHER)
        commonest = _largest(self.tree.probabilities[0], len(PALETTE) - (len(colours) > len(PALETTE)))
        colours[commonest] = PALETTE[: len(commonest)]
        return colours


def _largest(shares: Floats, most: int) -> list[int]:
    """The places of the largest few shares, in their own order."""
    return sorted(np.argsort(-shares, kind="stable")[:most].tolist())


def view_of(tree: Tree) -> NumberView | ClassView:
    """The view of a tree that has predictions."""
    return ClassView(tree) if tree.classes else NumberView(tree)
