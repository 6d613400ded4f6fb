"""The path of a tree that already exists: on its own risks, under another task, or on other rows."""

import warnings
from dataclasses import replace
from typing import Any

import numpy as np

from secateur.data.cells import UNSEEN
from secateur.data.schema import find_labels
from secateur.data.table import Table
from secateur.errors import InputError, SecateurWarning, option
from secateur.fitted import Fit, unwrapped
from secateur.formatting import count
from secateur.kernels.layout import COMPETITOR, PRIMARY
from secateur.kernels.sums import ROWS
from secateur.measure.statistics import Statistics, measure
from secateur.measure.tree import Tree
from secateur.pruning.path import PruningPath, node_risks, split_gains
from secateur.selection.leakage import training_fingerprint
from secateur.tasks.base import Outcome, Task
from secateur.tasks.sample import Sample, new_sample, read_response
from secateur.tasks.units import with_new_units
from secateur.tree.grafting import only_reached


def pruning_path(
    tree: Tree | PruningPath | Fit, task: Task | None = None, data: Any = None, weights: str | None = None
) -> PruningPath:
    """The exact pruning path of any tree. Of a path, fit or estimator, the maximal tree is taken.

    Nothing is regrown.

    With a `task`, the sums stored at the nodes are scored under its costs, priors, risk or shrinkage, and it names
    the target. With `data`, the sums are counted afresh from those rows, which can then no longer certify the tree;
    `task` and `weights` default to the tree's own. A split that sends all of those rows one way is removed, with a
    warning, and the branch that they take stands in its place.

    Args:
        tree: A `Fit`, a `PruningPath`, a `Tree` or a fitted estimator.
        task: The task to score the nodes under. By default it is the tree's own.
        data: A frame of rows from which to count the nodes' sums afresh.
        weights: The column of weights in `data`. By default it is the tree's own.

    >>> import secateur as sc
    >>> frame = {"x": [1, 2, 3, 4], "y": ["good", "good", "good", "bad"]}
    >>> fit = sc.fit(frame, sc.Classification("y"), growth=sc.Growth(2, 1), select=None)
    >>> pruning_path(fit, sc.Classification("y", costs={("bad", "good"): 2})).alphas.tolist()
    [0.0, 2.0]
    """
    given = getattr(unwrapped(tree), "path", tree)
    maximal = given.maximal if isinstance(given, PruningPath) else given
    if not isinstance(maximal, Tree):
        raise InputError(
            f"Expected a Tree, a PruningPath or a Fit, not {type(tree).__name__}. "
            "Import another library's model with sc.from_sklearn or sc.from_rpart."
        )
    maximal = maximal.with_cut(None)
    if not isinstance(task, Task | None):
        raise InputError(f"The task cannot be a {type(task).__name__}. Give one such as sc.Classification(target).")
    if data is not None:
        return PruningPath.of(_recounted(maximal, task, Table(data, maximal.columns), weights))
    if weights is not None:
        raise InputError(f"{option('weights')} names a column of the data, which was not given. Give the data too.")
    if task is not None:
        outcome = maximal.require_sums()[0].rescored(task, maximal.require_sums()[1])
        assert maximal.training is not None
        training = replace(maximal.training, sums=outcome.with_fitted(maximal.parent, maximal.training.sums))
        # What held-out rows confirmed goes with them. The training rows' claims hold under any costs.
        claims = None if maximal.heldout else maximal.claims
        maximal = replace(maximal, training=training, heldout=None, claims=claims, grading=None)
        return PruningPath.of(replace(maximal, outcome=outcome, risk=node_risks(maximal, outcome)))
    return given if isinstance(given, PruningPath) else PruningPath.of(maximal)


def _read_rows(tree: Tree, task: Task, table: Table, weights: str | None) -> tuple[Outcome, Sample]:
    design = replace(tree.provenance.design, copies=False)
    if design.found and design.groups not in table.keys:
        design = replace(design, groups=None, found=False)
    if weights not in (None, design.weights):
        design = replace(design, weights=weights, weight_kind=None, weight_cap=None)
    response = read_response(table, task, design)[0].response
    if not len(response.values):
        raise InputError(f"No row has both a value of {task.columns[0]!r} and a weight above zero. Check the data.")
    # The tree keeps its own classes, in their order, unless these rows have others.
    if response.classes and UNSEEN not in find_labels(response.classes, tree.classes):
        places = np.array(find_labels(response.classes, tree.classes), np.float64)
        response = replace(response, values=places[response.values.astype(np.intp)], classes=tree.classes)
    outcome = task.outcome(response).resolved_like(tree.outcome)
    sample, notes = new_sample(table, outcome, design, tree.schema, tree.routing.columns)
    sample = with_new_units(table, sample, task, tree.provenance.sketches)[0]
    for note in notes:
        warnings.warn(str(note), SecateurWarning, stacklevel=4)
    return outcome, sample


def _recounted(tree: Tree, task: Task | None, table: Table, weights: str | None) -> Tree:
    """The tree with the sums of other rows."""
    tree.require_rules()
    task = task or tree.require_sums()[0].task
    outcome, sample = _read_rows(tree, task, table, weights)
    leaves = tree.structure.route(sample)
    sums = measure(tree.structure, outcome, sample, leaves, sums_only=True).sums
    structure, kept = only_reached(tree.structure, sums[:, ROWS] > 0)
    if removed := tree.n_leaves - structure.n_leaves:
        message = f"Removed {count(removed, 'split')} that these rows do not reach, or that send them all one way."
        warnings.warn(message, SecateurWarning, stacklevel=3)
    number = (np.cumsum(kept) - 1).astype(np.int32)
    parent = structure.parent
    sums = outcome.with_fitted(parent, sums[kept])
    rules = structure.require_rules()
    rules = rules.select(np.flatnonzero(rules.role != COMPETITOR))
    gains = np.maximum(split_gains(parent, outcome.impurity(sums)), 0)
    rules = replace(rules, score=np.where(rules.role == PRIMARY, gains[rules.node], rules.score))
    structure = replace(structure, rules=rules)
    training = Statistics(sums, lifetables=outcome.lifetables(number[leaves], sample.response))
    recounted = Tree(structure, outcome.risk(sums), outcome, training, history=tree.history)
    fingerprint = training_fingerprint(PruningPath.of(recounted), sample)
    provenance = replace(tree.provenance, design=sample.design).including(*fingerprint)
    return replace(recounted, provenance=provenance, min_rows=tree.min_rows, responses=tree.responses)
