"""`secateur.fit` for a Dask DataFrame."""

from collections.abc import Sequence
from typing import Any

from distributed import Client

from secateur.checks import check_whole
from secateur.dask.prediction import require_frame
from secateur.dask.rows import FrameRows
from secateur.dask.scan import scan_frame
from secateur.dask.source import Source
from secateur.data.provenance import Design, Groups
from secateur.errors import InputError, either, option
from secateur.fitted import Fit
from secateur.fitting import check_settings, fit_rows, no_progress, task_for
from secateur.growth.binned.binning import MOST_BINS
from secateur.growth.binned.grower import refuse_unsupported
from secateur.growth.settings import Growth
from secateur.growth.workers import Progress
from secateur.selection.plan import Select, folds_column
from secateur.tasks.base import Task
from secateur.tree.document import GivenRules, RuleSet


def fit(
    client: Any,
    frame: Any,
    task: Task,
    features: Sequence[str] | None = None,
    categorical: Sequence[str] | None = None,
    weights: str | None = None,
    groups: Groups = None,
    growth: Growth | None = None,
    select: Select = "auto",
    seed: int = 0,
    *,
    bins: int = 255,
    exclude: Sequence[str] | None = None,
    weight_kind: str | None = None,
    weight_cap: float | None = None,
    row_id: str | None = None,
    start: GivenRules | None = None,
    progress: Progress | None = None,
) -> Fit:
    """As `secateur.fit`, for a Dask DataFrame on the cluster of a `distributed.Client`. No row comes to the driver.

    A column with more than `bins` distinct values is cut only between that many bins, and the fit's notes say so;
    otherwise the tree is the one that `secateur.fit` grows on the same rows. Sums, the path, held-out losses and the
    certificate are exact either way. The frame is read several times, and must give the same rows each time.

    Survival trees, surrogates, competitors and `row_id` are not supported. For example:
    `fit(client, dask.dataframe.read_parquet("policies"), sc.Poisson("claims", exposure="years"))`.

    Args:
        client: The `distributed.Client` whose workers do the work.
        frame: The table, as a Dask DataFrame.
        task: What to predict: a `Classification`, `Regression`, `Poisson` or `Tweedie`.
        features: As in `secateur.fit`.
        categorical: As in `secateur.fit`.
        weights: As in `secateur.fit`.
        groups: As in `secateur.fit`.
        growth: As in `secateur.fit`.
        select: As in `secateur.fit`.
        seed: As in `secateur.fit`.
        bins: The most bins that a column is cut into.
        exclude: As in `secateur.fit`.
        weight_kind: As in `secateur.fit`.
        weight_cap: As in `secateur.fit`.
        row_id: It must be None, since the model would otherwise hold a hash for every row.
        start: As in `secateur.fit`.
        progress: As in `secateur.fit`.
    """
    if not isinstance(client, Client):
        raise InputError(f"The first argument cannot be a {type(client).__name__}. Give a distributed.Client.")
    require_frame(frame)
    growth = check_settings(task, growth, seed)
    task = task_for(select, task)
    check_whole("bins", bins, 2, MOST_BINS)
    refuse_unsupported(growth)
    if task.NEEDS_ALL_ROWS:
        remedy = either("Use sc.fit", "Use a fit in memory")
        raise InputError(
            f"{task.kind} is not supported on Dask. {remedy}, or a Poisson tree with time as the exposure."
        )
    if row_id is not None:
        raise InputError(
            f"{option('row_id')} is not supported on Dask, since the model would hold a hash a row. Leave it out."
        )
    design = Design.asked(weights, weight_kind, weight_cap, groups, None)
    rules = None if start is None else RuleSet.read(start)
    progress = progress or no_progress
    progress("Reading", 0)
    scanned = scan_frame(client, frame, task, design, features, categorical, folds_column(select), exclude)
    rows = FrameRows(Source.open(client, frame, *scanned), int(bins), progress)
    return fit_rows(rows, task, growth, select, seed, progress, rules)
