"""A tree as an ONNX model.

TreeEnsemble finds the leaf, by thresholds alone. Its own test of set membership, and surrogates, would both make a
runtime copy whole branches, so the graph first turns each such split into a feature that is 0 for left, 1 for right.
"""

import json
import math
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from secateur.data.cells import missing_codes
from secateur.data.schema import LEVEL_KINDS, Column
from secateur.errors import InputError, import_extra, option
from secateur.exporters.source import by_rank, deciding_questions, is_long_order, tree_of
from secateur.exporters.spellings import has_text_levels, known_spellings
from secateur.fitted import Fit
from secateur.kernels.layout import LEFT, RIGHT, UNDECIDED
from secateur.measure.tree import Tree
from secateur.tree.conditions import Question

if TYPE_CHECKING:
    from onnx import ModelProto

ML, ML_OPSET, OPSET, IR_VERSION = "ai.onnx.ml", 5, 21, 10
BRANCH_LT = 1
MAX_TABLE_CELLS = 200_000_000  # of four bytes, well inside the 2 GB that a model file can hold
SIDES = np.array([LEFT, RIGHT, np.nan])  # as features, by LEFT, RIGHT and UNDECIDED


class _Test(NamedTuple):
    """A question about one column of the feature matrix."""

    feature: int
    threshold: float = 0.5
    below: int = LEFT
    missing: int = UNDECIDED


class _Graph:
    """Operators and constants, under names that no column has."""

    def __init__(self, taken: set[str]) -> None:
        self.onnx = import_extra("onnx", "onnx")
        self.taken = taken
        self.nodes: list[Any] = []
        self.constants: list[Any] = []

    def fresh(self, name: str) -> str:
        while name in self.taken:
            name += "_"
        self.taken.add(name)
        return name

    def tensor(self, values: Any, dtype: Any = None) -> Any:
        return self.onnx.numpy_helper.from_array(np.asarray(values, dtype))

    def constant(self, values: Any, dtype: Any = None) -> str:
        self.constants.append(tensor := self.tensor(values, dtype))
        tensor.name = self.fresh(f"constant_{len(self.constants)}")
        return str(tensor.name)

    def add(self, operator: str, *inputs: str, output: str = "", **attributes: Any) -> str:
        output = self.fresh(output or f"{operator}_{len(self.nodes)}")
        self.nodes.append(self.onnx.helper.make_node(operator, inputs, [output], **attributes))
        return output

    def cast(self, value: str, dtype: Any) -> str:
        return self.add("Cast", value, to=self.onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))

    def declare(self, name: str, dtype: Any, *shape: int) -> Any:
        element = self.onnx.helper.np_dtype_to_tensor_dtype(np.dtype(dtype))
        return self.onnx.helper.make_tensor_value_info(name, element, ["rows", *shape])


