"""The scikit-learn regressor."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np

from secateur.errors import InputError, check_choice, import_extra
from secateur.estimators.base import PrunedTree, row_values, sklearn_base, with_parameters
from secateur.kernels.jit import Floats
from secateur.tasks.base import LossCap, Task
from secateur.tasks.poisson import Poisson, Shrink
from secateur.tasks.regression import Regression
from secateur.tasks.tweedie import Tweedie

LOSSES = ("squared_error", "poisson", "gamma", "tweedie")


@with_parameters
class PrunedTreeRegressor(sklearn_base.RegressorMixin, PrunedTree):  # type: ignore[misc, name-defined]
    """A regression tree that prunes itself. All but its loss is as in `PrunedTreeClassifier`.

    A certificate needs `bounds` or a `loss_cap`.

    >>> model = PrunedTreeRegressor(loss="poisson").fit([[0], [1]], [1, 5], exposure=[1, 2])
    >>> model.predict([[0]]).tolist(), model.predict([[0]], exposure=[10]).tolist()
    ([2.0], [20.0])

    Args:
        loss: "squared_error", "poisson", "gamma" or "tweedie".
        power: The power of the "tweedie" loss, as in `Tweedie`.
        shrink: How far "poisson" rates are drawn toward the overall one, as in `Poisson`.
        bounds: For "squared_error", a (low, high) that no target can ever leave.
        loss_cap: The most that one row's loss counts for on held-out rows, which allows a certificate: a number, or
            "auto" to derive one from the training rows.
    """

    loss: str = "squared_error"
    power: float = 1.5
    shrink: Shrink = "auto"
    bounds: tuple[float, float] | None = None
    loss_cap: LossCap = None

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.target_tags.positive_only = self.loss != "squared_error"
        return tags

    def _task(self, columns: Mapping[str, str]) -> Task:
        check_choice("loss", self.loss, LOSSES)
        target, exposure = columns["y"], columns.get("exposure")
        if self.loss == "squared_error":
            if exposure is not None:
                raise InputError('An exposure needs a rate to predict. Use loss="poisson", "gamma" or "tweedie".')
            return Regression(target, self.bounds, self.loss_cap)
        if self.bounds is not None:
            raise InputError('bounds go with loss="squared_error". To certify another loss, give a loss_cap.')
        if self.loss == "poisson":
            return Poisson(target, exposure, self.shrink, self.loss_cap)
        return Tweedie(target, 2.0 if self.loss == "gamma" else self.power, exposure, self.loss_cap)

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None, exposure: Any = None) -> Self:
        """Grow, prune and choose. With an `exposure`, y is a count or a total, and the tree predicts its rate.

        Args:
            X: The predictors, as an array or a frame with one row an observation.
            y: Each row's target.
            sample_weight: Each row's weight.
            groups: Each row's group. Rows of a group stay on one side of every fold and hold-out. False takes every row
                as independent.
            exposure: Each row's exposure, for any loss but squared error.
        """
        self._fit(
            X,
            getattr(y, "name", None),
            y=self._target(y),
            sample_weight=sample_weight,
            groups=groups,
            exposure=exposure,
        )
        return self

    def predict(self, X: Any, exposure: Any = None) -> Floats:
        """Each row's mean, or its rate per unit of exposure; given an `exposure`, its expected total.

        Args:
            X: The predictors, as an array or a frame with one row an observation.
            exposure: Each row's exposure, to get totals in place of rates.
        """
        leaves = self.apply(X)
        predictions: Floats = self.tree_.predictions.take(leaves)
        if exposure is None:
            return predictions
        extents = row_values(exposure, "exposure", len(leaves)).astype(np.float64)
        if (extents < 0).any():
            raise InputError(f"exposure is negative at row {(extents < 0).argmax()} (counting from 0). Correct it.")
        return predictions * extents  # type: ignore[no-any-return]

    def score(self, X: Any, y: Any, sample_weight: Any = None, exposure: Any = None) -> float:
        """The share of the model's own loss that it explains: R squared, or its counterpart for a deviance.

        Args:
            X: The predictors, as an array or a frame with one row an observation.
            y: Each row's true target.
            sample_weight: Each row's weight.
            exposure: Each row's exposure. It is needed if the model was fitted with one.
        """
        metrics = import_extra("sklearn.metrics", "sklearn")
        predictions = self.predict(X)
        outcome: Any = self.tree_.outcome
        if exposure is not None:
            extents = row_values(exposure, "exposure", len(predictions))
            y = self._target(y) / extents
            sample_weight = extents if sample_weight is None else extents * np.asarray(sample_weight)
        elif outcome.task.exposure_column:
            raise InputError(
                "This model predicts rates, so scoring it on totals needs their exposure. In a search, enable "
                "metadata routing and call set_fit_request(exposure=True).set_score_request(exposure=True)."
            )
        if outcome.power == 0:
            return float(metrics.r2_score(y, predictions, sample_weight=sample_weight))
        return float(metrics.d2_tweedie_score(y, predictions, sample_weight=sample_weight, power=outcome.power))
