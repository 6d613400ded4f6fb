"""secateur evaluate"""

import json as json_module
from typing import Annotated, Literal

from cyclopts import Parameter

from secateur.cli.certify import load_outcomes
from secateur.cli.options import ModelFile
from secateur.cli.progress import say
from secateur.cli.reading import TableOptions
from secateur.cli.results import ReportOptions, same_file
from secateur.cli.settings import Flag, Sampling
from secateur.errors import InputError
from secateur.files.atomic import check_output

FINDINGS = 3
Picture = Literal["calibration", "roc", "lift", "lorenz", "actual", "survival", "drift", "periods"]


def evaluate(
    model: ModelFile,
    data: str | None = None,
    /,
    *,
    target: str | None = None,
    positive: str | None = None,
    groups: str | None = None,
    weights: str | None = None,
    weight_kind: Literal["frequency", "importance", "training"] | None = None,
    period: str | None = None,
    every: Literal["day", "week", "month", "quarter", "year"] = "month",
    limit: float | None = None,
    loss_cap: float | None = None,
    confidence: float = 0.95,
    output: Annotated[str | None, Parameter(name=["--output", "-o"])] = None,
    report: str | None = None,
    plot: Picture | None = None,
    page: ReportOptions = ReportOptions(),
    json: Flag = False,
    full: Flag = False,
    reading: TableOptions = TableOptions(),
) -> int:
    """Judge a saved or imported tree on new rows: metrics with intervals, and a back-test.

    Example: secateur evaluate model.json new.csv -o evaluation.html

    The exit code is 3 if there are findings.

    Parameters
    ----------
    data
        The new rows. Without them, the model's own held-out rows are shown.
    target
        The target column, if the model knows it by another name.
    positive
        The class that AUC, sensitivity and the back-test are about, if not the model's own.
    groups
        The column that marks rows which are not independent, if not the model's; none takes rows as independent.
    weights
        The column of row weights, if not the model's.
    weight_kind
        What the weights mean.
    period
        A column of dates or periods, to follow the tree over time. The file holds all periods so far.
    every
        How dates are binned into periods.
    limit
        The mean loss that the periods' alarm tests. By default it is the certificate's bound.
    loss_cap
        The most that a row's loss counts for in the periods, which need a cap to have a bound.
    confidence
        Of each interval.
    output
        Also write a report (.html), or a picture (.png, .svg or .pdf), to this file.
    report
        Also write the model's whole report, with this evaluation in it, to this file.
    plot
        Which picture; by default the calibration, or the drift if the rows have no target.
    json
        Print JSON instead of text.
    full
        Print every leaf and every finding.
    """
    is_page = output is not None and output.lower().endswith((".html", ".htm"))
    if output is not None:
        check_output(output, [model, data])
        if not is_page and not output.lower().endswith((".png", ".svg", ".pdf")):
            raise InputError(f"Cannot tell what {output} should be. End its name with .html, .png, .svg or .pdf.")
    if report is not None:
        check_output(report, [model, data])
        if output is not None and same_file(output, report):
            raise InputError(f"The evaluation and the report would both be {output}. Give them different names.")
    page.check_wanted(is_page or report is not None, "Add -o evaluation.html")
    if plot is not None and (output is None or is_page):
        raise InputError("--plot chooses a picture. Name its file with -o, such as -o roc.png.")

    from secateur import evaluating
    from secateur.store import load

    fit = load(model)
    sampling = Sampling(groups=groups, weights=weights, weight_kind=weight_kind)
    if data is None:
        if any(given is not None for given in (target, groups, weights, weight_kind, period, limit, loss_cap)):
            raise InputError("--target, --groups, --period and the weights describe new rows. Give their file.")
        result = evaluating.held_out_evaluation(fit, confidence, positive)
        if result is None:
            raise InputError("This model keeps no held-out figures for its leaves. Give a file of new rows.")
    else:
        task = fit.tree.require_sums()[0].task
        design = fit.tree.provenance.design
        names = [target or task.columns[0], *task.columns[1:], weights, design.weights, period]
        frame = load_outcomes(reading, data, fit.tree, names, [*sampling.identifiers(), design.groups, design.row_id])
        result = evaluating.evaluate(
            fit,
            frame,
            period=period,
            every=every,
            limit=limit,
            loss_cap=loss_cap,
            confidence=confidence,
            target=target,
            positive=positive,
            groups=sampling.groups,
            weights=weights,
            weight_kind=weight_kind,
        )
    if output is not None and is_page:
        page.write(result, output)
    elif output is not None:
        from secateur.reporting.figures import save_evaluation_figure

        save_evaluation_figure(result, plot, output)
    if report is not None:
        page.write(fit, report, result)
    if json:
        print(json_module.dumps(result.to_dict(), allow_nan=False))
    else:
        print(result.summary(None) if full else result.summary(), flush=True)
    say(f"Wrote {path}" for path in (output, report) if path is not None)
    return FINDINGS if result.problems else 0
