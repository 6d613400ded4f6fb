"""The models that smooth a target: LightGBM's booster, or the user's own estimator."""

from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd

from secateur.data.schema import Schema
from secateur.errors import InputError, import_extra
from secateur.kernels.jit import Floats
from secateur.tasks.base import SplitTarget

# From rows by columns to each row's mean or, for more than two classes, its probability of each.
Guide = Callable[[Floats], Floats]

ROUNDS = 40
PRIOR_ROWS = 5  # each of the booster's steps is shrunk as if its leaf had so many more rows, with no residual
LONGEST_STEP = 10  # on the log scale, before the learning rate shortens it
BOOSTER = {
    "learning_rate": 0.2,
    "max_depth": 6,
    "num_leaves": 31,
    "min_data_in_leaf": 5,
    "bagging_fraction": 0.7,
    "bagging_freq": 1,
    "max_bin": 63,
    "bin_construct_sample_cnt": 10_000,
    "min_data_per_group": 100,
    "cat_smooth": 30,
    # The folds have the threads. These also keep LightGBM from choosing its method by the clock.
    "num_threads": 1,
    "deterministic": True,
    "force_row_wise": True,
    "verbosity": -1,
}
LEAST_RATE = 1e-6  # as a share of the mean; a deviance needs predictions above zero


def _by_level(schema: Schema) -> list[int]:
    return [place for place, column in enumerate(schema) if column.kind == "category"]


def _objective(target: SplitTarget, mean: float) -> dict[str, Any]:
    """The loss that matches the tree's. Its curvature at the `mean` scales the penalty."""
    if target.classes > 1:
        return {"objective": "multiclass", "num_class": target.classes, "lambda_l2": PRIOR_ROWS / target.classes}
    if target.are_classes:
        return {"objective": "binary", "lambda_l2": PRIOR_ROWS * mean * (1 - mean)}
    if target.power == 0 or target.power >= 2:
        return {"objective": "regression" if target.power == 0 else "gamma", "lambda_l2": PRIOR_ROWS}
    # Where events are rare, a leaf's rate can be hundreds of times the mean. A full Newton step would then overshoot
    # by more than the remaining rounds can undo.
    damped = {"lambda_l2": PRIOR_ROWS, "max_delta_step": LONGEST_STEP}
    if target.power == 1:
        return {"objective": "poisson", **damped}
    return {"objective": "tweedie", "tweedie_variance_power": target.power, **damped}


def fit_booster(cells: Floats, target: SplitTarget, schema: Schema, directions: list[int], seed: int) -> Guide:
    """A small boosted model of a target that is not constant."""
    lightgbm = import_extra("lightgbm", "guide")
    mean = float(np.average(target.values, weights=target.masses))
    # LightGBM holds targets in single precision, and its penalties have no unit.
    centre = 0.0
    unit = 1.0
    if target.power > 0:
        unit = mean
    elif not target.are_classes:
        centre = mean
        unit = float(np.abs(target.values - mean).mean())
    settings = BOOSTER | _objective(target, mean) | {"seed": seed}
    if any(directions):
        settings |= {"monotone_constraints": directions, "monotone_constraints_method": "advanced"}
    rows = lightgbm.Dataset(
        cells,
        (target.values - centre) / unit,
        weight=target.masses / target.masses.mean(),
        categorical_feature=_by_level(schema),
    )
    booster = lightgbm.train(settings, rows, ROUNDS)
    return lambda cells: centre + unit * booster.predict(cells, num_threads=1)


def _frame(cells: Floats, schema: Schema) -> pd.DataFrame:
    """Categories are numbered, so that an estimator may take them either as levels or as numbers."""
    frame = pd.DataFrame(cells, columns=[column.name for column in schema])
    for place in _by_level(schema):
        codes = np.nan_to_num(cells[:, place], nan=-1).astype(np.int64)
        frame[schema[place].name] = pd.Categorical.from_codes(codes, range(len(schema[place].levels) + 1))
    return frame


def _fresh_copy(estimator: Any, seed: int) -> Any:
    """A clone that has seen no rows, with this seed wherever it has none of its own."""
    model = import_extra("sklearn.base", "guide").clone(estimator)
    settings = model.get_params()
    frozen = import_extra("sklearn.frozen", "guide").FrozenEstimator
    if any(isinstance(part, frozen) for part in (model, *settings.values())):
        raise InputError(
            "A frozen estimator cannot be the guide: it may have seen the held-out rows, which would make their "
            "loss too low. Give the estimator itself, which is then fitted afresh."
        )
    unseeded = [name for name, value in settings.items() if name.split("__")[-1] == "random_state" and value is None]
    model.set_params(**dict.fromkeys(unseeded, seed))
    return model


def fit_estimator(estimator: Any, cells: Floats, target: SplitTarget, schema: Schema, seed: int) -> Guide:
    """A clone of the user's estimator, fitted to a target that is not constant."""
    name = type(estimator).__name__
    model = _fresh_copy(estimator, seed)
    if hasattr(model, "predict_proba") != target.are_classes or (hasattr(model, "classes_") and not target.are_classes):
        needed = "a classifier that has predict_proba" if target.are_classes else "a regressor"
        raise InputError(f"{name} cannot guide this task. Give {needed}, or guide=True.")
    values = target.values.astype(np.int64) if target.are_classes else target.values
    weighted = {}
    if np.ptp(target.masses) > 0:
        last_step = f"{model.steps[-1][0]}__" if hasattr(model, "steps") else ""
        weighted[f"{last_step}sample_weight"] = target.masses / target.masses.mean()
    try:
        model.fit(_frame(cells, schema), values, **weighted)
    except (TypeError, ValueError) as error:
        raise InputError(
            f"The guide {name} could not be fitted: {str(error).partition(chr(10))[0]} It must accept any missing "
            "values, and `sample_weight` if there are weights, costs or exposures. Give one that does, or guide=True."
        ) from error

    def predict(cells: Floats) -> Floats:
        frame = _frame(cells, schema)
        found: Floats
        if target.are_classes:
            found = np.zeros((len(cells), max(target.classes, 2)))
            found[:, np.unique(values)] = model.predict_proba(frame)  # a fold may lack a class
            found = found if target.classes > 1 else found[:, 1]
        else:
            found = np.asarray(model.predict(frame), np.float64).reshape(len(cells))
        if not np.isfinite(found).all():
            raise InputError(f"The guide {name} predicted a value that is not finite. Give another, or guide=True.")
        return np.maximum(found, LEAST_RATE * values.mean()) if target.power > 0 else found

    return predict
