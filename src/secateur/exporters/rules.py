"""A tree as rules that a person can read and edit: plain dicts, YAML or JSON."""

import json
import os
import re
import sys
from pathlib import Path
from typing import Any

import yaml

from secateur.data.documents import MAX_NESTING
from secateur.errors import InputError
from secateur.files.atomic import write_atomically
from secateur.fitted import Fit
from secateur.formatting import plain
from secateur.measure.tree import Tree
from secateur.notes import Note
from secateur.present.conditions import branches
from secateur.present.summary import title
from secateur.present.text import node_summaries
from secateur.selection.new_rows import telling_columns
from secateur.tree.document import Origin, splits_by_label, write_task
from secateur.tree.writing import SIDES, Node, write_nodes, write_rules

SUFFIXES = (".yaml", ".yml", ".json")
MAX_DEPTH = MAX_NESTING - 5  # so that the file can be read again
_WORD = re.compile(r"[A-Za-z]([A-Za-z0-9_ -]*[A-Za-z0-9_])?")
_RETYPED = {"y", "n", "yes", "no", "on", "off", "true", "false", "null"}


def to_rules(model: Fit | Tree, path: str | os.PathLike[str] | None = None) -> dict[str, Any]:
    """A model's tree as plain dicts, which `from_rules` and `fit(start=...)` read. docs/rules.md has the format.

    Args:
        model: A fit, a tree or a fitted estimator.
        path: A .yaml or .json file to write them to as well. YAML has each node's size and prediction as a comment.

    Returns:
        The root's split. Beside it stand the `task`, any `monotone` constraints, and the `origin`, which knows the
        rows that the model has seen.

    >>> import secateur as sc
    >>> frame = {"x": [1, 2, 3, 4], "y": [1.0, 1.0, 5.0, 5.0]}
    >>> to_rules(sc.fit(frame, sc.Regression("y"), growth=sc.Growth(2, 1), select=None))["below"]
    2.5
    """
    fit = Fit.of(getattr(model, "fit_", model))
    fit.tree.require_rules()
    rules = _heading(fit) | write_rules(fit.tree.structure) | {"origin": _origin(fit)}
    if path is not None:
        suffix = Path(path).suffix.lower()
        if suffix not in SUFFIXES:
            raise InputError(f"The name {path} does not suit rules. Give a name such as tree.yaml or tree.json.")
        _check_depth(fit.tree)
        text = json.dumps(rules, indent=2, ensure_ascii=False) + "\n" if suffix == ".json" else rules_yaml(fit)
        write_atomically(path, text)
    return rules


def _check_depth(tree: Tree) -> None:
    if tree.depths.max() > MAX_DEPTH:
        raise InputError(f"A file of rules holds a tree to a depth of {MAX_DEPTH}. Prune this one first.")


def _heading(fit: Fit) -> Node:
    heading = {"task": write_task(fit.tree.require_sums()[0].task)}
    if fit.growth is not None and fit.growth.monotone:
        heading["monotone"] = dict(fit.growth.monotone)
    return heading


def _not_written(tree: Tree) -> list[Note]:
    """A note on a cut, which was chosen for leaves' probabilities that an import measures afresh."""
    return [] if tree.cut is None else [Note("cut_not_written")]


def _origin(fit: Fit) -> str:
    tree = fit.tree
    seen = fit.rows_seen
    needed = sorted({*tree.routing.columns, *telling_columns(tree, seen)})
    columns = (*(tree.schema[index] for index in needed), *tree.responses)
    history = (*tree.history, *_not_written(tree))
    return Origin(columns, seen, splits_by_label(tree.structure), history).packed()


def rules_yaml(fit: Fit) -> str:
    """The rules as YAML, with each node's label, condition, prediction and size as a comment."""
    tree = fit.tree
    tree.require_rules()
    _check_depth(tree)
    lines = [
        f"# {title(fit)}.",
        "# A row goes left where the condition holds. {} is a leaf. Comments are not read back.",
        *(f"# {note}" for note in _not_written(tree)),
        *(f"{key}: {_flow(value)}" for key, value in _heading(fit).items()),
        "",
    ]
    nodes = zip(write_nodes(tree.structure), branches(tree), node_summaries(tree), strict=True)
    for node, (values, branch, (prediction, facts)) in enumerate(nodes):
        label = f"{tree.structure.labels[node]}, " if node else ""
        comment = plain(f"# {label}{branch}: {prediction} ({facts})")
        indent = "  " * int(tree.depths[node])
        if node:
            side = SIDES[int(node != tree.parent[node] + 1)]
            comment = f"{indent[2:]}{side}:{'' if values else ' {}'}  {comment}"
        lines.append(comment)
        for key, value in values.items():
            if key == "surrogates":
                lines += [f"{indent}{key}:", *(f"{indent}  - {_flow(one)}" for one in value)]
            else:
                lines.append(f"{indent}{key}: {_flow(value)}")
    closing = "# Leave this line as it is. It knows the rows that the model has seen, which cannot certify an edit."
    return "\n".join([*lines, "", closing, f'origin: "{_origin(fit)}"', ""])


def _flow(value: Any) -> str:
    """A value on one line. Text is quoted unless every version of YAML takes it for text."""
    if isinstance(value, dict):
        return "{" + ", ".join(f"{_flow(key)}: {_flow(own)}" for key, own in value.items()) + "}"
    if isinstance(value, list):
        return "[" + ", ".join(map(_flow, value)) + "]"
    quoted = isinstance(value, str) and (not _WORD.fullmatch(value) or value.lower() in _RETYPED)
    written = yaml.safe_dump(value, default_style='"' if quoted else None, allow_unicode=True, width=sys.maxsize)
    return written.removesuffix("...\n").strip()
