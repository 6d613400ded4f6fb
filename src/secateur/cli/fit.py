"""secateur fit"""

import csv
from dataclasses import asdict, dataclass, replace
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Group, Parameter

from secateur.cli.options import Values
from secateur.cli.progress import say, showing_progress
from secateur.cli.reading import TableOptions
from secateur.cli.results import Display, ModelOutput
from secateur.cli.settings import (
    TASK_GROUP,
    Flag,
    GrowthOptions,
    Guarantee,
    LossLimits,
    Repeated,
    Sampling,
    TaskOptions,
    pairs,
)
from secateur.cli.tables import Predictors, load_for, load_training
from secateur.errors import InputError

if TYPE_CHECKING:
    from secateur.fitting import Select
    from secateur.tasks.base import Task

TaskKind = Literal["classification", "regression", "poisson", "gamma", "tweedie", "survival"]


@Parameter(name="*", group=Group("Selection", sort_key=40))
@dataclass(frozen=True, kw_only=True)
class Choosing:
    """How a subtree is chosen."""

    select: Literal["auto", "holdout", "cv", "1se", "none"] = "auto"
    (
        "auto holds rows out and gives a certificate from 2,000 independent rows (10,000 if the loss must be capped), "
        "and otherwise cross-validates. 1se is cross-validation with that rule; none gives the path alone."
    )
    rule: Literal["near", "min", "1se"] | None = None
    (
        "near is the smallest subtree that is nearly as good as the best, and the default. min is the least "
        "held-out loss, and the default once --select or another option asks for a method."
    )
    folds: str | None = None
    """The number of folds (10), or the column that gives each row's fold."""
    repeats: int | None = None
    """Repeat cross-validation this many times, and show how often each size is chosen."""
    holdout: str | None = None
    """A file of validation rows, in place of a random share."""
    share: float | None = None
    """The share of rows to hold out (0.3)."""
    seed: int = 0
    """For the random hold-out or folds."""

    def fold_column(self) -> str | None:
        """The column of folds, if one was named."""
        return None if self.folds is None or self.folds.isdecimal() else self.folds

    def plan(self, guarantee: Guarantee, held: Any) -> "Select":
        """As `fit` takes it. An option of one method implies that method."""
        from secateur.selection.settings import CrossValidation, Holdout

        folds = None if self.folds is None else self.fold_column() or int(self.folds)
        crossing = {name: x for name, x in (("folds", folds), ("repeats", self.repeats)) if x is not None}
        holding: dict[str, Any] = {name: x for name, x in (("data", held), ("share", self.share)) if x is not None}
        holding |= replace(guarantee, positive=None).settings()  # the task has the positive class
        if (crossing and (holding or self.select in ("holdout", "none"))) or (
            holding and self.select not in ("auto", "holdout")
        ):
            raise InputError(
                "--folds and --repeats are for cross-validation; --holdout, --share and the certificate's options "
                "are for a hold-out. Give those of one method, and a --select that agrees."
            )
        rule = self.rule or ("1se" if self.select == "1se" else "min")
        if holding or self.select == "holdout":
            return Holdout(rule=rule, **holding)
        if crossing or self.select in ("cv", "1se"):
            return CrossValidation(rule=rule, **crossing)  # type: ignore[arg-type]
        if self.rule and (self.select, self.rule) != ("auto", "near"):
            raise InputError(f"--rule {self.rule} needs a method. Add --select cv or --select holdout.")
        return self.select


@Parameter(name="*", group=Group("Running", sort_key=85))
@dataclass(frozen=True, kw_only=True)
class Running:
    """Where the work is done."""

    jobs: Annotated[int, Parameter(alias="--n-jobs")] = -1
    """Threads; -1 is one for each processor."""
    out_of_core: Flag = False
    """Fit a Parquet folder that is larger than memory, on a local Dask cluster."""
    scheduler: str | None = None
    """Fit a Parquet folder on the Dask cluster at this address."""
    bins: int = 255
    """On Dask, the most bins for a column's candidate cuts."""

    @property
    def distributed(self) -> bool:
        """Whether the work is for Dask."""
        return self.out_of_core or self.scheduler is not None


def _load_holdout(reading: TableOptions, source: str, training: Any, sampling: Sampling, named: list[str]) -> Any:
    """The validation rows, read as the `training` frame was."""
    from secateur.data.identifiers import is_identifier
    from secateur.data.learn import learn_schema
    from secateur.data.table import Table

    table = Table(training)
    found = [name for name in table.keys if name not in named and is_identifier(table, name, None)]
    identifiers = [*sampling.identifiers(), *found]
    names = [name for name in table.keys if name not in identifiers]
    return load_for(reading, source, learn_schema(table, names, (), None)[0], names, identifiers).frame


