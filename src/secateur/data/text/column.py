"""One column of text while it is being interpreted: its distinct values, and where each was typed."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import compress
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from secateur.data.cells import CellError, Conventions, Label, spells_missing, tidy
from secateur.data.text.options import CHOICES, CellOptions
from secateur.errors import InputError, either, option
from secateur.formatting import count
from secateur.notes import Note

# PyArrow's arrays carry no static types.
Arrow = Any
Mask = NDArray[np.bool_]
Parsed = TypeVar("Parsed")

PROBED_ROWS = 200
PLAINEST_MISSING = ("", "na", "nan", "n/a", "null")
WORDS = {
    "point": "decimal points",
    "comma": "decimal commas",
    "day-first": "day-first dates",
    "month-first": "month-first dates",
}
UNDECIDED = {
    "decimal": "may have a mark for thousands or decimals",
    "date_order": "may have the day or the month first",
}


@dataclass
class Reading:
    """A column's values, and how they were read.

    Attributes:
        notes: What was inferred.
        changes: What was dropped or merged.
        proves: The conventions that its own cells prove, such as {"decimal": "comma"}.
        assumes: The conventions that some cell needed, and that neither the cells nor the user settled.
    """

    kind: str
    values: Any
    conventions: Conventions
    notes: list[Note] = field(default_factory=list)
    changes: list[Note] = field(default_factory=list)
    proves: dict[str, str] = field(default_factory=dict)
    assumes: list[str] = field(default_factory=list)

    @property
    def frame_notes(self) -> list[Note]:
        """All that is to be said when the text was a frame's."""
        return [Note("text_read_as", kind=self.kind), *self.notes, *self.changes]

    def learn(self, **conventions: Any) -> None:
        """Record some of the column's conventions."""
        self.conventions = self.conventions._replace(**conventions)


class UndecidedError(InputError):
    """A column can be read in two ways; the table's other columns may show which."""


