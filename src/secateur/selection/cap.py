"""Deriving a cap on an unbounded loss from training rows."""

from dataclasses import replace

import numpy as np

from secateur.formatting import ceiling
from secateur.pruning.path import PruningPath
from secateur.selection.rows import Trial

CAP_QUANTILE = 0.99


def with_derived_cap(path: PruningPath, trial: Trial) -> PruningPath:
    """The path with a cap on its loss that few of a trial's rows reach."""
    usual = np.quantile(trial.losses, CAP_QUANTILE, method="inverted_cdf", weights=trial.counts)
    cap = float(usual or trial.losses.max() or trial.tree.risk[0] or 1.0)
    # As a quantile it is one row's own loss, which two digits do not give away.
    cap = ceiling(cap, 2)
    outcome = path.maximal.require_sums()[0].with_cap(cap)
    return replace(path, maximal=replace(path.maximal, outcome=outcome))
