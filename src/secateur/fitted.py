"""The result of a fit: a path, the subtree chosen from it, and what is known of that choice."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from secateur.data.provenance import Provenance
from secateur.deferred import deferred
from secateur.errors import InputError
from secateur.growth.settings import Growth
from secateur.kernels.jit import Floats
from secateur.kernels.sums import WEIGHT
from secateur.measure.tree import Tree
from secateur.notes import Note
from secateur.pruning.path import PruningPath
from secateur.selection.certificate import Certificate
from secateur.selection.edits import change_from_sums, change_on_path
from secateur.selection.root import why_root
from secateur.selection.settings import Selection
from secateur.tree.labels import find_node, node_in_words

BY_LOSS = ("min", "near", "1se", "hoeffding")


def unwrapped(model: Any) -> Any:
    """The fit inside one of our estimators, and any other model as it is."""
    if not hasattr(model, "require_fit"):
        return model
    return model.require_fit()


@dataclass(frozen=True, eq=False, repr=False)
class Fit:
    """What `fit` returns and a model file holds. Printing it gives the tree, the pruning table and the guarantee.

    Attributes:
        path: Every subtree that the choice was made from.
        tree: The chosen subtree.
        selection: How it was chosen, with each subtree's held-out loss. None if no choice was run.
        assessment: The certificate, even one whose targets were missed.
        growth: The growth settings. None unless Secateur grew the tree.
        seed: The seed of the hold-out or folds.
        remarks: The `notes`, as facts.

    >>> fit = Fit.of(Tree.from_dict({"risk": 9, "children": [{"risk": 1}, {"risk": 3}]}))
    >>> fit.prune(max_leaves=1).tree.n_leaves
    1
    """

    path: PruningPath
    tree: Tree
    selection: Selection | None = None
    assessment: Certificate | None = None
    growth: Growth | None = None
    seed: int | None = None
    remarks: tuple[Note, ...] = ()

    @staticmethod
    def of(model: "Fit | PruningPath | Tree") -> "Fit":
        """A fit, a path, a tree or one of our fitted estimators as a fit. A path's tree is its first.

        Args:
            model: A `Fit`, a `PruningPath`, a `Tree` or a fitted estimator.
        """
        model = unwrapped(model)
        if isinstance(model, Fit):
            return model
        if isinstance(model, Tree):
            return Fit(PruningPath.of(model), model)
        if not isinstance(model, PruningPath):
            remedy = "Read a model file with sc.load, or another library's model with sc.from_sklearn or sc.from_rpart."
            if type(model).__module__.startswith("secateur.estimators"):
                remedy = "Fit the estimator first."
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
    def evaluation(self) -> Any:
        """The `Evaluation` of `tree` on the held-out rows, or None unless the fit keeps their sums by leaf."""
        return deferred("evaluating").held_out_evaluation(self)

    @property
    def step(self) -> int | None:
        """The place of `tree` on the path, or None if it is off it."""
        step = self.path.nearest(self.tree.n_leaves)
        inner = self.tree.places_in(self.path.maximal)[~self.tree.is_leaf]
        return step if np.array_equal(inner, np.flatnonzero(self.path.first_step > step)) else None

    @property
    def root_reason(self) -> Note | None:
        """Why the tree is only its root, or only the given splits, if it is and was not pruned to that by hand."""
        if self.edits:
            return None
        if self.path.maximal.structure.given is not None:
            chosen = self.selection is not None and self.selection.step == self.step and self.selection.rule in BY_LOSS
            return Note("only_given") if chosen and self.step == len(self.path) - 1 and len(self.path) > 1 else None
        return why_root(self.path, self.growth, self.selection, self.assessment) if self.tree.n_nodes == 1 else None

    @property
    def edits(self) -> tuple[Note, ...]:
        """What was done by hand to the tree since it was taken from the path."""
        return self.tree.history[len(self.path.maximal.history) :]

    @property
    def rows_seen(self) -> Provenance:
        """The rows that cannot certify a change to the tree: whoever makes one has seen all their figures."""
        used = self.tree.provenance
        seen = (digest for digest in self.path.maximal.provenance.digests if digest not in used.digests)
        return replace(used, digests=(*used.digests, *seen))

    @property
    def own_path(self) -> PruningPath:
        """The subtrees that keep every edit: `path`, unless the tree was edited."""
        return PruningPath.of(self._with_tree(self.tree.pruned(~self.tree.is_leaf)).tree) if self.edits else self.path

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
        """How many repeats of cross-validation chose each size of this one tree: leaves, times, share.

        Only the folds are drawn again, so this shows the luck of the folds. For how much the tree itself would change
        with other rows, which is far more, use `sc.bootstrap`.
        """
        if self.selection is None or not self.selection.choices:
            raise InputError(
                "Stability comes from cross-validation, and shows only the luck of its folds. Fit with "
                "select=sc.CrossValidation(repeats=20), or see how the tree changes with other rows by sc.bootstrap."
            )
        leaves, times = np.unique(self.path.n_leaves[list(self.selection.choices)], return_counts=True)
        table = pd.DataFrame({"leaves": leaves, "times": times, "share": times / times.sum()})
        return deferred("present.fold_stability").FoldStability(table)

    def prune(
        self, *, alpha: Any = None, cp: Any = None, max_leaves: int | None = None, leaves: int | None = None
    ) -> "Fit":
        """The same fit with another subtree, as in `path.at`, or the best with exactly `leaves` leaves.

        The certificate is for one tree, so it and any cut are dropped unless that is the one asked for.
        An edited tree is pruned along its own path, so that what was collapsed stays so.

        Args:
            alpha: The price of a leaf, in the units of the total training risk.
            cp: The price of a leaf as a share of the root's risk, as in rpart.
            max_leaves: Take the largest subtree on the path with at most this many leaves.
            leaves: Take the best pruning with exactly this many leaves, on the path or off it.
        """
        if leaves is not None and (alpha, cp, max_leaves) != (None, None, None):
            raise InputError("Give exactly one of alpha, cp, max_leaves and leaves.")
        if self.edits:
            path = self.own_path
            fresh = replace(self, path=path, tree=path.maximal, selection=None, assessment=None)
            pruned = fresh.prune(alpha=alpha, cp=cp, max_leaves=max_leaves, leaves=leaves)
            return self if pruned is fresh else pruned
        tree = (
            self.path.at(alpha=alpha, cp=cp, max_leaves=max_leaves)
            if leaves is None
            else self.path.best_of_size(leaves)
        )
        if np.array_equal(tree.parent, self.tree.parent):
            return self
        return self._with_tree(tree)

    def _with_tree(self, tree: Tree) -> "Fit":
        """The same fit with a subtree that was picked by hand, and without what held only for the last one."""
        if self.tree.cut is not None:
            tree = replace(tree.with_cut(None), note=Note("cut_dropped", also=tree.note))
        return replace(self, tree=replace(tree, provenance=self.rows_seen), assessment=None)

    def collapse(self, node: int | str) -> "Fit":
        """The same fit with one node made a leaf. The edit is recorded, and the certificate is dropped.

        Args:
            node: Its number or its label, as in `tree.nodes()`, or its name. Later nodes get new numbers, and all keep
                their labels.
        """
        tree = self.tree
        number = find_node(tree.structure, node)
        if tree.is_leaf[number]:
            raise InputError(f"Cannot collapse {node_in_words(tree.structure, number)}, a leaf. Name a node above it.")
        # In preorder, a branch ends just before the next node that is no deeper than its top.
        end = number + 1 + int(np.append(tree.depths[number + 1 :] <= tree.depths[number], True).argmax())
        inner = ~tree.is_leaf
        inner[number:end] = False
        edited = self._with_tree(tree.pruned(inner))
        change = None  # a cut goes with the edit, so the two trees are not scored alike
        if tree.cut is None:
            change = change_on_path(self.selection, self.step, edited.step)
            change = change_from_sums(tree, slice(number, end)) if change is None else change
        edit = Note(
            "collapsed",
            label=tree.structure.labels[number],
            name=tree.structure.names[number] if tree.structure.names else "",
            leaves=tree.n_leaves - edited.tree.n_leaves + 1,
            change=change,
        )
        return replace(edited, tree=replace(edited.tree, history=(*tree.history, edit)))

    def summary(
        self, max_nodes: int | None = 63, max_rows: int | None = 16, scale: str = "total", details: bool = False
    ) -> str:
        """The tree, the pruning table and the guarantee, as text.

        Args:
            max_nodes: The most nodes to show. A larger tree is folded by depth. None shows all.
            max_rows: The most subtrees to list. A longer path is thinned around the chosen one. None lists all.
            scale: The table's units: "total", "mean" as in scikit-learn, or "relative" to the root as in rpart.
            details: Whether to show each split's surrogates and competitors.
        """
        return str(deferred("present.summary").fit_text(self, max_nodes, max_rows, scale, details))

    def to_dict(self) -> dict[str, Any]:
        """The summary as JSON-ready values, with every node of the tree and every row of the table."""
        return dict(deferred("present.summary").fit_facts(self))

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        return str(deferred("present.notebook").fit_html(self))
