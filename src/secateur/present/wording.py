"""The names that pictures, tables and pages all give to the parts of a fit."""

import numpy as np

from secateur.fitted import Fit
from secateur.kernels.jit import Floats
from secateur.measure.tree import Tree


def upper_first(text: str) -> str:
    """Our own phrase with a capital, and the rest of it untouched."""
    return text[:1].upper() + text[1:]


def percent(share: float) -> str:
    """A confidence level, never rounded up to a round one."""
    return f"{100 * share:.10g}%" if round(share, 6) == share else f"{int(share * 1e6) / 1e4:g}%"


def format_evenly(values: Floats, alike: Floats, digits: int = 4) -> list[str]:
    """Figures to one number of decimals, which gives a typical one of those `alike` about so many digits."""
    typical = float(np.median(np.abs(alike)))
    if not 1e-5 <= typical < 1e15:
        return [f"{value:.{digits}g}" for value in values]
    decimals = max(digits - 1 - int(np.floor(np.log10(2 * typical))), 0)
    return [f"{value:.2g}" if 0 < abs(value) < 10.0 ** (1 - decimals) else f"{value:,.{decimals}f}" for value in values]


def risk_unit(tree: Tree) -> str:
    """What a risk is counted in."""
    return "risk" if tree.outcome is None else tree.outcome.wording.risk_unit


def loss_name(fit: Fit) -> str:
    """What the training and held-out losses are. A cap applies only to the rows behind a certificate."""
    outcome = fit.path.maximal.require_sums()[0]
    capped = fit.selection is not None and fit.selection.capped
    return outcome.wording.loss + (f" (held out: capped at {outcome.cap:.4g})" if capped else "")


def was_selected(fit: Fit) -> bool:
    """Whether the fit's tree is the one that its held-out losses are recorded as choosing."""
    return fit.selection is not None and fit.selection.step == fit.step


def role(fit: Fit) -> str:
    """What the fit's own tree is called beside the other subtrees."""
    if fit.assessment is not None:
        return "Certified" if fit.assessment.certified else "Closest, not certified"
    return "Chosen" if was_selected(fit) else "This tree" if fit.step is not None else "This tree, off the path"


def shorten(text: str, letters: int) -> str:
    """Text cut, with an ellipsis, to at most so many letters."""
    return text if len(text) <= letters else text[: letters - 1] + "…"
