"""secateur bootstrap"""

import json as jsonlib
from dataclasses import dataclass
from typing import Annotated

from cyclopts import Group, Parameter

from secateur.cli.fit import Choosing, Running, TaskKind, read_request
from secateur.cli.options import Values
from secateur.cli.progress import say, showing_progress
from secateur.cli.reading import TableOptions
from secateur.cli.settings import (
    TASK_GROUP,
    Flag,
    GrowthOptions,
    Guarantee,
    LossLimits,
    Repeated,
    Sampling,
    TaskOptions,
)
from secateur.cli.tables import Predictors


@Parameter(name="*", group=Group("Selection", sort_key=40))
@dataclass(frozen=True, kw_only=True)
class ChoosingEachTime(Choosing):
    """How a subtree is chosen in each resample."""

    repeats: Annotated[int | None, Parameter(name="--cv-repeats")] = None
    """Repeat cross-validation this many times within each resample."""


def bootstrap(
    data: str,
    /,
    *,
    target: str,
    repeats: int = 200,
    features: Values = None,
    exclude: Values = None,
    categorical: Values = None,
    order: Repeated = (),
    start: str | None = None,
    json: Flag = False,
    predictions: str | None = None,
    jobs: Annotated[int, Parameter(alias="--n-jobs")] = -1,
    task: Annotated[TaskKind | None, Parameter(group=TASK_GROUP)] = None,
    power: Annotated[float | None, Parameter(group=TASK_GROUP)] = None,
    task_options: TaskOptions = TaskOptions(),
    sampling: Sampling = Sampling(),
    growth: GrowthOptions = GrowthOptions(),
    choosing: ChoosingEachTime = ChoosingEachTime(),
    limits: LossLimits = LossLimits(),
    guarantee: Guarantee = Guarantee(),
    reading: TableOptions = TableOptions(),
) -> None:
    """Repeat a whole fit on resamples: corrected metrics, and how stable the tree is.

    Example: secateur bootstrap loans.csv --target default --repeats 200

    Give the options that you gave to fit; secateur fit --help explains them.

    Parameters
    ----------
    data
        A CSV, TSV, xlsx or Parquet file; - is standard input.
    target
        The column to predict.
    repeats
        The number of resamples.
    start
        A YAML or JSON file of rules, from which every resample starts.
    json
        Print JSON instead of text.
    predictions
        Write how much each row's prediction varies to this CSV or Parquet file.
    jobs
        Threads; -1 is one for each processor.
    """
    if predictions is not None:
        from secateur.files.output import check_table_output

        check_table_output(predictions, [data, choosing.holdout, start])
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
        frame, chosen, options = read_request(*request, Running(jobs=jobs), reading)

        from secateur.resampling.bootstrap import bootstrap as resample_fit

        result = resample_fit(frame, chosen, repeats, start=start, progress=progress, **options)
    if predictions is not None:
        from secateur.files.output import write_table

        write_table(result.predictions.reset_index(), predictions)
        say([f"Wrote {predictions}"])
    print(jsonlib.dumps(result.to_dict(), allow_nan=False) if json else result)
