"""The tree that users hold: a structure, with what was measured on it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Generic, TypeVar

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from secateur.data.encode import encode, read_numbers, refuse_rows
from secateur.data.frozen import Frozen, freeze
from secateur.data.provenance import Provenance
from secateur.data.schema import Label, Schema, positional_names
from secateur.data.table import Table
from secateur.deferred import deferred
from secateur.errors import InputError, either
from secateur.kernels.jit import Flags, Floats, Ints
from secateur.kernels.layout import PRIMARY, SURROGATE
from secateur.kernels.prune import Numbers
from secateur.measure.baseline import Baseline
from secateur.measure.claims import Claims
from secateur.measure.grading import Grading
from secateur.measure.statistics import Statistics
from secateur.notes import Note
from secateur.tasks.base import Cut, Outcome
from secateur.tasks.lifetables import Lifetables
from secateur.tree.rules import Routing, Rules
from secateur.tree.structure import Structure

MIN_ROWS = 7  # the default of min_samples_leaf


Value = TypeVar("Value")


class _OfStructure(Generic[Value]):
    """An attribute of a tree that is its structure's."""

    def __set_name__(self, _: type, name: str) -> None:
        self.name = name

    def __get__(self, tree: Any, _: type) -> Value:
        return self if tree is None else getattr(tree.structure, self.name)  # type: ignore[return-value]


