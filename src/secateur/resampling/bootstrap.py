"""Repeating a whole fit on resamples of its rows."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from secateur.checks import check_whole
from secateur.data.provenance import Design, Groups
from secateur.data.table import Table
from secateur.errors import InputError, option
from secateur.fitted import Fit
from secateur.fitting import Select, check_settings, fit_rows, no_progress, read_rows, task_for
from secateur.growth.settings import Growth
from secateur.growth.workers import Progress, start_workers
from secateur.kernels.jit import Flags, Ints
from secateur.measure.scoring import needs_rows, point_metrics
from secateur.measure.tree import Tree
from secateur.notes import Note
from secateur.resampling.draws import IN_BAG, canonical_order, resample
from secateur.resampling.result import Bootstrap
from secateur.resampling.spread import Spread
from secateur.selection.in_memory import TableRows
from secateur.selection.new_rows import as_held_out
from secateur.selection.start import Start
from secateur.tasks.base import Response, Task
from secateur.tasks.sample import Sample
from secateur.tree.document import GivenRules, RuleSet

MOST_REPEATS = 100_000
FEWEST_ALIKE = 3


class Repeat(NamedTuple):
    """One resample's tree, the leaf that it gives each row of the table, and two sets of metrics."""

    tree: Tree
    leaves: Ints
    out_of_bag: dict[str, float]
    uninformed: dict[str, float]  # of the fit's own tree, with its leaves dealt to the rows at random


def bootstrap(
    data: Any,
    task: Task,
    repeats: int = 200,
    *,
    features: Sequence[str] | None = None,
    categorical: Sequence[str] | None = None,
    weights: str | None = None,
    groups: Groups = None,
    growth: Growth | None = None,
    select: Select = "auto",
    seed: int = 0,
    n_jobs: int | None = -1,
    exclude: Sequence[str] | None = None,
    weight_kind: str | None = None,
    weight_cap: float | None = None,
    row_id: str | None = None,
    start: GivenRules | None = None,
    progress: Progress | None = None,
) -> Bootstrap:
    """Repeat a whole fit, with its choice of subtree, on `repeats` resamples of the rows.

    The result has metrics corrected for optimism by the .632+ rule, how often each column and each size was chosen, and
    how much each row's prediction varied. Groups are drawn whole, and the copies of a row stay together in every fold
    and hold-out.

    Args:
        data: A pandas, polars or Arrow frame, or a dict of columns.
        task: What to predict: a `Classification`, `Regression`, `Poisson`, `Tweedie` or `Survival`.
        repeats: The number of resamples.
        features: As in `fit`.
        categorical: As in `fit`.
        weights: As in `fit`.
        groups: As in `fit`.
        growth: As in `fit`.
        select: As in `fit`.
        seed: The seed of the draws. Threads and the order of the rows do not change them.
        n_jobs: As in `fit`.
        exclude: As in `fit`.
        weight_kind: As in `fit`.
        weight_cap: As in `fit`.
        row_id: As in `fit`.
        start: Rules whose splits every resample keeps. They may not come from a model that had seen these rows.
        progress: As in `fit`.
    """
    check_whole(option("repeats"), repeats, 2, MOST_REPEATS)
    growth = check_settings(task, growth, seed)
    task = task_for(select, task)
    progress = progress or no_progress
    rules = None if start is None else RuleSet.read(start)
    design = Design.asked(weights, weight_kind, weight_cap, groups, row_id)
    sample, notes, folds = read_rows(Table(data), task, design, select, features, categorical, exclude)

    def refit(rows: TableRows, seed: int) -> Fit:
        return fit_rows(rows, task, growth, select, seed, no_progress, rules)

    progress("Resampling", 0)
    with start_workers(n_jobs, len(sample) * len(sample.schema)) as workers:
        rows = TableRows(sample, sample.design, sample.responses, notes, folds, workers, no_progress)
        if rules is not None and Start.on(rules, rows).seen:
            raise InputError(
                "The given splits come from a model that had seen these rows, so no resample can correct for their "
                f"choice. Leave out {option('start')}, or evaluate the tree on new rows."
            )
        fit = refit(rows, seed)
        order = canonical_order(sample)
        sample = sample.take(order)
        rows = replace(rows, sample=sample, given_folds=None if folds is None else folds[order])
        leaves = fit.tree.structure.route(sample)
        response = as_held_out(sample).response
        score = partial(point_metrics, with_rows=needs_rows(fit.tree, leaves, response))
        spread = Spread(fit.tree, leaves)
        out_of_bag, uninformed, splits, refusals = [], [], [], []
        seeds = np.random.SeedSequence(int(seed)).spawn(repeats)
        for done, repeat in enumerate(workers.map(partial(_repeat, rows, refit, score, fit.tree, leaves), seeds), 1):
            if isinstance(repeat, InputError):
                refusals.append(str(repeat))
            else:
                spread.add(repeat.tree, repeat.leaves)
                out_of_bag.append(repeat.out_of_bag)
                uninformed.append(repeat.uninformed)
                splits.append(repeat.tree.n_nodes > 1)
            progress("Resampling", done / repeats)
    if 2 * len(refusals) >= repeats:
        raise InputError(f"{len(refusals):,} of {repeats:,} resamples could not be fitted and scored. {refusals[0]}")

    apparent = pd.Series(score(fit.tree, leaves, response), dtype=float)
    alike = _like_the_fit(np.array(splits), fit.tree.n_nodes > 1)
    metrics = corrected_metrics(apparent, pd.DataFrame(out_of_bag)[alike].mean(), pd.DataFrame(uninformed).mean())
    remarks = [Note("resamples_refused", resamples=len(refusals), first=refusals[0])] if refusals else []
    if not alike.all():
        remarks.append(Note("resamples_alike", resamples=int(alike.sum()), split=fit.tree.n_nodes > 1))
    assert sample.rows is not None
    tables = (metrics, spread.column_table(), spread.size_table(), spread.prediction_table(sample.rows))
    return Bootstrap(fit, len(out_of_bag), *tables, (*fit.remarks, *remarks))


