"""Limits on a leaf's exposure and events, as the kernels take them."""

import numpy as np

from secateur.errors import InputError, option
from secateur.formatting import format_number
from secateur.growth.settings import Growth
from secateur.kernels.credibility import Credibility
from secateur.kernels.jit import Floats
from secateur.kernels.layout import Search
from secateur.tasks.base import Outcome, Response

THIN_SHARE = 0.1
ROUNDING = 1e-9  # a sum that misses a limit by less than this share of it has met it


def row_sizes(growth: Growth, outcome: Outcome, response: Response) -> Floats:
    """Each row's exposure (its weight, if the task has none) and events; no rows if neither is limited.

    A limit that means nothing for the task is refused.
    """
    if not growth.limits_sizes:
        return np.empty((0, 2))
    sizes = np.column_stack([response.weights, np.zeros(len(response.weights))])
    if outcome.task.exposure_column is None and growth.min_exposure is not None:
        raise InputError(
            f"{option('min_exposure')} needs a count or an amount with an exposure column, and this task has none. "
            f"Limit the rows with {option('min_samples_leaf')} instead."
        )
    if outcome.task.exposure_column is not None and response.extent is not None:
        sizes[:, 0] *= response.extent
    if growth.min_events is not None:
        events = outcome.events(response)
        if events is None:
            raise InputError(
                f"{option('min_events')} counts claims, deaths or rows of a positive class, and this task has "
                f"none of those. Limit the rows with {option('min_samples_leaf')} instead."
            )
        sizes[:, 1] = events * response.weights
    return sizes


def make_credibility(growth: Growth, outcome: Outcome, scale: float, own: Floats, whole: Floats) -> Credibility | None:
    """The limits, without any rows, of a tree whose total sizes are `own` out of the training rows' `whole`.

    A fold's limits shrink with its share of each total, so that it can make the splits that it is to judge.
    """
    if not (growth.limits_sizes or growth.leaf_is_share):
        return None
    limits = []
    for name, part, total in zip(("min_exposure", "min_events"), own.tolist(), whole.tolist(), strict=True):
        limit = (getattr(growth, name) or 0.0) * (1 - ROUNDING)
        if limit > total:
            raise InputError(
                f"No leaf can reach {option(name, getattr(growth, name))}: the training rows have "
                f"{format_number(total)} in all. Lower it, or hold fewer rows out."
            )
        limits.append(limit * part / total if limit else 0.0)
    event_mass = scale if growth.limits_sizes and outcome.COUNTS_EVENTS else 0.0
    empty = np.empty(0)
    return Credibility(limits[0], limits[1], THIN_SHARE, event_mass, np.empty((0, 2)), empty, empty, np.empty(0, bool))


def with_rows(credibility: Credibility | None, sizes: Floats) -> Credibility | None:
    """The limits, for rows with these sizes."""
    return credibility and credibility._replace(by_row=sizes, cells=np.empty(sizes.size))


def with_space(credibility: Credibility | None, search: Search) -> Credibility | None:
    """The limits, with working space for the thread that has this `search`."""
    if credibility is None:
        return None
    return credibility._replace(bins=np.zeros(len(search.bins)), thin=np.zeros(len(search.level_keys), bool))
