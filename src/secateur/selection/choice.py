"""The rules that choose a subtree from the held-out losses of a whole path.

The root stands for the last subtree. Where splits were given, that is those splits alone.
"""

from typing import NamedTuple

import numpy as np

from secateur.kernels.jit import Flags, Floats, Ints
from secateur.measure.tree import Tree
from secateur.notes import Note
from secateur.selection.losses import PathLosses

# The rule "near" gives up no more than this share of the least loss, nor than this share of the gain over the root.
NEAR_LOSS = 0.03
NEAR_GAIN = 0.05
SIGNAL_ERRORS = 2.0  # paired standard errors by which the best subtree must beat the root
READABLE_SIZES = (8, 16)


class Curve(NamedTuple):
    """Each subtree's mean held-out loss, its standard error, and that of its difference from the root's loss."""

    loss: Floats
    error: Floats
    paired_error: Floats
    rows: int

    @staticmethod
    def of(losses: PathLosses, rule: str, confirmed: bool) -> "Curve":
        """The curve that a rule needs.

        The paired errors take a second pass. They are left at 0, which asks only for some gain over the root, if the
        first split is `confirmed` and so the signal is known to be real.
        """
        sums = losses.sums()
        loss, error = sums.loss_and_error()
        paired_error = np.zeros(len(loss))
        if rule == "near" and not confirmed:
            paired_error = losses.sums(against=len(loss) - 1).mean_and_error()[1]
        return Curve(loss, error, paired_error, sums.rows)


def signal_confirmed(tree: Tree) -> bool:
    """Whether a first split of the data's own is confirmed: the root's, or one just below the given splits."""
    given = tree.structure.given
    return bool(tree.confirmed[0] if given is None else tree.confirmed[tree.structure.kept_by(given) & ~given].any())


def smallest_within(losses: Floats, allowance: float = 0.0) -> int:
    """The smallest subtree whose loss is the least, or within an `allowance` of it. Rounding breaks no tie."""
    finite = losses[np.isfinite(losses)]
    limit = (finite.min() + allowance) * (1 + 1e-10) + 1e-14 * finite.max()
    return int(np.flatnonzero(losses <= limit)[-1])


def choose(curve: Curve, rule: str, allowed: Flags | None = None, root_bias: float = 0.0) -> int:
    """The subtree that "min", "1se" or "near" picks, among those `allowed`.

    Each takes the smallest subtree under some limit, so no smaller one does as well. `root_bias` is the part of
    the root's loss that is no evidence of a signal.
    """
    loss = curve.loss if allowed is None else np.where(allowed, curve.loss, np.inf)
    best = smallest_within(loss)
    if rule == "min":
        return best
    if rule == "1se":
        return smallest_within(loss, float(curve.error[best]))
    gain = float(curve.loss[-1] - loss[best])
    if gain - root_bias <= SIGNAL_ERRORS * curve.paired_error[best]:
        return int(np.flatnonzero(np.isfinite(loss))[-1])
    return smallest_within(loss, min(NEAR_LOSS * float(loss[best]), NEAR_GAIN * gain))


def trade_offs(loss: Floats, n_leaves: Ints, step: int) -> tuple[Note, ...]:
    """What the chosen subtree gave up and, if it is too large to read, what small ones would keep.

    The figures are rounded here, because some of the losses behind them may have to be withheld.
    """
    best = smallest_within(loss)
    gain = float(loss[-1] - loss[best])
    if step == len(loss) - 1 or not 0 < gain < np.inf:
        return ()

    def kept(subtree: int) -> float:
        return round(float(loss[-1] - loss[subtree]) / gain, 2)

    notes = []
    if step > best and loss[best] > 0:
        excess = round(float(loss[step] / loss[best]) - 1, 2)
        notes.append(Note("gave_up", best=int(n_leaves[best]), excess=excess, kept=kept(step)))
    if n_leaves[step] > max(READABLE_SIZES):
        within = {int(np.argmax(n_leaves <= size)) for size in READABLE_SIZES if size >= n_leaves[-1]}
        small = sorted(within - {len(loss) - 1}, reverse=True)
        over = {"given": True} if n_leaves[-1] > 1 else {}
        if small:
            notes.append(Note("readable", sizes=tuple(n_leaves[small].tolist()), kept=tuple(map(kept, small)), **over))
    return tuple(notes)
