"""Leaves pooled into a few ranked grades."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd

from secateur.data.schema import Label
from secateur.deferred import deferred
from secateur.errors import InputError, option
from secateur.fitted import Fit
from secateur.formatting import count, count_leaves
from secateur.kernels.jit import Floats, Ints
from secateur.kernels.sums import ROWS
from secateur.measure.grading import Grading
from secateur.measure.tree import Tree
from secateur.scoring.models import scale_of, tree_in
from secateur.scoring.pooling import best_runs
from secateur.tasks.scale import Scale

ROUNDING = 1e-14  # fitted values this close, for their size, differ only by the order in which rows were added


@dataclass(frozen=True, eq=False, repr=False)
class Grades:
    """What `grades` returns.

    Attributes:
        model: The Fit or Tree that carries the grades. Save or export that one.
    """

    model: Fit | Tree

    @property
    def tree(self) -> Tree:
        """The graded tree."""
        return tree_in(self.model)

    @property
    def names(self) -> tuple[str, ...]:
        """The grades, from the lowest fitted value to the highest."""
        return self.tree.require_grading().names

    @property
    def cost(self) -> float:
        """The deviance, in total over the training rows, of giving each leaf its grade's fitted value for its own."""
        return self._cost(self._places)

    @property
    def kept(self) -> float:
        """The share of the tree's gain over its root that the grades keep."""
        whole = self._cost(np.zeros_like(self._places))
        return 1 - self.cost / whole if whole > 0 else 1.0

    @property
    def table(self) -> pd.DataFrame:
        """One row a grade, lowest first. docs/grades.md explains the columns."""
        tree = self.tree
        outcome, sums = tree.require_sums()
        scale = scale_of(tree)
        fitted = pd.Series(scale.fitted[tree.is_leaf]).groupby(self._places)
        table = {
            "grade": self.names,
            "leaves": np.bincount(self._places),
            "rows": self._totals(sums[:, ROWS]).astype(np.int64),
            **{name: self._totals(sizes) for name, sizes in outcome.sizes(sums).items()},
            "fitted": self._means(self._places),
            "lowest": fitted.min().to_numpy(),
            "highest": fitted.max().to_numpy(),
        }
        if tree.heldout is not None:
            masses, totals = outcome.observed(tree.heldout.sums, scale.positive)
            seen = self._totals(masses)
            table["heldout_rows"] = self._totals(tree.heldout.sums[:, ROWS]).astype(np.int64)
            table["heldout_observed"] = self._totals(totals) / np.where(seen > 0, seen, np.nan)
        return pd.DataFrame(table)

    def assign(self, data: Any, *, allow_missing: bool = False) -> pd.Categorical:
        """Each row's grade, as an ordered category.

        Args:
            data: A frame or a dict of columns, with the tree's `features`.
            allow_missing: Accept a predictor that is missing in every row, though it was never missing in training.
        """
        return grades_at(self.tree, self.tree.apply(data, allow_missing=allow_missing))

    @property
    def _places(self) -> Ints:
        return self.tree.require_grading().places[self.tree.is_leaf]

    def _totals(self, by_node: Floats) -> Floats:
        return np.bincount(self._places, by_node[self.tree.is_leaf]).astype(np.float64)

    def _means(self, places: Ints) -> Floats:
        scale = scale_of(self.tree)
        return _pooled(scale.fitted[self.tree.is_leaf], scale.masses[self.tree.is_leaf], places)

    def _cost(self, places: Ints) -> float:
        scale = scale_of(self.tree)
        leaves = self.tree.is_leaf
        rises = scale.convex(scale.fitted[leaves]) - scale.convex(self._means(places)[places])
        return max(float(scale.masses[leaves] @ rises), 0.0)

    def __repr__(self) -> str:
        return str(deferred("present.grades").grades_text(self))

    def _repr_html_(self) -> str:
        return str(deferred("present.grades").grades_html(self))


def grades(model: Any, k: int | Iterable[str] | None = None, *, positive: Label | None = None) -> Grades:
    """Pool a tree's leaves into ranked grades, with the least loss of fit that any pooling has.

    Args:
        model: A Fit, a Tree or a fitted estimator. It is not changed: the result's `model` carries the grades.
        k: The number of grades, which are then named "1", "2", ...; or their names, from the lowest fitted value to
            the highest. Without it, the grades that the model carries already.
        positive: The class whose probability is ranked. By default the task's; more than two classes need one.

    >>> import secateur as sc
    >>> data = {"x": [1, 2, 3], "y": [1.0, 2.0, 9.0]}
    >>> fit = sc.fit(data, sc.Regression("y"), features=["x"], growth=sc.Growth(2, 1), select=None)
    >>> list(grades(fit, ["low", "high"]).assign(data))
    ['low', 'low', 'high']
    """
    model = model if isinstance(model, Tree) else Fit.of(model)
    tree = tree_in(model)
    if k is None:
        if positive is not None:
            raise InputError(f"{option('positive')} is for new grades. Give their number or their names too.")
        tree.require_grading()
        return Grades(model)
    scale = scale_of(tree, positive)
    ranks = _ranks(scale, tree)
    names = _names(k, int(ranks.max()) + 1, tree.n_leaves)
    masses = scale.masses[tree.is_leaf]
    values = _pooled(scale.fitted[tree.is_leaf], masses, ranks)
    rank_masses = np.bincount(ranks, masses).astype(np.float64)
    places = np.full(tree.n_nodes, -1)
    places[tree.is_leaf] = best_runs(values, rank_masses, len(names), scale.convex)[ranks]
    graded = replace(tree, grading=Grading(names, places, scale.positive, scale.fitted))
    return Grades(replace(model, tree=graded) if isinstance(model, Fit) else graded)


def grades_at(tree: Tree, leaves: Ints) -> pd.Categorical:
    """The grades of rows that end at these leaves."""
    grading = tree.require_grading()
    return pd.Categorical.from_codes(grading.places[leaves], pd.Index(grading.names), ordered=True)


def _pooled(values: Floats, masses: Floats, places: Ints) -> Floats:
    """The mean of the values at each place. Rounding never takes it outside them."""
    grouped = pd.Series(values).groupby(places)
    means = np.bincount(places, masses * values) / np.bincount(places, masses)
    return np.asarray(np.clip(means, grouped.min().to_numpy(), grouped.max().to_numpy()))


def _ranks(scale: Scale, tree: Tree) -> Ints:
    """Each leaf's place among the distinct fitted values."""
    distinct, places = np.unique(scale.fitted[tree.is_leaf], return_inverse=True)
    rises = np.diff(distinct) > ROUNDING * np.abs(distinct[1:])
    return np.append(0, rises.cumsum())[places]


def _names(k: int | Iterable[str], most: int, n_leaves: int) -> tuple[str, ...]:
    is_count = isinstance(k, Integral) and not isinstance(k, bool)
    names = tuple(map(str, k)) if isinstance(k, Iterable) and not isinstance(k, str | set | frozenset) else ()
    number = int(k) if is_count else len(names)  # type: ignore[arg-type]
    if number < 1:
        raise InputError(f"The grades cannot be {k!r}. Give their number, such as 5, or a list of their names.")
    if len(set(names)) < len(names) or not all(name.strip() for name in names):
        raise InputError("A grade's name is empty or repeated. Give each grade a name of its own.")
    if number > most:
        raise InputError(
            f"The tree has {count_leaves(n_leaves)} and {count(most, 'distinct fitted value')}, too few for "
            f"{count(number, 'grade')}. Ask for at most {most:,}, or grade a larger tree from the path."
        )
    return names or tuple(str(place + 1) for place in range(number))
