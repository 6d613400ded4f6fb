"""Choosing a subtree and a cut on its leaves' probabilities, for targets on error rates.

The training rows fix the candidates and their shares of the chance of failure. The proofs are in docs/proofs.md.
"""

from dataclasses import dataclass, replace
from itertools import count
from typing import NamedTuple

import numpy as np

from secateur.kernels.jit import Floats, Ints
from secateur.kernels.sums import FIRST_CLASS
from secateur.pruning.path import PruningPath
from secateur.selection import bounds
from secateur.selection.guarantees import budget_shares, training_units
from secateur.selection.settings import RATES, Holdout
from secateur.tasks.base import Cut, ErrorRates, Response

MOST_SUBTREES = 3  # that the default budget tests
ALL_SIZES = 24  # up to so many leaves every subtree is considered for that, and beyond it those on the grid
OPTIMISM = 1.5  # the rows of each class by which a leaf is taken to look purer in training than it is
LEAF_PRICE = 0.003  # what a further leaf must gain in the rate that has no target
# Parts of a subtree's share. The tests of the targets get the rest.
RATE_PART = 0.02  # for each rate's bounds at all cuts together
RISK_PART = 0.04  # for the same of the risk
TARGET_RISK_PART = 0.3  # in its place, if the risk has a target
DIVISIONS = ((0.5, 0.5), (0.85, 0.15), (0.15, 0.85))  # of the tests' part, between two targets


class Mistakes(NamedTuple):
    """The false negatives, or the false positives, of several rules."""

    wrong: Floats  # [classes, rules]
    rows: Floats  # of each of those classes
    priors: Floats | None

    @staticmethod
    def both(wrong: Floats, rows: Floats, errors: ErrorRates) -> list["Mistakes"]:
        """Those of each of RATES, from the figures of all classes."""
        is_positive = np.arange(len(rows)) == errors.positive
        return [
            Mistakes(wrong[among], rows[among], None if errors.priors is None else errors.priors[among])
            for among in (is_positive, ~is_positive)
        ]

    def upper(self, eta: Floats | float) -> Floats:
        """Each rule's bound on its true rate."""
        if self.priors is None or not len(self.priors):
            return bounds.clopper_pearson(self.wrong.sum(axis=0), self.rows.sum(), eta)
        # Under priors the sample's mix of classes is not the population's, so each class has a bound of its own.
        by_class = bounds.clopper_pearson(self.wrong, self.rows[:, None], eta / len(self.priors))
        weighted: Floats = np.minimum(self.priors / self.priors.sum() @ by_class, 1)
        return weighted

    @property
    def rates(self) -> Floats:
        """Each rule's observed rate; 0 where there are no rows."""
        mix = self.rows if self.priors is None else self.priors
        rates: Floats = mix / (mix.sum() or 1) @ (self.wrong / np.where(self.rows > 0, self.rows, 1)[:, None])
        return rates


@dataclass(frozen=True, eq=False)
class Ranking:
    """A subtree's leaves by their probability of the positive class. Cut i lies above the probability `levels[i]`.

    Every cut has leaves on both sides, so no rule gives one answer to all rows.
    """

    step: int
    leaves: Ints
    levels: Floats  # the distinct probabilities, rising
    ranks: Ints  # each leaf's place among them

    @staticmethod
    def of(path: PruningPath, step: int, probabilities: Floats) -> "Ranking":
        """That of one subtree, given every node's probability."""
        exists = np.append(True, path.first_step[path.maximal.parent[1:]] > step)
        leaves = np.flatnonzero(exists & (path.first_step <= step))
        # Shares that differ only by rounding error are one level.
        levels, ranks = np.unique(probabilities[leaves].round(12), return_inverse=True)
        return Ranking(step, leaves, levels, ranks)

    @property
    def n_cuts(self) -> int:
        """How many cuts give different rules."""
        return len(self.levels) - 1

    def threshold(self, index: int) -> float:
        """A number of few digits that lies well between the levels on either side of a cut."""
        low, high = self.levels[index : index + 2].tolist()
        rounded = (float(f"{(low + high) / 2:.{digits}g}") for digits in count(1))
        return next(value for value in rounded if abs(2 * value - low - high) < 0.8 * (high - low))

    def below(self, by_node: Floats) -> Floats:
        """For each cut, and last for all leaves, the total of a figure over the leaves below the cut."""
        return np.bincount(self.ranks, by_node[self.leaves], len(self.levels)).cumsum()

    def mistakes(self, counts: Floats, errors: ErrorRates) -> list[Mistakes]:
        """Those of each of RATES at every cut, from the rows [nodes, classes]."""
        below = np.array([self.below(column) for column in counts.T])
        wrong = below[:, -1:] - below[:, :-1]
        wrong[errors.positive] = below[errors.positive, :-1]
        return Mistakes.both(wrong, below[:, -1], errors)


