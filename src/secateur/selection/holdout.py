"""Choosing from a path on held-out rows."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from secateur.kernels.jit import Flags
from secateur.kernels.sums import ROWS
from secateur.measure.statistics import Statistics
from secateur.measure.tree import Tree
from secateur.notes import Note
from secateur.pruning.path import PruningPath
from secateur.selection.assess import Assessment, CutAssessment, assess
from secateur.selection.certificate import Certificate
from secateur.selection.choice import Curve, choose, signal_confirmed, trade_offs
from secateur.selection.claims import with_heldout_claims
from secateur.selection.cuts import at_cut
from secateur.selection.disclosure import disclosable
from secateur.selection.heldout_metrics import rounded_metrics
from secateur.selection.losses import PathLosses
from secateur.selection.rows import HeldRows
from secateur.selection.settings import Holdout, Selection


class Choice(NamedTuple):
    """A path, the subtree chosen from it, and the record of that choice."""

    path: PruningPath
    tree: Tree
    selection: Selection | None = None
    certificate: Certificate | None = None


def hold_out(
    path: PruningPath,
    held: HeldRows,
    request: Holdout,
    certifying: bool,
    fixed: Tree | None = None,
    reason: Note | None = None,
) -> Choice:
    """Score a path on held-out rows, and choose a subtree unless one was `fixed` beforehand."""
    step = None if fixed is None else path.index(max_leaves=fixed.n_leaves)
    path = with_heldout_claims(path, held, request.confidence, step)
    own_cut = None if fixed is None else fixed.cut
    assessment = assess(path, held, request, step, own_cut) if certifying else None
    rule = _rule(request, fixed)
    # A cap may hide a small, costly segment, so the rule "near" leaves it to the certificate.
    capped = certifying and path.maximal.require_sums()[0].cap is not None and rule != "near"
    if assessment is not None and rule != "near":
        step = assessment.step
        losses, errors = assessment.measured.risks, assessment.measured.errors
    else:
        curve = Curve.of(_uncapped_losses(path, held, assessment), rule, confirmed=signal_confirmed(path.maximal))
        allowed = None if assessment is None else np.isfinite(assessment.bounds.risk_bounds)
        step = choose(curve, rule, allowed) if step is None else step
        losses, errors = curve.loss, curve.error

    # Figures are withheld only now, so that the choice and its bounds rest on all of them.
    nodes, steps = disclosable(path, held.statistics.rows, step)
    cut = None if assessment is None else assessment.cut
    if cut is not None:
        nodes &= disclosable(at_cut(path, cut), held.statistics.rows, step)[0]
    scored = replace(path, maximal=_scored_tree(path.maximal, held, nodes))
    if fixed is None:
        # Rows that chose the tree cannot later certify it as if it had been fixed beforehand.
        tree = replace(scored[step], provenance=path.maximal.provenance.including(*held.fingerprint))
    else:
        tree = replace(scored[step], provenance=fixed.provenance, note=fixed.note, history=fixed.history)
    tree = tree.with_cut(cut)
    selection = Selection(
        method="holdout",
        rule=rule,
        step=step,
        heldout_loss=np.where(steps, losses, np.nan),
        heldout_se=np.where(steps, errors, np.nan),
        heldout_rows=int(held.statistics.rows[0]),
        reason=reason,
        capped=capped,
        trade_offs=trade_offs(losses, path.n_leaves, step) if rule in ("min", "near") else (),
        metrics=rounded_metrics(scored, tree, held.statistics.sums),
        has_cut=cut is not None,
    )
    return Choice(scored, tree, selection, None if assessment is None else assessment.certificate(tree, step, steps))


def _rule(request: Holdout, fixed: Tree | None) -> str:
    """The name of the rule by which a hold-out chooses."""
    if fixed is not None:
        return "preselected"
    if request.targets:
        return "targets"
    return "hoeffding" if request.method == "hoeffding" else request.rule


def _uncapped_losses(path: PruningPath, held: HeldRows, assessment: Assessment | CutAssessment | None) -> PathLosses:
    """The losses behind a certificate if no cap cuts them, and otherwise the rows' plain losses."""
    if assessment is not None and path.maximal.require_sums()[0].cap is None:
        return assessment.measured.losses
    return PathLosses.plain(path, held.design, held.routed)


def _scored_tree(maximal: Tree, held: HeldRows, kept: Flags) -> Tree:
    """The maximal tree beside the held-out statistics of the nodes `kept`, with zeros for the others."""
    measured = held.statistics
    sums = np.where(kept[:, None], measured.sums, 0.0)
    sums[0, ROWS] = measured.sums[0, ROWS]  # how many rows were held out is no secret
    variance = None if measured.variance is None else measured.variance * kept[:, None]
    spread = None if measured.spread is None else np.where(kept[:, None], measured.spread, 0.0)
    training = maximal.training
    if training is not None and held.design.groups is not None and not len(maximal.provenance.group_hashes):
        # Its variance took rows as independent that are now said to come in groups.
        training = replace(training, variance=None, spread=None)
    # Whoever takes another subtree from the path has seen these rows' losses, so the path remembers the rows.
    provenance = maximal.provenance.including(held.fingerprint.digest, None, None)
    return replace(maximal, training=training, heldout=Statistics(sums, variance, spread=spread), provenance=provenance)
