"""A fit as the values that a model file holds."""

import base64
from dataclasses import fields
from typing import Any

import numpy as np

from secateur.fitted import Fit
from secateur.store.columns import write_column
from secateur.store.provenance import write_provenance
from secateur.tasks.base import Outcome
from secateur.tasks.classification import Classification

Document = dict[str, Any]


def plain_value(value: Any) -> Any:
    """What JSON has no form for: NaN is null, and infinities and fractions are text."""
    if not isinstance(value, np.ndarray):
        return value.item() if isinstance(value, np.generic) else float(value)
    if value.dtype == object:
        return [str(fraction) for fraction in value]
    if value.dtype == np.uint64:
        return base64.b64encode(value.astype("<u8").tobytes()).decode()
    listed = value.tolist()
    for index in np.flatnonzero(~np.isfinite(value)):
        listed[index] = None if np.isnan(value[index]) else str(listed[index])
    return listed


def _fields(value: Any, *omitted: str) -> Document | None:
    if value is None:
        return None
    return {field.name: getattr(value, field.name) for field in fields(value) if field.name not in omitted}


def _write_outcome(outcome: Outcome | None) -> Document | None:
    if outcome is None:
        return None
    task = _fields(outcome.task) or {}
    if isinstance(outcome.task, Classification):
        task["costs"] = (task["costs"] and [[*pair, cost] for pair, cost in task["costs"].items()]) or None
        task["priors"] = task["priors"] and list(task["priors"].items())
    return {**(_fields(outcome) or {}), "task": {"kind": type(outcome.task).__name__, **task}}


def write_fit(fit: Fit) -> Document:
    """The whole fit, ready for `json.dumps` with `plain_value` as its default."""
    tree = fit.path.maximal
    growth = _fields(fit.growth)
    if growth and growth["monotone"] is not None:
        growth["monotone"] = {str(name): sign for name, sign in growth["monotone"].items()}
    return {
        "maximal": {
            **(_fields(tree, "source") or {}),
            "exact": tree.risk.dtype == object,
            "outcome": _write_outcome(tree.outcome),
            "schema": [write_column(column) for column in tree.schema],
            "responses": [write_column(column) for column in tree.responses],
            "rules": _fields(tree.rules),
            "lifetables": _fields(tree.lifetables),
            "provenance": write_provenance(tree.provenance),
        },
        "path": {"first_step": fit.path.first_step, "alphas": fit.path.alphas},
        "tree": {
            "inner": fit.tree.places_in(tree)[~fit.tree.is_leaf],
            "remark": fit.tree.remark,
            "provenance": None if fit.tree.provenance is tree.provenance else write_provenance(fit.tree.provenance),
        },
        "selection": _fields(fit.selection),
        "certificate": _fields(fit.assessment, "tree"),
        "growth": growth,
        "seed": fit.seed,
        "notes": fit.notes,
    }