@dataclass(frozen=True, eq=False, repr=False)
class Tree(Frozen):
    """A decision tree: grown, imported or typed by hand. Nodes are numbered in preorder, from 0 at the root.

    Every tree has a shape and risks, and can be pruned. One with `rules` is binary and can predict.

    Attributes:
        structure: The shape and the splits. The tree gives its `n_leaves`, `n_nodes`, `parent`, `is_leaf` and `depths`
            as its own.
        risk: Each node's loss as a leaf: floats, or fractions in a typed tree.
        outcome: The task as it was fitted, which turns a node's sums into predictions and losses.
        training: The sums of the training rows at each node.
        heldout: The sums of rows that took no part in growth; zeros where withheld.
        provenance: A record of the rows that the tree has seen, so that they cannot certify it.
        responses: How the target, and any exposure, times and weights, were written in training.
        min_rows: The fewest rows that a held-out figure may rest on.
        note: A note that is printed with the tree.
        claims: The tests of its splits, and its intervals' allowances. None unless it was grown here or has been
            scored on held-out rows.
        history: Which splits were given, and what was edited.
        grading: The grades of its leaves, if `grades` gave it any.
        baseline: How the training rows' columns were distributed, for measuring drift. None unless Secateur grew the
            tree.

    >>> Tree.from_dict({"risk": 9, "children": [{"risk": 1}, {"risk": 3}]}).n_leaves
    2
    """

    structure: Structure
    risk: Numbers
    outcome: Outcome | None = None
    training: Statistics | None = None
    heldout: Statistics | None = None
    provenance: Provenance = field(default_factory=Provenance)
    responses: Schema = ()
    min_rows: int = MIN_ROWS  # the fewest that a held-out figure may rest on; see selection/disclosure.py
    note: Note | None = None
    claims: Claims | None = None
    history: tuple[Note, ...] = ()
    grading: Grading | None = None  # see scoring/grades.py
    baseline: Baseline | None = None

    parent = _OfStructure[Ints]()
    schema = _OfStructure[Schema]()
    rules = _OfStructure[Rules | None]()
    n_nodes = _OfStructure[int]()
    n_leaves = _OfStructure[int]()
    is_leaf = _OfStructure[Flags]()
    right = _OfStructure[Ints]()
    depths = _OfStructure[Ints]()
    routing = _OfStructure[Routing]()

    def __post_init__(self) -> None:
        super().__post_init__()
        # Here, so that no way of making one tree from another can leave it with the other's grades.
        if self.grading is not None and not self.grading.suits(self.outcome, self.sums):
            object.__setattr__(self, "grading", None)

    @staticmethod
    def from_dict(root: Mapping[str, Any], **options: Any) -> "Tree":
        """A tree typed by hand, with exact arithmetic.

        Args:
            root: The top node, with a `risk` (or `rss`), class `counts` or raw `values`, and its `children`.
            **options: `costs`, `classes` and `impurity`, each in place of the root's key of that name.
        """
        tree: Tree = deferred("calculators.typed").tree_from_dict(root, **options)
        return tree

    @property
    def remark(self) -> str:
        """Any note on the tree, such as that it is off the path, and any cut, in words."""
        return " ".join(str(note) for note in (self.note, self.cut_note) if note)

    @property
    def known_by_sums_alone(self) -> bool:
        """Whether the training rows may have no fingerprint, as when the tree was imported. Later rows have theirs."""
        return self.baseline is None or not self.provenance.digests

    @property
    def cut(self) -> Cut | None:
        """The cut on the leaves' probabilities that was chosen for this very tree. Its subtrees do not have it."""
        return None if self.outcome is None else self.outcome.cut

    @property
    def cut_note(self) -> Note | None:
        """How the tree predicts, if it has a cut."""
        return self.cut and Note("cut", label=self.classes[self.cut.positive], threshold=self.cut.threshold)

    def with_cut(self, cut: Cut | None) -> "Tree":
        """The tree that predicts by another cut, or by least expected cost.

        Args:
            cut: The positive class and the probability from which it is predicted, or None for least expected cost.
        """
        return self if cut == self.cut else replace(self, outcome=self.require_sums()[0].with_cut(cut))

    @property
    def sums(self) -> Floats | None:
        """The sums of the training rows below each node, in the outcome's form."""
        return None if self.training is None else self.training.sums

    @property
    def lifetables(self) -> Lifetables | None:
        """The training rows' times and events by leaf, if the task has those."""
        return None if self.training is None else self.training.lifetables

    @property
    def confirmed(self) -> Flags:
        """By node, whether its split is confirmed: false at a leaf, and wherever no valid test was passed."""
        return freeze(np.zeros(self.n_nodes, bool)) if self.claims is None else self.claims.confirmed

    def require_rules(self) -> Rules:
        """The splits, which a tree typed by hand lacks."""
        return self.structure.require_rules()

    def require_sums(self) -> tuple[Outcome, Floats]:
        """The outcome and each node's sums, which a tree typed as bare risks lacks."""
        if self.outcome is None or self.sums is None:
            raise InputError("This tree has risks but no predictions. Use a fitted or imported tree.")
        return self.outcome, self.sums

    def require_grading(self) -> Grading:
        """The grades, which a tree has only once it is given them, and loses when it is pruned or edited."""
        if self.grading is None:
            remedy = either("sc.grades(model, 5).model", "`secateur grades MODEL 5 -o graded.json`")
            raise InputError(f"This model has no grades. Make one that has, with {remedy}.")
        return self.grading

    def require_lifetables(self) -> Lifetables:
        """The leaves' times and events, which only a survival tree has."""
        if self.lifetables is None:
            raise InputError("This tree has no survival curves. Fit it with sc.Survival(time, event).")
        return self.lifetables

    @property
    def features(self) -> list[str]:
        """The columns that prediction needs."""
        return [self.schema[index].name for index in self.routing.columns]

    @property
    def columns(self) -> Schema:
        """Every column that training read, with how it was written."""
        return (*self.schema, *self.responses)

    @property
    def classes(self) -> tuple[Label, ...]:
        """The labels, in the order of `predict_proba`'s columns; empty unless the tree classifies."""
        return () if self.outcome is None else self.outcome.classes

    @cached_property
    def predictions(self) -> NDArray[Any]:
        """Each node's label, mean or rate."""
        outcome, sums = self.require_sums()
        return freeze(outcome.predictions(sums))

    @cached_property
    def probabilities(self) -> Floats:
        """Each node's probability of each class."""
        outcome, sums = self.require_sums()
        return freeze(outcome.probabilities(sums))

    def apply(self, data: Any, *, allow_missing: bool = False) -> Ints:
        """The node at which each row of a frame ends. Columns are matched by name; an array's are x0, x1, ...

        A predictor that was never missing in training and is missing in every row is refused, unless `allow_missing`.

        Args:
            data: A frame or a dict of columns, with the tree's `features`.
            allow_missing: Accept a predictor that is missing in every row, though it was never missing in training.
        """
        table = self.table_of(data)
        columns = encode(table, self.schema, self.routing.columns, allow_missing=allow_missing)
        return self.routing.leaves(columns, table.n_rows)

    def table_of(self, data: Any) -> Table:
        """A frame, or an array if the tree was grown on one, as a table.

        Args:
            data: A frame or a dict of columns, with the tree's `features`.
        """
        if isinstance(data, np.ndarray) and data.ndim == 2:
            names = positional_names(data.shape[1])
            if names != [column.name for column in self.schema]:
                raise InputError(
                    f"An array's {len(names):,} columns have no names, and do not stand for the tree's "
                    f"{len(self.schema):,}. Give a frame with the columns {self.features[:12]}."
                )
            data = pd.DataFrame(data, columns=names, copy=False)
        return Table(data)

    def predict(self, data: Any, *, allow_missing: bool = False) -> NDArray[Any]:
        """Each row's label, mean, rate per unit of exposure, or relative hazard.

        Args:
            data: A frame or a dict of columns, with the tree's `features`.
            allow_missing: Accept a predictor that is missing in every row, though it was never missing in training.
        """
        return self.predictions.take(self.apply(data, allow_missing=allow_missing))

    def predict_proba(self, data: Any, *, allow_missing: bool = False) -> Floats:
        """Each row's probability of each of `classes`.

        Args:
            data: A frame or a dict of columns, with the tree's `features`.
            allow_missing: Accept a predictor that is missing in every row, though it was never missing in training.
        """
        return self.probabilities.take(self.apply(data, allow_missing=allow_missing), axis=0)

    def predict_total(self, data: Any, *, allow_missing: bool = False) -> Floats:
        """Each row's expected count or amount: its rate times its exposure.

        Args:
            data: A frame or a dict of columns, with the tree's `features` and the exposure.
            allow_missing: Accept a predictor that is missing in every row, though it was never missing in training.
        """
        name = self.require_sums()[0].task.exposure_column
        table = Table(data, self.responses)
        if name is None:
            raise InputError("This tree was fitted without an exposure, so it has no totals. Use predict.")
        exposure = read_numbers(table, table.require(name, "the exposure"), "Correct the value.")
        refuse_rows(table, name, exposure, exposure < 0, "(the exposure) cannot be negative", "Correct the value.")
        totals: Floats = self.predict(data, allow_missing=allow_missing) * exposure
        return totals

    def predict_survival(self, data: Any, times: Sequence[float] | Floats, *, allow_missing: bool = False) -> Floats:
        """Each row's chance of outliving each of `times`, from the Kaplan-Meier curve of its leaf.

        Args:
            data: A frame or a dict of columns, with the tree's `features`.
            times: The times, in the units of training. The result has a column for each.
            allow_missing: Accept a predictor that is missing in every row, though it was never missing in training.
        """
        tables = self.require_lifetables()
        moments = np.atleast_1d(np.asarray(times, np.float64))
        if moments.ndim > 1 or not (moments >= 0).all():
            raise InputError("times must be a list of numbers, none negative or missing.")
        leaves, place = np.unique(self.apply(data, allow_missing=allow_missing), return_inverse=True)
        curves = np.array([tables.survival(leaf, moments) for leaf in leaves])
        return curves.reshape(len(leaves), len(moments))[place]

    @property
    def importance(self) -> pd.Series:
        """Each column's total gain, largest first. A surrogate is credited with its adjusted share of the gain."""
        rules = self.require_rules()
        gains, primary = np.zeros(self.n_nodes), rules.role == PRIMARY
        gains[rules.node[primary]] = rules.score[primary]
        credit = gains[rules.node] * np.where(rules.role == SURROGATE, rules.adjusted, primary)
        totals = np.bincount(rules.column, credit, len(self.schema)).astype(np.float64)
        named = pd.Series(totals, [column.name for column in self.schema], name="importance")
        return named.sort_values(ascending=False, kind="stable")

    def pruned(self, inner: Flags) -> "Tree":
        """The subtree in which only the `inner` nodes keep their children. Every ancestor of one must be one.

        Args:
            inner: By node, whether it keeps its children.
        """
        structure = self.structure.pruned(inner)
        if self.cut is not None and structure.n_nodes < self.n_nodes:
            return self.with_cut(None).pruned(inner)
        kept = self.structure.kept_by(np.asarray(inner))
        training, heldout = (x and x.of_nodes(kept) for x in (self.training, self.heldout))
        claims = self.claims and self.claims.of_nodes(kept, structure.is_leaf)
        return replace(
            self,
            structure=structure,
            risk=self.risk[kept],
            training=training,
            heldout=heldout,
            note=None,
            claims=claims,
        )

    def places_in(self, larger: "Tree") -> Ints:
        """Each node's number in a tree that this one was pruned from, or is.

        Args:
            larger: The tree that this one was pruned from.
        """
        return self.structure.places_in(larger.structure)

    def nodes(self) -> pd.DataFrame:
        """One row a node: node, parent, n, weight, risk, prediction, condition, leaf, confirmed and label."""
        return deferred("present.frames").node_table(self)

    def leaves(self, confidence: float = 0.95, intervals: str = "simultaneous") -> pd.DataFrame:
        """The rating or risk table: one row a leaf, with its rule, what was fitted and observed, and an interval.

        Where no interval is valid, the column `interval` says why.

        Args:
            confidence: The confidence of the intervals, between 0 and 1.
            intervals: "simultaneous" intervals hold for all leaves at once, and allow for the rows' part in choosing
                the tree. "classical" ones are for one leaf, and only describe it.
        """
        return deferred("present.frames").leaf_table(self, confidence, intervals)

    def text(self, max_nodes: int | None = 200, details: bool = False) -> str:
        """The tree as indented text.

        Args:
            max_nodes: The most nodes to show. A larger tree is folded by depth. None shows all.
            details: Whether to show each split's surrogates and competitors.
        """
        return str(deferred("present.text").tree_text(self, max_nodes, details))

    def __repr__(self) -> str:
        return self.text()

    def _repr_html_(self) -> str:
        return str(deferred("present.notebook").tree_html(self))
