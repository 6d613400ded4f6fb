"""The limits and choices that shape a maximal tree.

Each is declared once, as a field of `Growth`. The estimators, the command, the methods paragraph and the model file
all read that declaration. The command's help does too, so this module must load without NumPy or Numba.
"""

import datetime
import math
from collections.abc import Callable, Hashable, Iterable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, fields
from inspect import cleandoc
from typing import Any

from secateur.checks import MOST_ROWS, check_whole, is_number
from secateur.data.schema import Schema
from secateur.deferred import deferred
from secateur.errors import InputError, check_choice, either, option, suggestion
from secateur.formatting import count, listed, quote, shortest, significant

MOST_CUTS = 4000  # in one column


@dataclass(frozen=True)
class Setting:
    """What is declared about a growth setting besides its name, type and default."""

    help: str
    whole: tuple[int, int] | None = None  # it is a whole number in this range
    or_share: bool = False  # or else a share, between 0 and 1
    positive: bool = False  # it is a number above zero, or None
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


def _is_share(value: Any) -> bool:
    return is_number(value) and bool(0 < value < 1)


def _leaf_clause(least: float) -> str:
    return f"at least {f'{significant(100 * least)}% of the rows' if _is_share(least) else f'{least:,}'} in a leaf"


def _cuts_sentence(cuts: Mapping[str, Sequence[float | str]] | None, prediction: str) -> str:
    sentences = []
    for name, edges in (cuts or {}).items():
        written = [edge if isinstance(edge, str) else shortest(edge) for edge in edges]
        sentences.append(f"Cuts in {quote(name)} were allowed only at {listed(written, len(written))}.")
    return " ".join(sentences)


def _edge(name: str, given: Any) -> float | str:
    """A number, or a date as ISO text, which a model file can hold."""
    if isinstance(given, str):
        with suppress(ValueError):
            given = float(given)
    # NumPy's dates can pass for numbers.
    if is_number(given) and getattr(getattr(given, "dtype", None), "kind", "") not in ("M", "m"):
        return float(given)
    with suppress(ValueError):
        return datetime.datetime.fromisoformat(str(given).strip()).isoformat(" ").removesuffix(" 00:00:00")
    raise InputError(f"{option('cuts')} has {given!r} for {name!r}. Give finite numbers, or dates such as 2024-01-31.")


def _checked_cuts(cuts: Any) -> dict[str, tuple[float | str, ...]]:
    lists = isinstance(cuts, Mapping) and all(isinstance(x, Iterable) and not isinstance(x, str) for x in cuts.values())
    if not lists:
        raise InputError('Give cuts as a list of edges for each column, as in {"age": [25, 35]}.')
    checked = {str(name): tuple(_edge(name, edge) for edge in edges) for name, edges in cuts.items()}
    for name, edges in checked.items():
        if not 0 < len(edges) <= MOST_CUTS:
            raise InputError(f"{option('cuts')} has {count(len(edges), 'edge')} for {name!r}. Give 1 to {MOST_CUTS:,}.")
    return checked


@dataclass(frozen=True)
class SavedGuide:
    """All that a model file keeps of a user's estimator."""

    name: str


def guide_name(guide: Any) -> str:
    """What a guide is called in the output."""
    if guide is True:
        return "LightGBM"
    return guide.name if isinstance(guide, SavedGuide) else type(guide).__name__


def _guide_sentence(guide: Any, prediction: str) -> str:
    if guide is None:
        return ""
    model = "a gradient-boosted model (LightGBM)" if guide is True else f"a {guide_name(guide)} model"
    return (
        f"The splits were guided: they were chosen on targets smoothed by {model}, which was fitted afresh to each "
        "tree's training rows. Predictions, risks and leaf sizes come from the observed rows alone."
    )


def _checked_guide(guide: Any) -> Any:
    """None, True, an estimator, or the name of one."""
    if guide is None or isinstance(guide, SavedGuide):
        return guide
    if isinstance(guide, Hashable) and guide in (False, True):
        return True if guide else None
    if isinstance(guide, type) or not all(hasattr(guide, name) for name in ("fit", "predict", "get_params")):
        raise InputError(f"guide cannot be {guide!r}. Give True, or an estimator such as RandomForestRegressor().")
    return guide


MISSING_METHODS = {
    "learn": "Any missing values were sent to the side of each split that fitted them better.",
    "surrogates": "Any missing values were routed by surrogate splits.",
}


