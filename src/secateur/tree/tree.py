"""The tree as an immutable value."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from secateur.data.encode import encode, read_numbers, refuse_rows
from secateur.data.frozen import Frozen, freeze
from secateur.data.provenance import Provenance
from secateur.data.schema import Label, Schema, positional_names
from secateur.data.table import Table
from secateur.errors import InputError
from secateur.kernels.jit import Flags, Floats, Ints
from secateur.kernels.layout import PRIMARY, SURROGATE
from secateur.kernels.prune import Numbers
from secateur.kernels.sums import ROWS, WEIGHT
from secateur.tasks.base import Outcome
from secateur.tasks.classification import ClassOutcome
from secateur.tasks.sample import Sample
from secateur.tree.conditions import conditions
from secateur.tree.curves import Lifetables
from secateur.tree.rules import Routing, Rules, right_children

MIN_ROWS = 7  # the default of min_samples_leaf


@dataclass(frozen=True, eq=False, repr=False)
class Tree(Frozen):
    """A decision tree: grown, imported or typed by hand. Nodes are numbered in preorder, from 0 at the root.

    Every tree has a shape and risks, and can be pruned. One with `rules` is binary and can predict.

    >>> Tree.from_dict({"risk": 9, "children": [{"risk": 1}, {"risk": 3}]}).n_leaves
    2
    """

    parent: Ints  # int32; -1 at the root
    risk: Numbers  # each node's loss as a leaf: floats, or fractions in a typed tree
    outcome: Outcome | None = None
    sums: Floats | None = None  # of the training rows below each node, in the outcome's form
    schema: Schema = ()
    rules: Rules | None = None
    heldout: Floats | None = None  # as `sums`, of rows that took no part in growth; zeros where withheld
    lifetables: Lifetables | None = None
    provenance: Provenance = field(default_factory=Provenance)
    names: tuple[str, ...] | None = None  # of a typed tree's nodes
    widths: Ints | None = None  # the leaves that each terminal node stands for, where a branch was summarised
    remark: str = ""  # printed with the tree
    source: Ints | None = None  # if it was pruned from another tree, each node's number there
    scatter: Floats | None = None  # of grouped or weighted training rows, for intervals; see tree/scatter.py
    heldout_scatter: Floats | None = None
    min_rows: int = MIN_ROWS  # the fewest that a held-out figure may rest on; see selection/disclosure.py

    @staticmethod
    def from_dict(root: Mapping[str, Any], **options: Any) -> "Tree":
        """A tree typed by hand, with exact arithmetic. See `secateur.tree.typed.tree_from_dict`."""
        from secateur.tree.typed import tree_from_dict

        return tree_from_dict(root, **options)

    @property
    def n_nodes(self) -> int:
        """The number of nodes."""
        return len(self.parent)

    @cached_property
    def is_leaf(self) -> Flags:
        """Which nodes have no children."""
        leaf = np.ones(self.n_nodes, bool)
        leaf[self.parent[1:]] = False
        return freeze(leaf)

    @cached_property
    def n_leaves(self) -> int:
        """The number of leaves."""
        return int(self.is_leaf.sum() if self.widths is None else self.widths[self.is_leaf].sum())

    @cached_property
    def right(self) -> Ints:
        """In a binary tree, each node's right child, or -1 at a leaf. The left child is the next node."""
        return freeze(right_children(self.parent))

    @cached_property
    def depths(self) -> Ints:
        """Each node's distance from the root."""
        depths, above = (self.parent >= 0).astype(np.int64), np.maximum(self.parent, 0)
        while above.any():
            depths, above = depths + depths[above], above[above]
        return freeze(depths)

    def require_rules(self) -> Rules:
        """The splits, which a tree typed by hand lacks."""
        if self.rules is None:
            raise InputError("This tree has risks but no splits, so it cannot route rows. Use a fitted tree.")
        return self.rules

    def require_sums(self) -> tuple[Outcome, Floats]:
        """The outcome and each node's sums, which a tree typed as bare risks lacks."""
        if self.outcome is None or self.sums is None:
            raise InputError("This tree has risks but no predictions. Use a fitted or imported tree.")
        return self.outcome, self.sums

    def require_lifetables(self) -> Lifetables:
        """The leaves' times and events, which only a survival tree has."""
        if self.lifetables is None:
            raise InputError("This tree has no survival curves. Fit it with sc.Survival(time, event).")
        return self.lifetables

    @cached_property
    def routing(self) -> Routing:
        """The splits, ready to route rows."""
        return Routing(self.require_rules(), self.right, self.schema)

    @property
    def features(self) -> list[str]:
        """The columns that prediction needs."""
        return [self.schema[index].name for index in self.routing.columns]

    @property
    def classes(self) -> tuple[Label, ...]:
        """The labels, in the order of `predict_proba`'s columns; empty unless the tree classifies."""
        return self.outcome.classes if isinstance(self.outcome, ClassOutcome) else ()

    @cached_property
    def predictions(self) -> NDArray[Any]:
        """Each node's label, mean or rate."""
        outcome, sums = self.require_sums()
        return freeze(outcome.predictions(sums))

    @cached_property
    def probabilities(self) -> Floats:
        """Each node's probability of each class."""
        outcome, sums = self.require_sums()
        if not isinstance(outcome, ClassOutcome):
            raise InputError("Only a classification tree has probabilities. Use predict.")
        return freeze(outcome.probabilities(sums))

    def route(self, sample: Sample) -> Ints:
        """The leaf of each row of a sample that was encoded with this tree's schema."""
        return self.routing.leaves(sample.columns, len(sample), sample.rows)

    def apply(self, data: Any) -> Ints:
        """The node at which each row of a frame ends. Columns are matched by name; an array's are x0, x1, ..."""
        if isinstance(data, np.ndarray) and data.ndim == 2:
            names = positional_names(data.shape[1])
            if names != [column.name for column in self.schema]:
                raise InputError(
                    f"An array's {len(names):,} columns have no names, and do not stand for the tree's "
                    f"{len(self.schema):,}. Give a frame with the columns {self.features[:12]}."
                )
            data = pd.DataFrame(data, columns=names, copy=False)
        table = Table(data)
        return self.routing.leaves(encode(table, self.schema, self.routing.columns), table.n_rows)

    def predict(self, data: Any) -> NDArray[Any]:
        """Each row's label, mean, rate per unit of exposure, or relative hazard."""
        return self.predictions.take(self.apply(data))

    def predict_proba(self, data: Any) -> Floats:
        """Each row's probability of each of `classes`."""
        return self.probabilities.take(self.apply(data), axis=0)

    def predict_total(self, data: Any) -> Floats:
        """Each row's expected count or amount: its rate times its exposure."""
        name, table = getattr(self.require_sums()[0].task, "exposure", None), Table(data)
        if name is None:
            raise InputError("This tree was fitted without an exposure, so it has no totals. Use predict.")
        exposure = read_numbers(table, table.require(name, "the exposure"), "Correct the value.")
        refuse_rows(table, name, exposure, exposure < 0, "(the exposure) cannot be negative", "Correct the value.")
        totals: Floats = self.predict(data) * exposure
        return totals

    def predict_survival(self, data: Any, times: Sequence[float] | Floats) -> Floats:
        """Each row's chance of outliving each of `times`, from the Kaplan-Meier curve of its leaf."""
        tables = self.require_lifetables()
        moments = np.atleast_1d(np.asarray(times, np.float64))
        if moments.ndim > 1 or not (moments >= 0).all():
            raise InputError("times must be a list of numbers, none negative or missing.")
        leaves, place = np.unique(self.apply(data), return_inverse=True)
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
        """The subtree in which only the `inner` nodes keep their children. Every ancestor of one must be one."""
        inner = np.asarray(inner)
        if inner.dtype != bool or inner.shape != self.parent.shape:
            raise InputError(f"A pruning needs True or False for each of the {self.n_nodes:,} nodes. Give such a mask.")
        kept = np.append(True, inner[self.parent[1:]])
        if (stray := inner & (self.is_leaf | ~kept)).any():
            node = int(stray.argmax())
            why = "it is a leaf" if self.is_leaf[node] else f"its parent, node {self.parent[node]}, does not"
            raise InputError(
                f"This mask is not a pruning: node {node} cannot keep its children, because {why}. "
                "Mark no leaf, and clear every node below one that you clear."
            )
        number = (np.cumsum(kept) - 1).astype(np.int32)
        parent = number[self.parent[kept]]
        parent[0] = -1
        return replace(
            self,
            parent=parent,
            risk=self.risk[kept],
            sums=None if self.sums is None else self.sums[kept],
            rules=None if self.rules is None else self.rules.pruned(inner, kept),
            heldout=None if self.heldout is None else self.heldout[kept],
            scatter=None if self.scatter is None else self.scatter[kept],
            heldout_scatter=None if self.heldout_scatter is None else self.heldout_scatter[kept],
            # In preorder, the last node kept at or before a removed one is the leaf that took it in.
            lifetables=None if self.lifetables is None else self.lifetables.moved(number),
            names=None if self.names is None else tuple(np.array(self.names, object)[kept]),
            widths=None if self.widths is None else self.widths[kept],
            remark="",
            source=np.flatnonzero(kept) if self.source is None else self.source[kept],
        )

    def places_in(self, larger: "Tree") -> Ints:
        """Each node's number in a tree that this one was pruned from, or is."""
        own = np.arange(self.n_nodes) if self.source is None else self.source
        return own if larger.source is None else np.searchsorted(larger.source, own)

    def nodes(self) -> pd.DataFrame:
        """One row a node: node, parent, n, weight, risk, prediction, condition and whether it is a leaf."""
        known = self.sums is not None
        return pd.DataFrame(
            {
                "node": np.arange(self.n_nodes),
                "parent": self.parent.astype(np.int64),
                "n": None if self.sums is None else self.sums[:, ROWS].astype(np.int64),
                "weight": None if self.sums is None else self.sums[:, WEIGHT],
                "risk": self.risk,
                "prediction": self.predictions if known else None,
                "condition": self.names if self.rules is None else conditions(self),
                "leaf": self.is_leaf,
            }
        )

    def leaves(self, confidence: float = 0.95) -> pd.DataFrame:
        """The rating or risk table: one row a leaf, with its rule, what was observed and fitted, and an interval."""
        from secateur.tree.leaves import leaf_table

        return leaf_table(self, confidence)

    def text(self, max_nodes: int | None = 200, details: bool = False) -> str:
        """The tree as indented text, folded by depth past `max_nodes`. `details` adds surrogates and competitors."""
        from secateur.tree.text import tree_text

        return tree_text(self, max_nodes, details)

    def __repr__(self) -> str:
        return self.text()

    def _repr_html_(self) -> str:
        from secateur.reporting.notebook import tree_html

        return tree_html(self)
