"""Which columns the subtrees of a path need."""

import numpy as np

from secateur.kernels.jit import Ints
from secateur.kernels.layout import COMPETITOR
from secateur.pruning.path import PruningPath


def first_step_without(path: PruningPath) -> Ints:
    """For each column of the schema, the first subtree that does not use it. No later one does."""
    rules = path.maximal.require_rules()
    routes = rules.role != COMPETITOR
    steps = np.zeros(len(path.maximal.schema), np.int64)
    np.maximum.at(steps, rules.column[routes], path.first_step[rules.node[routes]])
    return steps


def ranked_columns(path: PruningPath) -> list[int]:
    """The columns, those that outlast the most pruning first. Every subtree uses the first few of them."""
    ranking: list[int] = np.argsort(-first_step_without(path), kind="stable").tolist()
    return ranking
