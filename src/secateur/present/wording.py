"""The names that pictures, tables and pages all give to the parts of a fit."""

import textwrap

from secateur.fitted import Fit
from secateur.formatting import format_round, plain
from secateur.measure.tree import Tree

WIDTH = 100


def upper_first(text: str) -> str:
    """Our own phrase with a capital, and the rest of it untouched."""
    return text[:1].upper() + text[1:]


def risk_unit(tree: Tree) -> str:
    """What a risk is counted in."""
    return plain(tree.structure.risk_name or "risk") if tree.outcome is None else tree.outcome.wording.risk_unit


def alpha_unit(tree: Tree) -> str:
    """What an alpha is counted in."""
    unnamed = tree.outcome is None and tree.structure.risk_name is None
    return f"{'units of risk' if unnamed else risk_unit(tree)} per leaf"


def loss_name(fit: Fit) -> str:
    """What the training and held-out losses are. A cap applies only to the rows behind a certificate."""
    outcome = fit.path.maximal.require_sums()[0]
    cap = outcome.cap if fit.selection is not None and fit.selection.capped else None
    return outcome.wording.loss + ("" if cap is None else f" (held out: capped at {format_round(cap)})")


def was_selected(fit: Fit) -> bool:
    """Whether the fit's tree is the one that its held-out losses are recorded as choosing."""
    return fit.selection is not None and fit.selection.step == fit.step


def role(fit: Fit) -> str:
    """What the fit's own tree is called beside the other subtrees."""
    if fit.assessment is not None and fit.assessment.targets:
        return "Certified" if fit.assessment.certified else "Closest, not certified"
    return "Chosen" if was_selected(fit) else "This tree" if fit.step is not None else "This tree, off the path"


def shorten(text: str, letters: int) -> str:
    """Text cut, with an ellipsis, to at most so many letters."""
    return text if len(text) <= letters else text[: letters - 1] + "…"


def wrapped(text: str, first: str = "") -> str:
    """A paragraph in lines for the terminal. Any `first` begins it, and the other lines are indented as far."""
    return textwrap.fill(text, WIDTH, initial_indent=first, subsequent_indent=" " * len(first), break_on_hyphens=False)
