"""The main job: from a table to a pruned tree, its pruning table and a guarantee."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from secateur.checks import check_whole
from secateur.data.provenance import Design, Groups, Provenance
from secateur.data.table import Table
from secateur.errors import InputError
from secateur.fitted import Fit
from secateur.growth.settings import Growth
from secateur.growth.workers import Progress, start_workers
from secateur.kernels.jit import Ints
from secateur.measure.baseline import Baseline, Bins
from secateur.notes import Note
from secateur.pruning.path import PruningPath
from secateur.selection.cap import with_derived_cap
from secateur.selection.claims import with_training_claims
from secateur.selection.crossval import cross_validate
from secateur.selection.holdout import Choice, hold_out
from secateur.selection.in_memory import TableRows
from secateur.selection.plan import Select, folds_column, make_plan
from secateur.selection.rows import DividedRows, RowSource
from secateur.selection.settings import Holdout
from secateur.selection.splitting import given_folds
from secateur.selection.start import Start
from secateur.tasks.base import Task
from secateur.tasks.sample import Sample, share_left_out, training_sample
from secateur.tasks.units import with_units
from secateur.tree.document import GivenRules, RuleSet

__all__ = ["Select", "check_settings", "fit", "fit_rows", "no_progress", "read_rows", "task_for"]


def fit(
    data: Any,
    task: Task,
    features: Sequence[str] | None = None,
    categorical: Sequence[str] | None = None,
    weights: str | None = None,
    groups: Groups = None,
    growth: Growth | None = None,
    select: Select = "auto",
    seed: int = 0,
    n_jobs: int | None = -1,
    *,
    exclude: Sequence[str] | None = None,
    weight_kind: str | None = None,
    weight_cap: float | None = None,
    row_id: str | None = None,
    start: GivenRules | None = None,
    progress: Progress | None = None,
) -> Fit:
    """Grow a tree on a pandas, polars or Arrow frame, compute its exact pruning path and choose a subtree.

    By default, rows are held out and a certificate is given from 2,000 independent rows or groups (10,000 if the loss
    must be capped). With fewer, 10-fold cross-validation is run. Either way the choice is the smallest subtree that is
    nearly as good as the best.

    Args:
        data: A pandas, polars or Arrow frame, or a dict of columns.
        task: What to predict: a `Classification`, `Regression`, `Poisson`, `Tweedie` or `Survival`.
        features: The predictors. By default they are all columns with no other job, apart from identifiers.
        categorical: Columns of numbers, or of text that spells numbers, that are really labels.
        weights: The column of each row's weight.
        groups: A column whose equal values keep rows on one side of every fold and hold-out. By default rows that share
            an identifier are kept together, and so are copies that chance cannot explain; the fit's notes say so. False
            takes every row as independent.
        growth: How the maximal tree is grown. By default it is `Growth()`.
        select: How the subtree is chosen: "auto", a `Holdout`, a `CrossValidation`, or None for the path alone.
            "holdout", "cv" and "1se" are short for those with their defaults, the last with the 1-SE rule.
        seed: The seed of the random hold-out or folds.
        n_jobs: The number of threads, or -1 for every core. It never changes the result.
        exclude: Columns that must not be predictors.
        weight_kind: What the weights mean, which a certificate must know: "frequency" (counts of independent
            observations), "importance" (with a `weight_cap`) or "training" (they steer growth only).
        weight_cap: The most that an importance weight can ever be.
        row_id: A column that identifies each row, so that `certify` can refuse rows that the tree has seen.
        start: Rules, as dicts or a file. Their splits are kept in every subtree, and growth goes on below them.
        progress: A function that is called with the name of a stage and the share of it done.

    >>> import secateur as sc
    >>> frame = {"x": [1, 2, 3, 4], "y": [1.0, 6.0, 0.0, 4.0]}
    >>> fit(frame, sc.Regression("y"), growth=sc.Growth(2, 1), select=None).path.n_leaves.tolist()
    [4, 1]
    """
    growth = check_settings(task, growth, seed)
    task = task_for(select, task)
    progress = progress or no_progress
    rules = None if start is None else RuleSet.read(start)
    design = Design.asked(weights, weight_kind, weight_cap, groups, row_id)
    sample, notes, folds = read_rows(Table(data), task, design, select, features, categorical, exclude)
    with start_workers(n_jobs, len(sample) * len(sample.schema)) as workers:
        rows = TableRows(sample, sample.design, sample.responses, notes, folds, workers, progress)
        return fit_rows(rows, task, growth, select, seed, progress, rules)


def read_rows(
    table: Table,
    task: Task,
    design: Design,
    select: Select,
    features: Sequence[str] | None,
    categorical: Sequence[str] | None,
    exclude: Sequence[str] | None,
) -> tuple[Sample, list[Note], Ints | None]:
    """The usable rows in their independent units, notes on them, and their folds if a column gives those."""
    column = folds_column(select)
    sample, notes = training_sample(table, task, design, features, categorical, column, exclude)
    sample, copying = with_units(sample)
    return sample, notes + copying, None if column is None else given_folds(table, column, sample)


def fit_rows(
    rows: RowSource,
    task: Task,
    growth: Growth,
    select: Select,
    seed: int,
    progress: Progress,
    rules: RuleSet | None = None,
) -> Fit:
    """The steps of every fit, wherever its rows are."""
    start = None if rules is None else Start.on(rules, rows)
    plan = make_plan(select if start is None else start.allowed(select), task, rows)
    division = plan.division(int(seed))
    divided = rows.divide(division, plan.task, growth, None if start is None else start.structure)
    path = _grow_path(rows, divided)
    if start is not None:
        path = replace(path, maximal=start.recorded(path.maximal))
    notes = [*rows.notes, *divided.notes]

    if plan.holdout is None or plan.cross_validation is not None:
        path = with_training_claims(path, divided, growth)
    selection = None
    if plan.cross_validation is not None:
        selection = cross_validate(path, divided.out_of_fold(path), plan.cross_validation.rule, plan.reason)
    if plan.holdout is None:
        choice = Choice(path, path[0 if selection is None else selection.step], selection)
    else:
        if division.trial_share:
            path = with_derived_cap(path, divided.trial(path.maximal))
        progress("Validating", 0)
        held = divided.held_out(path) if division.share else divided.new_rows(path, plan.holdout.data)
        notes += held.notes
        fixed = None if selection is None else path[selection.step]
        choice = hold_out(path, held, plan.holdout, plan.certifying, fixed, plan.reason)
    return Fit(*choice, growth=growth, seed=int(seed), remarks=tuple(notes))


def _grow_path(rows: RowSource, divided: DividedRows) -> PruningPath:
    """The path of the maximal tree, which remembers the rows that cannot validate it later."""
    path = PruningPath.of(divided.grow())
    provenance = Provenance(rows.design)
    bins = Bins.of(path.maximal.structure)
    fingerprints, counted = divided.summaries(path, bins)
    for fingerprint in fingerprints:
        provenance = provenance.including(*fingerprint)
    baseline = Baseline.of(bins, counted, path.maximal.min_rows, share_left_out(rows.notes, rows.count_rows()))
    maximal = replace(path.maximal, provenance=provenance, responses=rows.responses, baseline=baseline)
    return replace(path, maximal=maximal)


def check_settings(task: Task, growth: Growth | None, seed: int) -> Growth:
    """Refuse settings of the wrong kind before any row is read, and give the growth settings in force."""
    if not isinstance(task, Task):
        raise InputError(f"The task cannot be {task!r}. Give one such as sc.Classification(target).")
    if not isinstance(growth, Growth | None):
        raise InputError(f"growth cannot be {growth!r}. Give sc.Growth(...).")
    check_whole("seed", seed, 0, 2**63)
    return Growth() if growth is None else growth


def task_for(select: Select, task: Task) -> Task:
    """The task to fit. A target is a limit on one known loss, so the rows may not choose another."""
    return task.for_targets(select.moves_cut) if isinstance(select, Holdout) and select.targets else task


def no_progress(stage: str, done: float) -> None:
    """Report progress to nobody."""
