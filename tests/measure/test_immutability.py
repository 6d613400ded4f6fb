"""Nothing can change under a certificate."""

import copy
import pickle
import sys
from dataclasses import is_dataclass, replace
from functools import cached_property

import numpy as np
import pytest
from numba.core.dispatcher import Dispatcher
from sklearn.base import clone

import secateur as sc
from tests.problems import FEATURES, grow, problem


def arrays_in(value):
    """Every array that a value holds or caches."""
    if isinstance(value, np.ndarray):
        yield value
    elif is_dataclass(value):
        cached = [name for name, member in vars(type(value)).items() if isinstance(member, cached_property)]
        for name in {*vars(value), *cached}:
            if name != "probabilities" or value.classes:
                yield from arrays_in(getattr(value, name))
    elif hasattr(value, "router"):
        yield from value.router


def copies(fit, folder):
    sc.save(fit, folder / "model.json")
    pickled = [pickle.loads(pickle.dumps(fit, protocol)) for protocol in (4, 5)]
    return [fit, sc.load(folder / "model.json"), copy.deepcopy(fit), *pickled]


@pytest.mark.parametrize("kind", ["binary", "costs", "regression", "survival"])
def test_every_array_is_read_only_but_predictions_are_the_callers(kind, tmp_path):
    frame, task, _ = problem(kind, 0, 400)
    made = sc.fit(frame, task, FEATURES, weights="w", weight_kind="training", select="holdout")
    for fit in copies(made, tmp_path):
        arrays = list(arrays_in(fit))
        assert len(arrays) > 50 and not any(array.flags.writeable for array in arrays)
        assert str(fit) == str(made)
        results = [fit.tree.predict(frame), fit.tree.apply(frame)]
        results += [fit.tree.predict_proba(frame)] if fit.tree.classes else []
        assert all(result.flags.writeable for result in results)


def test_a_tree_does_not_share_the_array_that_it_was_given():
    tree = grow(*problem("regression", 0)[:2])
    risk = tree.risk.copy()
    other = replace(tree, risk=risk)
    risk[0] = 0
    assert other.risk[0] == tree.risk[0] > 0


def test_no_kernel_is_compiled_for_both_a_read_only_and_a_writable_tree(tmp_path):
    for kind in ("binary", "regression"):
        frame, task, _ = problem(kind, 0, 400)
        for select in ("cv", "holdout"):
            for fit in copies(
                sc.fit(frame, task, FEATURES, weights="w", weight_kind="training", select=select), tmp_path
            ):
                sc.pruning_path(fit.tree, data=frame)[0].predict(frame)
    names = {"route": "route", "heldout": "find_rungs loss_changes", "sums": "add_upward"}
    for module, kernels in (names | {"prune": "collapse_alphas"}).items():
        for name in kernels.split():
            kernel = getattr(sys.modules[f"secateur.kernels.{module}"], name)
            assert isinstance(kernel, Dispatcher) and len(kernel.signatures) == 1, name


def test_settings_are_copied_when_given(tmp_path):
    frame = problem("binary", 0, 600)[0]
    costs, priors, monotone = {(True, False): 3}, {False: 0.4, True: 0.6}, {"smooth": 1}
    task, growth = sc.Classification("y", costs, priors), sc.Growth(monotone=monotone)
    made = sc.fit(frame, task, FEATURES, growth=growth, select=sc.Holdout(max_risk=0.9))
    before = made.tree.predict(frame)
    costs[True, False], priors[True], monotone["smooth"] = 500, 0.01, -1
    for fit in copies(made, tmp_path):
        task = fit.tree.outcome.task
        kept = [task.costs, task.priors, fit.growth.monotone, fit.certificate.targets]
        assert kept == [{(True, False): 3}, {False: 0.4, True: 0.6}, {"smooth": 1}, {"max_risk": 0.9}]
        assert np.array_equal(fit.tree.predict(frame), before)
        for settings in kept:
            key = next(iter(settings))
            for method, *arguments in [("__setitem__", key, 0), ("pop", key), ("clear",), ("__ior__", {key: 0})]:
                with pytest.raises(TypeError, match="cannot be changed"):
                    getattr(settings, method)(*arguments)
    assert clone(sc.PrunedTreeClassifier(costs=task.costs, monotone=growth.monotone)).costs == task.costs


@pytest.mark.parametrize("make", [list, np.array])
@pytest.mark.parametrize("name", ["budget", "allowances"])
def test_a_hold_outs_numbers_are_copied(name, make):
    given = make([3.0, 4.0])
    request = sc.Holdout(method="hoeffding", **{name: given})
    given[0] = 99
    assert getattr(request, name) == (3, 4)


def test_a_mask_that_is_not_a_pruning_is_refused():
    tree = grow(*problem("regression", 0)[:2])
    inner, nodes = ~tree.is_leaf, np.arange(tree.n_nodes)
    for mask, why in [
        (inner & (nodes != 0), "its parent, node 0"),
        (inner & (tree.depths != 1), "its parent"),
        (nodes >= 0, "it is a leaf"),
        (inner[1:], "True or False"),
        (inner.astype(int), "True or False"),
    ]:
        with pytest.raises(sc.InputError, match=why):
            tree.pruned(mask)
    assert tree.pruned((nodes == 0).tolist()).n_leaves == 2