def _repeat(
    rows: TableRows,
    refit: Callable[[TableRows, int], Fit],
    score: Callable[[Tree, Ints, Response], dict[str, float]],
    own: Tree,
    own_leaves: Ints,
    seed: np.random.SeedSequence,
) -> Repeat | InputError:
    """Fit and score one resample. One that cannot be, such as for want of a rare class, gives the reason."""
    random = np.random.default_rng(seed)
    drawn, left_out = resample(rows, random, rows.workers.alone())
    places = np.flatnonzero(left_out)
    if not len(places):
        return InputError("Every row or group was drawn, so none was left to score. Use more of them.")
    try:
        tree = refit(drawn, int(random.integers(2**62))).tree
    except InputError as error:
        return error
    sample = rows.sample
    leaves = tree.structure.route(sample)
    out_of_bag = score(tree, leaves[places], as_held_out(sample.weighted(left_out).take(places)).response)
    return Repeat(tree, leaves, out_of_bag, score(own, *_dealt_at_random(own_leaves, sample, random)))


def _like_the_fit(splits: Flags, fit_splits: bool) -> Flags:
    """The resamples to take metrics from: those that agree with the fit on whether to split at all, if a few do.

    With fewer distinct rows, a resample often fails to confirm a weak first split. Its root says nothing of how well
    the fit's own splits do, and would pull every metric down to chance.
    """
    alike: Flags = splits == fit_splits
    return alike if alike.sum() >= FEWEST_ALIKE else np.ones(len(splits), bool)


def _dealt_at_random(leaves: Ints, sample: Sample, random: np.random.Generator) -> tuple[Ints, Response]:
    """Leaves that say nothing of the rows' response, and are each as likely as its share of the weight."""
    response = as_held_out(sample).response
    return random.choice(leaves, len(leaves), p=response.weights / response.weights.sum()), response


def corrected_metrics(apparent: pd.Series, out_of_bag: pd.Series, uninformed: pd.Series) -> pd.DataFrame:
    """Efron and Tibshirani's .632+ estimate of each metric.

    The apparent figure flatters a tree, and the out-of-bag one is of trees that saw fewer rows. The estimate lies
    between them, and nearer the second the closer that comes to the figure of `uninformed` predictions.
    """
    out_of_bag = out_of_bag.reindex(apparent.index)
    reach = (uninformed.reindex(apparent.index) - apparent).fillna(0)
    overfitting = ((out_of_bag - apparent) / reach).clip(0, 1).fillna(0)
    weight = IN_BAG / (1 - (1 - IN_BAG) * overfitting)
    corrected = apparent + IN_BAG * (out_of_bag - apparent) + (weight - IN_BAG) * overfitting * reach
    table = {"apparent": apparent, "out_of_bag": out_of_bag, "corrected": corrected, "optimism": apparent - corrected}
    return pd.DataFrame(table).rename_axis("metric")
