"""A fit from the values in a model file, none of which is trusted."""

import re
from dataclasses import replace
from fractions import Fraction
from typing import Any

import numpy as np
from numpy.typing import NDArray

from secateur.fitted import RULES, Fit
from secateur.growth.settings import Growth
from secateur.pruning.path import PruningPath
from secateur.selection.certificate import TARGET_NAMES, TREATMENTS, Certificate
from secateur.selection.settings import Selection
from secateur.store.columns import read_column
from secateur.store.provenance import read_provenance
from secateur.store.writing import Document
from secateur.tasks.base import Outcome, Task, is_number
from secateur.tasks.classification import MAX_CLASSES, Classification, ClassOutcome
from secateur.tasks.means import MeanOutcome
from secateur.tasks.rates import Poisson, Tweedie
from secateur.tasks.regression import Regression
from secateur.tasks.survival import Survival
from secateur.tree.checks import check_labels, check_tree, require
from secateur.tree.conditions import plain
from secateur.tree.curves import Lifetables
from secateur.tree.rules import RULE_ARRAYS, Rules
from secateur.tree.tree import Tree

TASKS: dict[str, type[Task]] = {
    task.__name__: task for task in (Classification, Regression, Poisson, Tweedie, Survival)
}
_FRACTION = re.compile(r"\d{1,1500}(/\d{1,1500})?", re.ASCII)


def _array(listed: Any, dtype: Any = np.float64) -> Any:
    if listed is None:
        return None
    require(isinstance(listed, list), "a list is missing")
    if dtype is object:
        require(all(map(_FRACTION.fullmatch, listed)), "a fraction is not one")
        return np.array([Fraction(text) for text in listed], object)
    if dtype is not np.float64:
        require(not listed or np.array(listed).dtype.kind == "i", "a whole number is not one")
    return np.array(listed, dtype)


def _all_text(values: Any) -> bool:
    return all(isinstance(value, str) for value in values)


def _read_outcome(saved: Document | None) -> Outcome | None:
    if saved is None:
        return None
    settings = dict(saved["task"])
    kind = TASKS[settings.pop("kind")]
    if kind is Classification:
        settings["costs"] = settings["costs"] and {(actual, guess): cost for actual, guess, cost in settings["costs"]}
        settings["priors"] = settings["priors"] and dict(settings["priors"])
    task = kind(**settings)
    require([isinstance(name, str | int) for name in task.columns], "a name is not text")
    if isinstance(task, Classification):
        classes, totals = tuple(saved["classes"]), _array(saved["totals"])
        check_labels(classes)
        require(0 < len(classes) <= MAX_CLASSES and totals.shape == (len(classes),), "its classes do not fit")
        require((totals >= 0) & (totals < np.inf), "a class has an impossible weight")
        untrained = _array(saved["untrained"], np.int64)
        require(np.isin(untrained, np.flatnonzero(totals == 0)), "a class with training rows is said to have none")
        require(untrained.ndim == 1 and len(untrained) < len(classes), "its classes do not fit")
        return ClassOutcome(task, classes, totals, tuple(untrained.tolist()))
    numbers = {name: float(saved[name]) for name in ("power", "offset", "prior_total")}
    limits = {name: None if saved[name] is None else float(saved[name]) for name in ("span", "cap")}
    require(all(map(is_number, numbers.values())) and 0 <= numbers["power"] <= 2, "its loss is unknown")
    require(
        [numbers["prior_total"] >= 0, *(x is None or 0 < x < 1e150 for x in limits.values())], "its loss is unknown"
    )
    knots, hazards = _array(saved["knots"]), _array(saved["hazards"])
    require((knots is None) == (hazards is None), "its hazard is incomplete")
    if knots is not None:
        require(knots.ndim == 1 and knots.shape == hazards.shape and knots[-1] > 0, "its hazard is incomplete")
    constants: Document = {**numbers, **limits}
    return MeanOutcome(task, **constants, knots=knots, hazards=hazards)


def _read_tree(saved: Document) -> Tree:
    rules, tables = saved["rules"], saved["lifetables"]
    tree = Tree(
        parent=_array(saved["parent"], np.int32),
        risk=_array(saved["risk"], object if saved["exact"] else np.float64),
        outcome=_read_outcome(saved["outcome"]),
        sums=_array(saved["sums"]),
        schema=tuple(read_column(column) for column in saved["schema"]),
        rules=None
        if rules is None
        else Rules(**{name: _array(rules[name], kind) for name, kind in RULE_ARRAYS.items()}),
        heldout=_array(saved["heldout"]),
        lifetables=None
        if tables is None
        else Lifetables(_array(tables["leaf"], np.int32), *(_array(tables[x]) for x in ("time", "events", "leaving"))),
        provenance=read_provenance(saved["provenance"]),
        names=None if saved["names"] is None else tuple(saved["names"]),
        widths=_array(saved["widths"], np.int64),
        remark=plain(saved["remark"]),
        scatter=_array(saved["scatter"]),
        heldout_scatter=_array(saved["heldout_scatter"]),
        min_rows=saved["min_rows"],
    )
    check_tree(tree)
    return tree


