"""Columns that store codes, and declare what each code means or that it is missing."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from secateur.data.cells import UNSEEN, LabelMatcher, as_number
from secateur.data.text.column import Arrow, Reading, TextColumn
from secateur.notes import Note

Code = float | str

_NO_ANSWER = re.compile(
    r"missing|unknown|refused|refusal|no (answer|response)|(don['’]?t|do not|does not|doesn['’]?t) know|dk|n/?a"
    r"|not (applicable|answered|asked|ascertained|available|known|recorded|stated)|inapplicable",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Codebook:
    """What a file declares about one column.

    Attributes:
        labels: The label of each code that has one.
        missing: The codes that stand for a missing value.
        ordered: The order of the codes has a meaning.
    """

    labels: Mapping[Code, str] = field(default_factory=dict)
    missing: tuple[Code, ...] = ()
    ordered: bool = False


@dataclass(frozen=True)
class Decoded:
    """A column ready to be read, with what its reading is to remember and to say."""

    column: TextColumn
    spellings: tuple[tuple[str, str], ...] = ()
    notes: tuple[Note, ...] = ()
    changes: tuple[Note, ...] = ()

    def add_to(self, reading: Reading) -> None:
        """Let a model know the codes, so that it can later read a file that has no labels."""
        reading.learn(spellings=(*reading.conventions.spellings, *self.spellings))
        reading.notes += self.notes
        reading.changes += self.changes


def codes_between(cells: Arrow, low: Any, high: Any) -> list[Code]:
    """The codes that a declared range stands for: its one value, or else those of the cells that lie in it."""
    if low == high:
        return [low]
    return [code for code in pc.unique(cells).drop_null().to_pylist() if low <= code <= high]


def decode(column: TextColumn, book: Codebook) -> Decoded:
    """The column as its labels, or as its codes if it is a quantity, without the codes that are missing."""
    given = column.given
    labels = _distinct_labels(book.labels)
    found = [code for code in pc.unique(column.cells).drop_null().to_pylist() if code != ""]
    declared = [code for code in book.missing if not {_typed(code), labels.get(code)} & {*given.not_missing}]
    named = [code for code in {*labels, *found} if {_typed(code), labels.get(code)} & {*given.missing}]
    missing = {*declared, *named}
    present = [code for code in found if code not in missing]
    notes = []
    if seen := sorted(set(declared) & set(found)):
        notes.append(column.note("declared_missing", "not_missing", codes=tuple(map(_typed, seen))))

    if _reads_as_labels(column, labels, present):
        codes = sorted({*labels, *present} - missing if book.ordered else present)
        names = [labels.get(code, _typed(code)) for code in codes]
        places = pc.index_in(column.cells, pa.array(codes, column.cells.type)).combine_chunks()
        cells = pa.DictionaryArray.from_arrays(places, pa.array(names, pa.string()), ordered=book.ordered)
        spellings = tuple(zip(map(_typed, codes), names, strict=True))
        if any(typed != name and typed in names for typed, name in spellings):
            spellings = ()  # a label that is also another code would be read in two ways
        notes.append(column.note("value_labels", "kinds"))
        return Decoded(_without(replace(column, cells=pa.chunked_array([cells])), missing), spellings, tuple(notes))

    changes = []
    for code in sorted(labels.keys() - missing) if column.kind is None else ():
        facts = {"code": _typed(code), "label": labels[code]}
        if _NO_ANSWER.fullmatch(labels[code]) and not {*facts.values()} & {*given.not_missing}:
            missing.add(code)  # even if no row has it, since a model's new rows may
            if code in present:
                changes.append(column.note("labelled_missing", "not_missing", **facts))
        elif code in present:
            notes.append(column.note("labelled_number", "missing", **facts))
    return Decoded(_without(column, missing), notes=tuple(notes), changes=tuple(changes))


def _reads_as_labels(column: TextColumn, labels: Mapping[Code, str], present: list[Code]) -> bool:
    """Whether a column means its labels. A model gets whichever it knows, and a scale labelled at its ends is not."""
    labelled = [code for code in present if code in labels]
    if not labelled or column.kind not in (None, "category", "boolean"):
        return False
    if column.kind == "boolean":
        return not set(present) <= {0, 1}
    if column.levels:
        matcher = LabelMatcher(column.levels, column.conventions)
        by_label = sum(matcher.find(labels[code]) != UNSEEN for code in labelled)
        return by_label >= sum(matcher.find(_typed(code)) != UNSEEN for code in labelled)
    if column.kind == "category" or isinstance(labelled[0], str):
        return True
    answers = [code for code in labelled if not _NO_ANSWER.fullmatch(labels[code])]
    are_words = any(as_number(labels[code]) != code for code in answers)
    return are_words and len(answers) > 2 * (len(present) - len(labelled))


def _distinct_labels(labels: Mapping[Code, str]) -> dict[Code, str]:
    """The labels without padding. Where two codes share one, each gets its code after it."""
    tidied = {code: label.strip() for code, label in labels.items() if label.strip()}
    times = Counter(tidied.values())
    return {code: f"{label} ({_typed(code)})" if times[label] > 1 else label for code, label in tidied.items()}


def _without(column: TextColumn, missing: set[Code]) -> TextColumn:
    """The column with these codes among its spellings of a missing value."""
    spellings = sorted({*column.given.missing, *map(_typed, missing)})
    return replace(column, options=replace(column.given, missing=tuple(spellings)))


def _typed(code: Code) -> str:
    """A code as a CSV file would have it."""
    return code if isinstance(code, str) else np.format_float_positional(float(code), trim="-")
