"""The rating or risk table: one row a leaf."""

from typing import Any

import numpy as np
import pandas as pd

from secateur.errors import InputError
from secateur.kernels.jit import Floats
from secateur.kernels.sums import DEVIANCE, FIRST_CLASS, MASS, MEAN, ROWS, WEIGHT
from secateur.tasks.base import is_number
from secateur.tasks.classification import ClassOutcome
from secateur.tasks.means import MeanOutcome
from secateur.tasks.rates import Poisson
from secateur.tasks.survival import Survival
from secateur.tree.evidence import Evidence, is_grouped
from secateur.tree.intervals import (
    binomial_interval,
    freedom,
    overdispersed,
    poisson_interval,
    t_interval,
    tweedie_dispersion,
    tweedie_interval,
)
from secateur.tree.leaf_rules import leaf_rules
from secateur.tree.tree import Tree

COLUMNS = (
    *("node", "rule", "prediction", "class", "rows", "weight", "exposure", "events", "observed", "fitted"),
    *("relativity", "lower", "upper", "median", "basis", "heldout_rows", "heldout_exposure", "interval"),
    "also_missing",
)


def leaf_table(tree: Tree, confidence: float = 0.95) -> pd.DataFrame:
    """One row a leaf, left first.

    `rows`, `weight`, `exposure`, `events`, `fitted`, `relativity` and `median` come from the training rows.
    `observed` and its interval, `lower` to `upper`, come from the rows named in `basis`: "held-out", or "training",
    which is optimistic. Training rows stand in where held-out figures would give away fewer rows than a leaf may
    have, and `heldout_rows` is then 0. `interval` names the method, or says why there is none. For classes, the
    figures are shares of `class`: the second of two, or else the leaf's `prediction`. `also_missing` names the
    columns whose missing values come to this leaf by default, beyond what `rule` says.
    """
    if not (is_number(confidence) and 0 < confidence < 1):
        raise InputError(f"confidence cannot be {confidence!r}. Give a number between 0 and 1, such as 0.95.")
    tree.require_rules()
    (outcome, sums), evidence = tree.require_sums(), Evidence.of(tree, float(confidence))
    leaves, heldout = evidence.leaves, np.zeros_like(sums) if tree.heldout is None else tree.heldout
    rules, blanks = zip(*leaf_rules(tree), strict=True)
    table = {
        "node": leaves,
        "rule": rules,
        "also_missing": blanks,
        "rows": sums[leaves, ROWS].astype(np.int64),
        "weight": sums[leaves, WEIGHT],
        "exposure": np.nan,
        "basis": np.where(evidence.held, "held-out", "training"),
        "heldout_rows": np.where(evidence.held, heldout[leaves, ROWS], 0).astype(np.int64),
    }
    if isinstance(outcome, ClassOutcome):
        table |= _shares(tree, outcome, evidence)
    else:
        assert isinstance(outcome, MeanOutcome)
        table |= _means(tree, outcome, evidence)
        if isinstance(outcome.task, Survival) or getattr(outcome.task, "exposure", None):
            table |= {"exposure": sums[leaves, MASS], "heldout_exposure": heldout[leaves, MASS]}
        if isinstance(outcome.task, Survival | Poisson):
            events = sums[leaves, MASS] * sums[leaves, MEAN]
            table["events"] = np.where(np.isclose(events, events.round(), 1e-9, 0), events.round(), events)
    if tree.lifetables is not None:
        table["median"] = [tree.lifetables.median(leaf) for leaf in leaves.tolist()]
    frame = pd.DataFrame({name: table[name] for name in COLUMNS if name in table})
    absent = np.isnan(evidence.worth) | frame["upper"].isna().to_numpy()
    frame.loc[absent, ["lower", "upper"]] = np.nan
    grouped = is_grouped(tree) or tree.provenance.design.copies
    unkept = f"none: this tree does not record how its {'groups' if grouped else 'weights'} vary"
    why = np.where(np.isnan(evidence.worth), unkept, f"none: too few {'groups' if grouped else 'rows'}")
    adjusted = frame["interval"].str.removeprefix("exact ") + (", cluster-robust" if grouped else ", weight-robust")
    method = f"{float(confidence) * 100:.10g}% " + adjusted.where(evidence.is_robust, frame["interval"])
    frame["interval"] = np.where(absent, why, method)
    return frame


