"""A fit as the values that a model file holds."""

import base64
from dataclasses import fields
from typing import Any

import numpy as np

from secateur.data.saved import Saved
from secateur.data.saved_columns import write_column
from secateur.data.saved_provenance import write_provenance
from secateur.fitted import Fit
from secateur.growth.settings import Growth, guide_name
from secateur.kernels.jit import Flags, Ints
from secateur.measure.claims import Claims
from secateur.measure.statistics import Statistics
from secateur.notes import Note
from secateur.store.baseline import write_baseline
from secateur.store.grading import write_grading
from secateur.tasks.registry import write_outcome


def plain_value(value: Any) -> Any:
    """What JSON has no form for: NaN is null, and infinities and fractions are text."""
    if isinstance(value, Note):
        return value.to_json()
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


def _fields(value: Any, *omitted: str) -> Saved | None:
    if value is None:
        return None
    return {field.name: getattr(value, field.name) for field in fields(value) if field.name not in omitted}


def _write_statistics(statistics: Statistics | None) -> Saved | None:
    return None if statistics is None else {**vars(statistics), "lifetables": _fields(statistics.lifetables)}


def _write_claims(claims: Claims | None) -> Saved | None:
    return None if claims is None else {**vars(claims), "confirmed": np.flatnonzero(claims.confirmed)}


def _marked(marks: Flags | None) -> Ints | None:
    return None if marks is None else np.flatnonzero(marks)


def _write_growth(growth: Growth | None) -> Saved | None:
    saved = _fields(growth)
    if saved is not None and not isinstance(saved["guide"], bool | None):
        saved["guide"] = guide_name(saved["guide"])  # an estimator is code, which a model file never holds
    return saved


def write_fit(fit: Fit) -> Saved:
    """The whole fit, ready for `json.dumps` with `plain_value` as its default."""
    tree = fit.path.maximal
    return {
        "maximal": {
            "parent": tree.parent,
            "schema": [write_column(column) for column in tree.schema],
            "rules": _fields(tree.rules),
            "names": tree.structure.names,
            "widths": tree.structure.widths,
            "given": _marked(tree.structure.given),
            "stopped": _marked(tree.structure.stopped),
            "history": tree.history,
            "risk_name": tree.structure.risk_name,
            "risk": tree.risk,
            "exact": tree.risk.dtype == object,
            "outcome": tree.outcome and write_outcome(tree.outcome),
            "training": _write_statistics(tree.training),
            "heldout": _write_statistics(tree.heldout),
            "claims": _write_claims(tree.claims),
            "responses": [write_column(column) for column in tree.responses],
            "baseline": write_baseline(tree.baseline),
            "min_rows": tree.min_rows,
            "remark": tree.note,
            "provenance": write_provenance(tree.provenance),
        },
        "path": {"first_step": fit.path.first_step, "alphas": fit.path.alphas},
        "tree": {
            "inner": fit.tree.places_in(tree)[~fit.tree.is_leaf],
            "remark": fit.tree.note,
            "edits": fit.edits,
            "cut": fit.tree.cut,
            "grades": write_grading(fit.tree),
            "provenance": None if fit.tree.provenance is tree.provenance else write_provenance(fit.tree.provenance),
        },
        "selection": _fields(fit.selection),
        "certificate": _fields(fit.assessment, "tree"),
        "growth": _write_growth(fit.growth),
        "seed": fit.seed,
        "notes": fit.remarks,
    }