def to_onnx(tree: Tree | Fit, *, missing_text: str = "") -> "ModelProto":
    """An ONNX model with one input a column, under its name and of shape [rows].

    A column of text labels is a string input, in which `missing_text` stands for a missing value. Every other is
    float64 with NaN for missing: booleans are 0 and 1, and dates and times are microseconds (since 1970, since
    midnight, or elapsed). The outputs are `prediction`, then for classes `probabilities`, then `leaf`.

    Args:
        tree: A `Tree`, or a `Fit` for its chosen tree.
        missing_text: The text that stands for a missing value in a string input.

    Example:
        session = onnxruntime.InferenceSession(to_onnx(fit).SerializeToString())
        predictions = session.run(None, {"age": frame["age"].to_numpy(float)})[0]
    """
    tree = tree_of(tree)
    # A bare root asks nothing, but needs some input to learn the number of rows.
    columns = [tree.schema[index] for index in tree.routing.columns or [0]]
    if not all(column.name for column in columns):
        raise InputError("An ONNX input needs a name, and a column of this tree has none. Name it, and fit again.")
    graph = _Graph({column.name for column in columns})
    leaves = np.flatnonzero(tree.is_leaf)
    splits = [deciding_questions(tree, node) for node in np.flatnonzero(~tree.is_leaf).tolist()]
    features, width, chains = _features(graph, columns, splits, missing_text)
    features, tests = _settle_surrogates(graph, features, width, chains)
    found = graph.add("TreeEnsemble", features, domain=ML, **_ensemble(graph, tree, tests))
    place = graph.cast(graph.add("Squeeze", found, graph.constant([1], np.int64)), np.int64)
    results = {"prediction": tree.predictions[leaves]}
    if tree.classes:
        results["probabilities"] = tree.probabilities[leaves]
    outputs = [
        graph.declare(graph.add("Gather", graph.constant(values), place, output=name), values.dtype, *values.shape[1:])
        for name, values in (results | {"leaf": leaves.astype(np.int64)}).items()
    ]
    inputs = [graph.declare(column.name, object if has_text_levels(column) else np.float64) for column in columns]
    helper = graph.onnx.helper
    model: ModelProto = helper.make_model(
        helper.make_graph(graph.nodes, "tree", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", OPSET), helper.make_opsetid(ML, ML_OPSET)],
        ir_version=IR_VERSION,
        producer_name="secateur",
    )
    kinds = {column.name: column.kind for column in columns}
    helper.set_model_props(
        model, {"classes": json.dumps(tree.classes), "kinds": json.dumps(kinds), "missing_text": missing_text}
    )
    return model


def _features(
    graph: _Graph, columns: list[Column], splits: list[tuple[Question, ...]], missing_text: str
) -> tuple[str, int, list[list[_Test]]]:
    """The feature matrix, its width, and each split's questions as tests on it."""
    splits = [tuple(by_rank(x) if is_long_order(x.column) else x for x in split) for split in splits]
    partitions: dict[str, dict[Any, int]] = {column.name: {} for column in columns}
    for question in (question for split in splits for question in split if question.threshold is None):
        own = partitions[question.column.name]
        own.setdefault((question.levels, question.other, question.missing), len(own))
    if sum(len(column.levels) * len(partitions[column.name]) for column in columns) > MAX_TABLE_CELLS:
        raise InputError("This tree has too many splits on too many levels for an ONNX file. Prune it.")
    blocks = []
    starts = {}
    width = 0
    for column in columns:
        if is_long_order(column):
            ranks = np.append(np.arange(len(column.levels)), [np.nan, np.nan])[:, None]
            blocks.append(graph.add("Gather", graph.constant(ranks), _level_codes(graph, column, missing_text)))
        elif column.kind in LEVEL_KINDS:
            own = partitions[column.name] or {(((), ()), LEFT, LEFT): 0}
            blocks.append(_level_sides(graph, column, list(own), missing_text))
        else:
            blocks.append(graph.add("Unsqueeze", _without_codes(graph, column), graph.constant([1], np.int64)))
        starts[column.name] = width
        width = width + max(len(partitions[column.name]), 1)

    def test(question: Question) -> _Test:
        name = question.column.name
        if question.threshold is None:
            return _Test(starts[name] + partitions[name][question.levels, question.other, question.missing])
        return _Test(starts[name], question.threshold, question.below, question.missing)

    return graph.add("Concat", *blocks, axis=1), width, [list(map(test, split)) for split in splits]


def _without_codes(graph: _Graph, column: Column) -> str:
    """A numeric input, with NaN for each number that stands for a missing value."""
    values = column.name
    for code in missing_codes(column.conventions) if column.kind == "number" else []:
        is_code = graph.add("Equal", values, graph.constant(code, np.float64))
        values = graph.add("Where", is_code, graph.constant(math.nan, np.float64), values)
    return values


def _level_codes(graph: _Graph, column: Column, missing_text: str) -> str:
    """For each row, its level's place. After the last level comes a missing value, and then an unseen one."""
    count = len(column.levels)
    places: dict[Any, int | None]
    if has_text_levels(column):
        places = known_spellings(column)
        if places.setdefault(missing_text, None) is not None:
            raise InputError(
                f"Column {column.name!r} has the level {missing_text!r}, which would stand for a missing value in "
                f"ONNX. Choose other text for that, as in {option('missing_text', '<missing>')}."
            )
    else:
        if inexact := [level for level in column.levels if float(level) != level]:
            raise InputError(
                f"Column {column.name!r} has the level {inexact[0]}, which a float64 input cannot hold. "
                "Fit on that column as text."
            )
        places = dict.fromkeys([math.nan, *missing_codes(column.conventions)])
        places |= {level: place for place, level in enumerate(column.levels)}
    return graph.add(
        "LabelEncoder",
        column.name,
        domain=ML,
        keys_tensor=graph.tensor(list(places), object if has_text_levels(column) else np.float64),
        values_tensor=graph.tensor([count if place is None else place for place in places.values()], np.int64),
        default_tensor=graph.tensor([count + 1], np.int64),
    )


def _level_sides(graph: _Graph, column: Column, partitions: list[Any], missing_text: str) -> str:
    """For each row, its side in each of the ways in which the tree parts one column's levels."""
    count = len(column.levels)
    codes = _level_codes(graph, column, missing_text)
    table = np.empty((count + 2, len(partitions)), np.float32)
    places = {x: at for at, x in enumerate(column.levels)}
    for index, (levels, other, missing) in enumerate(partitions):
        table[:, index] = SIDES[other]
        table[count, index] = SIDES[missing]
        for side in (LEFT, RIGHT):
            table[[places[level] for level in levels[side]], index] = side
    return graph.cast(graph.add("Gather", graph.constant(table), codes), np.float64)


def _settle_surrogates(graph: _Graph, features: str, width: int, chains: list[list[_Test]]) -> tuple[str, list[_Test]]:
    """Add a feature for each split that has surrogates, and give every split as one test."""
    long = [chain for chain in chains if len(chain) > 1]
    sides = ""
    if not long:
        return features, [chain[0] for chain in chains]
    for rank in reversed(range(max(map(len, long)))):
        feature, threshold, below, missing = map(np.array, zip(*(x[min(rank, len(x) - 1)] for x in long), strict=True))
        values = graph.add("Gather", features, graph.constant(feature, np.int64), axis=1)
        under = graph.add("Less", values, graph.constant(threshold, np.float64))
        answers = graph.add("Where", under, graph.constant(SIDES[below]), graph.constant(SIDES[1 - below]))
        answers = graph.add("Where", graph.add("IsNaN", values), graph.constant(SIDES[missing]), answers)
        sides = graph.add("Where", graph.add("IsNaN", answers), sides, answers) if sides else answers
    added = iter(range(width, width + len(long)))
    tests = [chain[0] if len(chain) == 1 else _Test(next(added)) for chain in chains]
    return graph.add("Concat", features, sides, axis=1), tests


def _ensemble(graph: _Graph, tree: Tree, tests: list[_Test]) -> dict[str, Any]:
    """The attributes of a TreeEnsemble whose value is the leaf's place among the leaves."""
    inner = np.flatnonzero(~tree.is_leaf)
    is_leaf = tree.is_leaf
    number = np.where(is_leaf, is_leaf.cumsum(), (~is_leaf).cumsum()) - 1
    feature, threshold, below, missing = map(np.array, zip(*(tests or [_Test(0)]), strict=True))
    children = np.array([inner + 1, tree.right[inner]]) if tests else np.zeros((2, 1), int)
    under, over = (children[side, np.arange(len(side))] for side in (below, 1 - below))
    return {
        "n_targets": 1,
        "tree_roots": [0],
        "nodes_featureids": feature.tolist(),
        "nodes_splits": graph.tensor(threshold, np.float64),
        "nodes_modes": graph.tensor([BRANCH_LT] * len(feature), np.uint8),
        "nodes_missing_value_tracks_true": (missing == below).astype(int).tolist(),
        "nodes_truenodeids": number[under].tolist(),
        "nodes_trueleafs": is_leaf[under].astype(int).tolist(),
        "nodes_falsenodeids": number[over].tolist(),
        "nodes_falseleafs": is_leaf[over].astype(int).tolist(),
        "leaf_targetids": [0] * tree.n_leaves,
        "leaf_weights": graph.tensor(range(tree.n_leaves), np.float64),
    }
