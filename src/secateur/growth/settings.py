"""The limits and choices that shape a maximal tree.

Each is declared once, as a field of `Growth`. The estimators, the command, the methods paragraph and the model file
all read that declaration. The command's help does too, so this module must load without NumPy or Numba.
"""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, fields
from typing import Any

from secateur.checks import MOST_ROWS, check_whole
from secateur.data.schema import Schema
from secateur.deferred import deferred
from secateur.errors import InputError, check_choice, either, option, suggestion
from secateur.formatting import count, listed, quote


@dataclass(frozen=True)
class Setting:
    """What is declared about a growth setting besides its name, type and default."""

    help: str
    whole: tuple[int, int] | None = None  # it is a whole number in this range
    choices: tuple[str | None, ...] = ()
    classes_only: bool = False
    # For the methods paragraph: a limit that follows "with", or a sentence, given what the tree predicts. "" is none.
    clause: Callable[[Any], str] = lambda value: ""
    sentence: Callable[[Any, str], str] = lambda value, prediction: ""


def setting(default: Any, help: str, **facts: Any) -> Any:
    """A field of `Growth`. The `facts` are those of a `Setting`."""
    return field(default=default, metadata={"setting": Setting(help, **facts)})


def _monotone_sentence(signs: Mapping[str, int] | None, prediction: str) -> str:
    ways = {name: "fall" if sign > 0 else "rise" for name, sign in (signs or {}).items() if sign}
    limits = [f"never to {way} as {quote(name)} increases" for name, way in ways.items()]
    return f"{prediction} was constrained {listed(limits)}." if limits else ""


MISSING_METHODS = {
    "learn": "Any missing values were sent to the side of each split that fitted them better.",
    "surrogates": "Any missing values were routed by surrogate splits.",
}


@dataclass(frozen=True)
class Growth:
    """How the maximal tree is grown. Sizes count rows, whatever their weight.

    With `missing="learn"` missing values take the better side of each split; with "surrogates" other columns stand
    in, as in rpart. `monotone` maps a column to 1 or -1, so that the prediction (for two classes, the probability of
    the positive) never falls or never rises with it, in any subtree. `max_depth=None` has no limit.

    >>> growth = Growth(min_samples_leaf=50, monotone={"age": -1})
    """

    # Users may give these by position, so a new one goes last.
    min_samples_split: int = setting(
        20,
        "The fewest rows in a node that may be split.",
        whole=(1, MOST_ROWS),
        clause=lambda rows: f"at least {count(rows, 'row')} in a node to be split",
    )
    min_samples_leaf: int = setting(
        7, "The fewest rows in a leaf.", whole=(1, MOST_ROWS), clause=lambda rows: f"at least {rows:,} in a leaf"
    )
    max_depth: int | None = setting(
        30,
        "The greatest depth; the root's is 0.",
        whole=(0, MOST_ROWS),
        clause=lambda depth: "no limit on depth" if depth is None else f"a depth of at most {depth:,}",
    )
    criterion: str | None = setting(
        None,
        "The criterion for classes: gini (the default) or entropy.",
        choices=(None, "gini", "entropy"),
        classes_only=True,
    )
    missing: str = setting(
        "learn",
        "How rows with a missing value are placed.",
        choices=tuple(MISSING_METHODS),
        sentence=lambda method, _: MISSING_METHODS[method],
    )
    monotone: Mapping[str, int] | None = setting(
        None, "Columns with which the prediction may move only one way.", sentence=_monotone_sentence
    )
    competitors: int = setting(0, "Keep this many runner-up splits at each node.", whole=(0, 100))

    def __post_init__(self) -> None:
        for entry, declared in SETTINGS:
            value = getattr(self, entry.name)
            name = either(entry.name, option(entry.name))
            if declared.choices:
                check_choice(name, value, declared.choices)
            if declared.whole and not (value is None and entry.type == int | None):
                check_whole(name, value, *declared.whole)
        if self.monotone is not None:
            if not isinstance(self.monotone, Mapping) or any(x not in (-1, 0, 1) for x in self.monotone.values()):
                raise InputError("Give monotone as {column: 1} for rising and {column: -1} for falling.")
            signs = {str(name): int(sign) for name, sign in self.monotone.items()}
            object.__setattr__(self, "monotone", deferred("data.frozen").FrozenDict(signs))

    def directions(self, schema: Schema, sign: int = 1) -> list[int]:
        """Each column's monotone constraint, or 0. A `sign` of -1 turns them all round."""
        kinds = {column.name: column.kind for column in schema}
        signs = {name: way for name, way in (self.monotone or {}).items() if way}
        for name in signs:
            named = f"{either('monotone', '--monotone')} names {name!r}"
            if name not in kinds:
                raise InputError(f"{named}, which is not a feature. {suggestion(name, kinds)}")
            if kinds[name] in ("category", "boolean"):
                how = either("pd.Categorical(values, levels, ordered=True)", f"--order {name}=LOW,...,HIGH")
                raise InputError(f"{named}, which has no order. Make it a number, or an ordered category: {how}.")
        return [sign * signs.get(column.name, 0) for column in schema]


SETTINGS = [(entry, entry.metadata["setting"]) for entry in fields(Growth)]
Growth.__doc__ = f"{Growth.__doc__}\n" + "".join(f"    {x.name}: {declared.help}\n" for x, declared in SETTINGS)
