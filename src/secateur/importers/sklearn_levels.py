"""The categorical columns of a scikit-learn tree, and the side that each of its splits gives each level."""

from typing import Any

import numpy as np

from secateur.data.learn import check_levels
from secateur.data.saved import check_labels
from secateur.data.schema import Column, Schema
from secateur.errors import InputError
from secateur.importers.nodes import level_column
from secateur.kernels.jit import Flags, Ints
from secateur.kernels.layout import LEFT, RIGHT

NUMERIC, BITSET, HASH = range(3)  # the values of a node's `split_kind`


def read_schema(model: Any, names: list[str]) -> tuple[Schema, set[int]]:
    """The model's columns, and those of them in which None is a category. It is numbered after the other levels."""
    schema = [Column(name) for name in names]
    with_none: set[int] = set()
    if getattr(model, "is_categorical_", None) is None:
        return tuple(schema), with_none
    encoder = getattr(model, "_categorical_encoder", None)
    if encoder is None:
        raise InputError(
            "This tree has categorical features but not their labels, which a forest keeps to itself. "
            "Fit a single decision tree on the same rows, and import that."
        )
    for place, categories in zip(np.flatnonzero(model.is_categorical_).tolist(), encoder.categories_, strict=True):
        name = names[place]
        present = [label for label in categories if label == label]  # NaN differs from itself
        labels = tuple(x.item() if isinstance(x, np.generic) else x for x in present if x is not None)
        if len(labels) < len(present):
            with_none.add(place)
        if len(labels) < len(present) < len(categories):
            raise InputError(
                f"The model tells None from NaN in {name!r}, and here both are missing. Use NaN for both, and refit it."
            )
        check_levels(name, len(labels))
        if categories.dtype.kind in "mM":
            raise InputError(f"The categories of {name!r} are dates or durations. Convert them to text, and refit.")
        check_labels(labels)
        schema[place] = level_column(name, labels)
    return tuple(schema), with_none


def _hash(values: Ints) -> Ints:
    """Chris Wellons's lowbias32, whose last bit gives a level its side under the random splitter."""
    mixed = values.astype(np.uint32)
    mixed ^= mixed >> 16
    mixed *= np.uint32(0x7FEB352D)
    mixed ^= mixed >> 15
    mixed *= np.uint32(0x846CA68B)
    mixed ^= mixed >> 16
    return mixed.astype(np.int64)


def level_sides(node: Any, codes: Ints) -> Ints:
    """Where a categorical split sends each of these levels."""
    words = node["left_cat_bitset"].astype(np.int64)
    bits = words[codes // 32] >> codes % 32 if node["split_kind"] == BITSET else _hash(words[0] ^ codes)
    return np.where(bits & 1, LEFT, RIGHT)


def listed_levels(nodes: Any, right: Ints, schema: Schema, by_level: Flags) -> dict[int, Ints]:
    """For each node that splits `by_level`, its levels as `Rules` lists them. `nodes` are in preorder.

    scikit-learn has a side for every level at every node. Only those that can reach the node are listed.
    """
    listed: dict[int, Ints] = {}
    waiting = [(0, {place: np.arange(len(column.levels)) for place, column in enumerate(schema) if column.levels})]
    total = by_level.sum()
    while len(listed) < total:
        node, reaching = waiting.pop()
        if right[node] < 0:
            continue
        to_left = to_right = reaching
        if by_level[node]:
            place = int(nodes["feature"][node])
            codes = reaching.get(place, np.arange(0))
            sides = level_sides(nodes[node], codes)
            listed[node] = codes << 1 | sides
            to_left = reaching | {place: codes[sides == LEFT]}
            to_right = reaching | {place: codes[sides == RIGHT]}
        waiting += [(int(right[node]), to_right), (node + 1, to_left)]
    return listed
