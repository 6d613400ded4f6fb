"""Choosing from a path on held-out rows."""

from dataclasses import replace
from decimal import ROUND_CEILING, Context
from typing import Protocol

import numpy as np

from secateur.data.provenance import Design, Digest
from secateur.kernels.heldout import row_losses
from secateur.kernels.jit import Flags, Floats, Ints
from secateur.kernels.sums import FIRST_CLASS, ROWS
from secateur.measure.statistics import Statistics
from secateur.measure.tree import Tree
from secateur.measure.variance import needs_variance, node_variance
from secateur.notes import Note
from secateur.pruning.path import PruningPath
from secateur.selection.assess import assess
from secateur.selection.certificate import Certificate
from secateur.selection.crossval import FoldSums, are_frequencies, conclude, fold_sums
from secateur.selection.disclosure import disclosable
from secateur.selection.settings import Holdout, Selection
from secateur.selection.validation import LocalValidation, Validation, require_certifiable, unbounded
from secateur.tasks.base import Task
from secateur.tasks.means import MeanOutcome
from secateur.tasks.sample import Sample

CAP_QUANTILE = 0.99


def will_certify(task: Task, design: Design, request: Holdout) -> tuple[bool, Note | None]:
    """Whether a hold-out gives a certificate, and if not the reason.

    One that is asked for but cannot be had is refused. A plain hold-out on an unbounded loss asks only for a choice.
    """
    if request.method == "none":
        return False, Note("not_asked")
    limitless = unbounded(task)
    if limitless and not request.targets and request.method == "tight":
        return False, Note("no_certificate", because=limitless)
    require_certifiable(task, design, request, 'Or cross-validate, or hold out with method="none".')
    return True, None


def rule_of(request: Holdout, fixed: int | None) -> str:
    """The name of the rule by which a hold-out chooses."""
    if fixed is not None:
        return "preselected"
    return "targets" if request.targets else "hoeffding" if request.method == "hoeffding" else "min"


def own_losses(tree: Tree, unseen: Sample) -> Floats:
    """Each row's loss at its leaf, or 0 where that is not finite."""
    outcome, sums = tree.require_sums()
    scored, predictions = outcome.scoring(tree.parent, sums, tree.structure.route(unseen), unseen.response)
    losses = np.empty(len(unseen))
    row_losses(scored, predictions[scored.leaves], losses)
    losses[~np.isfinite(losses)] = 0
    return losses


def derive_cap(tree: Tree, unseen: Sample) -> float:
    """A cap on the loss that few rows reach, from training rows that this tree was not grown on."""
    losses = own_losses(tree, unseen)
    counts = unseen.response.weights if unseen.design.weight_kind == "frequency" else None
    usual = np.quantile(losses, CAP_QUANTILE, method="inverted_cdf", weights=counts)
    return float(usual or losses.max() or tree.risk[0] or 1.0)


class HeldRows(Protocol):
    """Held-out rows, wherever they are, at the leaves of a path's maximal tree."""

    def node_sums(self, tree: Tree) -> Floats:
        """The sums of the rows below each node."""

    def validation(self, path: PruningPath, design: Design, totals: Floats | None) -> Validation:
        """The rows as independent units. `totals` is each class's weight among them."""

    def losses(self, path: PruningPath) -> FoldSums:
        """The rows' loss under every subtree, uncapped."""

    def traces(self, columns: list[int]) -> tuple[Digest, Ints | None, Ints | None]:
        """What `Provenance.including` takes: a digest on some of `columns`, and hashes of groups and of row ids."""


class _LocalRows:
    def __init__(self, tree: Tree, held: Sample) -> None:
        self.held = held.weighted(np.ones(len(held))) if held.design.weight_kind == "training" else held
        self.leaves = tree.structure.route(held)

    def node_sums(self, tree: Tree) -> Floats:
        return tree.require_sums()[0].node_sums(tree.parent, self.leaves, self.held.response)

    def validation(self, path: PruningPath, design: Design, totals: Floats | None) -> Validation:
        return LocalValidation.gather(path, self.leaves, self.held.response, self.held.groups, design, totals)

    def losses(self, path: PruningPath) -> FoldSums:
        held, steps = self.held, path.first_step
        return fold_sums(path.maximal, steps, len(path), self.leaves, held.response, held.groups, are_frequencies(held))

    def traces(self, columns: list[int]) -> tuple[Digest, Ints | None, Ints | None]:
        return self.held.digest(columns), self.held.groups, self.held.ids


