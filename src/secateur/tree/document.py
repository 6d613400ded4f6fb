"""Rules as a whole: the tree, and what stands beside it when it was written from a model."""

import base64
import json
import os
import zlib
from collections.abc import Iterator, Mapping
from contextlib import suppress
from dataclasses import MISSING, dataclass, field, fields, replace
from typing import Any

import numpy as np
import yaml

from secateur.data.documents import MAX_BYTES, is_model_file, parse_document, read_bounded
from secateur.data.provenance import Provenance
from secateur.data.saved import require
from secateur.data.saved_columns import read_column, write_column
from secateur.data.saved_provenance import read_provenance, write_provenance
from secateur.data.schema import Schema
from secateur.errors import InputError, either, suggestion
from secateur.notes import Note
from secateur.tasks.base import Task
from secateur.tasks.registry import TASKS
from secateur.tree.reading import TESTS, ListedNode, list_nodes, read_structure
from secateur.tree.structure import Structure
from secateur.tree.writing import Node, write_split

BESIDE_THE_TREE = ("task", "monotone", "origin")
MOST_HASHES = 20_000  # of groups, or of row ids; more would swamp the file
MAX_ORIGIN_BYTES = 100 << 20


@dataclass(frozen=True, eq=False)
class Origin:
    """What rules keep of the model that they were written from.

    Attributes:
        columns: How its columns were read.
        provenance: The rows that it had seen.
        splits: Its splits by label, which show what has been edited since.
        history: Its own record of given splits and edits.
    """

    columns: Schema
    provenance: Provenance
    splits: Mapping[str, Node]
    history: tuple[Note, ...]

    def packed(self) -> str:
        """All of it as one word, which nobody need read."""
        provenance = self.provenance
        history = self.history
        for name in ("group_hashes", "id_hashes"):
            if len(getattr(provenance, name)) > MOST_HASHES:
                # Any one of them is enough to refuse a table, so a sample still refuses all but small overlaps.
                provenance = replace(provenance, **{name: getattr(provenance, name)[:MOST_HASHES]})
                history = (*self.history, Note("identifiers_sampled", kept=MOST_HASHES))
        saved = {
            "columns": [write_column(column) for column in self.columns],
            "provenance": write_provenance(provenance),
            "splits": self.splits,
            "history": [note.to_json() for note in history],
        }
        return base64.b64encode(zlib.compress(json.dumps(saved, default=_plain).encode())).decode()

    @staticmethod
    def unpacked(word: Any) -> "Origin":
        """The origin that was `packed`."""
        try:
            saved = json.loads(zlib.decompressobj().decompress(base64.b64decode(word), MAX_ORIGIN_BYTES))
            history = tuple(map(Note.from_json, saved["history"]))
            splits = {label: dict(split) for label, split in saved["splits"].items()}
            require([str(note) != "" for note in (*history, *map(_condition, splits.values()))], "a note is empty")
            columns = tuple(map(read_column, saved["columns"]))
            return Origin(columns, read_provenance(saved["provenance"]), splits, history)
        except (ValueError, TypeError, LookupError, AttributeError, RecursionError, StopIteration, zlib.error):
            raise InputError("The origin in the rules is damaged. Copy it again from a fresh export.") from None


def _plain(value: Any) -> Any:
    return base64.b64encode(value.astype("<u8").tobytes()).decode() if isinstance(value, np.ndarray) else value.item()


@dataclass(frozen=True, eq=False)
class RuleSet:
    """Rules that have been read, and not yet matched with a table."""

    nodes: list[ListedNode]
    written_task: Any = None
    monotone: Mapping[str, int] = field(default_factory=dict)
    origin: Origin | None = None

    @staticmethod
    def read(rules: "GivenRules") -> "RuleSet":
        """Rules from plain dicts, or from a YAML or JSON file."""
        if isinstance(rules, RuleSet):
            return rules
        document = _read_file(rules) if isinstance(rules, str | os.PathLike) else rules
        if not isinstance(document, Mapping):
            raise InputError(
                f"Rules cannot be a {type(rules).__name__}. Give a dict, such as sc.to_rules(model), or a file's name."
            )
        nodes = list_nodes({key: value for key, value in document.items() if key not in BESIDE_THE_TREE})
        origin = Origin.unpacked(document["origin"]) if "origin" in document else None
        return RuleSet(nodes, document.get("task"), _read_signs(document.get("monotone") or {}), origin)

    @property
    def task(self) -> Task | None:
        """The task that the rules name, if any."""
        return None if self.written_task is None else _read_task(self.written_task)

    @property
    def columns(self) -> list[str]:
        """The columns that the splits ask about."""
        return list(dict.fromkeys(str(question["column"]) for node in self.nodes for question in node.questions))

    @property
    def earlier_columns(self) -> Schema:
        """How the columns were read for the model that the rules were written from."""
        return () if self.origin is None else self.origin.columns

    def structure(self, schema: Schema) -> Structure:
        """The splits on these columns, all marked as given."""
        return read_structure(self.nodes, schema, self.earlier_columns)

    @property
    def history(self) -> tuple[Note, ...]:
        """The record of the model that the rules were written from."""
        return () if self.origin is None else self.origin.history

    def edits(self, structure: Structure) -> Iterator[Note]:
        """How the splits differ from those that were written."""
        if self.origin is None:
            return
        before = self.origin.splits
        after = splits_by_label(structure)
        for label in structure.labels:
            old = before.get(label)
            new = after.get(label)
            if old is not None and new is None:
                yield Note("split_removed", label=label, before=_condition(old))
            elif old is None and new is not None:
                yield Note("split_added", label=label, after=_condition(new))
            elif old is not None and new is not None:
                if _condition(old) != _condition(new):
                    yield Note("split_changed", label=label, before=_condition(old), after=_condition(new))
                elif old != new:
                    yield Note("split_rerouted", label=label, after=_condition(new))


