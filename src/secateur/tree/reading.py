"""From rules as plain values, in the format of docs/rules.md, to a structure. None of them is trusted.

A value may be typed, or be the text that stood in a file.
"""

import datetime
import math
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from secateur.data.cells import UNSEEN, Label
from secateur.data.schema import LEVEL_KINDS, Column, Schema
from secateur.errors import InputError, option, suggestion
from secateur.kernels.layout import LEFT, PRIMARY, RIGHT, SURROGATE, UNDECIDED
from secateur.tree.labels import name_node
from secateur.tree.rules import AS_GIVEN, PER_RULE, Rules
from secateur.tree.structure import Structure
from secateur.tree.writing import SIDES

TESTS = ("below", "at_least", "in", "is")
QUESTION_KEYS = ("column", *TESTS, "not_in", "missing")
SPLIT_KEYS = (*QUESTION_KEYS, "otherwise", "surrogates", *SIDES)
SURROGATE_KEYS = (*QUESTION_KEYS, "agreement", "adjusted")
MAX_DEPTH = 5000  # which also stops a dict that holds itself
EXAMPLES = {"date": "2024-01-31", "datetime": "2024-01-31 09:30", "time": "09:30:00", "duration": "2 days, 1:30:00"}


class ListedNode(NamedTuple):
    """A node of the rules, before its values are matched with any columns."""

    parent: int
    label: str
    values: Mapping[str, Any]

    @property
    def name(self) -> str:
        """Its name, or the empty string."""
        name = self.values.get("name")
        return "" if name is None else str(name)

    @property
    def questions(self) -> list[Mapping[str, Any]]:
        """Its split, and then any surrogates; none at a leaf."""
        return [self.values, *(self.values.get("surrogates") or ())] if "column" in self.values else []


class _Rule(NamedTuple):
    column: int
    threshold: float = math.nan
    flipped: int = 0
    missing_side: int = UNDECIDED
    sides: Mapping[int, int] = {}  # by level
    score: float = 0.0
    adjusted: float = 0.0


class _Range(NamedTuple):
    """The values of one column that the splits above a node let through."""

    low: float = -math.inf
    high: float = math.inf
    barred: frozenset[int] = frozenset()


@contextmanager
def _naming(label: str, name: object) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"In the rules, {name_node(label, str(name or ''))} {error}") from None


def list_nodes(root: object) -> list[ListedNode]:
    """The nodes in preorder, once their keys are known to make a binary tree."""
    nodes: list[ListedNode] = []
    waiting = [(-1, "", root)]
    while waiting:
        parent, route, given = waiting.pop()
        values = {} if given is None else given
        if len(route) > MAX_DEPTH:
            raise InputError(f"The rules are nested over {MAX_DEPTH:,} deep. Check that no node holds itself.")
        with _naming(route or "root", isinstance(values, Mapping) and values.get("name")):
            checked = _checked_node(values)
        nodes.append(ListedNode(parent, route or "root", checked))
        if "column" in checked:
            waiting += [(len(nodes) - 1, route + side[0].upper(), checked[side]) for side in reversed(SIDES)]
    return nodes


def _checked_node(values: object) -> Mapping[str, Any]:
    if not isinstance(values, Mapping):
        raise InputError(f"is {values!r:.80}. Give a split with its column, or {{}} for a leaf.")
    _check_keys(values, (*SPLIT_KEYS, "name", "stop"))
    if isinstance(values.get("name"), Mapping | list):
        raise InputError("has a name that is not text. Put it in quotes.")
    stops = _stops(values)
    if not values.keys() & SPLIT_KEYS:
        return values
    if stops:
        raise InputError("has both a split and stop. Remove one of them.")
    _check_question(values)
    if lacking := [side for side in SIDES if side not in values]:
        raise InputError(f"has no {lacking[0]} branch. Add one; {{}} is a leaf.")
    surrogates = values.get("surrogates") or []
    if not isinstance(surrogates, list | tuple) or not all(isinstance(one, Mapping) for one in surrogates):
        raise InputError("has surrogates that are not a list of conditions. Correct or remove them.")
    for surrogate in surrogates:
        _check_keys(surrogate, SURROGATE_KEYS)
        _check_question(surrogate)
    return values


def _check_keys(values: Mapping[str, Any], known: tuple[str, ...]) -> None:
    if unknown := [key for key in values if key not in known]:
        raise InputError(f"has the unknown key {unknown[0]!r:.80}. {suggestion(unknown[0], known)}")


def _check_question(values: Mapping[str, Any]) -> None:
    if not isinstance(values.get("column"), str | int):
        raise InputError("has part of a split but no column. Name the column, or leave only {} for a leaf.")
    if sum(test in values for test in TESTS) != 1 or ("not_in" in values and "in" not in values):
        raise InputError("needs one condition. Give exactly one of below, at_least, in and is.")


