"""The words for notes on drift, on periods and on resamples."""

from collections.abc import Callable

from secateur.errors import either, option
from secateur.formatting import count, format_decimals, format_number, format_rate, quoted_list, round_up
from secateur.notes import Note


def _alarm(period: str, loss: float, loss_name: str, limit: float, certified: bool) -> str:
    against = f"its certified bound of {round_up(limit)}" if certified else f"the limit of {format_number(limit)}"
    return (
        f"The alarm was raised in period {period}: the tree's {loss_name} has passed {against} by more than chance "
        f"explains. In that period it was {format_number(loss, 3)}."
    )


def _drift(column: str | None, psi: float, where: Note, then: float, now: float) -> str:
    subject = "The spread of rows over the leaves" if column is None else f"Column {column!r}"
    return (
        f"{subject} has drifted since training (PSI {format_decimals(psi, 2)}). The largest change is in the share "
        f"of rows {where}, from {format_rate(then)} to {format_rate(now)}."
    )


def _between(low: str | None, high: str | None) -> str:
    if low is None:
        return "with a value" if high is None else f"under {high}"
    return f"at {low} or more" if high is None else f"from {low} to under {high}"


def _spanned(column: str | None, groups: int, declared: bool) -> str:
    recurring = count(groups, "copied row") if column is None else f"{count(groups, 'group')} of {column!r}"
    overrule = "" if declared else f" or, if the rows are independent, use {option('groups', False)}"
    return f"{recurring} came in more than one period, and so are not new evidence; keep each in one period{overrule}"


def _weights(column: str, grouped: bool) -> str:
    if grouped:
        return f"none covers rows that are both grouped and weighted, as these are by {column!r}"
    return (
        f"none covers the weights in {column!r}, unless they count observations or only steered growth; if so, "
        f"fit with {option('weight_kind', 'frequency')} or {option('weight_kind', 'training')}"
    )


def _only_folds_vary() -> str:
    return (
        "Only the folds were drawn again, for one tree. To see how much the tree changes with other rows, use "
        f"{either('sc.bootstrap', 'secateur bootstrap')}."
    )


MONITORING_WORDS: dict[str, Callable[..., str]] = {
    "drift": _drift,
    "in_leaf": lambda node: f"in the leaf at node {node}",
    "in_range": _between,
    "in_levels": lambda levels: f"with {quoted_list(levels, 3)}",
    "in_missing": lambda: "with no value",
    "in_unseen": lambda levels: f"with a level that training never saw, such as {quoted_list(levels, 3)}",
    "no_baseline": lambda: (
        "This model keeps no summary of its training columns, as an imported or an older one does not, so a column "
        "has no PSI and no missing rate from training. The leaves have theirs. A new fit would keep the summaries."
    ),
    "drift_unweighted": lambda column: (
        f"These rows lack the weights in {column!r}, so their PSI is of unweighted rows against weighted ones, and "
        "drift is not tested. Add that column."
    ),
    "drift_of_usable": lambda rows: (
        f"Drift leaves out {count(rows, 'row')} with no target or no weight, as the fit left out such rows too."
    ),
    "drift_of_unusable": lambda share: (
        f"The fit left out the {format_rate(share)} of its rows that had no target or no weight. If rows of that kind "
        "are among these, they can show as drift: the tree was not grown on any like them."
    ),
    "alarm": _alarm,
    "no_running_bound": lambda because: f"The periods have no bound and no alarm: {because}.",
    "no_limit": lambda: (
        "There is no alarm, because the model has no certificate for this loss to take a limit from. "
        f"Give the highest acceptable mean loss as {option('limit')}."
    ),
    "periods_unbounded": lambda: (
        f"the loss has no upper limit; give {option('loss_cap')} a number, chosen without looking at these rows"
    ),
    "periods_seen": lambda: "the tree has seen some of these rows; give only those that came after it was fitted",
    "periods_priors": lambda: "none covers declared priors; fit with costs in their place",
    "periods_weights": _weights,
    "periods_spanned": _spanned,
    "only_folds_vary": _only_folds_vary,
    "resamples_alike": lambda resamples, split: (
        f"The metrics rest on the {count(resamples, 'resample')} whose tree, like the fit's, "
        f"{'has a split' if split else 'is only its root'}."
    ),
    "resamples_refused": lambda resamples, first: (
        f"Left out {count(resamples, 'resample')} that could not be fitted and scored. The first: {first}"
    ),
}
