from functools import cache

import numpy as np
import pytest

from secateur.data.provenance import Design
from secateur.selection.choice import smallest_within
from secateur.selection.losses import PathLosses, Routed, UnitLosses
from secateur.selection.new_rows import validation_rows
from secateur.tasks.base import Response
from tests.naive.losses import loss_matrix, unit_terms
from tests.naive.populations import LAWS


@cache
def drawn(name):
    """A population, its training rows, their path, and validation rows."""
    population, random = LAWS[name], np.random.default_rng(1)
    training = population.draw(random, 500)
    return population, training, population.fit(training, select=None).path, population.draw(random, 400)


def gathered(path, frame, design):
    held = validation_rows(path, frame, Design(**design), path.maximal.provenance)
    return PathLosses.bounded(path, held.design, held.routed, held.statistics.sums[0])


@pytest.mark.parametrize("name", LAWS)
def test_sums_equal_those_of_the_rows_by_subtrees_matrix(name):
    population, _, path, frame = drawn(name)
    assert len(path) > 3
    terms, _, importance = unit_terms(path, frame, population.design)
    validation = gathered(path, frame, population.design)
    emphasis = importance if population.design.get("weight_kind") == "importance" else np.ones(len(terms))
    sums = validation.sums()
    sizes = [len(terms), importance.sum(), emphasis @ emphasis]
    assert [sums.units, sums.weight, sums.squared_weight] == pytest.approx(sizes)
    for against in (None, *range(len(path))):
        differences = terms if against is None else terms - terms[:, [against]]
        expected = [differences.sum(axis=0), emphasis @ differences, (differences**2).sum(axis=0)]
        np.testing.assert_allclose(validation.sums(against).by_subtree, expected, rtol=1e-10, atol=1e-8)


def test_groups_of_unlike_rows_in_any_order_are_averaged_before_squaring():
    _, _, path, frame = drawn("squared error, cap")
    frame = frame.assign(group=np.random.default_rng(0).integers(70, size=len(frame)))
    terms = unit_terms(path, frame, {"groups": "group"})[0]
    validation = gathered(path, frame, {"groups": "group"})
    for against in range(len(path)):
        squares = ((terms - terms[:, [against]]) ** 2).sum(axis=0)
        np.testing.assert_allclose(validation.sums(against).by_subtree[2], squares, atol=1e-9)


@pytest.mark.parametrize("name", ["errors, three classes", "Brier (gini)", "costs, priors, frequencies"])
def test_mistakes_are_counted_by_class(name):
    population, _, path, frame = drawn(name)
    validation, counts = gathered(path, frame, population.design), frame.get("count", 1)
    for label in path.maximal.classes:
        actual = frame.y == label
        expected = [
            [
                *((counts * (own & ((tree.predict(frame) == label) != actual))).sum() for tree in path),
                (counts * own).sum(),
            ]
            for own in (frame.y == each for each in path.maximal.classes)
        ]
        assert validation.mistakes(path.maximal.outcome.error_rates(path.maximal.sums, label)).tolist() == expected


@pytest.mark.parametrize("name", [name for name in LAWS if "cap" in name])
def test_capped_rows_are_counted(name):
    population, _, path, frame = drawn(name)
    counts = np.asarray(frame.get("count", np.ones(len(frame))))
    expected = counts @ (loss_matrix(path, frame) == path.maximal.outcome.cap)
    validation = gathered(path, frame, population.design)
    assert expected.any()
    assert [validation.capped_share(step) for step in range(len(path))] == (expected / counts.sum()).tolist()


def test_weighted_means_and_their_standard_errors():
    _, _, path, frame = drawn("squared error, bounds")
    response = Response(frame.y.to_numpy(float), frame.weight.to_numpy())
    rows = Routed(path.maximal.apply(frame), response, None)
    units = UnitLosses.gather(path.maximal, path.first_step, len(path), False, rows)
    weights, losses = frame.weight.to_numpy(), loss_matrix(path, frame)
    mean, error = units.sums().mean_and_error()
    np.testing.assert_allclose(mean, np.average(losses, axis=0, weights=weights))
    np.testing.assert_allclose(error, np.sqrt(weights**2 @ (losses - mean) ** 2) / weights.sum())


def test_a_tie_goes_to_the_smaller_tree_whatever_the_rounding():
    assert smallest_within(np.array([0.3, 0.1 + 0.2, np.inf, 0.4])) == 1
    assert smallest_within(np.array([0.3, 0.35, 0.5]), allowance=0.05) == 1
