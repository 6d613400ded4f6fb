"""Certifying a tree that already exists, on new rows."""

import warnings
from dataclasses import fields, replace
from typing import Any

import numpy as np

from secateur.data.provenance import Design, Groups, Provenance
from secateur.data.table import Table
from secateur.errors import InputError, SecateurWarning, either, option, suggestion
from secateur.fitted import Fit, unwrapped
from secateur.kernels.sums import ROWS
from secateur.measure.tree import Tree
from secateur.notes import Note
from secateur.pruning.columns import first_step_without
from secateur.pruning.path import PruningPath
from secateur.selection.cap import with_derived_cap
from secateur.selection.certificate import Certificate
from secateur.selection.eligibility import require_certifiable
from secateur.selection.holdout import hold_out
from secateur.selection.losses import own_losses
from secateur.selection.new_rows import as_held_out, held_rows, named_by_place, validation_sample
from secateur.selection.rows import HeldRows, Trial
from secateur.selection.settings import Holdout
from secateur.selection.splitting import split_off
from secateur.tasks.base import Outcome
from secateur.tasks.sample import Sample

TASK_OPTIONS: tuple[str, ...] = ("bounds", "loss_cap", "target")
DESIGN_OPTIONS = ("groups", "weights", "weight_kind", "weight_cap", "row_id")
CAP_SHARE = 0.2  # of the new rows, set aside if a cap must be derived


def certify(
    model: PruningPath | Fit | Tree,
    data: Any,
    confidence: float = 0.95,
    method: str = "tight",
    groups: Groups = None,
    **options: Any,
) -> Certificate:
    """Certify a tree on a frame of new rows.

    A `Tree`, or a `Fit`'s tree, is certified as it stands, and any targets are tested on it alone. From a path, such
    as `fit.path` or `pruning_path(tree)`, a subtree is chosen as by `Holdout`, whose options this takes. Targets on
    error rates may then choose a cut too; a tree as it stands keeps the cut that it has.

    Groups, weights and row ids are read from the columns used in fitting, unless `groups`, `weights`,
    `weight_kind`, `weight_cap` or `row_id` say otherwise. An unbounded loss needs `bounds` or a `loss_cap`, here or in
    the task; "auto" sets a fifth of the rows aside to derive one, unless the model has one already.
    `target` names the target column if the model knows it by another name.

    Rows that the tree has seen are refused. Copies count once, and an identifier that repeats makes groups, each with
    a warning; `groups=False` takes the rows as independent. Only the certified tree's own columns must be present.

    Args:
        model: A `Fit`, a `PruningPath`, a `Tree` or a fitted estimator.
        data: A frame of rows that the tree has not seen, with their target.
        confidence: The chance that the bounds hold, between 0 and 1.
        method: The bound: "tight", "bernstein" or "hoeffding", as in `Holdout`.
        groups: The column that marks rows which are not independent, if not the fit's. False takes the rows as
            independent.
        **options: Those of `Holdout` other than `data` and `share`; and `target`, `bounds`, `loss_cap`, `weights`,
            `weight_kind`, `weight_cap` and `row_id`, as above.

    >>> import secateur as sc
    >>> old = {"x": range(100), "y": [x >= 50 for x in range(100)]}
    >>> new = {"x": range(200), "y": [x >= 50 for x in range(200)]}
    >>> certify(sc.fit(old, sc.Classification("y"), select=None).path, new).validation_risk
    0.0
    """
    model = unwrapped(model)
    if method == "none":
        raise InputError(f"certify cannot use {option('method', 'none')}. To choose without a bound, use sc.choose.")
    fit = certified_fit(model, data, confidence=confidence, method=method, groups=groups, **options)
    # A certificate has no notes, and these say what it covers.
    for note in fit.notes[len(model.notes) if isinstance(model, Fit) else 0 :]:
        warnings.warn(note, SecateurWarning, stacklevel=2)
    assert fit.assessment is not None
    return fit.assessment


def choose(model: PruningPath | Fit | Tree, data: Any, rule: str = "min", **options: Any) -> Fit:
    """Choose a subtree on validation rows, with no certificate, and so with no need of a bound on the loss.

    Args:
        model: A tree, a path, a fit or a fitted estimator. The choice is among the subtrees of its maximal tree.
        data: Rows that played no part in growing the tree, with their target.
        rule: "min" for the least validation loss, or "near" for the smallest subtree that is nearly as good.
        options: `target`, `groups`, `weights`, `weight_kind` and `row_id`, as in `certify`.

    Returns:
        A fit with the chosen tree, and each subtree's validation loss in its `table`.
    """
    fit = Fit.of(model)
    chosen = certified_fit(fit.path, data, method="none", rule=rule, **options)
    return replace(chosen, growth=fit.growth, seed=fit.seed, remarks=(*fit.remarks, *chosen.remarks))