def _stops(values: Mapping[str, Any]) -> bool:
    answer = str(values.get("stop", False)).lower()
    if answer not in ("true", "yes", "false", "no"):
        raise InputError(f"has stop: {values['stop']!r:.80}. Give true or false.")
    return answer in ("true", "yes")


def read_structure(nodes: list[ListedNode], schema: Schema, earlier: Schema = ()) -> Structure:
    """The nodes as a structure on these columns, with every split marked as given.

    A level that only the `earlier` columns have, which the rules were written from, is no mistake.
    """
    reader = _Reader(schema, earlier)
    ranges: dict[str, dict[int, _Range]] = {"root": {}}
    rules: list[_Rule] = []
    owners: list[int] = []
    fallback = np.zeros(len(nodes), np.int8)
    for number, node in enumerate(nodes):
        within = ranges.pop(node.label)
        if not node.questions:
            continue
        with _naming(node.label, node.name):
            own, fallback[number] = reader.split(node, within)
        rules += own
        owners += [number] * len(own)
        for side, letter in enumerate("LR"):
            narrowed = _narrowed(within.get(own[0].column, _Range()), own[0], side)
            ranges[node.label.removeprefix("root") + letter] = within | {own[0].column: narrowed}
    arrays: dict[str, Any] = {name: [getattr(rule, name, 0) for rule in rules] for name in PER_RULE}
    arrays |= {
        "node": owners,
        "role": np.where(np.diff(owners, prepend=-1) > 0, PRIMARY, SURROGATE),
        "digits": [AS_GIVEN] * len(rules),
        "first_level": np.cumsum([0, *(len(rule.sides) for rule in rules)]),
        "levels": [code << 1 | side for rule in rules for code, side in sorted(rule.sides.items())],
    }
    names = tuple(node.name for node in nodes)
    given = np.isin(np.arange(len(nodes)), owners)
    stopped = np.array([_stops(node.values) for node in nodes])
    return Structure(
        parent=np.array([node.parent for node in nodes], np.int32),
        schema=schema,
        rules=Rules(**arrays, fallback=fallback),
        names=names if any(names) else None,
        given=given if given.any() else None,
        stopped=stopped if stopped.any() else None,
    )


def _narrowed(within: _Range, rule: _Rule, side: int) -> _Range:
    if math.isnan(rule.threshold):
        return within._replace(barred=within.barred | {code for code, own in rule.sides.items() if own != side})
    if math.isinf(rule.threshold):
        return within
    return within._replace(high=rule.threshold) if side == rule.flipped else within._replace(low=rule.threshold)


def _side(values: Mapping[str, Any], key: str, default: int) -> int:
    if key not in values:
        return default
    if (side := str(values[key]).lower()) not in SIDES:
        raise InputError(f"has {key}: {values[key]!r:.80}. Give left or right.")
    return SIDES.index(side)


def _contradiction(column: Column) -> InputError:
    return InputError(
        f"contradicts a split above it: no value of {column.name!r} that comes this far can take one of its sides. "
        "Change one of the two splits, or remove this one."
    )


