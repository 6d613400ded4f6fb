"""How the resamples' trees differ from the fit's own."""

from collections import Counter

import numpy as np
import pandas as pd

from secateur.kernels.jit import Floats, Ints
from secateur.kernels.layout import PRIMARY
from secateur.measure.tree import Tree


def _split_columns(tree: Tree) -> Ints:
    """The column of each split, the root's first."""
    rules = tree.require_rules()
    columns: Ints = rules.column[rules.role == PRIMARY]
    return columns


class Spread:
    """Running totals over trees, in memory that does not grow with their number."""

    def __init__(self, tree: Tree, leaves: Ints) -> None:
        self.tree = tree
        self.predictions = tree.predictions[leaves]
        self.decisions = _decisions(tree)[leaves] if tree.classes else None
        self.own = self._figures(tree, leaves)
        self.sizes: Counter[int] = Counter()
        self.used = np.zeros(len(tree.schema))
        self.first = np.zeros(len(tree.schema))
        self.differences, self.distances, self.squares, self.changes = np.zeros((4, len(leaves)))

    def _figures(self, tree: Tree, leaves: Ints) -> Floats:
        """Each row's prediction, or its probability of the class that the fit predicts."""
        if self.decisions is None:
            return tree.predictions[leaves]
        return tree.probabilities[leaves, self.decisions]

    def add(self, tree: Tree, leaves: Ints) -> None:
        """Count one more tree, with the leaf that it gives each row of the table."""
        self.sizes[tree.n_leaves] += 1
        columns = _split_columns(tree)
        self.used[np.unique(columns)] += 1
        self.first[columns[:1]] += 1
        difference = self._figures(tree, leaves) - self.own
        self.differences += difference
        self.distances += np.abs(difference)
        self.squares += difference**2
        if self.decisions is not None:
            self.changes += _decisions(tree)[leaves] != self.decisions

    def size_table(self) -> pd.DataFrame:
        """How often each size was chosen, smallest first."""
        leaves, times = np.array(sorted(self.sizes.items())).T
        return pd.DataFrame({"leaves": leaves, "times": times, "share": times / times.sum()})

    def column_table(self) -> pd.DataFrame:
        """How often each predictor was split on, commonest first."""
        names = pd.Index([column.name for column in self.tree.schema], name="column")
        in_fit = np.isin(np.arange(len(names)), _split_columns(self.tree))
        repeats = self.sizes.total()
        table = pd.DataFrame({"share": self.used / repeats, "first": self.first / repeats, "in_fit": in_fit}, names)
        return table.sort_values(["share", "first"], ascending=False, kind="stable")

    def prediction_table(self, rows: Ints) -> pd.DataFrame:
        """How much each row's prediction varied, in the order of their places in the table, which are `rows`."""
        repeats = self.sizes.total()
        shift = self.differences / repeats
        variance = np.maximum(self.squares - repeats * shift**2, 0) / (repeats - 1)
        table = {"mean": self.own + shift, "sd": np.sqrt(variance), "difference": self.distances / repeats}
        if self.decisions is not None:
            table = {"probability": self.own, **table, "changed": self.changes / repeats}
        return pd.DataFrame({"prediction": self.predictions, **table}, pd.Index(rows, name="row")).sort_index()


def _decisions(tree: Tree) -> Ints:
    """Each node's label, as its place among the classes."""
    places = {label: place for place, label in enumerate(tree.classes)}
    return np.array([places[label] for label in tree.predictions.tolist()])
