"""The main job: from a table to a pruned tree, its pruning table and a guarantee."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np

from secateur.checks import check_whole
from secateur.data.provenance import Design, Digest, Groups, Provenance
from secateur.data.table import Table
from secateur.errors import InputError, check_choice
from secateur.fitted import Fit
from secateur.growth.exact.grower import Grower
from secateur.growth.settings import Growth
from secateur.growth.workers import Progress, Workers, start_workers
from secateur.kernels.jit import Ints
from secateur.measure.tree import Tree
from secateur.notes import Note
from secateur.pruning.columns import ranked_columns
from secateur.pruning.path import PruningPath
from secateur.selection.crossval import cross_validate
from secateur.selection.holdout import derive_cap, hold_out, will_certify
from secateur.selection.new_rows import validation_sample
from secateur.selection.settings import CrossValidation, Holdout, Selection
from secateur.selection.splitting import given_folds, number_units, random_folds, split_off
from secateur.selection.validation import count_units, unbounded, untreatable
from secateur.tasks.base import Task
from secateur.tasks.means import MeanOutcome
from secateur.tasks.sample import Sample, training_sample
from secateur.tasks.units import sketched, with_units

Select = str | CrossValidation | Holdout | None
AUTO_UNITS = 2000


def resolve_select(
    select: Select, task: Task, design: Design, units: Callable[[], int]
) -> tuple[CrossValidation | Holdout | None, Note | None]:
    """The way of choosing that `select` stands for, and for "auto" the reason and how to get the other."""
    if select is None or isinstance(select, CrossValidation | Holdout):
        return select, None
    named: dict[str, CrossValidation | Holdout | None] = {
        "holdout": Holdout(),
        "cv": CrossValidation(),
        "1se": CrossValidation(rule="1se"),
        "none": None,
    }
    check_choice("select", select, ("auto", *named))
    if select != "auto":
        return named[select], None
    count, noun = (
        units(),
        "groups" if design.groups else "observations" if design.weight_kind == "frequency" else "rows",
    )
    if count < 2:
        return None, None
    if reason := unbounded(task) or untreatable(task, design):
        return CrossValidation(), Note("cross_validated", because=reason)
    if count < AUTO_UNITS:
        return CrossValidation(), Note(
            "cross_validated", because=Note("few_units", units=count, noun=noun, least=AUTO_UNITS)
        )
    return Holdout(), Note("held_out", units=count, noun=noun)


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
    progress: Progress | None = None,
) -> Fit:
    """Grow a tree on a pandas, polars or Arrow frame, compute its exact pruning path and choose a subtree.

    `features` defaults to every column with no other job, but for identifiers and those in `exclude`. `categorical`
    names columns of figures that are really labels.
    Rows that share a value of `groups` stay on one side of every split of the data.
    By default so do those that share an identifier, and copies of rows that chance cannot explain; the fit's notes
    say so, and `groups=False` takes every row as independent.
    To certify with `weights`, say what they mean: `weight_kind` is "frequency" (counts of independent observations),
    "importance" (with a `weight_cap` that no row can pass) or "training" (they steer growth only). `row_id` names a
    column that lets `certify` refuse rows the tree has seen.

    `select` is a `Holdout`, a `CrossValidation`, None for the path alone, or "auto": a certified hold-out where the
    loss is bounded and there are 2,000 independent rows or groups, and otherwise 10-fold cross-validation.
    `progress` is called with the name of a stage and the share of it done.

    >>> import secateur as sc
    >>> frame = {"x": [1, 2, 3, 4], "y": [1.0, 6.0, 0.0, 4.0]}
    >>> fit(frame, sc.Regression("y"), growth=sc.Growth(2, 1), select=None).path.n_leaves.tolist()
    [4, 1]
    """
    growth = Growth() if growth is None else growth
    if not isinstance(growth, Growth):
        raise InputError(f"growth cannot be {growth!r}. Give sc.Growth(...).")
    check_whole("seed", seed, 0, 2**63)
    table, design = Table(data), Design.asked(weights, weight_kind, weight_cap, groups, row_id)
    folds = select.folds if isinstance(select, CrossValidation) and isinstance(select.folds, str) else None
    sample, notes = training_sample(table, task, design, features, categorical, folds, exclude)
    sample, copying = with_units(sample)
    plan, reason = resolve_select(select, task, sample.design, partial(count_units, sample))
    with start_workers(n_jobs, len(sample) * len(sample.schema)) as workers:
        job = _Job(task, growth, np.random.default_rng(seed), workers, progress or (lambda stage, done: None))
        if isinstance(plan, Holdout):
            result = job.by_holdout(sample, plan)
        else:
            given = None if folds is None else given_folds(table, folds, sample)
            path, selection = job.grow_path(sample, plan, given)
            result = Fit(path, path[0 if selection is None else selection.step], selection)
    if result.selection is not None and reason:
        result = replace(result, selection=replace(result.selection, reason=reason))
    return replace(result, growth=growth, seed=int(seed), remarks=(*notes, *copying, *result.remarks))


def _digest(sample: Sample, tree: Tree) -> Digest:
    """A digest on the columns that the tree asks about first, which any rows offered to it must have."""
    return sample.digest(tree.require_rules().column[:64].tolist())


class _Job:
    def __init__(
        self, task: Task, growth: Growth, random: np.random.Generator, workers: Workers, progress: Progress
    ) -> None:
        self.task, self.growth, self.random, self.workers, self.progress = task, growth, random, workers, progress

    def grow_path(
        self, sample: Sample, plan: CrossValidation | None, folds: Ints | None = None
    ) -> tuple[PruningPath, Selection | None]:
        assignments = [] if plan is None else [lambda: folds] if folds is not None else self._shuffles(sample, plan)
        self.progress("Sorting", 0)
        grower = Grower(sample, self.task.outcome(sample.response), self.growth, self.workers)
        tree = grower.grow(self.workers, last=plan is None, report=partial(self.progress, "Growing"))
        path = PruningPath.of(tree)
        digest = _digest(sketched(sample, ranked_columns(path)), tree)
        provenance = Provenance(sample.design).including(digest, sample.named_groups, sample.ids)
        path = replace(path, maximal=replace(tree, provenance=provenance, responses=sample.responses))
        if plan is None:
            return path, None
        report = partial(self.progress, "Cross-validating")
        return path, cross_validate(grower, path, assignments, plan.rule, self.workers, report)

    def _shuffles(self, sample: Sample, plan: CrossValidation) -> list[Callable[[], Ints]]:
        units = number_units(sample)
        if not units.any():
            raise InputError("Cross-validation needs at least two rows or groups. Use select=None for the path alone.")
        return [partial(random_folds, units, int(plan.folds), self.random)] * plan.repeats

    def by_holdout(self, sample: Sample, plan: Holdout) -> Fit:
        certifying, reason = will_certify(self.task, sample.design, plan)
        training, held = split_off(sample, plan.share, self.random) if plan.data is None else (sample, None)
        path, inner = self.grow_path(training, CrossValidation() if plan.preselected else None)
        tree, notes = path.maximal, list[Note]()
        if held is None:
            held, notes = validation_sample(path, plan.data, sample.design, tree.provenance)
        else:
            held = sketched(held.once(), ranked_columns(path))
            # The whole table holds the training rows, so it too must be refused as validation rows later.
            tree = replace(tree, provenance=tree.provenance.including(_digest(sample, tree), None, None))
        if certifying and isinstance(tree.outcome, MeanOutcome) and getattr(self.task, "loss_cap", None) == "auto":
            grown, unseen = split_off(training, plan.share, self.random)
            trial = Grower(grown, tree.outcome, self.growth, self.workers).grow(self.workers, last=True)
            tree = replace(tree, outcome=replace(tree.outcome, cap=derive_cap(trial, unseen)))
        self.progress("Validating", 0)
        fixed = None if inner is None else inner.step
        path, chosen, selection, certificate = hold_out(replace(path, maximal=tree), held, plan, certifying, fixed)
        return Fit(path, chosen, replace(selection, reason=reason), certificate, remarks=tuple(notes))
