"""`secateur.fit` for a Dask DataFrame."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import dask.dataframe as dd
from distributed import Client

from secateur.checks import check_whole
from secateur.dask.heldout import SpreadRows, cross_validated, derive_cap
from secateur.dask.prediction import require_frame
from secateur.dask.sketches import find_candidates, make_both_sketches
from secateur.dask.source import Divided, Dividing, Source, check_steady, find_units
from secateur.dask.survey import survey_frame, survey_new_frame
from secateur.dask.training import Training, add_digests, digest_on, full_digest
from secateur.data.provenance import Design, Digest, Groups, Provenance, RowSketch
from secateur.data.table import Table
from secateur.errors import InputError
from secateur.fitted import Fit
from secateur.fitting import Select, resolve_select
from secateur.growth.binned.binning import MOST_BINS
from secateur.growth.binned.grower import refuse_unsupported
from secateur.growth.binned.nodes import LeftOut
from secateur.growth.settings import Growth
from secateur.growth.workers import Progress
from secateur.kernels.sums import ROWS
from secateur.measure.tree import Tree
from secateur.notes import Note
from secateur.pruning.columns import ranked_columns
from secateur.pruning.path import PruningPath
from secateur.selection.crossval import conclude
from secateur.selection.holdout import choose_on, hold_out, will_certify
from secateur.selection.new_rows import design_to_read, validation_sample, with_weights_of
from secateur.selection.settings import CrossValidation, Holdout, Selection
from secateur.selection.validation import refuse_overlap, refuse_same_rows, refuse_shared
from secateur.tasks.base import Task
from secateur.tasks.means import MeanOutcome
from secateur.tasks.survival import Survival

MOST_FOLDS = 100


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
    progress: Progress | None = None,
) -> Fit:
    """As `secateur.fit`, for a Dask DataFrame on the cluster of a `distributed.Client`. No row comes to the driver.

    A column with more than `bins` distinct values is cut only between that many bins, and the fit's notes say so;
    otherwise the tree is the one that `secateur.fit` grows on the same rows. Sums, the path, held-out losses and the
    certificate are exact either way. The frame is read several times, and must give the same rows each time.

    Survival trees, surrogates, competitors and `row_id` are not supported. For example:
    `fit(client, dask.dataframe.read_parquet("policies"), sc.Poisson("claims", exposure="years"))`.
    """
    growth = Growth() if growth is None else growth
    _check(client, frame, task, growth, row_id)
    check_whole("seed", seed, 0, 2**63)
    check_whole("bins", bins, 2, MOST_BINS)
    design = Design.asked(weights, weight_kind, weight_cap, groups, None)
    progress = progress or (lambda stage, done: None)
    folds = select.folds if isinstance(select, CrossValidation) and isinstance(select.folds, str) else None
    progress("Reading", 0)
    reading, survey, notes = survey_frame(client, frame, task, design, features, categorical, folds, exclude)
    found = find_units(client, frame, reading, survey.usable)
    design = found.reading.design
    notes += found.notes
    units = int(survey.weight) if weight_kind == "frequency" and found.groups is None else found.count
    plan, reason = resolve_select(select, task, design, lambda: units)
    dividing = _dividing(task, design, plan, int(seed))
    if max(dividing.folds, 0 if reading.folds is None else len(reading.folds.levels)) > MOST_FOLDS:
        raise InputError(f"More than {MOST_FOLDS} folds are not supported on Dask. Use fewer, or a hold-out.")
    progress("Reading", 0.5)
    job = _Job(Source(client, frame, found, dividing), growth, int(bins), progress)
    if isinstance(plan, Holdout):
        result = job.by_holdout(plan)
    else:
        path, selection, _ = job.grow_path(plan)
        result = Fit(path, path[0 if selection is None else selection.step], selection)
    if result.selection is not None and reason:
        result = replace(result, selection=replace(result.selection, reason=reason))
    notes += _binned_note(job.training.binning.coarse, bins)
    return replace(result, growth=growth, seed=int(seed), remarks=(*notes, *result.remarks))


def _check(client: Any, frame: Any, task: Task, growth: Growth, row_id: str | None) -> None:
    if not isinstance(client, Client):
        raise InputError(f"The first argument cannot be a {type(client).__name__}. Give a distributed.Client.")
    require_frame(frame)
    if not isinstance(task, Task) or not isinstance(growth, Growth):
        raise InputError("Give a task such as sc.Classification(target), and growth as sc.Growth(...).")
    refuse_unsupported(growth)
    if isinstance(task, Survival):
        raise InputError("Survival is not supported on Dask. Use sc.fit, or a Poisson tree with time as the exposure.")
    if row_id is not None:
        raise InputError("row_id is not supported on Dask, since the model would hold a hash a row. Leave it out.")


def _dividing(task: Task, design: Design, plan: CrossValidation | Holdout | None, seed: int) -> Dividing:
    if isinstance(plan, Holdout):
        derived = will_certify(task, design, plan)[0] and getattr(task, "loss_cap", None) == "auto"
        inner = _dividing(task, design, CrossValidation() if plan.preselected else None, seed)
        return replace(inner, share=plan.share * (plan.data is None), trial_share=plan.share * derived)
    if plan is None or isinstance(plan.folds, str):
        return Dividing(seed)
    return Dividing(seed, folds=int(plan.folds), repeats=int(plan.repeats))


def _binned_note(names: Sequence[str], bins: int) -> list[Note]:
    return [Note("binned", columns=tuple(names), bins=int(bins))] * bool(names)


def _whole_digest(rows: Divided) -> Digest:
    return full_digest(rows.whole)


def _distinct_digest(rows: Divided) -> Digest:
    return full_digest(rows.distinct)


def _count_distinct(rows: Divided) -> int:
    return int(rows.first.sum())


class _Job:
    def __init__(self, source: Source, growth: Growth, bins: int, progress: Progress) -> None:
        self.source, self.progress = source, progress
        self.training = Training(source, growth, bins, progress)
        self.held_sketches: tuple[RowSketch, ...] = ()

    def _remember(self, path: PruningPath) -> PruningPath:
        tree = path.maximal
        profile, preferred = self.training.profile, tree.require_rules().column[:64].tolist()
        provenance = Provenance(self.source.reading.design)
        sketches, self.held_sketches = make_both_sketches(self.source, ranked_columns(path))
        digest = replace(digest_on(profile.training, tree.schema, preferred), sketches=sketches)
        provenance = provenance.including(digest, self.source.divided_groups()[0], None)
        if self.source.plan.share:
            # The whole table holds the training rows, so it too must be refused as validation rows later.
            provenance = provenance.including(digest_on(profile.whole, tree.schema, preferred), None, None)
        return replace(path, maximal=replace(tree, provenance=provenance, responses=self.source.reading.responses))

    def grow_path(self, plan: CrossValidation | None) -> tuple[PruningPath, Selection | None, Tree | None]:
        """The path, its cross-validation if there is one, and the trial tree if a cap is to be derived."""
        profile, grow = self.training.profile, self.training.grower.grow
        divisions = [[(division, int(fold)) for fold in folds] for division, folds in enumerate(profile.folds)]
        trials = divisions.pop()[1:] if self.source.plan.trial_share else []
        first: list[LeftOut] = [None, *trials, *(divisions[0] if divisions else [])]
        trees = grow(first, self.progress)
        check_steady(int(trees[0].require_sums()[1][0, ROWS]), profile.training.rows)
        path = self._remember(PruningPath.of(trees.pop(0)))
        trial, curves = trees.pop(0) if trials else None, []
        for number, folds in enumerate(divisions):
            trees = grow(folds, self.progress) if number else trees
            self.progress("Cross-validating", number / len(divisions))
            by_fold = {fold: tree for (_, fold), tree in zip(folds, trees, strict=True)}
            curves.append([cross_validated(self.source, path, by_fold, number, profile.frequencies)])
        if plan is None:
            return path, None, trial
        rows = profile.training.rows
        if self.source.reading.design.copies:
            rows = self.source.map(_count_distinct).reduce(sum)
        selection = conclude(curves, plan.rule, max(map(len, divisions)), rows)
        return path, selection, trial

    def by_holdout(self, plan: Holdout) -> Fit:
        design = self.source.reading.design
        certifying, reason = will_certify(self.source.reading.task, design, plan)
        path, inner, trial = self.grow_path(CrossValidation() if plan.preselected else None)
        tree, fixed = path.maximal, None if inner is None else inner.step
        notes: list[Note] = []
        if trial is not None and isinstance(tree.outcome, MeanOutcome):
            tree = replace(tree, outcome=replace(tree.outcome, cap=derive_cap(self.source, trial)))
            path = replace(path, maximal=tree)
        self.progress("Validating", 0)
        if plan.data is None or isinstance(plan.data, dd.DataFrame):
            source, digest = self.source, replace(self.training.profile.held, sketches=self.held_sketches)
            if plan.data is not None:
                source, digest, notes = self._validation_source(path, plan.data)
                design = with_weights_of(design, source.reading.design)
            held = SpreadRows(source, tree, digest)
            path, chosen, selection, certificate = choose_on(path, held, design, plan, certifying, fixed)
        else:
            sample, notes = validation_sample(path, plan.data, design, tree.provenance)
            path, chosen, selection, certificate = hold_out(path, sample, plan, certifying, fixed)
        return Fit(path, chosen, replace(selection, reason=reason), certificate, remarks=tuple(notes))

    def _validation_source(self, path: PruningPath, frame: Any) -> tuple[Source, Digest, list[Note]]:
        """A second frame, refused if its rows are known to have grown the tree."""
        client, used = self.source.frames.client, path.maximal.provenance
        reading = replace(self.source.reading, design=design_to_read(used.design, Table(frame._meta)))
        reading, survey, notes = survey_new_frame(client, frame, reading)
        found = find_units(client, frame, reading, survey.usable)
        design = found.reading.design
        source = Source(client, frame, found, Dividing())
        digest = source.map(_whole_digest).reduce(add_digests)
        refuse_same_rows(self.training.profile.whole, digest)
        if design.copies:
            digest = source.map(_distinct_digest).reduce(add_digests)
            refuse_same_rows(self.training.profile.whole, digest)
        refuse_shared(design.groups, source.groups, used.group_hashes, design.found)
        if used.sketches and not design.independent:
            size = survey.weight if design.weight_kind == "frequency" else digest.rows
            refuse_overlap(used.sketches, find_candidates(source, used.sketches), size)
        digest = replace(digest, sketches=make_both_sketches(source, ranked_columns(path))[0])
        return source, digest, [Note("of_validation_rows", note=note) for note in notes + found.notes]
