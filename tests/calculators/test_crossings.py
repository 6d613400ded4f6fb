import random
from fractions import Fraction as F

import pytest

from secateur.calculators.crossings import crossings
from secateur.errors import InputError


def test_nested_trees():
    result = crossings([(3, 0.12), (2, 0.18), (1, 0.31)])
    assert result.crossings == (F("0.06"), F("0.13"))
    for best, (alpha, cents) in enumerate({0.04: (24, 26, 35), 0.10: (42, 38, 41), 0.15: (57, 48, 46)}.items()):
        assert result.costs(alpha) == tuple(F(cost, 100) for cost in cents)
        assert result.best(alpha) == best


def test_a_skipped_size_is_never_optimal():
    result = crossings([(4, 0.50), (3, 0.64), (2, 0.84), (1, 0.95)])
    assert (result.crossings, result.never_optimal) == ((F("0.14"), F("0.155")), (2,))
    assert "2       0.84  never" in str(result)


def test_a_collinear_entry_only_ties():
    result = crossings([(3, 0.1), (2, 0.2), (1, 0.3)])
    assert result.to_dict()["entries"][1]["status"] == "tied only"
    assert r"only ties, at $\alpha = 0.1$" in result.to_latex()


def test_against_brute_force():
    generator = random.Random(0)
    # Every crossing is a multiple of 1/12, so this grid holds each one and a point between neighbours.
    alphas = [F(step, 24) for step in range(24 * 7)]
    for _ in range(150):
        entries = list({(generator.randint(1, 5), generator.randint(0, 6)) for _ in range(generator.randint(1, 9))})
        result = crossings(entries)
        owners, cheapest = {}, set()
        for alpha in alphas:
            costs = [risk + alpha * leaves for leaves, risk in entries]
            tied = [index for index, cost in enumerate(costs) if cost == min(costs)]
            cheapest.update(tied)
            best = min(tied, key=entries.__getitem__)
            owners.setdefault(best, alpha)
            assert result.best(alpha) == best
        assert (result.optimal, (0, *result.crossings)) == (tuple(owners), tuple(owners.values()))
        assert set(result.tied_only) == cheapest - set(owners)
        assert set(result.never_optimal) == set(range(len(entries))) - cheapest


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ([], "no entries"),
        ([3, 0.1], "not a pair"),
        ([(0.1, 3)], "whole number"),
        ([(2, -1)], "negative"),
        ([(2, 0.5), (2, "1/2")], "same leaves"),
    ],
)
def test_bad_input(entries, message):
    with pytest.raises(InputError, match=message):
        crossings(entries)
