"""What both estimators share: from X and its vectors to a frame, a fit, and each row's leaf."""

import contextlib
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import make_dataclass
from inspect import cleandoc, get_annotations
from numbers import Integral
from typing import Any, TypeVar

import numpy as np
import pandas as pd
import pyarrow as pa
from numpy.typing import NDArray
from scipy import sparse

from secateur.checks import check_whole
from secateur.data.encode import refuse_blank
from secateur.data.schema import positional_names
from secateur.data.table import Table
from secateur.errors import InputError, SecateurWarning, import_extra
from secateur.fitted import Fit
from secateur.fitting import Select, fit
from secateur.growth.settings import SETTINGS, Growth
from secateur.kernels.jit import Floats, Ints
from secateur.tasks.base import Task
from secateur.tree.rules import FEWEST_ROWS

sklearn_base, _validation = (import_extra(f"sklearn.{name}", "sklearn") for name in ("base", "utils.validation"))
Class = TypeVar("Class", bound=type)


def with_parameters(estimator: Class) -> Class:
    """Give a class an `__init__` that names and stores each parameter, as scikit-learn requires.

    The parameters are the growth settings, and the annotated attributes of the class and of `PrunedTree`. The class
    itself must not be a dataclass: Dask tells those apart by their fields alone, and so would confuse fitted models.

    The class's docstring must end with its own `Args`, to which the other parameters are added.
    """
    annotated = get_annotations(estimator) | get_annotations(PrunedTree)
    own = [(name, kind, getattr(estimator, name)) for name, kind in annotated.items()]
    for_classes = issubclass(estimator, sklearn_base.ClassifierMixin)
    settings = [(x, declared) for x, declared in SETTINGS if for_classes or not declared.classes_only]
    growth = [(x.name, x.type, x.default) for x, _ in settings]
    template: Any = make_dataclass(estimator.__name__, own + growth, kw_only=True)
    estimator.__init__ = template.__init__  # type: ignore[misc]
    shared = cleandoc(PrunedTree.__doc__ or "").partition("Args:")[2]
    of_growth = "".join(f"\n    {x.name}: {declared.help}" for x, declared in settings)
    estimator.__doc__ = cleandoc(estimator.__doc__ or "") + shared + of_growth
    return estimator


def _rows_and_columns(X: Any, estimator: Any) -> Any:
    """A pandas or Arrow frame, or a two-dimensional array, without copying where that can be avoided."""
    if hasattr(X, "__arrow_c_stream__") and getattr(X, "ndim", 2) == 2 and not isinstance(X, pd.DataFrame):
        return Table(X).frame
    if isinstance(X, pd.DataFrame):
        return X
    options = {"ensure_all_finite": False, "estimator": estimator, "input_name": "X"}
    array = _validation.check_array(X, dtype=None, **options)
    # In a list with any text, NumPy would turn numbers and NaN into text too.
    return np.array(X, object) if array.dtype.kind in "US" else array


def _named(rows: Any, names: list[str]) -> Any:
    """A frame of our own over the same memory, with these names for its columns."""
    if isinstance(rows, pa.Table):
        return rows.rename_columns(names)
    frame = rows.copy(deep=False) if isinstance(rows, pd.DataFrame) else pd.DataFrame(rows, copy=False)
    frame.columns = names
    return frame


def row_values(values: Any, name: str, n_rows: int) -> Any:
    """Values matched to the rows by position, whatever index they came with."""
    vector = values if isinstance(values, pd.Categorical) else np.asarray(values)
    if vector.shape != (n_rows,):
        raise InputError(f"{name} has the shape {vector.shape}, but X has {n_rows:,} rows. Give one value a row.")
    return vector


