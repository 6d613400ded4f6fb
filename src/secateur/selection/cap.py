"""Deriving a cap on an unbounded loss, from rows that the certificate does not rest on."""

from dataclasses import replace

import numpy as np

from secateur.formatting import ceiling
from secateur.kernels.jit import Floats
from secateur.pruning.path import PruningPath
from secateur.selection.rows import Trial

CAP_QUANTILE = 0.99
KEPT_LOSS = 0.95  # the share of the whole loss that a cap should leave
FEWEST_CAPPED = 5  # rows that must still reach the cap, so that no few outliers set it


def with_derived_cap(path: PruningPath, trial: Trial) -> PruningPath:
    """The path with a cap that few of a trial's rows reach, and that leaves most of their loss.

    Where events are rare, nearly all the loss lies in the last 1% of rows, and a percentile alone would cut it off.
    """
    counts = np.ones(len(trial.losses)) if trial.counts is None else trial.counts
    usual = np.quantile(trial.losses, CAP_QUANTILE, method="inverted_cdf", weights=counts)
    cap = float(max(usual, _keeping_most(trial.losses, counts)) or trial.losses.max() or trial.tree.risk[0] or 1.0)
    # It is one row's own loss, which two digits do not give away.
    cap = ceiling(cap, 2)
    outcome = path.maximal.require_sums()[0].with_cap(cap)
    return replace(path, maximal=replace(path.maximal, outcome=outcome))


def _keeping_most(losses: Floats, counts: Floats) -> float:
    """The least of the losses that as a cap keeps enough of their total, or the largest that enough rows reach."""
    order = np.argsort(losses)
    losses = losses[order]
    counts = counts[order]
    above = counts.sum() - counts.cumsum()
    kept = (losses * counts).cumsum() + losses * above
    return float(losses[np.argmax((kept >= KEPT_LOSS * kept[-1]) | (above < FEWEST_CAPPED))])