GivenRules = Mapping[str, Any] | str | os.PathLike[str] | RuleSet


def given_splits(structure: Structure) -> Iterator[Note]:
    """Each split, for the record of a tree that starts from them."""
    for label, split in splits_by_label(structure).items():
        yield Note("split_given", label=label, condition=_condition(split))


def splits_by_label(structure: Structure) -> dict[str, Node]:
    """Each split as plain values."""
    inner = np.flatnonzero(~structure.is_leaf).tolist()
    return {structure.labels[node]: write_split(structure, node) for node in inner}


def _condition(split: Node) -> Note:
    test = next(test for test in TESTS if test in split)
    return Note(
        "condition", column=split["column"], test=test, value=tuple(split[test]) if test == "in" else split[test]
    )


def _read_file(path: str | os.PathLike[str]) -> Mapping[str, Any]:
    content = read_bounded(path)
    try:
        if is_model_file(path):
            writing = either("sc.to_rules(sc.load(path))", "`secateur export -o tree.yaml`")
            raise InputError(f"it is a saved model. Write its rules with {writing}.")
        if len(content) > MAX_BYTES:
            raise InputError(f"it is over the limit of {MAX_BYTES >> 20} MB. Export a smaller tree.")
        document = parse_document(content)
        if not isinstance(document, dict):
            raise InputError("it holds no rules. Begin with the root's column, its condition, left and right.")
        return document | {"task": _typed(content)["task"]} if "task" in document else document
    except InputError as error:
        raise InputError(f"Cannot read {path}: {error}") from None


def _typed(content: bytes) -> Any:
    """The file with its values typed. A split's values take their type from its column, but a task's cannot."""
    with suppress(ValueError):
        return json.loads(content)
    try:
        return yaml.load(content, getattr(yaml, "CSafeLoader", yaml.SafeLoader))
    except (yaml.YAMLError, ValueError, RecursionError) as error:
        raise InputError(f"a value is malformed ({error}). Correct it, or put it in quotes.") from None


def _read_signs(written: Any) -> dict[str, int]:
    if not isinstance(written, Mapping) or any(str(sign) not in ("1", "-1", "0") for sign in written.values()):
        raise InputError("In the rules, give monotone as {column: 1} for rising and {column: -1} for falling.")
    return {str(name): int(sign) for name, sign in written.items()}


def _defaults(task: type[Task]) -> dict[str, Any]:
    return {entry.name: entry.default for entry in fields(task) if entry.default is not MISSING}  # type: ignore[arg-type]


def write_task(task: Task) -> Node:
    """A task's kind, and those of its settings that are not the default."""
    defaults = _defaults(type(task))
    saved = json.loads(json.dumps(task.to_saved(), default=float))
    # A private setting serves one fit, and is nothing that a person could write.
    public = {name: x for name, x in saved.items() if not name.startswith("_")}
    return {"kind": task.kind.lower()} | {name: x for name, x in public.items() if x != defaults.get(name, MISSING)}


def _read_task(written: Any) -> Task:
    kinds = {name.lower(): task for name, task in TASKS.items()}
    settings = dict(written) if isinstance(written, Mapping) else {}
    kind = str(settings.pop("kind", None)).lower()
    if kind not in kinds:
        raise InputError(f"In the rules, the task needs a kind. {suggestion(kind, kinds)}")
    known = [entry.name for entry in fields(kinds[kind])]  # type: ignore[arg-type]
    if unknown := [name for name in settings if name not in known]:
        raise InputError(f"In the rules, the task has no setting {unknown[0]!r:.80}. {suggestion(unknown[0], known)}")
    try:
        return kinds[kind].from_saved(_defaults(kinds[kind]) | settings)
    except InputError:
        raise
    except (ValueError, TypeError) as error:
        raise InputError(f"In the rules, the task is malformed ({error}). Write it as an export does.") from None
