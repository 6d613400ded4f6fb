"""Gaffke's bound on risk, regret and gain. The proofs are in docs/proofs.md.

The bound needs the whole law of a loss, which takes a pass over the rows. So every subtree and every rival first gets
a loose bound from two sums, and the tight one is worked out only where it can change what is stated.
"""

import numpy as np

from secateur.inference.gaffke import binned_upper, gaffke_upper, moment_upper
from secateur.kernels.jit import Floats, Ints
from secateur.selection import bounds
from secateur.selection.blocks import Blocks
from secateur.selection.guarantees import DENOMINATOR_SHARE, Measured

MOST_RIVALS = 64  # that get the tight bound
FEWEST_RIVALS = 16  # that may, however many units there are
RIVAL_UNITS = 100_000  # between those limits, the units that the passes for one regret may read in all
LOOSE_SHARE = 0.1  # under priors, of a claim's chance of failure: the loose bound is then a separate event
# A search for targets takes the tight margin to be at least this share of the loose one. After so many tries it takes
# the share last seen instead. This steers the search only; what is stated is always worked out in full.
LEAST_TIGHTENING = 0.5
PATIENCE = 16


class TightGuarantees:
    """Of a subtree's share, risk and each of the `rates` get one part, and regret and gain half a part each."""

    def __init__(self, measured: Measured, shares: Floats, confidence: float, rates: int) -> None:
        self._measured = measured
        self.confidence = float(confidence)
        self._blocks = Blocks.of(measured)
        self.inequality = "Gaffke's bound"
        if measured.has_priors:
            self.inequality = "empirical Bernstein bounds"
            if self._blocks is not None:
                self.inequality = "Gaffke's bound on blocks of rows, and empirical Bernstein bounds"
        self._risks: dict[int, float] = {}
        self._regrets: dict[int, float] = {}
        self._rivals: dict[int, int] = {}
        self._tightening = {"risk": LEAST_TIGHTENING, "regret": LEAST_TIGHTENING}

        delta = 1 - self.confidence
        self._least_weight = self._most_weight = 1.0
        if (cap := measured.design.weight_cap) is not None:
            tail = DENOMINATOR_SHARE * delta / 2
            mean = measured.mean_weight
            variance = measured.mean_squared_weight - mean**2
            self._least_weight = -float(moment_upper(-mean, variance, measured.n, 0.0, tail))
            self._most_weight = float(moment_upper(mean, variance, measured.n, cap, tail))
            delta *= 1 - DENOMINATOR_SHARE
        self.eta = delta * shares / (2 + rates)

        steps = np.flatnonzero(shares)
        totals, _, squares = measured.sums[:, steps]
        if measured.kind == "errors":
            upper = bounds.clopper_pearson(np.clip(totals, 0, measured.n), measured.n, self.eta[steps])
        elif measured.has_priors:
            upper = measured.classical_upper(steps, self._loose_eta(self.eta[steps]))
        else:
            upper = self._loose(totals, squares, self.eta[steps])
        self.risk_bounds = np.full(len(shares), np.nan)
        self.risk_bounds[steps] = measured.per_unit_weight(upper, self._least_weight)
        self.ranking = np.where(shares > 0, measured.risks, np.inf)

    def risk_bound(self, step: int) -> float:
        measured = self._measured
        loose = float(self.risk_bounds[step])
        if measured.kind == "errors":
            return loose
        if step not in self._risks:
            total, _, squares = measured.sums[:, step]
            upper = self._tight(step, None, total, squares, self.eta[step])
            self._risks[step] = min(loose, float(measured.per_unit_weight(upper, self._least_weight)))
            if len(self._risks) >= PATIENCE:
                self._learn("risk", measured.risks[step], self._risks[step], loose)
        return self._risks[step]

    def risk_floors(self, steps: Ints) -> Floats:
        loose: Floats = self.risk_bounds[steps]
        if self._measured.kind == "errors":
            return loose
        observed = self._measured.risks[steps]
        return np.minimum(loose, observed + self._tightening["risk"] * (loose - observed))

    def regret_bound(self, step: int) -> float:
        if step in self._regrets:
            return self._regrets[step]
        measured = self._measured
        eta = self.eta[step] / 2
        others, _, squares = measured.losses.sums(step).by_subtree
        loose = self._loose(-others, squares, eta)
        loose[step] = 0.0
        order = np.argsort(-loose, kind="stable")
        self._rivals[step] = first = int(order[0])
        counted = measured.kind == "errors"
        if counted:  # rivals with the same counts have the same bound
            order = order[np.append(True, np.diff(loose[order]) != 0)]
        most = MOST_RIVALS if counted else int(np.clip(RIVAL_UNITS / measured.n, FEWEST_RIVALS, MOST_RIVALS))
        worst = 0.0
        for tried, rival in enumerate(order):
            if loose[rival] <= worst:
                break
            if tried == most:
                worst = loose[rival]  # which covers this rival and all that remain
                break
            tight = self._tight(step, rival, -others[rival], squares[rival], eta, enough=worst)
            worst = max(worst, min(loose[rival], tight))
        self._regrets[step] = float(measured.per_unit_weight(worst, self._least_weight))
        if len(self._regrets) >= PATIENCE:
            self._learn("regret", -others[first] / measured.n, worst, loose[first])
        return self._regrets[step]

    def regret_floors(self, steps: Ints, tried: int) -> Floats:
        measured = self._measured
        rival = self._rivals[tried]
        excess, _, squares = measured.losses.sums(rival).by_subtree[:, steps]
        observed = excess / measured.n
        margins = self._loose(excess, squares, self.eta[steps] / 2) - observed
        floors = measured.per_unit_weight(observed + self._tightening["regret"] * margins, self._least_weight)
        return np.where(steps == rival, 0.0, floors)

    def gain_bound(self, step: int) -> float:
        measured = self._measured
        root = len(measured.path) - 1
        if step == root:
            return 0.0
        eta = self.eta[step] / 2
        excess, _, squares = measured.losses.sums(root).by_subtree[:, step]
        upper = min(float(self._loose(excess, squares, eta)), self._tight(step, root, excess, squares, eta))
        if upper < 0:
            return min(-upper / self._most_weight, measured.ceiling)
        return -float(measured.per_unit_weight(upper, self._least_weight))

    def _learn(self, claim: str, observed: float, tight: float, loose: float) -> None:
        if loose > observed:
            self._tightening[claim] = (tight - observed) / (loose - observed)

    def _loose_eta(self, eta: Floats) -> Floats:
        return eta if self._blocks is None else LOOSE_SHARE * eta

    def _loose(self, totals: Floats, squares: Floats, eta: Floats) -> Floats:
        """Bounds on the means of terms with these sums and sums of squares."""
        n = self._measured.n
        reach = self._measured.reach
        if self._measured.has_priors:
            return bounds.bernstein_pair(totals, squares, n, self._loose_eta(eta), reach)
        return moment_upper(totals / n, squares / n - (totals / n) ** 2, n, reach, eta)

    def _tight(
        self, step: int, rival: int | None, total: float, squares: float, eta: float, enough: float = -np.inf
    ) -> float:
        """Gaffke's bound on the mean of a subtree's loss less any rival's, whose sum and sum of squares are given.

        A bound that is under `enough` need not be the least.
        """
        measured = self._measured
        n = measured.n
        if self._blocks is not None:
            values = self._blocks.deal(measured.losses.tallies(step, rival))
            return gaffke_upper(values, 1, self._blocks.ceiling, (1 - LOOSE_SHARE) * eta)
        if measured.has_priors:
            return np.inf
        if measured.kind == "errors":
            counts = np.rint([(squares - total) / 2, n - squares, (squares + total) / 2])
            return gaffke_upper([-1, 0, 1], counts, 1, eta)
        mean = total / n
        spread = np.sqrt(max(squares / n - mean**2, 0)) or measured.reach
        return binned_upper(measured.losses.binned(step, rival, mean, spread), mean, measured.reach, eta, enough)
