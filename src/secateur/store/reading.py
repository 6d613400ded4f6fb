"""A fit from the values in a model file, none of which is trusted."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from secateur.checks import is_number
from secateur.data.saved import Saved, read_array, require
from secateur.data.saved_columns import read_column
from secateur.data.saved_provenance import read_provenance
from secateur.fitted import Fit
from secateur.formatting import plain
from secateur.growth.settings import Growth, SavedGuide
from secateur.kernels.jit import Flags
from secateur.measure.checks import check_tree
from secateur.measure.claims import Claims
from secateur.measure.statistics import Statistics
from secateur.measure.tree import Tree
from secateur.notes import Note
from secateur.present.certificate import TARGET_NAMES, TREATMENTS
from secateur.pruning.path import PruningPath
from secateur.selection.certificate import Certificate
from secateur.selection.settings import RULES, RoundedMetric, Selection
from secateur.store.baseline import read_baseline
from secateur.store.grading import with_grading
from secateur.tasks.base import Cut
from secateur.tasks.lifetables import Lifetables
from secateur.tasks.registry import read_outcome
from secateur.tree.rules import RULE_ARRAYS, Rules
from secateur.tree.structure import Structure


def _all_text(values: Any) -> bool:
    return all(isinstance(value, str) for value in values)


def _read_note(saved: Saved) -> Note:
    note = Note.from_json(saved)
    str(note)  # a note whose facts do not fit its words must fail now, and not when it is printed
    return note


def _read_statistics(saved: Saved | None) -> Statistics | None:
    if saved is None:
        return None
    if (tables := saved["lifetables"]) is not None:
        figures = (read_array(tables[name]) for name in ("time", "events", "leaving"))
        tables = Lifetables(read_array(tables["leaf"], np.int32), *figures)
    return Statistics(read_array(saved["sums"]), read_array(saved["variance"]), tables, read_array(saved["spread"]))


def _read_claims(saved: Saved | None, n_nodes: int) -> Claims | None:
    if saved is None:
        return None
    nodes = read_array(saved["confirmed"], np.int64)
    require((nodes >= 0) & (nodes < n_nodes), "a confirmed split is not one of its nodes")
    arrays = {"log_shares": read_array(saved["log_shares"]), "confirmed": np.isin(np.arange(n_nodes), nodes)}
    return Claims(**{**saved, **arrays})


def _read_marks(listed: Any, n_nodes: int) -> Flags | None:
    if listed is None:
        return None
    nodes = read_array(listed, np.int64)
    require((nodes >= 0) & (nodes < n_nodes), "it marks a node that it lacks")
    return np.isin(np.arange(n_nodes), nodes) if len(nodes) else None


def _read_tree(saved: Saved) -> Tree:
    if (rules := saved["rules"]) is not None:
        rules = Rules(**{name: read_array(rules[name], kind) for name, kind in RULE_ARRAYS.items()})
    structure = Structure(
        parent=read_array(saved["parent"], np.int32),
        schema=tuple(map(read_column, saved["schema"])),
        rules=rules,
        names=None if saved["names"] is None else tuple(saved["names"]),
        widths=read_array(saved["widths"], np.int64),
        given=_read_marks(saved["given"], len(saved["parent"])),
        stopped=_read_marks(saved["stopped"], len(saved["parent"])),
        risk_name=saved.get("risk_name"),
    )
    tree = Tree(
        structure=structure,
        risk=read_array(saved["risk"], object if saved["exact"] else np.float64),
        outcome=None if saved["outcome"] is None else read_outcome(saved["outcome"]),
        training=_read_statistics(saved["training"]),
        heldout=_read_statistics(saved["heldout"]),
        provenance=read_provenance(saved["provenance"]),
        responses=tuple(map(read_column, saved["responses"])),
        min_rows=saved["min_rows"],
        history=tuple(map(_read_note, saved["history"])),
        note=_optional_note(saved["remark"]),
        claims=_read_claims(saved["claims"], len(structure.parent)),
    )
    check_tree(tree)
    return replace(tree, baseline=read_baseline(saved["baseline"], structure))


def _optional_note(saved: Saved | None) -> Note | None:
    return None if saved is None else _read_note(saved)


def _read_path(tree: Tree, saved: Saved) -> PruningPath:
    steps, alphas = (
        read_array(saved["first_step"], np.int64),
        read_array(saved["alphas"], object if tree.risk.dtype == object else np.float64),
    )
    given = tree.structure.given
    fits = steps.shape == (tree.n_nodes,) and alphas.shape == (steps[0] + (given is None),)
    require(fits and (given is None or np.array_equal(given, steps == steps[0])), "its path does not fit its tree")
    require((steps[1:] >= 0) & (steps[1:] <= steps[tree.parent[1:]]), "its subtrees are not nested")
    require(not steps[tree.is_leaf].any() and np.bincount(steps).all(), "its path skips a step")
    require(alphas[0] == 0 and alphas[-1] < 1e300 and (np.diff(alphas) >= 0).all(), "its alphas do not rise")
    return PruningPath(tree, steps, alphas)


def _by_step(saved: Saved, names: tuple[str, ...], path: PruningPath) -> dict[str, NDArray[Any]]:
    arrays = {name: read_array(saved[name]) for name in names}
    require([array.shape == (len(path),) for array in arrays.values()], "its losses do not fit its path")
    require(type(saved["step"]) is int and 0 <= saved["step"] < len(path), "its chosen step is off the path")
    return arrays


def _is_count(value: object) -> bool:
    return type(value) is int and 0 <= value < 2**63


def _read_selection(saved: Saved | None, path: PruningPath) -> Selection | None:
    if saved is None:
        return None
    losses = _by_step(saved, ("heldout_loss", "heldout_se"), path)
    selection = Selection(**{**saved, **losses, "choices": tuple(saved["choices"])})
    known = selection.rule in RULES and selection.method in ("holdout", "cv")
    require(known and isinstance(selection.capped, bool), "its way of choosing is unknown")
    require([_is_count(x) for x in (selection.heldout_rows, selection.folds)], "a count is impossible")
    require(
        [type(step) is int and 0 <= step < len(path) for step in selection.choices], "a chosen step is off the path"
    )
    metrics = tuple(RoundedMetric(*entry) for entry in saved["metrics"])
    require([metric.name.isidentifier() for metric in metrics], "a metric is unknown")
    require([x is None or is_number(x) for metric in metrics for x in metric[1:]], "a metric is impossible")
    return replace(
        selection,
        metrics=metrics,
        reason=_optional_note(saved["reason"]),
        trade_offs=tuple(map(_read_note, saved["trade_offs"])),
    )


def _read_certificate(saved: Saved | None, fit: Fit) -> Certificate | None:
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
    require(found.gain_bound is None or is_number(found.gain_bound), "a bound is impossible")
    needed = found.rows_needed is None or (type(found.rows_needed) is int and found.rows_needed > 0)
    require(needed and _is_count(found.candidates), "a count is impossible")
    known = found.treatment in TREATMENTS and found.targets.keys() <= TARGET_NAMES.keys()
    require(known and _all_text((found.method, found.inequality, found.loss)), "its certificate is of no known kind")
    require(
        [x is None or (is_number(x) and 0 <= x <= 1) for x in (found.sensitivity, found.specificity)],
        "a rate is impossible",
    )
    found = replace(found, shortage=_optional_note(saved.get("shortage")))
    return replace(found, method=plain(found.method), inequality=plain(found.inequality), loss=plain(found.loss))


def _read_cut(saved: list[Any] | None, tree: Tree) -> Cut | None:
    if saved is None:
        return None
    cut = Cut(*saved)
    known = type(cut.positive) is int and 0 <= cut.positive < len(tree.classes)
    require(
        known and len(tree.classes) > 1 and is_number(cut.threshold) and 0 < cut.threshold < 1, "its cut is impossible"
    )
    return cut


def _read_growth(saved: Saved | None) -> Growth | None:
    if saved is None:
        return None
    if isinstance(saved.get("guide"), str):
        saved = saved | {"guide": SavedGuide(saved["guide"])}
    return Growth(**saved)


def read_fit(saved: Saved) -> Fit:
    """The fit, checked. Text that is printed as it stands has its control characters spelt out."""
    maximal = _read_tree(saved["maximal"])
    path, chosen = _read_path(maximal, saved["path"]), saved["tree"]
    inner = np.isin(np.arange(maximal.n_nodes), read_array(chosen["inner"], np.int64))
    nested = inner[maximal.parent[1:]] | ~inner[1:]
    require(nested.all() and not inner[maximal.is_leaf].any(), "its chosen tree is not a pruning")
    provenance = maximal.provenance if chosen["provenance"] is None else read_provenance(chosen["provenance"])
    tree = replace(maximal.pruned(inner), note=_optional_note(chosen["remark"]), provenance=provenance)
    tree = replace(tree, history=(*tree.history, *map(_read_note, chosen["edits"])))
    tree = tree.with_cut(_read_cut(chosen["cut"], tree))
    tree = with_grading(tree, chosen["grades"])
    require(isinstance(saved["seed"], int | None), "its seed is not a number")
    growth = _read_growth(saved["growth"])
    notes = tuple(map(_read_note, saved["notes"]))
    fit = Fit(path, tree, _read_selection(saved["selection"], path), None, growth, saved["seed"], notes)
    return replace(fit, assessment=_read_certificate(saved["certificate"], fit))