def certified_fit(model: PruningPath | Fit | Tree, data: Any, **options: Any) -> Fit:
    """As `certify`, but the whole model comes back with its held-out losses and certificate, to save or report.

    Args:
        model: A `Fit`, a `PruningPath`, a `Tree` or a fitted estimator.
        data: A frame of rows that the tree has not seen, with their target.
        **options: Any other argument of `certify`, by name.
    """
    options = {name: value for name, value in options.items() if value is not None}
    declared = {name: options.pop(name) for name in TASK_OPTIONS if name in options}
    sampling = {name: options.pop(name) for name in DESIGN_OPTIONS if name in options}
    known = [field.name for field in fields(Holdout)][2:]
    if unknown := sorted(options.keys() - set(known)):
        nearest = suggestion(unknown[0], [*known, *TASK_OPTIONS, *DESIGN_OPTIONS])
        if unknown[0] in ("alpha", "cp", "max_leaves"):
            nearest = f"Take that subtree first, and certify it: path.at({unknown[0]}=...)."
        raise InputError(f"certify has no option {unknown[0]!r}. {nearest}")
    stands = not isinstance(model, PruningPath)
    request = _checked(Holdout(**options), stands)
    fit = Fit.of(model)
    certifying = request.method != "none"
    table = Table(named_by_place(data, fit.tree, [declared.get("target"), *sampling.values()]))
    fit, shortened = _within_columns(fit, table) if stands else (fit, [])
    path = _path_through(fit) if stands else fit.path
    maximal = redeclare(path.maximal, declared)
    if request.targets:
        maximal = replace(maximal, outcome=maximal.require_sums()[0].for_targets())
    used = fit.tree.provenance if stands else _barred_from_choosing(maximal, request)
    design = redesign(used.design, sampling, table)
    _require_target(maximal.require_sums()[0], table)
    if certifying:
        way = either("use sc.choose", "add --method none")
        alternative = "" if stands else f"To choose a subtree without a certificate, {way}."
        require_certifiable(maximal.require_sums()[0].task, design, request, alternative)
    path = replace(path, maximal=maximal)
    rows = validation_sample(path, table.frame, design, used)
    path, held = _capped_and_held(path, *rows) if certifying else (path, held_rows(path, *rows))
    path = replace(path, maximal=replace(path.maximal, provenance=_with_units(maximal.provenance, held.design)))
    fixed = replace(fit.tree, provenance=_with_units(used, held.design)) if stands else None
    reason = Note("as_it_stands") if stands else None if certifying else Note("not_asked")
    choice = hold_out(path, held, request, certifying, fixed, reason)
    result = Fit(*choice, growth=fit.growth, seed=fit.seed, remarks=(*fit.remarks, *shortened, *held.notes))
    return result if fit.tree.grading is None else replace(result, tree=replace(result.tree, grading=fit.tree.grading))


def _capped_and_held(path: PruningPath, sample: Sample, notes: tuple[Note, ...]) -> tuple[PruningPath, HeldRows]:
    """The path with any cap that had to be derived, and the rows that played no part in deriving it."""
    whole = held_rows(path, sample, notes)
    outcome = path.maximal.require_sums()[0]
    if outcome.cap is not None or not outcome.task.derives_cap:
        return path, whole
    kept, aside = split_off(sample, CAP_SHARE, np.random.default_rng(0))
    path = with_derived_cap(path, Trial(path.maximal, *own_losses(path.maximal, as_held_out(aside))))
    held = held_rows(path, kept, (*notes, Note("cap_set_aside", rows=len(aside))))
    # The model must know all these rows again, not only those that the bounds rest on.
    return path, held._replace(fingerprint=whole.fingerprint)


