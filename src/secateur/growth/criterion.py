"""Growth settings as the kernels take them."""

import numpy as np

from secateur.errors import InputError, option
from secateur.growth.settings import SETTINGS, Growth
from secateur.kernels.layout import MAX_ROWS, Criterion
from secateur.tasks.base import SplitTarget


def mass_scale(heaviest: float) -> float:
    """What masses are multiplied by to keep their products within range: a power of two, which changes no digit."""
    return float(2.0 ** -np.frexp(heaviest)[1])


def gain_unit(growth: Growth, target: SplitTarget) -> int:
    """What the kernels' gains are multiplied by: on two classes, Gini impurity is twice the squared error."""
    return 2 if target.are_classes and target.classes == 1 and growth.criterion != "entropy" else 1


def make_criterion(
    growth: Growth, target: SplitTarget, rows: int = 1, mean: float = 0.0, scale: float = 1.0
) -> Criterion:
    """The criterion for so many `rows`, with this `mean`. Settings that do not suit the target are refused."""
    for entry, declared in SETTINGS:
        if declared.classes_only and not target.are_classes and getattr(growth, entry.name) != entry.default:
            raise InputError(
                f"{option(entry.name)} is for classification; other tasks split on their own loss. Leave it out."
            )
    monotone = any((growth.monotone or {}).values())
    if monotone and target.classes > 1:
        raise InputError(f"{option('monotone')} needs two classes or a numeric target. Merge classes, or leave it out.")
    prior_total = target.prior_total * scale if mean > 0 else 0.0
    return Criterion(
        power=float(target.power),
        entropy=growth.criterion == "entropy",
        positive=target.positive,
        prior_total=prior_total,
        prior_mass=prior_total / mean if prior_total else 0.0,
        min_leaf=growth.leaf_rows(rows),
        min_split=int(max(growth.min_samples_split, 2 * growth.leaf_rows(rows))),
        max_depth=MAX_ROWS if growth.max_depth is None else int(growth.max_depth),
        learn_missing=growth.missing == "learn",
        monotone=monotone,
        min_minority=0.0,
    )
