"""The routing kernel against a walk of one row at a time, on random rules of every kind."""

import numpy as np
import pytest

from secateur.data.schema import Column
from secateur.kernels.layout import COMPETITOR, PRIMARY, SURROGATE, UNDECIDED
from secateur.tree import rules as rules_module
from secateur.tree.rules import Rules
from secateur.tree.structure import Structure

pytestmark = [pytest.mark.kernels, pytest.mark.interpreted]

LEVELS = {2: 3, 3: 200}
SCHEMA = (Column("a"), Column("b"), *(Column(f"c{n}", "category", tuple(range(n))) for n in LEVELS.values()))


def random_rule(random, role):
    column = int(random.integers(len(SCHEMA)))
    rule = {"role": role, "column": column, "missing_side": random.integers(3), "flipped": 0, "sides": {}}
    if column in LEVELS:
        listed = np.flatnonzero(random.random(LEVELS[column]) < 0.8)
        return rule | {"threshold": np.nan, "sides": {int(code): int(random.integers(2)) for code in listed}}
    return rule | {"threshold": random.choice([-np.inf, -1, 0, 0, 0.5, 1]), "flipped": random.integers(2)}


def random_structure(random):
    """A structure, and each node's rules as dicts."""
    parent, by_node = [], []
    waiting = [(-1, 0)]
    while waiting:
        above, depth = waiting.pop()
        parent.append(above)
        by_node.append([])
        if depth < 2 or (depth < 7 and random.random() < 0.8):
            roles = [PRIMARY, *[SURROGATE] * random.choice([0, 0, 1, 2]), *[COMPETITOR] * random.integers(2)]
            by_node[-1] = [random_rule(random, role) | {"node": len(parent) - 1} for role in roles]
            waiting += [(len(parent) - 1, depth + 1)] * 2
    every = [rule for own in by_node for rule in own]
    names = ("node", "role", "column", "threshold", "flipped", "missing_side")
    rules = Rules(
        **{name: np.array([rule[name] for rule in every]) for name in names},
        **{name: np.zeros(len(every)) for name in ("digits", "score", "adjusted")},
        first_level=np.cumsum([0, *(len(rule["sides"]) for rule in every)]),
        levels=np.array([2 * code + side for rule in every for code, side in rule["sides"].items()]),
        fallback=random.integers(2, size=len(parent)),
    )
    return Structure(np.array(parent, np.int32), SCHEMA, rules), by_node


def side_by(rule, value):
    if np.isnan(value):
        return rule["missing_side"]
    if rule["column"] in LEVELS:
        return rule["sides"].get(int(value), UNDECIDED)
    return int(value >= rule["threshold"]) ^ rule["flipped"]


def walk(structure, by_node, row):
    node = 0
    while by_node[node]:
        sides = [side_by(rule, row[rule["column"]]) for rule in by_node[node] if rule["role"] != COMPETITOR]
        side = next((side for side in sides if side != UNDECIDED), structure.rules.fallback[node])
        node = np.flatnonzero(structure.parent == node)[side]
    return node


@pytest.mark.parametrize("n_rows", [0, 1, 5, 700])
@pytest.mark.parametrize("seed", range(8))
def test_rows_routed_together_end_where_each_would_alone(seed, n_rows, monkeypatch):
    monkeypatch.setattr(rules_module, "BLOCK_VALUES", 1)  # so that 700 rows need two blocks
    random = np.random.default_rng(seed)
    structure, by_node = random_structure(random)
    numbers = random.choice([-np.inf, -1, -0.5, 0, 0.5, 1, 2, np.inf], (2, n_rows))
    codes = [random.integers(levels + 1, size=n_rows) for levels in LEVELS.values()]  # the last is unseen
    table = np.vstack([numbers, *codes])
    table[random.random(table.shape) < 0.2] = np.nan
    found = structure.routing.leaves(dict(enumerate(table)), n_rows)
    assert found.tolist() == [walk(structure, by_node, row) for row in table.T]