def _checked(request: Holdout, stands: bool) -> Holdout:
    """The request for a tree as it `stands`, or for a choice from a path, if its options suit that."""
    if request.method == "none" and stands:
        remedy = either("use sc.choose", "add --choose")
        raise InputError(f"certify cannot use {option('method', 'none')} on a tree as it stands. To choose, {remedy}.")
    if request.preselected and not stands:
        raise InputError(f"A path has no chosen tree. Leave out {option('preselected')}.")
    if stands and request.budget is not None and request.method != "hoeffding":
        remedy = either("certify the path", "certify the path with --choose")
        raise InputError(f"A budget is for choosing among subtrees. Leave it out, or {remedy}.")
    return replace(request, preselected=stands)


def _require_target(outcome: Outcome, table: Table) -> None:
    """Refuse rows without the target."""
    if str(target := outcome.task.columns[0]) not in table.keys:
        raise InputError(f"These rows have no column {target!r}. Name the target's column with {option('target')}.")


def _within_columns(fit: Fit, table: Table) -> tuple[Fit, list[Note]]:
    """The fit without the larger subtrees that need a column which the table lacks, and a note if there are any."""
    path = fit.path
    absent = [index for index in path.maximal.routing.columns if path.maximal.schema[index].name not in table.keys]
    if not absent or fit.step is None:
        return fit, []
    for name in fit.tree.features:
        table.require(name, "a predictor that the tree uses")
    shorter = PruningPath.of(path[int(first_step_without(path)[absent].max())])
    if len(shorter) == len(path):
        return replace(fit, path=shorter), []
    names = tuple(path.maximal.schema[index].name for index in absent)
    note = Note("path_cut", columns=names, before=len(path), after=len(shorter))
    return replace(fit, path=shorter), [note]


def _barred_from_choosing(maximal: Tree, request: Holdout) -> Provenance:
    """The rows that may not choose from a path.

    Those that last scored it may choose again, since the bounds hold for all subtrees at once; but not with a budget
    given subtree by subtree, which could favour one that was seen to do well.
    """
    known = maximal.provenance
    by_hand = request.allowances is not None or not isinstance(request.budget, str | None)
    # A tree that was itself pruned from another may have been picked on those rows, and its path with it.
    if by_hand or maximal.structure.source is not None or maximal.heldout is None or len(known.digests) < 2:
        return known
    first, *later = known.digests
    if later[-1].rows != maximal.heldout.sums[0, ROWS]:
        return known
    return replace(known, digests=(first, *(digest for digest in later if not digest.matches(later[-1]))))


def redesign(fitted: Design, sampling: dict[str, Any], table: Table) -> Design:
    """How the new rows were sampled: as in the fit, except where `sampling` says otherwise."""
    fitted = replace(fitted, independent=False)
    if sampling.get("groups") is False:
        if fitted.groups is not None and not fitted.found:
            raise InputError(
                f"The tree was fitted with {option('groups', fitted.groups)}, so its rows come in groups. "
                f"Leave {option('groups')} out."
            )
        fitted = replace(fitted, groups=None, found=False, independent=True)
        sampling = sampling | {"groups": None}
    for role in ("groups", "row_id"):
        known = getattr(fitted, role)
        if known is not None and str(known) in table.keys and str(sampling.get(role, known)) != str(known):
            raise InputError(
                f"The tree was fitted with {option(role, known)}, and only that column can show whether these rows are "
                f"independent of it. Leave {option(role)} out."
            )
    if sampling.get("weight_kind", "importance") != "importance":
        sampling = {"weight_cap": None, **sampling}
    return replace(fitted, **sampling, found=fitted.found and "groups" not in sampling)


def _with_units(provenance: Provenance, design: Design) -> Provenance:
    """Rows once declared to come in groups are never again taken as independent."""
    if design.groups is None:
        return provenance
    return replace(provenance, design=replace(provenance.design, groups=design.groups, found=design.found))


def _path_through(fit: Fit) -> PruningPath:
    """Subtrees to compare a fit's tree with: the path, or else it and its own prunings."""
    if fit.step is not None:
        return fit.path
    tree = fit.tree
    own = PruningPath.of(tree)
    if own.n_leaves[0] == tree.n_leaves:
        return own
    # Its splits that gain nothing are gone from the first subtree, so it goes in front, at the same alpha.
    return PruningPath(own.maximal, own.first_step + ~tree.is_leaf, np.append(0.0, own.alphas))


def redeclare(tree: Tree, declared: dict[str, Any]) -> Tree:
    """The tree with other bounds, another cap or another name for its target."""
    if not declared:
        return tree
    outcome, sums = tree.require_sums()
    return replace(tree, outcome=outcome.rescored(outcome.task.amended(**declared), sums))
