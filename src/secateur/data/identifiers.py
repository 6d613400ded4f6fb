"""Telling the columns that identify rows or people from those that describe them.

`judge` is the whole policy. It sees only a `Summary`, which is the same for any order or partitioning of the rows.
"""

import re
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache

import numpy as np
import pandas as pd

from secateur.data.distinct import Distinct
from secateur.data.provenance import hash_rows
from secateur.data.schema import MANY_LEVELS, MAX_LEVELS
from secateur.data.table import Table, Values
from secateur.kernels.jit import Ints
from secateur.notes import Note

SAMPLED_VALUES = 4096
SAMPLED_FORMS = 200
MOST = 0.9
FEWEST_VALUES = 5  # of an identifier
FEWEST_UNMARKED = 10  # of one that is named only for what it identifies, such as "subject"
MOST_CODES = 100  # in a set of category codes, however long the table
LONG_RUN = 200  # consecutive numbers, which is more than any run of ages
LAST_YEAR = 2200


def _words(text: str) -> frozenset[str]:
    return frozenset(text.split())


_ROW_NUMBERS = re.compile(r"|unnamed \d+|index( level \d+)?|idx|row ?(names?|id|no|num|number|index)?")
_KEYS = _words("id ids identifier uuid guid uid")
_NUMBERINGS = _words("no nr num nbr number code key ref reference name")
_PERSONAL_KEYS = _words("pid sid ssn mrn nhs iban email mail phone telephone username seqn seqno usubjid name")
_INDIVIDUALS = _words(
    "patient pat pt subject subj person people individual indiv participant respondent resp customer cust client "
    "user member employee emp student pupil child mother donor applicant borrower player household hh family fam "
    "account acct policy policyholder animal"
)
_RECORDS = _words("case record obs observation serial seq sequence loan claim order invoice transaction ticket visit")
_BODIES = _words("unit school sch firm company store shop hospital clinic site study device vehicle")
_POSTCODES = _words("zip zipcode postcode postal post plz")
_CATEGORIES = _POSTCODES | _words(
    "region state county country province district city area zone type category class status group grade level "
    "industry occupation sector product brand model diagnosis species language channel currency race party code label"
)
_QUANTITIES = _words(
    "year yr age date day week month quarter time timestamp period hour minute second step trend price cost amount "
    "income salary value count total size score rank ranking position distance depth"
)
_UNIQUE_FORMS = re.compile(r"[^@\s]+@[^@\s]+\.\w+|\{?[0-9a-f]{8}(-?[0-9a-f]{4}){3}-?[0-9a-f]{12,}\}?", re.IGNORECASE)
_DECIMAL_FORM = re.compile(r"[-+]?\d*\.\d+")
_SERIAL_FORM = re.compile(r"([^\W\d_]+[-_ #]?)\d+")


class Naming(Enum):
    """What a column's name suggests."""

    ROW = auto()  # rownames
    PERSON = auto()  # id, patient_id, email
    KEY = auto()  # device_id, invoice_no
    NOUN = auto()  # subject, phone
    POSTCODE = auto()
    DESCRIPTION = auto()  # region_id, year, x1
    NOTHING = auto()


