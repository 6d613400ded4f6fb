"""secateur predict"""

from typing import Annotated, Literal

from cyclopts import Parameter

from secateur.cli.options import ModelFile, Values, split_numbers
from secateur.cli.progress import say, showing_progress
from secateur.cli.reading import TableOptions
from secateur.cli.settings import Flag
from secateur.cli.tables import load_for


def predict(
    model: ModelFile,
    data: str,
    /,
    *,
    output: Annotated[str, Parameter(name=["--output", "-o"])] = "-",
    probabilities: Annotated[Flag, Parameter(alias="--proba")] = False,
    leaf: Flag = False,
    grade: Flag = False,
    rule: Flag = False,
    reasons: int = 0,
    direction: Literal["up", "down", "both"] | None = None,
    positive: str | None = None,
    total: Flag = False,
    times: Values = None,
    allow_missing: Flag = False,
    reading: TableOptions = TableOptions(),
) -> None:
    """Add a column `prediction` to a table. Every row is kept, in order, with its cells as typed.

    Example: secateur predict model.json new.csv -o scored.csv

    Parameters
    ----------
    data
        A CSV, TSV, xlsx, Parquet, SPSS, Stata, SAS or R file; - is standard input. Columns are matched by name.
    output
        A .csv, .tsv, .parquet or .xlsx file; - is CSV on standard output.
    probabilities
        Also add each class's probability.
    leaf
        Also add the node at which each row ends.
    grade
        Also add each row's grade, from a model saved by `secateur grades`.
    rule
        Also add the rule of each row's leaf.
    reasons
        Also add this many of the columns whose splits moved each prediction most, in words and as figures.
    direction
        The moves that count as reasons; by default both for a regression, and otherwise up.
    positive
        The class whose probability the reasons are about. More than two classes need one.
    total
        Also add the expected count or amount: the predicted rate times the row's exposure.
    times
        Also add the chance of surviving past each of these times.
    allow_missing
        Predict even if a column that was never missing in training is missing in every row.
    """
    from secateur.data.exact import to_fraction
    from secateur.files.output import check_table_output, write_predictions
    from secateur.present.predictions import explanations
    from secateur.store import load

    check_table_output(output, [model, data])
    tree = load(model).tree
    exposure = tree.require_sums()[0].task.exposure_column
    names = [*tree.features, *([exposure] if total and exposure else [])]
    loaded = load_for(reading, data, tree.columns, names, required=tree.features)
    with showing_progress():
        leaves = tree.apply(loaded.frame, allow_missing=allow_missing)
        columns = {"prediction": tree.predictions[leaves]}
        if probabilities:
            columns |= {f"probability_{x}": p for x, p in zip(tree.classes, tree.probabilities[leaves].T, strict=True)}
        if total:
            columns["expected_total"] = tree.predict_total(loaded.frame, allow_missing=True)
        if typed := split_numbers(times):
            moments = [float(to_fraction(time, "--times")) for time in typed]
            curves = tree.predict_survival(loaded.frame, moments, allow_missing=True)
            columns |= {f"survival_{time}": curve for time, curve in zip(typed, curves.T, strict=True)}
        if leaf:
            columns["leaf"] = leaves
        columns |= explanations(tree, loaded.frame, leaves, grade, rule, reasons, direction, positive)
    say(write_predictions(loaded, columns, output, inputs=[model, data]))
    say([f"Wrote {len(leaves):,} predictions to {output}"] if output != "-" else [])
