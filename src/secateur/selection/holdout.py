"""Choosing from a path on held-out rows."""

from dataclasses import replace
from decimal import ROUND_CEILING, Context
from typing import NamedTuple

import numpy as np

from secateur.kernels.jit import Flags
from secateur.kernels.sums import ROWS
from secateur.measure.statistics import Statistics
from secateur.measure.tree import Tree
from secateur.notes import Note
from secateur.pruning.path import PruningPath
from secateur.selection.assess import Assessment
from secateur.selection.certificate import Certificate
from secateur.selection.disclosure import disclosable
from secateur.selection.losses import PathLosses, smallest_within
from secateur.selection.rows import HeldRows, Trial
from secateur.selection.settings import Holdout, Selection

CAP_QUANTILE = 0.99


class Choice(NamedTuple):
    """A path, the subtree chosen from it, and the record of that choice."""

    path: PruningPath
    tree: Tree
    selection: Selection | None = None
    certificate: Certificate | None = None


def with_derived_cap(path: PruningPath, trial: Trial) -> PruningPath:
    """The path with a cap on its loss that few of a trial's rows reach."""
    usual = np.quantile(trial.losses, CAP_QUANTILE, method="inverted_cdf", weights=trial.counts)
    cap = float(usual or trial.losses.max() or trial.tree.risk[0] or 1.0)
    # As a quantile it is one row's own loss, which two digits do not give away.
    cap = float(Context(2, ROUND_CEILING).create_decimal(repr(cap)))
    outcome = path.maximal.require_sums()[0].with_cap(cap)
    return replace(path, maximal=replace(path.maximal, outcome=outcome))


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
    assessment = Assessment(path, held, request, step) if certifying else None
    if assessment is not None:
        step = assessment.step
        losses, errors = assessment.measured.risks, assessment.measured.errors
    else:
        losses, errors = PathLosses.plain(path, held.design, held.routed).sums().mean_and_error()
        step = smallest_within(losses) if step is None else step

    # Figures are withheld only now, so that the choice and its bounds rest on all of them.
    nodes, steps = disclosable(path, held.statistics.rows, step)
    scored = replace(path, maximal=_scored_tree(path.maximal, held, nodes))
    if fixed is None:
        # Rows that chose the tree cannot later certify it as if it had been fixed beforehand.
        tree = replace(scored[step], provenance=path.maximal.provenance.including(*held.fingerprint))
        rule = "targets" if request.targets else "hoeffding" if request.method == "hoeffding" else "min"
    else:
        tree = replace(scored[step], provenance=fixed.provenance, note=fixed.note)
        rule = "preselected"
    selection = Selection(
        method="holdout",
        rule=rule,
        step=step,
        heldout_loss=np.where(steps, losses, np.nan),
        heldout_se=np.where(steps, errors, np.nan),
        heldout_rows=int(held.statistics.rows[0]),
        reason=reason,
        capped=certifying and tree.require_sums()[0].cap is not None,
    )
    return Choice(scored, tree, selection, None if assessment is None else assessment.certificate(tree, steps))


def _scored_tree(maximal: Tree, held: HeldRows, kept: Flags) -> Tree:
    """The maximal tree beside the held-out statistics of the nodes `kept`, with zeros for the others."""
    measured = held.statistics
    sums = np.where(kept[:, None], measured.sums, 0.0)
    sums[0, ROWS] = measured.sums[0, ROWS]  # how many rows were held out is no secret
    variance = None if measured.variance is None else measured.variance * kept[:, None]
    training = maximal.training
    if training is not None and held.design.groups is not None and not len(maximal.provenance.group_hashes):
        # Its variance took rows as independent that are now said to come in groups.
        training = replace(training, variance=None)
    # Whoever takes another subtree from the path has seen these rows' losses, so the path remembers the rows.
    provenance = maximal.provenance.including(held.fingerprint.digest, None, None)
    return replace(maximal, training=training, heldout=Statistics(sums, variance), provenance=provenance)