class _Reader:
    """Matches splits with columns. Its messages are predicates, to follow the name of a node."""

    def __init__(self, schema: Schema, earlier: Schema) -> None:
        self.schema = schema
        self.places = {column.name: place for place, column in enumerate(schema)}
        self.earlier = {column.name: column for column in earlier}

    def split(self, node: ListedNode, ranges: Mapping[int, _Range]) -> tuple[list[_Rule], int]:
        """A node's rules, and the side of the rows that none of them places."""
        first = self._rule(node.values, ranges)
        surrogates = [self._rule(values, {}) for values in node.questions[1:]]
        fallback = _side(node.values, "otherwise", RIGHT)
        if surrogates or first.threshold == -math.inf:
            return [first, *surrogates], fallback
        missing = fallback if first.missing_side == UNDECIDED else first.missing_side
        fallback = fallback if math.isnan(first.threshold) else missing
        # A condition is printed with "or missing" only where its column has missing values, as for a grown split.
        unspoken = missing == fallback and self.schema[first.column].conventions.complete
        return [first._replace(missing_side=UNDECIDED if unspoken else missing)], fallback

    def _rule(self, values: Mapping[str, Any], ranges: Mapping[int, _Range]) -> _Rule:
        name = str(values["column"])
        if name not in self.places:
            raise InputError(f"splits on {name!r:.80}, which is not a feature. {suggestion(name, self.places)}")
        place = self.places[name]
        within = ranges.get(place, _Range())
        if "is" in values:
            rule = self._presence(place, values["is"])
        elif "in" in values:
            rule = self._among(place, values, within)
        else:
            rule = self._cut(place, values, within)
        return rule._replace(
            missing_side=_side(values, "missing", rule.missing_side),
            score=_share(values, "agreement"),
            adjusted=_share(values, "adjusted"),
        )

    def _presence(self, place: int, asked: object) -> _Rule:
        if asked not in ("missing", "present"):
            raise InputError(f"has is: {asked!r:.80}. Give missing or present; for a level, use in.")
        column = self.schema[place]
        missing = LEFT if asked == "missing" else RIGHT
        if column.kind in ("category", "boolean"):
            return _Rule(place, missing_side=missing, sides=dict.fromkeys(range(len(column.levels)), 1 - missing))
        return _Rule(place, -math.inf, flipped=missing, missing_side=missing)

    def _cut(self, place: int, values: Mapping[str, Any], within: _Range) -> _Rule:
        column = self.schema[place]
        key = "below" if "below" in values else "at_least"
        if column.kind in ("category", "boolean"):
            raise InputError(f"cuts {column.name!r}, whose levels have no order. List those that go left, with in.")
        if column.kind == "ordered":
            threshold = self._codes(column, [values[key]], strict=True)[0] - 0.5
        else:
            threshold = _threshold(column, values[key])
        if threshold < math.inf and not within.low < threshold < within.high:
            raise _contradiction(column)
        return _Rule(place, threshold, flipped=int(key == "at_least"))

    def _among(self, place: int, values: Mapping[str, Any], within: _Range) -> _Rule:
        column = self.schema[place]
        if column.kind not in LEVEL_KINDS:
            raise InputError(
                f"lists levels of {column.name!r}, which holds {column.kind} values. Cut it with below, or name it in "
                f"{option('categorical')}."
            )
        left = set(self._codes(column, values["in"]))
        reachable = [x for x in range(len(column.levels)) if within.low <= x < within.high and x not in within.barred]
        right = set(self._codes(column, values["not_in"])) if "not_in" in values else set(reachable) - left
        if both := left & right:
            raise InputError(f"has {column.levels[min(both)]!r} in both in and not_in. Keep it in one of them.")
        if any(listed and listed.isdisjoint(reachable) for listed in (left, right)):
            raise _contradiction(column)
        if column.kind != "ordered":
            return _Rule(place, sides=dict.fromkeys(left, LEFT) | dict.fromkeys(right, RIGHT))
        changes = np.flatnonzero(np.diff([code in left for code in reachable]))
        if len(changes) != 1:
            raise InputError(
                f"does not cut the ordered column {column.name!r} in two. List its lowest or its highest levels, and "
                "use a second split for those between."
            )
        return _Rule(place, reachable[changes[0]] + 0.5, flipped=int(reachable[0] not in left))

    def _codes(self, column: Column, given: Any, strict: bool = False) -> list[int]:
        """The places of some levels. Unless `strict`, one that only the earlier column had is passed over."""
        earlier = None if strict else self.earlier.get(column.name)
        codes = []
        for level in given if isinstance(given, list | tuple | set | np.ndarray) else [given]:
            level = level.item() if isinstance(level, np.generic) else level
            code = column.matcher.find(level) if isinstance(level, Label) else None
            if code is not None and code != UNSEEN:
                codes.append(code)
            elif code is None or earlier is None or earlier.matcher.find(level) in (None, UNSEEN):
                remedy = suggestion(level, column.levels)
                raise InputError(f"names the level {level!r:.80}, which {column.name!r} does not have. {remedy}")
        return codes


def _share(values: Mapping[str, Any], key: str) -> float:
    with suppress(ValueError, TypeError, OverflowError):
        if abs(share := float(values.get(key, 0))) < 2:
            return share
    raise InputError(f"has {key}: {values[key]!r:.80}. Give a share, or leave it out.")


def _threshold(column: Column, given: Any) -> float:
    """A threshold as the column's values are encoded."""
    with suppress(ValueError, TypeError, OverflowError):
        threshold = float(given) if column.kind == "number" else _microseconds(column, str(given).strip())
        if threshold > -math.inf and not isinstance(given, bool):
            return threshold
    example = EXAMPLES.get(column.kind, "1250.5") + "+01:00" * column.utc
    raise InputError(f"cuts {column.name!r} at {given!r:.80}, which does not suit it. Write a value such as {example}.")


def _microseconds(column: Column, text: str) -> float:
    """A time as it is encoded; NaN, or an error of Python's, if it is not one of the column's kind."""
    unit = datetime.timedelta(microseconds=1)
    if column.kind == "duration":
        return math.nan if text.lstrip("-").isdecimal() else float(pd.Timedelta(text) / unit)
    moment = datetime.datetime.fromisoformat(f"1970-01-01 {text}" if column.kind == "time" else text)
    if column.kind == "date" and moment.time() != datetime.time():
        return math.nan
    return (moment - datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC if column.utc else None)) / unit