def hold_out(
    path: PruningPath, held: Sample, request: Holdout, certifying: bool, fixed: int | None = None
) -> tuple[PruningPath, Tree, Selection, Certificate | None]:
    """As `choose_on`, for rows in memory."""
    rows = _LocalRows(path.maximal, held)
    scatter = (
        node_variance(path.maximal.structure, path.maximal.require_sums()[0], rows.leaves, rows.held)
        if needs_variance(rows.held)
        else None
    )
    return choose_on(path, rows, held.design, request, certifying, fixed, scatter)


def choose_on(
    path: PruningPath,
    held: HeldRows,
    design: Design,
    request: Holdout,
    certifying: bool,
    fixed: int | None,
    scatter: Floats | None = None,
) -> tuple[PruningPath, Tree, Selection, Certificate | None]:
    """The path with the held-out rows' sums at its nodes, the tree chosen or `fixed`, and the record of both."""
    path = replace(path, maximal=_with_round_cap(path.maximal))
    heldout = held.node_sums(path.maximal)
    # Whoever takes another subtree from the path has seen these rows' losses, so the path remembers the rows.
    (digest, groups, ids), earlier = held.traces(path.maximal.routing.columns), path.maximal.provenance
    maximal = replace(path.maximal, provenance=earlier.including(digest, None, None))
    if design.groups is not None and not len(earlier.group_hashes):
        # Its variance took rows as independent that are now said to come in groups.
        maximal = replace(maximal, training=maximal.training and replace(maximal.training, variance=None))
    path = replace(path, maximal=maximal)
    certificate, rows = None, int(heldout[0, ROWS])
    if certifying:
        totals = heldout[0, FIRST_CLASS:] if path.maximal.classes else None
        certificate, errors = assess(path, held.validation(path, design, totals), request, design, totals, fixed)
        step, losses = certificate.step, certificate.validation_risks
    else:
        curve = conclude([[held.losses(path)]], "min", 0, rows)
        step, losses, errors = curve.step if fixed is None else fixed, curve.heldout_loss, curve.heldout_se
    # Figures are withheld only now, so that the choice and its bounds rest on all of them.
    nodes, steps = disclosable(path, heldout[:, ROWS].astype(np.int64), step)
    path = replace(path, maximal=_with_heldout(maximal, heldout, scatter, nodes))
    losses = np.where(steps, losses, np.nan)
    errors = np.where(steps, errors, np.nan)
    # Rows that chose the tree cannot later certify it as if it had been fixed beforehand.
    tree = replace(path[step], provenance=earlier.including(digest, groups, ids) if fixed is None else earlier)
    capped = certifying and tree.require_sums()[0].cap is not None
    selection = Selection("holdout", rule_of(request, fixed), step, losses, errors, rows, capped=capped)
    if certificate is not None:
        bounds = np.where(steps, certificate.risk_bounds, np.nan)
        certificate = replace(certificate, tree=tree, validation_risks=losses, risk_bounds=bounds)
    return path, tree, selection, certificate


def _with_round_cap(tree: Tree) -> Tree:
    """The tree with any derived cap rounded up to two digits, since as a quantile it is one row's own loss."""
    outcome = tree.outcome
    if not isinstance(outcome, MeanOutcome) or outcome.cap is None or getattr(outcome.task, "loss_cap", None) != "auto":
        return tree
    cap = float(Context(2, ROUND_CEILING).create_decimal(repr(float(outcome.cap))))
    return replace(tree, outcome=replace(outcome, cap=cap))


def _with_heldout(tree: Tree, sums: Floats, scatter: Floats | None, kept: Flags) -> Tree:
    """The tree with the held-out figures of the nodes `kept`, and zeros for the others."""
    heldout = np.where(kept[:, None], sums, 0.0)
    heldout[0, ROWS] = sums[0, ROWS]  # how many rows were held out is no secret
    return replace(tree, heldout=Statistics(heldout, None if scatter is None else scatter * kept[:, None]))
