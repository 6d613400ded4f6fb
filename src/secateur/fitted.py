"""The result of a fit: a path, the subtree chosen from it, and what is known of that choice."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from secateur.deferred import deferred
from secateur.errors import InputError
from secateur.growth.settings import Growth
from secateur.kernels.jit import Floats
from secateur.kernels.sums import WEIGHT
from secateur.measure.tree import Tree
from secateur.notes import Note
from secateur.pruning.path import PruningPath
from secateur.selection.certificate import Certificate
from secateur.selection.root import why_root
from secateur.selection.settings import Selection


def unwrapped(model: Any) -> Any:
    """The fit inside one of our estimators, and any other model as it is."""
    if not hasattr(model, "require_fit"):
        return model
    return model.require_fit()


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """What `fit` returns and a model file holds. Printing it gives the tree, the pruning table and the guarantee.

    >>> fit = Fit.of(Tree.from_dict({"risk": 9, "children": [{"risk": 1}, {"risk": 3}]}))
    >>> fit.prune(max_leaves=1).tree.n_leaves
    1
    """

    path: PruningPath
    tree: Tree
    selection: Selection | None = None
    assessment: Certificate | None = None  # the certificate, even one whose targets were missed
    growth: Growth | None = None  # None unless Secateur grew the tree
    seed: int | None = None
    remarks: tuple[Note, ...] = ()

    @staticmethod
    def of(model: "Fit | PruningPath | Tree") -> "Fit":
        """A fit, a path, a tree or one of our fitted estimators as a fit. A path's tree is its first."""
        model = unwrapped(model)
        if isinstance(model, Fit):
            return model
        if isinstance(model, Tree):
            return Fit(PruningPath.of(model), model)
        if not isinstance(model, PruningPath):
            remedy = "Read a model file with sc.load, or another library's model with sc.from_sklearn or sc.from_rpart."
            if isinstance(model, Certificate):
                remedy = "Give its .tree, or keep the tree and its certificate together with sc.certified_fit."
            raise InputError(f"Expected a Fit, a PruningPath or a Tree, not {type(model).__name__}. {remedy}")
        return Fit(model, model[0])

    @property
    def notes(self) -> tuple[str, ...]:
        """What was left out or found while fitting, in words."""
        return tuple(map(str, self.remarks))

    @property
    def certificate(self) -> Certificate | None:
        """The guarantee for `tree`, or None unless one holds."""
        return self.assessment if self.assessment is not None and self.assessment.certified else None

    @property
    def step(self) -> int | None:
        """The place of `tree` on the path, or None if it is off it."""
        step = self.path.index(max_leaves=self.tree.n_leaves)
        inner = self.tree.places_in(self.path.maximal)[~self.tree.is_leaf]
        return step if np.array_equal(inner, np.flatnonzero(self.path.first_step > step)) else None

    @property
    def root_reason(self) -> Note | None:
        """Why the tree is only its root, if it is and was not pruned to that by hand."""
        return why_root(self.path, self.growth, self.selection, self.assessment) if self.tree.n_nodes == 1 else None

    @property
    def importance(self) -> pd.Series:
        """Each column's total gain in the chosen tree, largest first."""
        return self.tree.importance

    @property
    def train_loss(self) -> Floats:
        """Each subtree's mean loss on the training rows, measured as the held-out loss is."""
        tree = self.path.maximal
        if tree.outcome is None or tree.sums is None:
            return np.full(len(self.path), np.nan)
        losses: Floats = self.path.totals(tree.outcome.training_loss(tree.sums)) / tree.sums[0, WEIGHT]
        return losses

    @property
    def table(self) -> pd.DataFrame:
        """One row a subtree, largest first: leaves, alpha, cp, risk, train_loss, heldout_loss, heldout_se.

        A held-out loss is NaN where, with the other figures, it could give away fewer rows than a leaf may have.
        """
        chosen = self.selection
        return self.path.table.assign(
            train_loss=self.train_loss,
            heldout_loss=np.nan if chosen is None else chosen.heldout_loss,
            heldout_se=np.nan if chosen is None else chosen.heldout_se,
        )

    @property
    def stability(self) -> pd.DataFrame:
        """How many repeats of cross-validation chose each size: leaves, times, share."""
        if self.selection is None or not self.selection.choices:
            raise InputError("Stability comes from cross-validation. Fit with select=sc.CrossValidation(repeats=20).")
        leaves, times = np.unique(self.path.n_leaves[list(self.selection.choices)], return_counts=True)
        return pd.DataFrame({"leaves": leaves, "times": times, "share": times / times.sum()})

    def prune(
        self, *, alpha: Any = None, cp: Any = None, max_leaves: int | None = None, leaves: int | None = None
    ) -> "Fit":
        """The same fit with another subtree, as in `path.at`, or the best with exactly `leaves` leaves.

        The certificate is for one tree, so it and any cut are dropped unless that is the one asked for.
        """
        if leaves is not None and (alpha, cp, max_leaves) != (None, None, None):
            raise InputError("Give exactly one of alpha, cp, max_leaves and leaves.")
        tree = (
            self.path.at(alpha=alpha, cp=cp, max_leaves=max_leaves)
            if leaves is None
            else self.path.best_of_size(leaves)
        )
        if np.array_equal(tree.parent, self.tree.parent):
            return self
        # Whoever prunes has seen the held-out losses, so those rows have had a part in this choice too.
        used = self.tree.provenance
        seen = (digest for digest in self.path.maximal.provenance.digests if digest not in used.digests)
        used = replace(used, digests=(*used.digests, *seen))
        if self.tree.cut is not None:
            tree = replace(tree, note=Note("cut_dropped", also=tree.note))
        return replace(self, tree=replace(tree, provenance=used), assessment=None)

    def summary(
        self, max_nodes: int | None = 63, max_rows: int | None = 16, scale: str = "total", details: bool = False
    ) -> str:
        """The tree, the pruning table and the guarantee, as text. `scale` is "total", "mean" or "relative"."""
        return str(deferred("present.summary").fit_text(self, max_nodes, max_rows, scale, details))

    def to_dict(self) -> dict[str, Any]:
        """The summary as JSON-ready values, with every node of the tree and every row of the table."""
        return dict(deferred("present.summary").fit_facts(self))

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        return str(deferred("present.notebook").fit_html(self))