def fit(
    data: str,
    /,
    *,
    target: str,
    features: Values = None,
    exclude: Values = None,
    categorical: Values = None,
    order: Repeated = (),
    start: str | None = None,
    output: ModelOutput = None,
    task: Annotated[TaskKind | None, Parameter(group=TASK_GROUP)] = None,
    power: Annotated[float | None, Parameter(group=TASK_GROUP)] = None,
    task_options: TaskOptions = TaskOptions(),
    sampling: Sampling = Sampling(),
    growth: GrowthOptions = GrowthOptions(),
    choosing: Choosing = Choosing(),
    limits: LossLimits = LossLimits(),
    guarantee: Guarantee = Guarantee(),
    display: Display = Display(),
    running: Running = Running(),
    reading: TableOptions = TableOptions(),
) -> int:
    """Grow a tree, compute its exact pruning path, and choose a subtree.

    Example: secateur fit loans.csv --target default -o model.json

    The exit code is 3 if a target was set and no subtree could be certified to meet it.

    Parameters
    ----------
    data
        A CSV, TSV, xlsx, Parquet, SPSS, Stata, SAS or R file, which may be gzipped; - is standard input.
    target
        The column to predict.
    features
        The predictors, separated by spaces or commas. By default, every column with no other job.
    exclude
        Columns to leave out.
    categorical
        Columns of numbers that are really labels.
    order
        COLUMN=LOW,...,HIGH: a column's labels in their order, such as rating bands. Repeat for more.
    start
        A YAML or JSON file of rules. Their splits are never pruned, and growth goes on below them.
    task
        By default classification for labels or two values, and otherwise regression, unless another option implies one.
    power
        The Tweedie power, from 1 to 2.
    """
    display.check(output, [data, choosing.holdout, start])

    from secateur.tree.document import RuleSet

    rules = None if start is None else RuleSet.read(start)
    predictors = Predictors(features or (), exclude or (), categorical or ())
    request = (
        data,
        target,
        predictors,
        order,
        task,
        power,
        task_options,
        sampling,
        growth,
        choosing,
        limits,
        guarantee,
    )
    with showing_progress() as progress:
        frame, chosen, options = read_request(*request, running, reading)
        options["start"] = rules
        if running.distributed:
            from secateur.cli.distributed import fit_distributed

            result = fit_distributed(
                data, chosen, scheduler=running.scheduler, bins=running.bins, progress=progress, **options
            )
        else:
            from secateur import fitting

            result = fitting.fit(frame, chosen, progress=progress, **options)
    return display.finish(result, output)


def read_request(
    data: str,
    target: str,
    predictors: Predictors,
    order: tuple[str, ...],
    task: TaskKind | None,
    power: float | None,
    task_options: TaskOptions,
    sampling: Sampling,
    growth: GrowthOptions,
    choosing: Choosing,
    limits: LossLimits,
    guarantee: Guarantee,
    running: Running,
    reading: TableOptions,
) -> tuple[Any, "Task", dict[str, Any]]:
    """The table, the task and the other arguments of a fit. For Dask, the table is only its first rows."""
    settings = task_options.settings() | limits.settings() | {"power": power, "positive": guarantee.positive}
    if data == choosing.holdout == "-":
        raise InputError("Standard input can give only one table. Give --holdout a file.")
    if {"surrogates", "learn"} & set(reading.missing):
        raise InputError(
            "--missing names a spelling of a missing value in the file. To place such rows by other columns give "
            "--surrogates; without it, their side is learnt."
        )

    from secateur.data.learn import in_order
    from secateur.tasks.choose import infer_kind, make_task

    purposes = {
        "the target": target,
        "the exposure": task_options.exposure,
        "the time": task_options.time,
        "the weights": sampling.weights,
        "the groups": sampling.groups,
        "the row ids": sampling.row_id,
        "the folds": choosing.fold_column(),
    }
    orders = {name: next(csv.reader([labels])) for name, labels in pairs(order, "--order", "size=small,large").items()}
    jobs = (
        dict.fromkeys(growth.signs(), "monotone")
        | dict.fromkeys(growth.edges(), "--cuts")
        | dict.fromkeys(orders, "--order")
        | {name: job for job, name in purposes.items() if name}
    )
    options: dict[str, Any] = {"growth": growth.growth(), "seed": choosing.seed, "n_jobs": running.jobs}
    if running.distributed:
        from secateur.cli.distributed import column_names, first_rows

        if choosing.holdout is not None or orders or reading != TableOptions():
            raise InputError(
                "--holdout, --order and the options for reading a table are not available on Dask. Use --share, "
                "and store each column with its type."
            )
        frame = first_rows(data, target)
        predictors = predictors.split(column_names(data))
    else:
        frame, predictors = load_training(reading, data, predictors, jobs, sampling.identifiers())
        frame = frame.assign(**{name: in_order(frame, name, labels) for name, labels in orders.items()})
    options |= predictors.settings() | asdict(sampling)
    kind, note = (task, "") if task else infer_kind(frame, target, settings)
    say([note])
    held = None
    if choosing.holdout is not None:
        held = _load_holdout(
            reading, choosing.holdout, frame, sampling, [*jobs, *predictors.features, *predictors.categorical]
        )
    return frame, make_task(kind, target, settings), options | {"select": choosing.plan(guarantee, held)}
