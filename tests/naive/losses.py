"""Losses as a rows x subtrees matrix, from each subtree's own predictions, and certificates worked out from it."""

import math
from dataclasses import replace

import numpy as np
from scipy import optimize, special, stats

import secateur as sc


def deviance(y, mean, power):
    if power == 0:
        return (y - mean) ** 2
    if power == 1:
        return 2 * (special.xlogy(y, y / mean) - y + mean)
    if power == 2:
        return 2 * (np.log(mean / y) + y / mean - 1)
    first = y ** (2 - power) / ((1 - power) * (2 - power))
    return 2 * (first - y * mean ** (1 - power) / (1 - power) + mean ** (2 - power) / (2 - power))


def is_for_probabilities(tree):
    return tree.outcome.pruned_on != "error"


def row_losses(tree, frame):
    """One tree's loss on each row, capped but not weighted."""
    outcome = tree.outcome
    task = outcome.task
    y = frame[task.columns[0]].to_numpy()
    if isinstance(task, sc.Classification):
        if is_for_probabilities(tree):
            squares = (tree.predict_proba(frame) - (y[:, None] == np.array(tree.classes))) ** 2
            return squares[:, 1] if len(tree.classes) == 2 else squares.sum(axis=1)
        predicted = tree.predict(frame)
        losses = (predicted != y).astype(float)
        for (actual, guess), cost in (task.costs or {}).items():
            losses[(y == actual) & (predicted == guess)] = cost
        return losses
    if isinstance(task, sc.Survival):
        time, last = frame[task.time].to_numpy(), outcome.knots[-1]
        exposure = np.where(
            time > last, outcome.hazards[-1] * time / last, np.interp(time, outcome.knots, outcome.hazards)
        )
    else:
        exposure = frame[task.exposure].to_numpy() if getattr(task, "exposure", None) else 1.0
    power = 0 if isinstance(task, sc.Regression) else getattr(task, "power", 1)
    return np.minimum(exposure * deviance(y / exposure, tree.predict(frame), power), outcome.cap or np.inf)


def loss_matrix(path, frame):
    return np.column_stack([row_losses(path[step], frame) for step in range(len(path))])


def largest_loss(tree, actual=None):
    """The most that a row can lose, or a row of one class."""
    task = tree.outcome.task
    if not isinstance(task, sc.Classification):
        low, high = getattr(task, "bounds", None) or (0, np.inf)
        return min((high - low) ** 2, tree.outcome.cap or np.inf)
    if is_for_probabilities(tree):
        return 1.0 if len(tree.classes) == 2 else 2.0
    rows = tree.classes if actual is None else [actual]
    return max((task.costs or {}).get((a, b), 1) for a in rows for b in tree.classes if a != b)


def unit_terms(path, frame, design):
    """The independent units x subtrees matrix, the most that an entry can be, and each unit's importance."""
    kind, task = design.get("weight_kind"), path.maximal.outcome.task
    if kind == "frequency":
        frame = frame.loc[frame.index.repeat(frame[design["weights"]])]
    terms, reach = loss_matrix(path, frame), largest_loss(path.maximal)
    if getattr(task, "priors", None):
        y = frame[task.target].to_numpy()
        factors = {label: prior / np.mean(y == label) for label, prior in task.priors.items()}
        terms = terms * np.array([factors[label] for label in y])[:, None]
        reach = max(factor * largest_loss(path.maximal, label) for label, factor in factors.items())
    if "groups" in design:
        groups = frame[design["groups"]].to_numpy()
        terms = np.array([terms[groups == group].mean(axis=0) for group in np.unique(groups)])
    if kind == "importance":
        importance = frame[design["weights"]].to_numpy()
        return terms * importance[:, None], reach * design["weight_cap"], importance
    return terms, reach, np.ones(len(terms))


def binomial_upper(errors, n, eta):
    return 1.0 if errors == n else stats.beta.isf(eta, errors + 1, n - errors)