def stand_in_note(tree: Tree) -> str:
    """Why a leaf of a tree that has held-out rows shows training figures, as the end of a sentence."""
    return f"the leaf has no held-out row, or its held-out figures could give away fewer than {tree.min_rows:,} rows."


def _shares(tree: Tree, outcome: ClassOutcome, evidence: Evidence) -> dict[str, Any]:
    leaves, count = evidence.leaves, len(outcome.classes)
    stated = np.ones(len(leaves), int) if count == 2 else outcome.decisions(tree.require_sums()[1])[leaves]
    own, weights = np.arange(count) == stated[:, None], evidence.sums[:, FIRST_CLASS:]
    hits, misses = weights[own], (weights * ~own).sum(axis=1)
    share, worth = hits / (hits + misses), evidence.worth
    assumed = share * (1 - share) / ((hits + misses) * worth)
    worth = worth / evidence.widening(assumed, np.minimum(hits, misses) * worth, stated if count > 2 else 0)
    lower, upper = binomial_interval(hits * worth, misses * worth, evidence.tail)
    if outcome.priors is not None and count > 1:
        totals = evidence.totals[:, FIRST_CLASS:]
        factors = outcome.priors / np.where(totals > 0, totals, 1)
        weights, others = weights * factors, factors[~own].reshape(len(leaves), -1) / factors[own][:, None]
        # Priors scale the odds. How the other classes mix is not known, so each end takes its worst case.
        lower = lower / (lower + (1 - lower) * others.max(axis=1))
        upper = upper / (upper + (1 - upper) * others.min(axis=1))
    fitted = tree.probabilities[leaves, stated]
    return {
        "prediction": tree.predictions[leaves],
        "class": [outcome.classes[place] for place in stated],
        "observed": weights[own] / weights.sum(axis=1),
        "fitted": fitted,
        "relativity": fitted / np.where(tree.probabilities[0] > 0, tree.probabilities[0], np.nan)[stated],
        "lower": lower,
        "upper": upper,
        "interval": "exact binomial",
    }


def _means(tree: Tree, outcome: MeanOutcome, evidence: Evidence) -> dict[str, Any]:
    def figures(sums: Floats) -> tuple[Floats, Floats, Floats, Floats]:
        mass, deviance, count = (sums[:, field] * evidence.worth for field in (MASS, DEVIANCE, WEIGHT))
        return sums[:, MEAN] + outcome.offset, mass, deviance, count

    (mean, mass, deviance, count), power, tail = figures(evidence.sums), outcome.power, evidence.tail
    method: Any
    if power == 0:
        squares = deviance / mass
        method, (lower, upper) = (
            "t",
            t_interval(mean, squares * evidence.widening(squares / freedom(count)), count, tail),
        )
    elif isinstance(outcome.task, Poisson | Survival):
        # A sandwich variance already takes in any overdispersion, and one row has at most one death.
        spread = overdispersed(deviance, count) & ~evidence.is_robust & isinstance(outcome.task, Poisson)
        dispersion = np.where(spread, tweedie_dispersion(mean, mass, deviance, count, 1.0), 1.0)
        exposure = mass / (dispersion * evidence.widening(mean / mass, mean * mass))
        method = np.where(spread, "quasi-Poisson", "exact Poisson")
        lower, upper = poisson_interval(mean * exposure, exposure, tail)
    else:
        # A leaf without a claim shows no dispersion of its own, and takes that of all the rows.
        sums = np.where(mean[:, None] > 0, evidence.sums, evidence.totals)
        dispersion = tweedie_dispersion(*figures(sums), power)
        claims = np.inf if power == 2 else mass * mean ** (2 - power) / np.where(dispersion > 0, dispersion, np.inf)
        dispersion = dispersion * evidence.widening(dispersion * mean**power / mass, claims)
        method = "gamma deviance" if power == 2 else "Tweedie deviance"
        lower, upper = tweedie_interval(mean, mass, dispersion, count, power, tail)
    fitted = tree.predictions[evidence.leaves]
    relativity = fitted / (tree.predictions[0] or np.nan)
    return {
        "observed": mean,
        "fitted": fitted,
        "relativity": relativity,
        "lower": lower,
        "upper": upper,
        "interval": method,
    }
