"""The groups of options that describe a fit. Each turns into the library's own settings."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, make_dataclass
from typing import Annotated, Any, Literal

from cyclopts import Group, Parameter

from secateur.cli.options import parse_costs
from secateur.data.exact import to_fraction
from secateur.errors import InputError
from secateur.growth.settings import SETTINGS, Growth

Repeated = Annotated[tuple[str, ...], Parameter(consume_multiple=False, show_default=False)]
Flag = Annotated[bool, Parameter(show_default=False)]
TASK_GROUP = Group("Task", sort_key=10)
SIGNS = {"1": 1, "+1": 1, "up": 1, "rising": 1, "increasing": 1, "-1": -1, "down": -1, "falling": -1, "decreasing": -1}


def pairs(options: Sequence[str], flag: str, example: str) -> dict[str, str]:
    """The names and values of a repeated NAME=VALUE option."""
    parts = [option.rpartition("=") for option in options]
    if not all(name and value for name, _, value in parts):
        raise InputError(f"{flag} takes a name and a value, as in {flag} {example}.")
    return {name: value for name, _, value in parts}


@Parameter(name="*", group=Group("Bounding the loss", sort_key=45))
@dataclass(frozen=True, kw_only=True)
class LossLimits:
    """What a certificate needs when the target is a number."""

    bounds: tuple[float, float] | None = None
    """LOW HIGH: limits that a regression target can never leave."""
    loss_cap: str | None = None
    """The most that one row's loss counts for: a number, or auto to derive it (certify sets rows aside for that)."""

    def settings(self) -> dict[str, Any]:
        """As a task takes them."""
        cap = self.loss_cap if self.loss_cap in (None, "auto") else float(to_fraction(self.loss_cap, "--loss-cap"))
        return {"bounds": self.bounds, "loss_cap": cap}


@Parameter(name="*", group=TASK_GROUP)
@dataclass(frozen=True, kw_only=True)
class TaskOptions:
    """The settings of what is predicted."""

    cost: Repeated = ()
    """The cost of an error, as ACTUAL:PREDICTED=COST. Others cost 1. Repeat for more."""
    prior: Repeated = ()
    """A class's share of the population, as LABEL=SHARE. Repeat for every class."""
    risk: Literal["auto", "error", "gini", "entropy"] | None = None
    """What pruning minimises for classes. The default, auto, is error, or entropy if one class has over 75% of rows."""
    exposure: str | None = None
    """The column that a count or an amount is per unit of."""
    shrink: str | None = None
    (
        "The coefficient of variation of the prior on a Poisson or survival rate; 0 is none. The default, auto, "
        "shrinks as 0.71 does and then makes expected events equal actual ones."
    )
    time: str | None = None
    """The column of survival times. The target is then the event: 1 if seen, 0 if censored."""
    event_value: str | None = None
    """The code or label of the event, if it is not 1. Every other code counts as censored."""

    def settings(self) -> dict[str, Any]:
        """As a task takes them."""
        others = asdict(self)
        costs = {pair: float(cost) for pair, cost in parse_costs(others.pop("cost")).items()}
        shares = pairs(others.pop("prior"), "--prior", "yes=0.3")
        priors = {label: float(to_fraction(share, f"The prior of {label!r}")) for label, share in shares.items()}
        if self.shrink not in (None, "auto"):
            others["shrink"] = float(to_fraction(self.shrink, "--shrink"))
        return {"costs": costs or None, "priors": priors or None, **others}


@Parameter(name="*", group=Group("Sampling", sort_key=20))
@dataclass(frozen=True, kw_only=True)
class Sampling:
    """How the rows came to be in the table."""

    groups: str | None = None
    (
        "The column that marks rows which are not independent, such as one patient's. They are kept together. "
        "By default, so are rows that share an identifier, and copies; none takes every row as independent."
    )
    weights: str | None = None
    """The column of row weights."""
    weight_kind: Literal["frequency", "importance", "training"] | None = None
    """What the weights mean, which a certificate depends on."""
    weight_cap: float | None = None
    """A limit that no importance weight can pass."""
    row_id: str | None = None
    """A column that identifies rows, so that certify can refuse any that the tree has seen."""

    def __post_init__(self) -> None:
        if self.groups == "none":
            object.__setattr__(self, "groups", False)  # as the library spells it

    def identifiers(self) -> list[str]:
        """The columns named whose values are only compared."""
        return [name for name in (self.groups, self.row_id) if name]


