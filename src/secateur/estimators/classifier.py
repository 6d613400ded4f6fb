"""The scikit-learn classifier."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from secateur.checks import is_number
from secateur.data.schema import Label
from secateur.errors import InputError, suggestion
from secateur.estimators.base import PrunedTree, row_values, sklearn_base, with_parameters
from secateur.kernels.jit import Floats, Ints
from secateur.tasks.base import Task
from secateur.tasks.classification import Classification


@with_parameters
class PrunedTreeClassifier(sklearn_base.ClassifierMixin, PrunedTree):  # type: ignore[misc, name-defined]
    """A classification tree that prunes itself, for arrays or frames with text, categories and missing values.

    One of `alpha`, `cp` and `max_leaves` fixes the subtree in place of `select`, for a grid search. `monotone` and
    `cuts` take names or places of columns. `Growth` says more about the settings of growth.

    Fitting sets `tree_`, `path_`, `certificate_` (None unless one holds) and `fit_`, which holds all three.

    >>> model = PrunedTreeClassifier(max_leaves=2).fit([[x] for x in range(40)], ["low"] * 20 + ["high"] * 20)
    >>> model.predict([[3], [30]]).tolist()
    ['low', 'high']

    Args:
        costs: Maps (actual, predicted) to the cost of that error. Other errors cost 1.
        priors: Maps each label to its share of the population.
        class_weight: "balanced" or {label: weight}, as in scikit-learn's trees. It becomes the `priors` that weigh the
            classes so.
        risk: What pruning minimises: "auto", "error", "gini" or "entropy", as in `Classification`.
        positive: The class that monotone constraints and error rates are about. By default it is the second of two.
    """

    costs: Mapping[tuple[Label, Label], float] | None = None
    priors: Mapping[Label, float] | None = None
    class_weight: Mapping[Label, float] | str | None = None
    risk: str = "auto"
    positive: Label | None = None

    def _task(self, columns: Mapping[str, str]) -> Task:
        return Classification(columns["y"], self.costs, self._priors, self.risk, self.positive)

    def _weighted_priors(self, codes: Ints, labels: list[Label], sample_weight: Any) -> dict[Label, float]:
        """Each class's share of the total weight, once its rows are multiplied by `class_weight`."""
        given = self.class_weight
        if self.priors is not None:
            raise InputError("class_weight and priors both weigh the classes. Give only one of them.")
        if isinstance(given, Mapping) and all(is_number(weight) and weight > 0 for weight in given.values()):
            # A fold may lack a class, so a stray label is a mistake only if some class goes without a weight.
            if (stray := [label for label in given if label not in labels]) and set(labels) - set(given):
                raise InputError(f"class_weight names {stray[0]!r}, which y lacks. {suggestion(stray[0], labels)}")
            factors = np.array([given.get(label, 1.0) for label in labels])
        elif isinstance(given, str) and given == "balanced":
            factors = 1 / np.bincount(codes)
        else:
            raise InputError(f'class_weight cannot be {given!r}. Give "balanced", or {{label: a weight above zero}}.')
        weights = None if sample_weight is None else row_values(sample_weight, "sample_weight", len(codes))
        totals = factors * np.bincount(codes, weights)
        return {label: float(total / totals.sum()) for label, total in zip(labels, totals, strict=True) if total > 0}

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Grow, prune and choose.

        Args:
            X: The predictors, as an array or a frame with one row an observation.
            y: Each row's label.
            sample_weight: Each row's weight.
            groups: Each row's group. Rows of a group stay on one side of every fold and hold-out. False takes every row
                as independent.
        """
        labels = self._target(y)
        codes, classes = pd.factorize(labels, sort=True)
        if (codes < 0).any():
            raise InputError(f"y has no label at row {codes.argmin()} (counting from 0). Drop such rows.")
        if classes.dtype.kind == "f" and (classes % 1).any():
            raise InputError("Unknown label type: continuous. For a number, use PrunedTreeRegressor.")
        target = pd.Categorical.from_codes(codes, pd.Index(classes.tolist()), validate=False)
        self._priors = self.priors
        if self.class_weight is not None:
            self._priors = self._weighted_priors(codes, classes.tolist(), sample_weight) or None
        self._fit(X, getattr(y, "name", None), y=target, sample_weight=sample_weight, groups=groups)
        self.classes_ = classes
        # A class whose rows all weigh nothing is not among the tree's, but keeps its column of probabilities.
        known = np.arange(len(classes))
        if len(self.tree_.classes) < len(classes):
            known = np.unique(codes[np.asarray(sample_weight) > 0])
        self._labels = classes[known[pd.Index(self.tree_.classes).get_indexer(self.tree_.predictions)]]
        self._probabilities = np.zeros((self.tree_.n_nodes, len(classes)))
        self._probabilities[:, known] = self.tree_.probabilities
        return self

    def predict(self, X: Any) -> NDArray[Any]:
        """Each row's class of least expected cost, which under `costs` need not be its likeliest.

        Args:
            X: The predictors, as an array or a frame with one row an observation.
        """
        leaves = self.apply(X)
        return self._labels.take(leaves)  # type: ignore[no-any-return]

    def predict_proba(self, X: Any) -> Floats:
        """Each row's probability of each of `classes_`.

        Args:
            X: The predictors, as an array or a frame with one row an observation.
        """
        leaves = self.apply(X)
        return self._probabilities.take(leaves, axis=0)