@dataclass(frozen=True)
class Growth:
    """How the maximal tree is grown. `min_samples_split` and `min_samples_leaf` count rows, whatever their weight.

    With `missing="learn"` missing values take the better side of each split; with "surrogates" other columns stand
    in, as in rpart. `monotone` maps a column to 1 or -1, so that the prediction (for two classes, the probability of
    the positive) never falls or never rises with it, in any subtree. `max_depth=None` has no limit.

    `min_exposure` and `min_events` hold beside the row limits, and count a row as often as its weight says. With
    either, or with a share as `min_samples_leaf`, a level under a tenth of a limit follows the heavier side.
    `cuts` maps a column of numbers or dates to the only edges at which it may be cut.
    `guide=True` chooses the splits on targets that LightGBM has smoothed; a scikit-learn estimator may take its place.

    >>> growth = Growth(min_samples_leaf=50, monotone={"age": -1})
    """

    # Users may give these by position, so a new one goes last.
    min_samples_split: int = setting(
        20,
        "The fewest rows in a node that may be split.",
        whole=(1, MOST_ROWS),
        clause=lambda rows: f"at least {count(rows, 'row')} in a node to be split",
    )
    min_samples_leaf: float = setting(
        7,
        "The fewest rows in a leaf; under 1, a share of the rows.",
        whole=(1, MOST_ROWS),
        or_share=True,
        clause=_leaf_clause,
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
    min_exposure: float | None = setting(
        None,
        "The least exposure in a leaf.",
        positive=True,
        clause=lambda least: f"an exposure of at least {shortest(least)} in a leaf" if least else "",
    )
    min_events: float | None = setting(
        None,
        "The fewest events in a leaf: claims, rows with a positive amount, deaths, or rows of the positive class.",
        positive=True,
        clause=lambda least: f"at least {shortest(least)} event{'s' * (least != 1)} in a leaf" if least else "",
    )
    cuts: Mapping[str, Sequence[Any]] | None = setting(
        None, "The only edges at which a column may be cut.", sentence=_cuts_sentence
    )
    guide: Any = setting(  # noqa: RUF009  (it returns a field)
        None, "Choose the splits on targets that a boosted model has smoothed.", sentence=_guide_sentence
    )

    def __post_init__(self) -> None:
        for entry, declared in SETTINGS:
            value = getattr(self, entry.name)
            name = either(entry.name, option(entry.name))
            if declared.choices:
                check_choice(name, value, declared.choices)
            if declared.positive and value is not None:
                if not (is_number(value) and value > 0):
                    raise InputError(f"{name} cannot be {value!r}. Give a number above zero, or leave it out.")
                object.__setattr__(self, entry.name, float(value))
            if declared.or_share and _is_share(value):
                object.__setattr__(self, entry.name, float(value))
            elif declared.or_share and isinstance(value, float):
                raise InputError(f"{name} cannot be {value!r}. Give a whole number, or a share between 0 and 1.")
            elif declared.whole and not (value is None and entry.type == int | None):
                check_whole(name, value, *declared.whole)
        if self.monotone is not None:
            if not isinstance(self.monotone, Mapping) or any(x not in (-1, 0, 1) for x in self.monotone.values()):
                raise InputError("Give monotone as {column: 1} for rising and {column: -1} for falling.")
            signs = {str(name): int(sign) for name, sign in self.monotone.items()}
            object.__setattr__(self, "monotone", deferred("data.frozen").FrozenDict(signs))
        if self.cuts is not None:
            object.__setattr__(self, "cuts", deferred("data.frozen").FrozenDict(_checked_cuts(self.cuts)))
        object.__setattr__(self, "guide", _checked_guide(self.guide))
        if self.guide is not None and self.competitors:
            raise InputError(
                f"{option('competitors')} cannot be used with {option('guide')}: the runners-up would be ranked on "
                "smoothed targets, and not on your rows. Leave one of them out."
            )

    @property
    def limits_sizes(self) -> bool:
        """Whether a leaf's exposure or events are limited."""
        return self.min_exposure is not None or self.min_events is not None

    @property
    def leaf_is_share(self) -> bool:
        """Whether `min_samples_leaf` is a share of the rows."""
        return self.min_samples_leaf < 1

    def leaf_rows(self, rows: int) -> int:
        """The fewest rows in a leaf of a tree that is grown on so many.

        Args:
            rows: The number of training rows.
        """
        if not self.leaf_is_share:
            return int(self.min_samples_leaf)
        return math.ceil(self.min_samples_leaf * rows * (1 - 1e-12))  # 0.07 * 100 is a little over 7

    def directions(self, schema: Schema, sign: int = 1) -> list[int]:
        """Each column's monotone constraint, or 0. A `sign` of -1 turns them all round.

        Args:
            schema: The predictors.
            sign: 1, or -1 to reverse every direction.
        """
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
_ARGUMENTS = "".join(f"\n    {x.name}: {declared.help}" for x, declared in SETTINGS)
Growth.__doc__ = f"{cleandoc(Growth.__doc__ or '')}\n\nArgs:{_ARGUMENTS}"