def chernoff_upper(mean, n, eta):
    def excess(rate):
        return n * stats.entropy([mean, 1 - mean], [rate, 1 - rate]) + math.log(eta)

    return optimize.brentq(excess, mean, 1 - 1e-15, xtol=1e-15) if mean < 1 and excess(1 - 1e-15) > 0 else 1.0


def bernstein_upper(values, centre, scale, eta):
    n, variation = len(values), (((values - centre) / scale) ** 2).sum()
    odds = 8 / 2 ** np.arange(math.ceil(math.log2(n) / 2) + 2)
    lam = odds / (1 + odds)
    psi = np.log(1 + odds) - lam
    slack = optimize.brentq(lambda t: special.logsumexp(lam * t - psi * variation, b=eta / len(odds)), 0, 1e7)
    return values.mean() + scale * slack / n


def grid_shares(leaves):
    kept = [leaves[-1]]
    for size in leaves[::-1]:
        if size >= 1.25 * kept[-1]:
            kept.append(size)
    return np.isin(leaves, kept) / len(kept)


def tight_bounds(path, training, frame, design, shares, delta=0.05, claims=2):
    """Every subtree's validation risk, and the bounds on risk and regret of those with a share (otherwise NaN)."""
    task, kind = path.maximal.outcome.task, design.get("weight_kind")
    terms, reach, importance = unit_terms(path, frame, design)
    n, divisor = len(terms), 1.0
    if kind == "importance":
        cap = design["weight_cap"]
        divisor, delta = cap * (1 - chernoff_upper(1 - importance.mean() / cap, n, 0.1 * delta)), 0.9 * delta
    discrete = (
        isinstance(task, sc.Classification)
        and not is_for_probabilities(path.maximal)
        and kind != "importance"
        and "groups" not in design
    )
    binomial = discrete and not task.costs and not task.priors

    def pair(differences, eta):
        if not binomial:
            return bernstein_upper(differences, 0, reach, eta)
        differing, worse = (differences != 0).sum(), (differences > 0).sum()
        return binomial_upper(differing, n, 0.2 * eta) * max(0, 2 * binomial_upper(worse, differing, 0.8 * eta) - 1)

    risks, regrets = np.full((2, len(path)), np.nan)
    for step in np.flatnonzero(shares):
        own, eta = terms[:, step], delta * shares[step] / claims
        if binomial:
            risks[step] = binomial_upper(own.sum(), n, eta)
        elif discrete:
            risks[step] = reach * chernoff_upper(own.mean() / reach, n, eta)
        else:
            centre = min(training_mean(path[step], training, design), reach / 2)
            risks[step] = bernstein_upper(own, centre, reach - centre, eta)
        regrets[step] = max([0, *(pair(own - terms[:, other], eta) for other in range(len(path)) if other != step)])
    limited = np.minimum(np.array([risks, regrets]) / divisor, largest_loss(path.maximal))
    return terms.sum(axis=0) / importance.sum(), *limited


def training_mean(tree, training, design):
    """The mean term on the training rows, with no cap: the centre of the Bernstein bound."""
    task = tree.outcome.task
    if not isinstance(task, sc.Classification):
        tree = replace(tree, outcome=replace(tree.outcome, cap=None))
    losses = row_losses(tree, training)
    weights = training[design["weights"]].to_numpy(float) if "weights" in design else np.ones(len(training))
    if design.get("weight_kind") == "importance":
        return np.mean(weights * losses)
    return np.average(losses, weights=under_priors(task, training, weights))


def under_priors(task, frame, weights):
    """Weights rescaled so that each class has its declared share, if shares were declared."""
    weights = np.array(weights, float)
    for label, prior in (getattr(task, "priors", None) or {}).items():
        own = (frame[task.target] == label).to_numpy()
        weights[own] *= prior / weights[own].sum()
    return weights
