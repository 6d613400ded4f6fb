"""The scikit-learn classifier."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from secateur.data.schema import Label
from secateur.errors import InputError
from secateur.estimators.base import PrunedTree, sklearn_base, with_parameters
from secateur.kernels.jit import Floats
from secateur.tasks.base import Task
from secateur.tasks.classification import Classification


@with_parameters
class PrunedTreeClassifier(sklearn_base.ClassifierMixin, PrunedTree):  # type: ignore[misc, name-defined]
    """A classification tree that prunes itself, for arrays or frames with text, categories and missing values.

    The settings are those of `Growth`, `Classification` and `fit`. `categorical` and `monotone` take names or places
    of columns. One of `alpha`, `cp` and `max_leaves` fixes the subtree in place of `select`, for a grid search.
    `allow_missing` is as in `Tree.apply`.
    Fitting sets `tree_`, `path_`, `certificate_` (None unless one holds) and `fit_`, which holds all three.

    >>> model = PrunedTreeClassifier(max_leaves=2).fit([[x] for x in range(40)], ["low"] * 20 + ["high"] * 20)
    >>> model.predict([[3], [30]]).tolist()
    ['low', 'high']
    """

    costs: Mapping[tuple[Label, Label], float] | None = None
    priors: Mapping[Label, float] | None = None
    risk: str = "auto"
    positive: Label | None = None

    def _task(self, columns: Mapping[str, str]) -> Task:
        return Classification(columns["y"], self.costs, self.priors, self.risk, self.positive)

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Grow, prune and choose. Rows that share a value of `groups` stay on one side of every split of the data."""
        labels = self._target(y)
        codes, classes = pd.factorize(labels, sort=True)
        if (codes < 0).any():
            raise InputError(f"y has no label at row {codes.argmin()} (counting from 0). Drop such rows.")
        if classes.dtype.kind == "f" and (classes % 1).any():
            raise InputError("Unknown label type: continuous. For a number, use PrunedTreeRegressor.")
        target = pd.Categorical.from_codes(codes, pd.Index(classes.tolist()), validate=False)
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
        """Each row's class of least expected cost, which under `costs` need not be its likeliest."""
        leaves = self.apply(X)
        return self._labels.take(leaves)  # type: ignore[no-any-return]

    def predict_proba(self, X: Any) -> Floats:
        """Each row's probability of each of `classes_`."""
        leaves = self.apply(X)
        return self._probabilities.take(leaves, axis=0)