@lru_cache(4096)
def _read_name(name: str) -> Naming:
    words = re.findall(r"[^\W\d_]+|\d+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold())
    if _ROW_NUMBERS.fullmatch(" ".join(words)):
        return Naming.ROW
    words = [word for word in words if not word.isdigit()] or ["x"]
    # Without a separator only known words are parted, or "paid" and "lipid" would be keys.
    for ending in _KEYS | _NUMBERINGS:
        if not words[-1].endswith(ending):
            continue
        stem = words[-1].removesuffix(ending)
        if stem in _INDIVIDUALS | _RECORDS | _KEYS or (stem in _BODIES and ending in _KEYS):
            words[-1:] = [stem, ending]
    if len(words) > 1 and words[-1] in _NUMBERINGS | {"address"} and words[-2] in _KEYS | _PERSONAL_KEYS:
        words.pop()
    if len(words) == 2 and words[0] in _KEYS and words[1] in _INDIVIDUALS | _RECORDS:
        words.reverse()
    last = words[-1]
    before = words[-2] if len(words) > 1 else ""
    if _POSTCODES & {before, last}:
        return Naming.POSTCODE
    if last in _KEYS | _NUMBERINGS and before in _CATEGORIES:
        return Naming.DESCRIPTION
    if last in _KEYS:
        return Naming.PERSON if before in _INDIVIDUALS or not before else Naming.KEY
    if last in _NUMBERINGS and before in _INDIVIDUALS | _RECORDS | {"full"}:
        return Naming.NOUN if before in _INDIVIDUALS else Naming.KEY
    if last in _INDIVIDUALS | _PERSONAL_KEYS and (not before or last in ("email", "mail")):
        return Naming.NOUN
    if (_QUANTITIES | _CATEGORIES) & set(words) or (len(last) == 1 and not before):
        return Naming.DESCRIPTION
    return Naming.NOTHING


def named_like_identifiers(names: Iterable[str]) -> list[str]:
    """The names that could be those of a repeated identifier. Such a column is read even if it is no predictor."""
    return [name for name in names if _read_name(name) in (Naming.ROW, Naming.PERSON, Naming.KEY, Naming.NOUN)]


@dataclass(frozen=True, eq=False)
class Summary:
    """What some rows hold in one column."""

    name: str
    rows: int
    values: Distinct | None  # None unless they are whole numbers or unordered labels; text keeps its labels
    low: float = np.inf  # of numbers
    high: float = -np.inf

    @staticmethod
    def of(table: Table, name: str, rows: Ints | None) -> "Summary":
        """The summary of a table's `rows`, or of all of them."""
        values = table.values(name)
        count = table.n_rows if rows is None else len(rows)
        if values.labels is not None:
            return _summarise_labels(name, values, rows, count)
        if _read_name(name) in (Naming.DESCRIPTION, Naming.POSTCODE):
            return Summary(name, count, None)
        numbers = values.data if rows is None else values.data[rows]
        # The first few numbers rule out most columns, at no cost.
        for part in (numbers[:64], numbers):
            present = part[~np.isnan(part)]
            if len(present) and (values.kind != "number" or (present != np.floor(present)).any()):
                return Summary(name, count, None)
        low, high = float(present.min(initial=np.inf)), float(present.max(initial=-np.inf))
        if not named_like_identifiers([name]) and len(present) > max(high - low + 1, 0):
            return Summary(name, count, None)  # they repeat, and only a name could make that an identifier
        hashes = hash_rows([present], [1], np.zeros(len(present), np.uint64))
        return Summary(name, count, Distinct.of(hashes, SAMPLED_VALUES, lambda at: np.full(len(at), "")), low, high)

    @staticmethod
    def merged(parts: Sequence["Summary"]) -> "Summary":
        """The summary of several tables together."""
        samples = [part.values for part in parts if part.values is not None]
        return Summary(
            parts[0].name,
            sum(part.rows for part in parts),
            Distinct.merged(samples) if len(samples) == len(parts) else None,
            min(part.low for part in parts),
            max(part.high for part in parts),
        )


def _hash_labels(values: Values) -> Ints:
    """A hash of each label, or 0 if it is blank."""
    labels = np.array([str(label).strip() for label in values.labels or ()], object)
    return np.where(labels == "", np.uint64(0), pd.util.hash_array(labels, categorize=False))


def _summarise_labels(name: str, values: Values, rows: Ints | None, count: int) -> Summary:
    labels = values.labels or []
    if values.kind == "boolean" or (values.kind == "ordered" and not named_like_identifiers([name])):
        return Summary(name, count, None)
    codes = values.data if rows is None else values.data[rows]
    counts = np.bincount(codes + 1, minlength=len(labels) + 1)[1:].astype(np.float64)
    hashes = _hash_labels(values)
    used = np.flatnonzero((counts > 0) & (hashes != 0))
    if labels and not isinstance(labels[0], str):
        numbers = np.array(labels, np.float64)[used]
        if (numbers != np.floor(numbers)).any() or not named_like_identifiers([name]):
            return Summary(name, count, None)  # numbers that the frame declares to be categories
    describe = lambda at: np.array([str(labels[code]).strip() for code in used[at]], object)  # noqa: E731
    return Summary(name, count, Distinct.of(hashes[used], SAMPLED_VALUES, describe, counts[used]))


def hash_values(table: Table, name: str, rows: Ints | None) -> Ints:
    """A hash of each row's value, or 0 where it has none. Quicker than `hash_identifiers`, but 17 is not "17"."""
    values = table.values(name)
    data = values.data if rows is None else values.data[rows]
    if values.labels is not None:
        return np.append(_hash_labels(values), np.uint64(0))[data.astype(np.intp)]
    hashes = hash_rows([np.asarray(data, np.float64)], [1], np.zeros(len(data), np.uint64))
    return np.where(np.isnan(data), np.uint64(0), hashes)


@dataclass(frozen=True)
class Identifier:
    """A column that identifies, and what follows from it."""

    name: str
    units: float  # its distinct values, and the rows that have none
    repeats: bool  # rows that share a value belong together
    personal: bool  # it is known to stand for individuals
    lasting: bool  # a value means the same in another file, as a row's number does not
    one_off: bool  # nothing marks it but that its labels hardly recur

    @property
    def note(self) -> Note:
        """Why it is not among the features."""
        return Note("unique_labels" if self.one_off else "identifier", column=self.name)


def judge(column: Summary) -> Identifier | None:
    """What a column identifies, or None if it may be a predictor."""
    if column.values is None or len(column.values.hashes) < FEWEST_VALUES:
        return None
    naming, distinct, present = _read_name(column.name), column.values.number, column.values.total
    numeric = column.low <= column.high
    labels = [] if numeric else column.values.values[:SAMPLED_FORMS].tolist()
    stems = Counter(match[1] for label in labels if (match := _SERIAL_FORM.fullmatch(label)))
    digits = numeric or sum(map(str.isdigit, labels)) > MOST * len(labels)
    serial = max(stems.values(), default=0) > MOST * len(labels)  # P001, P002, ...
    unique_form = sum(bool(_UNIQUE_FORMS.fullmatch(label)) for label in labels) > MOST * len(labels)
    all_differ = distinct >= present
    most_differ = distinct > MOST * present
    many = distinct > np.clip(present**0.5, MANY_LEVELS, MOST_CODES)
    run = numeric and distinct > MOST * (column.high - column.low + 1)

    if sum(bool(_DECIMAL_FORM.fullmatch(label)) for label in labels) > len(labels) / 2:
        return None
    if column.low < 0 and not (many and naming in (Naming.PERSON, Naming.KEY)):
        return None
    match naming:
        case Naming.ROW:
            # Row numbers repeat where files were joined, but an "index" or a "row" that repeats is a measurement.
            known = False
            identifies = all_differ or (many and column.name.casefold() not in ("index", "idx", "row"))
        case Naming.PERSON:
            identifies = known = True
        case Naming.KEY:
            identifies = known = many or all_differ
        case Naming.NOUN if digits or serial or unique_form:
            # A few very unequal values are a count, such as the size of a family.
            even = column.values.counts.max() <= 3 * column.values.counts.mean()
            identifies = known = many or all_differ or (even and distinct >= FEWEST_UNMARKED)
        case Naming.NOUN:
            # In words, a subject is a topic; and where names are mostly single, those that recur are namesakes.
            identifies = all_differ or (many and column.name.casefold() != "subject")
            known = identifies and (all_differ or not most_differ)
        case Naming.NOTHING:
            # Categories are coded c1, c2, ... too, so here the codes must be more, and padded to one width.
            padded = serial and len({len(label) for label in labels if _SERIAL_FORM.fullmatch(label)}) == 1
            known = unique_form or (padded and distinct > MOST_CODES)
            identifies = known or (run and all_differ and distinct >= LONG_RUN and not 1000 < column.high < LAST_YEAR)
        case _:
            identifies = known = unique_form and many
    # Labels that hardly ever recur can predict nothing, though two rows that share one need not be related.
    one_off = not numeric and most_differ and distinct > (MAX_LEVELS if naming is Naming.POSTCODE else MANY_LEVELS)
    if not (identifies or one_off):
        return None
    counts_rows = naming is Naming.ROW or (run and column.low <= 1)
    return Identifier(
        name=column.name,
        units=distinct + column.rows - present,
        repeats=known and not all_differ,
        personal=unique_form or naming in (Naming.PERSON, Naming.NOUN),
        lasting=known and not counts_rows,
        one_off=not identifies,
    )


def is_identifier(table: Table, name: str, rows: Ints | None) -> bool:
    """Whether a column of a table in memory is an identifier."""
    return judge(Summary.of(table, name, rows)) is not None


def sample_pairs(table: Table, one: str, other: str, rows: Ints | None) -> Distinct:
    """The distinct pairs of values in two columns, among the rows that have the first."""
    firsts, seconds = hash_values(table, one, rows), hash_values(table, other, rows)
    return Distinct.of((firsts * np.uint64(3) + seconds)[firsts != 0], SAMPLED_VALUES, np.zeros_like)


def choose_groups(found: Sequence[Identifier], pairs: Callable[[str, str], Distinct]) -> tuple[str | None, list[Note]]:
    """The identifier whose rows are to stay together, if any repeats, and notes that say so.

    It is the one for individuals, or a wider one that holds each of them whole, as a household does. `pairs` is
    `sample_pairs` on the table.
    """

    def lies_within(inner: Identifier, outer: Identifier) -> bool:
        return MOST * pairs(inner.name, outer.name).number <= pairs(inner.name, inner.name).number

    repeated = sorted((one for one in found if one.repeats), key=lambda one: (not one.personal, one.units, one.name))
    if not repeated:
        return None, []
    # Among individuals the narrowest leads: a wider one replaces it only by holding it whole.
    chosen = max((one for one in repeated if one.personal), key=lambda one: one.units, default=repeated[0])
    for other in repeated:
        if other.units < chosen.units and lies_within(chosen, other):
            chosen = other
    crossing = [other for other in repeated if other is not chosen and not lies_within(other, chosen)]
    notes = [Note("crossing_identifier", column=other.name, groups=chosen.name) for other in crossing]
    return chosen.name, [Note("grouped", column=chosen.name), *notes]