class PrunedTree(sklearn_base.BaseEstimator):  # type: ignore[misc, name-defined]
    """Fitting and routing, for a subclass that gives the task, and the parameters that go to `fit` and `prune`.

    Args:
        categorical: Columns of numbers that are really labels, by name or by place.
        select: How the subtree is chosen, as in `secateur.fit`.
        alpha: Take the subtree for this price of a leaf, in units of the total training risk.
        cp: Take the subtree for this price of a leaf, as a share of the root's risk.
        max_leaves: Take the largest subtree on the path with at most this many leaves.
        weight_kind: What the weights mean, which a certificate must know: "frequency" (counts of independent
            observations), "importance" (with a `weight_cap`) or "training" (they steer growth only).
        weight_cap: The most that an importance weight can ever be.
        allow_missing: Accept a predictor that is missing in every row, though it was never missing in training.
        seed: The seed of the random hold-out or folds.
        random_state: An integer or a `RandomState`, which takes the place of `seed`.
        n_jobs: The number of threads, or -1 for every core. It never changes the result.
    """

    categorical: Sequence[str | int] | None = None
    select: Select = "auto"
    alpha: float | None = None
    cp: float | None = None
    max_leaves: int | None = None
    weight_kind: str | None = None
    weight_cap: float | None = None
    allow_missing: bool = False
    seed: int = 0
    random_state: Any = None
    n_jobs: int | None = -1

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags

    def require_fit(self) -> Fit:
        """`fit_`, which is what any function of Secateur uses when it is given this estimator."""
        if not hasattr(self, "fit_"):
            raise InputError(f"This {type(self).__name__} is not fitted yet. Fit the estimator first: model.fit(X, y).")
        return self.fit_

    def _task(self, columns: Mapping[str, str]) -> Task:
        raise NotImplementedError

    def _target(self, y: Any) -> NDArray[Any]:
        if y is None:
            raise InputError(f"{type(self).__name__} requires y to be passed, but the target y is None. Give one.")
        y = _validation.check_array(y, ensure_2d=False, dtype=None, input_name="y", estimator=self)
        return _validation.column_or_1d(y, warn=True)  # type: ignore[no-any-return]

    def _feature(self, column: str | int) -> str:
        if not isinstance(column, Integral):
            return str(column)
        if not 0 <= int(column) < len(self._names):
            raise InputError(f"X has no column {column}. Give a name, or a place from 0 to {len(self._names) - 1}.")
        return self._names[int(column)]

    def _growth(self) -> Growth:
        settings: dict[str, Any] = {entry.name: getattr(self, entry.name, entry.default) for entry, _ in SETTINGS}
        if self.monotone is not None:
            signs = self.monotone
            if not isinstance(signs, Mapping):
                if np.shape(signs) != (len(self._names),):
                    raise InputError("monotone does not fit X. Give 1, 0 or -1 for each column, or {column: sign}.")
                signs = dict(enumerate(signs))
            settings["monotone"] = {self._feature(column): sign for column, sign in signs.items()}
        if isinstance(self.cuts, Mapping):
            settings["cuts"] = {self._feature(column): edges for column, edges in self.cuts.items()}
        return Growth(**settings)

    def _seed(self) -> int:
        """`random_state` if it is given, and otherwise `seed`. A fit is never left to the global generator."""
        if self.random_state is None:
            return self.seed
        if isinstance(self.random_state, np.random.RandomState):
            return int(self.random_state.randint(2**31 - 1))
        check_whole("random_state", self.random_state, 0, 2**63)
        return int(self.random_state)

    def _fit(self, X: Any, title: object, **vectors: Any) -> None:
        """Fit on X with the `vectors` as further columns. The target keeps its own `title` if it has one."""
        fixed = {name: value for name in ("alpha", "cp", "max_leaves") if (value := getattr(self, name)) is not None}
        if len(fixed) + (self.select not in ("auto", "none", None)) > 1:
            raise InputError("alpha, cp, max_leaves and select each choose the subtree. Give only one of them.")
        rows = _rows_and_columns(X, self)
        _validation.validate_data(self, rows, skip_check_array=True)
        self._names: list[str] = list(getattr(self, "feature_names_in_", positional_names(rows.shape[1])))
        frame = _named(rows, self._names)
        columns = {}
        listed = [self.categorical] if isinstance(self.categorical, str | int) else self.categorical
        categorical = [self._feature(column) for column in (() if listed is None else listed)]
        if isinstance(rows, np.ndarray) and rows.dtype == object:
            for name in (name for name in self._names if name not in categorical):
                if pd.api.types.infer_dtype(frame[name]) not in ("boolean", "date", "datetime", "datetime64"):
                    with contextlib.suppress(ValueError):
                        frame[name] = np.where(frame[name].isna(), np.nan, frame[name]).astype(np.float64)
        for role, values in vectors.items():
            if values is not None and values is not False:
                name = title if role == "y" and isinstance(title, str) and title not in vectors else role
                while name in self._names:
                    name += "_"
                columns[role] = name
                vector = row_values(values, role, len(frame))
                if isinstance(frame, pa.Table):
                    frame = frame.append_column(name, pa.array(vector, from_pandas=True))
                else:
                    frame[name] = vector
        weighted = "sample_weight" in columns
        result = fit(
            frame,
            self._task(columns),
            categorical=categorical,
            weights=columns.get("sample_weight"),
            weight_kind=self.weight_kind if weighted else None,
            weight_cap=self.weight_cap if weighted else None,
            groups=False if vectors.get("groups") is False else columns.get("groups"),
            growth=self._growth(),
            select=None if fixed else self.select,
            seed=self._seed(),
            n_jobs=self.n_jobs,
        )
        self.fit_: Fit = result.prune(**fixed) if fixed else result
        self.tree_, self.path_, self.certificate_ = self.fit_.tree, self.fit_.path, self.fit_.certificate
        self._warn_of_notes()
        place = {name: index for index, name in enumerate(self._names)}
        used = [self.tree_.schema[index] for index in self.tree_.routing.columns]
        plain = not hasattr(self, "feature_names_in_") and all(column.is_plain_number for column in used)
        # Where the tree's columns are in a numeric array, if such an array needs no encoding and no check of names.
        self._places = np.array([place[column.name] for column in used], np.intp) if plain else None

    def _warn_of_notes(self) -> None:
        """An estimator prints no notes, and its user expects every column and every row of X to count."""
        used = {column.name for column in self.tree_.schema}
        if left_out := [name for name in self._names if name not in used]:
            message = (
                f"Left out as identifiers: {', '.join(map(repr, left_out))}. Drop them from X; or, to split on one, "
                "name it in `categorical` or rename it for what it measures."
            )
            warnings.warn(message, SecateurWarning, stacklevel=4)
        for note in self.fit_.remarks:
            if note.kind in ("grouped", "copies"):
                warnings.warn(str(note), SecateurWarning, stacklevel=4)
        if reason := self.fit_.root_reason:
            warnings.warn(f"{reason} It predicts the same for every row.", SecateurWarning, stacklevel=4)

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the chosen tree's total gain."""
        _validation.check_is_fitted(self, "tree_")
        gains: Floats = self.tree_.importance.reindex(self._names, fill_value=0.0).to_numpy()
        return gains / (gains.sum() or 1.0)

    def decision_path(self, X: Any) -> Any:
        """A sparse matrix with a row for each of X, and 1 for each node of `tree_` that it passes through.

        Args:
            X: The predictors, as an array or a frame with one row an observation.
        """
        nodes = self.apply(X)
        shape = (len(nodes), self.tree_.n_nodes)
        rows = np.arange(len(nodes))
        visits = []
        while len(rows):
            visits.append(np.stack([rows, nodes]))
            rows = rows[nodes > 0]
            nodes = self.tree_.parent[nodes[nodes > 0]]
        places = np.hstack(visits) if visits else np.empty((2, 0), np.intp)
        return sparse.csr_matrix((np.ones(places.shape[1], np.int64), tuple(places)), shape)

    def apply(self, X: Any) -> Ints:
        """The node of `tree_` at which each row ends.

        Args:
            X: The predictors, as an array or a frame with one row an observation.
        """
        places = getattr(self, "_places", None)
        numeric = type(X) is np.ndarray and X.ndim == 2 and X.dtype.kind in "fiu"
        if places is not None and numeric and X.shape[1] == self.n_features_in_:
            routing = self.tree_.routing
            if not self.allow_missing and np.isnan(X[:1].sum()):
                for index, place in zip(routing.columns, places, strict=True):
                    refuse_blank(self.tree_.schema[index], X[:, place])
            if len(X) <= FEWEST_ROWS:
                # With so few rows, the time would go on gathering them one column at a time.
                block, leaves = np.ascontiguousarray(X.T.take(places, axis=0), np.float64), np.empty(len(X), np.int32)
                routing.route_block(block, leaves)
                return leaves
            return routing.leaves(dict(zip(routing.columns, (X[:, place] for place in places), strict=True)), len(X))
        _validation.check_is_fitted(self, "tree_")
        rows = _rows_and_columns(X, self)
        _validation.validate_data(self, rows, skip_check_array=True, reset=False)
        return self.tree_.apply(_named(rows, self._names), allow_missing=self.allow_missing)