def _read_path(tree: Tree, saved: Document) -> PruningPath:
    steps, alphas = (
        _array(saved["first_step"], np.int64),
        _array(saved["alphas"], object if tree.risk.dtype == object else np.float64),
    )
    require(steps.shape == (tree.n_nodes,) and alphas.shape == (steps[0] + 1,), "its path does not fit its tree")
    require((steps[1:] >= 0) & (steps[1:] <= steps[tree.parent[1:]]), "its subtrees are not nested")
    require(not steps[tree.is_leaf].any() and np.bincount(steps).all(), "its path skips a step")
    require(alphas[0] == 0 and alphas[-1] < 1e300 and (np.diff(alphas) >= 0).all(), "its alphas do not rise")
    return PruningPath(tree, steps, alphas)


def _by_step(saved: Document, names: tuple[str, ...], path: PruningPath) -> dict[str, NDArray[Any]]:
    arrays = {name: _array(saved[name]) for name in names}
    require([array.shape == (len(path),) for array in arrays.values()], "its losses do not fit its path")
    require(type(saved["step"]) is int and 0 <= saved["step"] < len(path), "its chosen step is off the path")
    return arrays


def _is_count(value: object) -> bool:
    return type(value) is int and 0 <= value < 2**63


def _read_selection(saved: Document | None, path: PruningPath) -> Selection | None:
    if saved is None:
        return None
    losses = _by_step(saved, ("heldout_loss", "heldout_se"), path)
    selection = Selection(**{**saved, **losses, "choices": tuple(saved["choices"])})
    known = selection.rule in (*RULES, "preselected") and selection.method in ("holdout", "cv")
    require(known and isinstance(selection.reason, str), "its way of choosing is unknown")
    require([_is_count(x) for x in (selection.heldout_rows, selection.folds)], "a count is impossible")
    require(
        [type(step) is int and 0 <= step < len(path) for step in selection.choices], "a chosen step is off the path"
    )
    return replace(selection, reason=plain(selection.reason))


def _read_certificate(saved: Document | None, fit: Fit) -> Certificate | None:
    if saved is None:
        return None
    found = Certificate(tree=fit.tree, **{**saved, **_by_step(saved, ("validation_risks", "risk_bounds"), fit.path)})
    require(found.step == fit.step and fit.tree.rules is not None, "its certificate is for another tree")
    optional = (found.capped_share, found.false_negative_bound, found.false_positive_bound)
    # The losses of the tree and of the root are never withheld.
    stated = ~np.isnan(found.validation_risks)
    stated[[found.step, -1]] = True
    risks = found.validation_risks[stated]
    numbers = [found.regret_bound, found.risk_bound, found.loss_bound, *risks, *found.targets.values()]
    require(
        [is_number(x) and x >= 0 for x in (*numbers, *(x for x in optional if x is not None))], "a bound is impossible"
    )
    require(0 < found.confidence <= 1 and _is_count(found.n) and found.n > 0, "its certificate is impossible")
    needed = found.rows_needed is None or (type(found.rows_needed) is int and found.rows_needed > 0)
    require(needed and _is_count(found.candidates), "a count is impossible")
    known = found.treatment in TREATMENTS and found.targets.keys() <= TARGET_NAMES.keys()
    require(known and _all_text((found.method, found.inequality, found.loss)), "its certificate is of no known kind")
    return replace(found, method=plain(found.method), inequality=plain(found.inequality), loss=plain(found.loss))


def read_fit(saved: Document) -> Fit:
    """The fit, checked. Text that is printed as it stands has its control characters spelt out."""
    maximal = _read_tree(saved["maximal"])
    path, chosen = _read_path(maximal, saved["path"]), saved["tree"]
    inner = np.isin(np.arange(maximal.n_nodes), _array(chosen["inner"], np.int64))
    nested = inner[maximal.parent[1:]] | ~inner[1:]
    require(nested.all() and not inner[maximal.is_leaf].any(), "its chosen tree is not a pruning")
    provenance = maximal.provenance if chosen["provenance"] is None else read_provenance(chosen["provenance"])
    tree = replace(maximal.pruned(inner), remark=plain(chosen["remark"]), provenance=provenance)
    require(_all_text(saved["notes"]) and isinstance(saved["seed"], int | None), "its notes are not text")
    growth = None if saved["growth"] is None else Growth(**saved["growth"])
    notes = tuple(map(plain, saved["notes"]))
    fit = Fit(path, tree, _read_selection(saved["selection"], path), None, growth, saved["seed"], notes)
    return replace(fit, assessment=_read_certificate(saved["certificate"], fit))