class Contender(NamedTuple):
    """A subtree that is to be tested."""

    ranking: Ranking
    division: tuple[float, float]  # of the tests' part between RATES
    promise: float  # by the training rows


class Candidate(NamedTuple):
    """A subtree with a cut, and what the held-out rows show of it."""

    step: int
    cut: Cut
    bounds: dict[str, float]  # on each of RATES
    excess: float  # the most by which a test missed its target; 0 if all passed
    risk_eta: float  # the chance of failure that is left for the bound on its risk
    preference: tuple[float, float]  # less is better


class CutSearch:
    """The subtrees and cuts that may be certified for a request. `n` counts the held-out units."""

    def __init__(self, path: PruningPath, request: Holdout, errors: ErrorRates, n: float) -> None:
        self._path = path
        self._request = request
        self._errors = errors
        self._n = n
        self._rows_trained = training_units(path)
        self._targets = [request.targets.get(name) for name in RATES]
        self._delta = 1 - request.confidence
        self._risk_part = RISK_PART if request.max_risk is None else TARGET_RISK_PART
        self._test_part = 1 - self._risk_part - 2 * RATE_PART
        self._outcome, self._sums = path.maximal.require_sums()
        self.contenders = self._plan()  # each with its share

    def _plan(self) -> list[tuple[Contender, float]]:
        path = self._path
        by_training = self._request.budget in (None, "training")
        if by_training:
            shares = bounds.budget("grid", path.n_leaves) + (path.n_leaves <= ALL_SIZES)
        else:
            shares = budget_shares(path, self._request)
        probabilities = self._outcome.probabilities(self._sums)[:, self._errors.positive]
        rankings = (Ranking.of(path, int(step), probabilities) for step in np.flatnonzero(shares)[::-1])
        contenders = [self._forecast(ranking) for ranking in rankings if ranking.n_cuts]
        if not by_training:
            total = sum(shares[contender.ranking.step] for contender in contenders)
            return [(contender, shares[contender.ranking.step] / total) for contender in contenders]
        kept = self._most_promising(contenders) if contenders else []
        return [(contender, 1 / len(kept)) for contender in kept]

    def _forecast(self, ranking: Ranking) -> Contender:
        """How a subtree's best cut should fare. This steers the budget, and no guarantee rests on it."""
        from scipy.special import log_ndtr, ndtri

        counts = self._sums[:, FIRST_CLASS:]
        mean_weight = counts[0].sum() / self._rows_trained
        trained = ranking.mistakes(counts / mean_weight + OPTIMISM * (counts[0] > 0), self._errors)
        both = None not in self._targets
        contenders = []
        for division in DIVISIONS if both else ((1.0, 1.0),):
            log_power = np.zeros(ranking.n_cuts)
            for mistakes, target, part in zip(trained, self._targets, division, strict=True):
                if target is None:
                    log_power += np.log1p(-np.minimum(mistakes.rates, 1 - 1e-9))
                    continue
                # On the arcsine scale a rate's standard error depends on the rows alone.
                rows = max(mistakes.rows.sum(), 1)
                held = rows * self._n / self._rows_trained
                slack = 2 * (np.arcsin(np.sqrt(target)) - np.arcsin(np.sqrt(np.minimum(mistakes.rates, 1))))
                needed = -ndtri(self._delta * self._test_part * part) / np.sqrt(held)
                log_power += log_ndtr((slack - needed) / np.sqrt(1 / held + 1 / rows))
            contenders.append(Contender(ranking, division, float(log_power.max())))
        return max(contenders, key=lambda contender: contender.promise)

    def _most_promising(self, contenders: list[Contender]) -> list[Contender]:
        """A few of these, which come smallest first: from the first that promises nearly the most, to the best."""
        records = [contenders[0]]
        for contender in contenders[1:]:
            if contender.promise > records[-1].promise + 0.01:
                records.append(contender)
        best = records[-1]
        records = [contender for contender in records if contender.promise > best.promise - np.log(4)]
        # With few events, a divided budget would fail even a rule that misses none.
        most = MOST_SUBTREES
        totals = self._sums[0, FIRST_CLASS:]
        positives = totals[self._errors.positive] / totals.sum()
        for target, share, part in zip(self._targets, (positives, 1 - positives), best.division, strict=True):
            if target is not None:
                faultless = (1 - target) ** (0.9 * share * self._n)
                while most > 1 and faultless * most > self._delta * self._test_part * part:
                    most -= 1
        places = np.linspace(len(records) - 1, 0, min(most, len(records))).round().astype(int)
        return [records[place] for place in places]

    def test_levels(self) -> list[float]:
        """For each of RATES, the greatest chance of failure that any subtree's test is allowed."""
        levels = [np.multiply(contender.division, share) for contender, share in self.contenders]
        return list((self._delta * self._test_part * np.max(levels, axis=0)).tolist())

    def candidates(self, held: Floats) -> list[Candidate]:
        """Each subtree at its best cut on rows with the sums `held` by node. The best comes first."""
        losses = None if self._request.max_risk is None else self._losses(held)
        found = [self._tested(contender, share, held[:, FIRST_CLASS:], losses) for contender, share in self.contenders]
        return sorted(found, key=lambda candidate: (candidate.excess, candidate.preference))

    def _losses(self, held: Floats) -> list[Floats]:
        """Each node's held-out loss if it is below the cut, and if it is above."""
        losses = []
        for threshold in (np.inf, 0.0):
            outcome = self._outcome.with_cut(Cut(self._errors.positive, threshold))
            no_rows = Response(np.empty(0), np.empty(0))
            scored, predictions = outcome.scoring(self._path.maximal.parent, self._sums, np.empty(0, np.int32), no_rows)
            costs = outcome.in_population(scored, held[0]).costs
            losses.append((held[:, FIRST_CLASS:] * costs.T[predictions.astype(np.intp)]).sum(axis=1))
        return losses

    def _tested(self, contender: Contender, share: float, counts: Floats, losses: list[Floats] | None) -> Candidate:
        ranking = contender.ranking
        delta = self._delta * share
        excess = np.full(ranking.n_cuts, -np.inf)
        untargeted = None
        stated = []
        all_mistakes = ranking.mistakes(counts, self._errors)
        for mistakes, target, part in zip(all_mistakes, self._targets, contender.division, strict=True):
            upper = mistakes.upper(delta * RATE_PART / ranking.n_cuts)
            if target is None:
                untargeted = mistakes.rates
            else:
                # The rate is monotone in the cut, so all cuts are tested at one level. A pass shows only that the
                # target is met: the test's own bound does not hold at a cut that was picked by it.
                tested = mistakes.upper(delta * self._test_part * part)
                upper = np.where(tested <= target, np.minimum(upper, target), upper)
                excess = np.maximum(excess, tested - target)
            stated.append(upper)

        merit = excess if untargeted is None else untargeted
        if losses is not None:
            merit = (ranking.below(losses[0]) - ranking.below(losses[1]))[:-1]
        excess = np.maximum(excess, 0)
        index = int(np.lexsort((merit, excess))[0])
        size = len(ranking.leaves)
        return Candidate(
            step=ranking.step,
            cut=Cut(self._errors.positive, ranking.threshold(index)),
            bounds={name: float(upper[index]) for name, upper in zip(RATES, stated, strict=True)},
            excess=float(excess[index]),
            risk_eta=delta * self._risk_part / ranking.n_cuts,
            preference=(0.0 if untargeted is None else float(untargeted[index]) + LEAF_PRICE * size, size),
        )


def at_cut(path: PruningPath, cut: Cut) -> PruningPath:
    """The path with every subtree predicting by one cut. It is for scoring, and is never handed out."""
    return replace(path, maximal=path.maximal.with_cut(cut))
