"""secateur export"""

import sys
from pathlib import Path
from typing import Annotated, Any, Literal

from cyclopts import Parameter

from secateur.cli.options import ModelFile
from secateur.cli.results import ReportOptions
from secateur.cli.settings import pairs
from secateur.errors import InputError, option
from secateur.files.atomic import check_output, write_atomically

Format = Literal["rules", "sql", "onnx", "python", "dot", "csv", "xlsx", "png", "svg", "pdf", "html", "methods"]
Plot = Literal["tree", "distributions", "path", "costs", "importance", "survival"]

# Each format's suffixes, and the options that apply to it.
FORMATS = {
    "rules": ((".yaml", ".yml", ".json"), ()),
    "sql": ((".sql",), ("dialect", "output", "label", "rename")),
    "onnx": ((".onnx",), ("missing_text",)),
    "python": ((".py",), ("output", "label")),
    "dot": ((".dot", ".gv"), ()),
    "csv": ((".csv",), ("confidence", "intervals")),
    "xlsx": ((".xlsx",), ("confidence", "intervals", "base")),
    **{picture: ((f".{picture}",), ("plot",)) for picture in ("png", "svg", "pdf")},
    "html": ((".html", ".htm"), ()),
    "methods": ((), ()),  # .txt may hold any of the printable formats
}
PRINTABLE = ("rules", "sql", "python", "dot", "csv", "methods")
WRITTEN_BY_SUFFIX = ("rules", "csv", "xlsx", "png", "svg", "pdf")


def export(
    model: ModelFile,
    /,
    *,
    file: Annotated[str | None, Parameter(name="-o", allow_leading_hyphen=True)] = None,
    format: Annotated[Format | None, Parameter(name=["--format", "--to"])] = None,
    dialect: str | None = None,
    output: str | None = None,
    label: str | None = None,
    rename: list[str] | None = None,
    missing_text: str | None = None,
    confidence: float | None = None,
    intervals: Literal["simultaneous", "classical"] | None = None,
    base: list[str] | None = None,
    plot: Plot | None = None,
    page: ReportOptions = ReportOptions(),
) -> None:
    """Write a saved model as rules, SQL, ONNX, Python, DOT, a leaf table, a picture, a report or a methods paragraph.

    Example: secateur export model.json --to sql --dialect postgres

    Parameters
    ----------
    file
        The file to write. Without it, rules, sql, python, dot, csv and methods are printed.
    format
        What to write, if the suffix of the file does not say. csv and xlsx are the leaf table; html is the report.
        rules, in .yaml or .json, can be edited and given to import or to fit --start.
    dialect
        For SQL: sqlite (the default), duckdb, postgres, mysql, tsql, snowflake, bigquery or spark.
    output
        For SQL and Python: prediction (the default), probability, leaf or grade.
    label
        The class whose probability is given; by default the positive one.
    rename
        For SQL: COLUMN=NAME, where the database has another name for a column. May be repeated.
    missing_text
        For ONNX: the text that stands for a missing label; by default the empty string.
    confidence
        For the leaf table: the confidence of its intervals; by default 0.95.
    intervals
        For the leaf table: intervals that hold for all leaves at once (the default), or descriptive textbook ones.
    base
        For xlsx: the base cell of relativities, as a leaf's node, or as COLUMN=VALUE repeated. By default the largest.
    plot
        For png, svg and pdf: what to draw; by default the tree.
    """
    if file is None and output is not None and Path(output).suffix:
        file, output = output, None  # in the other commands, --output is the file
    file = file or "-"
    check_output(file, [model])
    kind = _choose_format(format, file)
    renames = pairs(rename or (), "--rename", "age=AGE_YEARS")
    given: dict[str, Any] = {"dialect": dialect, "output": output, "label": label, "rename": renames or None}
    given |= {"missing_text": missing_text, "confidence": confidence, "intervals": intervals, "plot": plot}
    given["base"] = _base_cell(base)
    options = {name: value for name, value in given.items() if value is not None}
    for name in options:
        if name not in FORMATS[kind][1]:
            raise InputError(f"{option(name)} does not apply to {kind}. Leave it out.")
    page.check_wanted(kind == "html", "Give -o report.html")
    _write(model, kind, file, options, page)


def _base_cell(typed: list[str] | None) -> int | dict[str, str] | None:
    if typed and len(typed) == 1 and typed[0].isdecimal():
        return int(typed[0])
    # Split at the first sign, since a band's label may hold one: age=>=65.
    parts = [pair.partition("=") for pair in typed or ()]
    if not all(name and sign for name, sign, _ in parts):
        raise InputError("--base takes a leaf's node, or a name and a value, as in --base age=40.")
    return {name: value for name, _, value in parts} or None


def _choose_format(asked: str | None, file: str) -> str:
    suffix = Path(file).suffix.lower()
    implied = next((name for name, (suffixes, _) in FORMATS.items() if suffix in suffixes), None)
    kind = asked or implied
    if kind is None:
        raise InputError(f"Say what to write: give -o a suffix such as .sql, or --format one of {', '.join(FORMATS)}.")
    example = "tree" + next(iter(FORMATS[kind][0]), ".txt")
    if file == "-" and kind not in PRINTABLE:
        raise InputError(f"{kind} cannot be printed. Give it a file, as in -o {example}.")
    if file != "-" and implied != kind and (implied or kind in WRITTEN_BY_SUFFIX):
        raise InputError(f"The name {file} does not suit {kind}. Give a name such as {example}.")
    return kind


def _write(model: str, kind: str, file: str, options: dict[str, Any], page: ReportOptions) -> None:
    import secateur as sc

    fit = sc.load(model)
    if kind == "xlsx":
        sc.to_workbook(fit, file, **options)
    elif kind == "csv":
        from secateur.files.output import write_table

        write_table(fit.tree.leaves(**options), file)
    elif kind in ("png", "svg", "pdf"):
        from secateur.reporting.figures import save_figure

        save_figure(fit, options.get("plot", "tree"), file)
    elif kind == "rules" and file != "-":
        sc.to_rules(fit, file)
    elif kind == "html":
        page.write(fit, file)
    elif kind == "onnx":
        write_atomically(file, sc.to_onnx(fit, **options).SerializeToString())
    else:
        from secateur.exporters.rules import rules_yaml
        from secateur.present.methods import methods

        write: Any = {"methods": methods, "rules": rules_yaml}.get(kind) or getattr(sc, f"to_{kind}")
        text = write(fit, **options)
        text = text.removesuffix("\n") + "\n"
        if file == "-":
            sys.stdout.buffer.write(text.encode())  # a console's encoding or line ends would change the labels
        else:
            write_atomically(file, text)
