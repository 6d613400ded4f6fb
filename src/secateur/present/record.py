"""The words for a tree's record: which splits were given, what was edited, and what that cost."""

from collections.abc import Callable
from typing import Any

from secateur.formatting import count, count_leaves, format_number, listed, shortest
from secateur.measure.tree import Tree
from secateur.notes import Note
from secateur.tree.labels import name_node


def _condition(column: str, test: str, value: Any) -> str:
    if test == "in":
        return f"{column} in {{{', '.join(map(str, value))}}}"
    sign = {"below": "<", "at_least": ">=", "is": "is"}[test]
    return f"{column} {sign} {shortest(value) if isinstance(value, float) else value}"


def _from_rules(rows: int, exported: bool, edits: int) -> str:
    said = f"The splits were given as rules, and the predictions were measured on {count(rows, 'row')}."
    if not exported:
        return f"{said} The rules do not record which rows chose them, and a certificate on those would not be valid."
    if not edits:
        return f"{said} The rules are as they were exported."
    return f"{said} The rules had {count(edits, 'edit')} after their export, at an unknown cost in held-out loss."


def _started(splits: int, stops: tuple[str, ...], exported: bool) -> str:
    said = f"Growth started from {count(splits, 'given split')}, which pruning was not allowed to remove."
    if stops:
        said += f" Nothing was grown below {listed([name_node(label) for label in stops])}."
    if splits and not exported:
        said += " Held-out figures assume that the given splits were chosen without these rows."
    return said


def _collapsed(label: str, name: str, leaves: int, change: float | None) -> str:
    said = f"The {count_leaves(leaves)} below {name_node(label, name)} were collapsed into one by hand"
    if change is None:
        return f"{said}, at an unknown cost in held-out loss."
    if change == 0:
        return f"{said}, which left the held-out loss as it was."
    return (
        f"{said}, which {'raised' if change > 0 else 'lowered'} the held-out loss by {format_number(abs(change), 3)}."
    )


def _given_split(label: str, condition: Note) -> str:
    return f"At {name_node(label)}, the split {condition} was given."


RECORD_WORDS: dict[str, Callable[..., str]] = {
    "condition": _condition,
    "from_rules": _from_rules,
    "started": _started,
    "split_given": _given_split,
    "collapsed": _collapsed,
    "split_changed": lambda label, before, after: f"At {name_node(label)}, {before} was changed to {after}.",
    "split_added": lambda label, after: f"At {name_node(label)}, the split {after} was added.",
    "split_removed": lambda label, before: f"At {name_node(label)}, the split {before} was removed with all below it.",
    "split_rerouted": lambda label, after: (
        f"At {name_node(label)}, {after} was kept, but the way of missing or other values was changed."
    ),
    "identifiers_sampled": lambda kept: (
        f"The rules kept only {kept:,} of the identifiers that the exported model had seen, so a few of its rows "
        "among new ones may not be noticed."
    ),
    "cut_not_written": lambda: (
        "The exported model's probability cut is no part of its rules, so labels are those of least expected cost."
    ),
    "start_seen": lambda: (
        "The given splits come from a model that had seen these rows, so held-out losses are optimistic and no part "
        "of these rows can certify the tree. Certify it on new rows."
    ),
    "only_given": lambda: "The tree has only the given splits: no split below them was found that held up.",
    "small_given_leaves": lambda labels, least: (
        f"The rules leave fewer than {least:,} training rows in "
        f"{listed([name_node(label) for label in labels])}. The figures there rest on those few rows, and reveal them."
    ),
}


def record(tree: Tree) -> list[str]:
    """A tree's record in sentences, or none if it was neither given nor edited."""
    return [str(note) for note in tree.history]


def baseline(tree: Tree, root: str) -> str:
    """What the last subtree on a tree's path is called: some words for the `root`, unless splits were given."""
    return root if tree.structure.given is None else "the given splits alone"