def _plain_growth_flags() -> Iterator[tuple[str, Any, Any]]:
    """The name, type and default of a flag for each growth setting that is typed as it is in Python."""
    for entry, declared in SETTINGS:
        if entry.name not in ("missing", "monotone", "cuts", "guide"):
            kind = Literal[tuple(filter(None, declared.choices))] | None if declared.choices else entry.type
            yield entry.name, Annotated[kind, Parameter(help=declared.help)], entry.default


@Parameter(name="*", group=Group("Growth", sort_key=30))
@dataclass(frozen=True, kw_only=True)
class GrowthOptions(make_dataclass("GrowthFlags", _plain_growth_flags(), frozen=True, kw_only=True)):  # type: ignore[misc]
    """How the maximal tree is grown."""

    surrogates: Flag = False
    """Place rows with a missing value by other columns, as rpart does, instead of learning their side."""
    guide: Flag = False
    """Choose the splits on targets that a boosted model has smoothed. It is slower, and needs the guide extra."""
    monotone: Repeated = ()
    """COLUMN=up or COLUMN=down: the prediction may only move that way with the column. Repeat for more."""
    cuts: Repeated = ()
    """COLUMN=EDGE,EDGE,...: the only numbers or dates at which the column may be cut. Repeat for more."""

    def edges(self) -> dict[str, list[str]]:
        """The edges given for each column."""
        edges: dict[str, list[str]] = {}
        for option in self.cuts:
            for name, given in pairs([option], "--cuts", "age=25,35").items():
                edges.setdefault(name, []).extend(given.split(","))
        return edges

    def signs(self) -> dict[str, int]:
        """Each constrained column's direction."""
        given = pairs(self.monotone, "--monotone", "age=up")
        if unknown := [word for word in given.values() if word.lower() not in SIGNS]:
            raise InputError(f"--monotone cannot be {unknown[0]!r}. Write COLUMN=up or COLUMN=down.")
        return {name: SIGNS[word.lower()] for name, word in given.items()}

    def growth(self) -> Growth:
        """As the library takes them."""
        settings: dict[str, Any] = asdict(self) | {"monotone": self.signs() or None, "cuts": self.edges() or None}
        if float(self.min_samples_leaf).is_integer():
            settings["min_samples_leaf"] = int(self.min_samples_leaf)
        return Growth(missing="surrogates" if settings.pop("surrogates") else "learn", **settings)


@Parameter(name="*", group=Group("Certificate", sort_key=50))
@dataclass(frozen=True, kw_only=True)
class Guarantee:
    """What is to be guaranteed on held-out rows."""

    confidence: float | None = None
    """The default is 0.95."""
    method: Literal["tight", "bernstein", "hoeffding", "none"] | None = None
    """The default is tight (Gaffke's bound); bernstein is wider; none chooses without a certificate."""
    budget: Literal["training", "grid", "uniform", "complexity"] | None = None
    """How the chance of failure is divided among subtrees. The default is training, or uniform for hoeffding."""
    allowances: Annotated[list[float] | None, Parameter(consume_multiple=True)] = None
    """Hoeffding's allowance for each subtree, largest first, in place of a confidence."""
    preselected: Flag = False
    """Certify a tree that is chosen before the held-out rows are seen, which gives tighter bounds."""
    tolerance: float | None = None
    (
        "Choose the smallest tree certified to be this close to the best on the path. In certify, this and the "
        "targets below test the saved tree, unless --choose is given."
    )
    max_risk: float | None = None
    """Choose the smallest tree whose risk is certified to be at most this."""
    max_false_negative: float | None = None
    """The same, for the false-negative rate (1 - sensitivity). It also moves the cut on the probabilities."""
    max_false_positive: float | None = None
    """The same, for the false-positive rate (1 - specificity)."""
    positive: str | None = None
    (
        "The class that error rates are about; in fit, also shares, monotone directions and exported probabilities. "
        "The default is the model's, or the second of two in sorted order."
    )

    def settings(self) -> dict[str, Any]:
        """Those that were given, as `Holdout` takes them."""
        return {name: value for name, value in asdict(self).items() if value is not None and value is not False}