@dataclass
class TextColumn:
    """A column's cells and what is known about them from outside.

    Attributes:
        place: From a row to words such as "line 18".
        options: The user's overrides; None for a frame, which has no options.
        kind: One of `KINDS` or `CODE`, if it is known.
        trained: How a model read this column in training.
        levels: The labels that the model knows.
        proven_elsewhere: What the table's other columns prove, by convention.
        usual_decimal: The mark in 1.234 when nothing shows it.
        bare_na_is_missing: The file quotes its labels and never NA, as R writes it.
        stored_fractions: Some cells were stored as numbers, so their decimal mark is ours and not the user's.
        weights: How many rows each cell stands for, if not one.
    """

    name: str
    cells: Arrow
    place: Callable[[int], str]
    options: CellOptions | None = None
    kind: str | None = None
    trained: Conventions | None = None
    levels: tuple[Label, ...] = ()
    proven_elsewhere: Mapping[str, str] = field(default_factory=dict)
    usual_decimal: str | None = "point"
    bare_na_is_missing: bool = False
    stored_fractions: bool = False
    weights: NDArray[np.float64] | None = None

    @cached_property
    def given(self) -> CellOptions:
        """The user's overrides, if there are any."""
        return self.options or CellOptions()

    @cached_property
    def conventions(self) -> Conventions:
        """What is known before any cell is seen: training's conventions, under the user's overrides."""
        known = self.trained or Conventions()
        given = self.given
        missing = {*known.missing, *given.missing} - {*given.not_missing}
        return known._replace(
            decimal=given.decimal or known.decimal,
            date_order=given.date_order or known.date_order,
            first_year=given.first_year or known.first_year,
            # A model's thresholds are on the scale that it was grown on.
            percent=known.percent if known.unit == "%" else given.percent or known.percent,
            keep_case=given.label_case == "keep" if given.label_case else known.keep_case,
            missing=tuple(sorted(missing)),
        )

    @cached_property
    def _encoded(self) -> Arrow:
        encoded = pc.dictionary_encode(self.cells, null_encoding="encode")
        return encoded.combine_chunks() if isinstance(encoded, pa.ChunkedArray) else encoded

    @cached_property
    def codes(self) -> NDArray[np.int32]:
        """For each row, its position in `typed` and `texts`."""
        return np.asarray(self._encoded.indices.to_numpy())

    @cached_property
    def typed(self) -> list[str]:
        """The distinct cells, in order of appearance."""
        return list(pc.fill_null(self._encoded.dictionary, "").to_pylist())

    @cached_property
    def texts(self) -> list[str]:
        """`typed` without padding."""
        return list(map(tidy, self.typed))

    @cached_property
    def counts(self) -> NDArray[Any]:
        """The number of rows for each of `texts`."""
        return np.bincount(self.codes, self.weights, len(self.texts))

    @cached_property
    def present(self) -> Mask:
        """Which of `texts` are no spelling of missing, should the column hold numbers or dates."""
        return ~self.missing(among_figures=True)

    def missing(self, among_figures: bool) -> Mask:
        """Which of `texts` are a spelling of missing."""
        declared = {"", *self.conventions.missing}
        kept = self.given.not_missing
        return mask(
            text in declared or (text not in kept and spells_missing(text, among_figures)) for text in self.texts
        )

    def start_reading(self, kind: str, absent: Mask) -> Reading:
        """A reading with no values yet, which records the spellings of missing that were seen."""
        seen = [self.typed[index] for index in np.flatnonzero(absent)]
        spellings = sorted({*self.conventions.missing, *seen})
        reading = Reading(kind, None, self.conventions._replace(missing=tuple(spellings)))
        words = {tidy(text) for text in seen} - {*self.conventions.missing}
        if unusual := sorted(word for word in words if word.lower() not in PLAINEST_MISSING):
            reading.changes.append(self.note("read_as_missing", "not_missing", spellings=tuple(unusual)))
        return reading

    def parse(self, parser: Callable[[str], Parsed | None]) -> list[Parsed | None]:
        """Each of `texts` taken apart, or None where it is missing or cannot be."""
        return [parser(text) if present else None for text, present in zip(self.texts, self.present, strict=True)]

    def convert(self, parsed: Sequence[Parsed | None], value: Callable[[str, Parsed], Any], absent: Any) -> list[Any]:
        """The value of each of `texts`. A cell that the matcher refuses is named with its place."""
        values = []
        for position, (text, parts) in enumerate(zip(self.texts, parsed, strict=True)):
            try:
                values.append(absent if parts is None else value(text, parts))
            except CellError as error:
                raise self.refusal(np.arange(len(parsed)) == position, error.problem, error.setting) from None
        return values

    def settle(self, reading: Reading, setting: str, only: Sequence[Mask], ambiguous: Mask, usual: str | None) -> None:
        """Decide the decimal mark or the date order, and record it in `reading`.

        `only` has, for each choice, the cells that can be read in no other way; `ambiguous` can be read in both.
        """
        shown = {choice: cells for choice, cells in zip(CHOICES[setting], only, strict=True) if cells.any()}
        if given := getattr(self.given, setting):
            for unfit in shown.keys() - {given}:
                raise InputError(
                    f"Column {self.name!r}: {self.cite(shown[unfit])} cannot be read with {option(setting, given)}. "
                    "Correct it, or leave the option out so that each column is read by its own cells."
                )
            return
        if len(shown) > 1:
            remedy = "Write them all one way"
            if self.stored_fractions:
                remedy += f", or give the mark of the cells that are text, as in {option('decimal', 'comma')}"
            raise self.conflict(" and ".join(WORDS[choice] for choice in shown), only[0], only[1], remedy)
        trained = getattr(self.conventions, setting)
        evidence = next(iter(shown), self.proven_elsewhere.get(setting))
        if ambiguous.any() and trained and evidence and evidence != trained:
            proof = self.cite(shown[evidence]) if shown else "another column"
            problem = f"is unclear: the tree was grown on {WORDS[trained]}, but {proof} shows {WORDS[evidence]}"
            raise self.refusal(ambiguous, problem, setting)
        choice = evidence if shown else trained or evidence
        if shown:
            reading.proves[setting] = str(choice)
        elif ambiguous.any():
            reading.assumes.append(setting)
            choice = choice or usual
            if choice is None:
                raise UndecidedError(self.refusal(ambiguous, UNDECIDED[setting], setting))
        reading.learn(**{setting: choice})

    def matching(self, among: Mask, pattern: str) -> Mask:
        """Which of the chosen `texts` match the whole of a regular expression."""
        found = np.zeros(len(among), bool)
        matches = re.compile(pattern, re.DOTALL).fullmatch
        found[among] = mask(map(matches, compress(self.texts, among)))
        return found

    def rows(self, which: Mask) -> int:
        """How many rows hold one of the chosen `texts`."""
        return int(self.counts[which].sum())

    def first(self, which: Mask) -> str:
        """The earliest of the chosen `texts`."""
        return self.texts[int(which.argmax())]

    def cite(self, which: Mask) -> str:
        """The earliest of the chosen `texts` with its place: "'12O4' on line 18"."""
        text = self.first(which)
        shown = text if len(text) <= 60 else text[:57] + "..."
        return f"{shown!r} on {self.place(int(which[self.codes].argmax()))}"

    def note(self, kind: str, setting: str, /, **facts: Any) -> Note:
        """A note on this column. If there are options, it names the `setting` that overrides it."""
        note = Note(kind, **facts)
        return note if self.options is None else Note("overridable", note=note, setting=setting)

    def refusal(self, which: Mask, problem: str, setting: str | None = None) -> InputError:
        """The error for cells that have this problem, which an option called `setting` may settle."""
        if setting is None:
            remedy = "Convert it"
        elif self.options is None:
            in_python = "convert the column with pandas, or read the file with sc.read_table"
            remedy = f"Correct it, {either(in_python, 'or leave out --out-of-core')}"
        elif setting == "missing":
            remedy = f"Correct it, or read it as missing with {option('missing', [self.first(which)[:60]])}"
        elif setting == "first_year":
            remedy = f"Give the earliest year that can be meant, as in {option('first_year', 1930)}"
        elif setting == "percent":
            remedy = f"Say how a plain number means 12%: {option('percent', 'fraction')} for 0.12, or points for 12"
        else:
            remedy = "Give " + " or ".join(option(setting, choice) for choice in CHOICES[setting])
        if self.kind is None and (setting == "missing" or self.options is None):
            remedy += f". If the column holds labels, {self.as_kind('category')}"
        return InputError(f"Column {self.name!r}: {self.cite(which)} {problem}. {remedy}.")

    def as_kind(self, kind: str) -> str:
        """How to have the column read as numbers or as labels."""
        if self.options is not None:
            return f"give {option('kinds', {self.name: kind})}"
        if kind == "category":
            return f"name it in {option('categorical')}"
        return either("convert it with pd.to_numeric", "save it as numbers")

    def stray(self, which: Mask, expected: str) -> InputError:
        """The error for values that are not of the column's kind."""
        others = self.rows(which) - 1
        more = f" (nor are {count(others, 'more', 'more')})" if others else ""
        return self.refusal(which, f"is not a {expected}{more}", "missing")

    def conflict(self, what: str, one: Mask, other: Mask, remedy: str = "Write them all one way") -> InputError:
        """The error for values written in two incompatible ways."""
        return InputError(f"Column {self.name!r} mixes {what}: {self.cite(one)}, {self.cite(other)}. {remedy}.")


def mask(flags: Iterable[object]) -> Mask:
    """Which of some values are true."""
    return np.fromiter(map(bool, flags), bool)


def all_match(cells: Arrow, pattern: str) -> bool:
    """Whether there are cells, and each that is not null matches the whole of a regular expression."""
    return bool(pc.all(pc.match_substring_regex(cells, f"^(?:{pattern})$")).as_py())


def notes_by_column(notes: Mapping[str, Iterable[Note]]) -> list[Note]:
    """Each of the columns' notes once, after the names of all that have it."""
    names = defaultdict(list)
    for name, own in notes.items():
        for note in own:
            names[note].append(name)
    return [Note("of_columns", columns=tuple(own), note=note) for note, own in names.items()]


def text_cells(array: Arrow) -> Arrow:
    """An Arrow array as a `TextColumn` takes it: chunked text, with null for the empty string."""
    cells = pa.chunked_array(array if isinstance(array, pa.ChunkedArray) else [array]).cast(pa.large_string())
    return pc.if_else(pc.equal(cells, ""), None, cells)
