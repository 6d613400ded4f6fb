"""The result of a fit: a path, the subtree chosen from it, and what is known of that choice."""

import math
import textwrap
from dataclasses import dataclass, replace
from fractions import Fraction
from typing import Any

import numpy as np
import pandas as pd

from secateur.errors import InputError
from secateur.growth.settings import Growth
from secateur.kernels.jit import Floats
from secateur.kernels.sums import ROWS, WEIGHT
from secateur.pruning.path import PruningPath
from secateur.pruning.table import path_text
from secateur.selection.certificate import Certificate
from secateur.selection.settings import Selection
from secateur.tasks.classification import ClassOutcome
from secateur.tree.conditions import plain
from secateur.tree.text import count
from secateur.tree.tree import Tree

RULES = {
    "min": "by least held-out loss",
    "1se": "by the one-standard-error rule",
    "hoeffding": "by Hoeffding's oracle rule",
    "targets": "as the smallest tree certified to meet the targets",
}
WIDTH = 100


def records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """A table's rows as JSON-ready values, at full precision. What is not a finite number is None."""

    def plain_value(value: Any) -> Any:
        value = float(value) if isinstance(value, Fraction) else value
        return None if isinstance(value, float) and not math.isfinite(value) else value

    return [{name: plain_value(value) for name, value in row.items()} for row in table.to_dict("records")]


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
    notes: tuple[str, ...] = ()

    @staticmethod
    def of(model: "Fit | PruningPath | Tree") -> "Fit":
        """A fit, a path or a tree as a fit. A path's tree is its first."""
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

        The certificate is for one tree, so it is dropped unless that is the one asked for.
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
        return replace(self, tree=replace(tree, provenance=used), assessment=None)

    def candidates(self) -> str:
        """Which subtrees a certified choice was made among, as a phrase with a leading space; empty if all were."""
        if self.assessment is None or (self.selection is not None and self.selection.rule == "preselected"):
            return ""
        bounded = self.assessment.candidates
        return f" among {count(bounded, 'candidate')} fixed beforehand" if bounded < len(self.path) else ""

    def how_chosen(self) -> str:
        """A few sentences on how the tree was chosen."""
        chosen = self.selection
        if chosen is None or chosen.step != self.step:
            remedy = "" if self.tree.rules is None else " To get one, certify it on new rows."
            return f"No certificate: this subtree was not chosen on held-out rows.{remedy}"
        if chosen.rule == "preselected":
            return f"Chosen before {count(chosen.heldout_rows, 'held-out row')} were seen. {chosen.reason}".strip()
        where = f"on {count(chosen.heldout_rows, 'held-out row')}"
        if chosen.method == "cv":
            repeated = f", repeated {len(chosen.choices)} times" if len(chosen.choices) > 1 else ""
            where = f"in {chosen.folds}-fold cross-validation{repeated}, which gives no certificate"
        rule = "as the closest to the targets" if self.assessment and not self.certificate else RULES[chosen.rule]
        if among := self.candidates():
            where += f',{among}; to consider all {len(self.path):,} subtrees, use budget="uniform" (--budget uniform)'
        return f"Chosen {rule} {where}. {chosen.reason}".strip()

    def remarks(self) -> list[str]:
        """The notes made while fitting, and an explanation if a classifier is a bare root."""
        outcome, remarks = self.tree.outcome, list(self.notes)
        by_errors = isinstance(outcome, ClassOutcome) and outcome.task.risk == "error"
        by_choice = len(self.path) == 1 or (self.selection is not None and self.selection.step == self.step)
        if by_errors and by_choice and self.tree.n_nodes == 1 < self.path.maximal.n_nodes:
            why = (
                "no split changes the predicted class" if len(self.path) == 1 else "no split lowered the held-out loss"
            )
            remarks.append(
                f"The tree is only its root, because {why}. That is usual when one class is rare: give costs (--cost), "
                'or prune on probabilities with risk="gini" (--risk gini).'
            )
        return remarks

    def title(self) -> str:
        """What the tree predicts, and its size."""
        size, outcome = count(self.tree.n_leaves, "leaf", "leaves"), self.tree.outcome
        if outcome is None or self.tree.sums is None or self.tree.rules is None:
            return f"Tree with {size}"
        kind, rows = type(outcome.task).__name__, count(self.tree.sums[0, ROWS], "row")
        return f"{kind} tree for {plain(outcome.task.columns[0])}: {size}, from {rows}"

    def summary(
        self, max_nodes: int | None = 63, max_rows: int | None = 16, scale: str = "total", details: bool = False
    ) -> str:
        """The tree, the pruning table and the guarantee, as text. `scale` is "total", "mean" or "relative"."""
        losses = {} if self.tree.rules is None else {"train loss": self.train_loss}
        if self.selection is not None:
            losses |= {"held-out loss": self.selection.heldout_loss, "s.e.": self.selection.heldout_se}
        closing = [*self.remarks(), self.how_chosen(), *str(self.assessment or "").splitlines()]
        if self.selection is not None and len(self.selection.choices) > 1:
            sizes = (f"{count(size, 'leaf', 'leaves')} {share:.0%}" for size, _, share in self.stability.to_numpy())
            closing.append(f"Sizes chosen across repeats: {', '.join(sizes)}.")
        parts = [
            self.title(),
            self.tree.text(max_nodes, details),
            path_text(self.path, self.step, losses, max_rows, scale),
            *(textwrap.fill(plain(paragraph), WIDTH, break_on_hyphens=False) for paragraph in closing),
        ]
        return "\n\n".join(parts)

    def to_dict(self) -> dict[str, Any]:
        """The summary as JSON-ready values, with every node of the tree and every row of the table."""
        tree, chosen = self.tree, self.selection
        nodes, outcome = tree.nodes(), tree.outcome
        if tree.classes:
            nodes["probabilities"] = tree.probabilities.tolist()
        how = ("method", "rule", "heldout_rows", "folds", "reason")
        return {
            "title": self.title(),
            "task": outcome and type(outcome.task).__name__.lower(),
            "target": outcome and outcome.task.columns[0],
            "classes": list(tree.classes),
            "risk_unit": outcome and outcome.risk_unit,
            "loss": outcome and outcome.loss_name,
            "leaves": tree.n_leaves,
            "step": self.step,
            "tree": records(nodes),
            "table": records(self.table),
            "selection": chosen and {name: getattr(chosen, name) for name in how},
            "stability": records(self.stability) if chosen and len(chosen.choices) > 1 else None,
            "certificate": None if self.assessment is None else self.assessment.to_dict(),
            "importance": {} if tree.rules is None else self.importance.to_dict(),
            "notes": [*self.remarks(), *([tree.remark] if tree.remark else [])],
        }

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        from secateur.reporting.notebook import fit_html

        return fit_html(self)
