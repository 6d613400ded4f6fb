"""Printing and saving a fit, for every command that ends with one."""

import json
import os
from collections.abc import Iterable
from dataclasses import dataclass, fields
from typing import TYPE_CHECKING, Annotated, Any, Literal

from cyclopts import Group, Parameter

from secateur.cli.progress import say
from secateur.cli.settings import Flag
from secateur.errors import InputError, option
from secateur.files.atomic import check_output
from secateur.formatting import plain

if TYPE_CHECKING:
    import pandas as pd

    from secateur.fitted import Fit

NOT_CERTIFIED = 3
OUTPUT_GROUP = Group("Output", sort_key=80)


def same_file(one: str, other: str) -> bool:
    """Whether two names, however spelt or linked, lead to one file. It need not exist yet."""
    first, second = (os.path.normcase(os.path.realpath(os.path.expanduser(name))) for name in (one, other))
    return first == second or (os.path.exists(first) and os.path.exists(second) and os.path.samefile(first, second))


@Parameter(name="*", group=OUTPUT_GROUP)
@dataclass(frozen=True, kw_only=True)
class ReportOptions:
    """What an HTML report says of itself."""

    title: str | None = None
    """The report's title."""
    author: str | None = None
    """The report's author."""
    data_name: str | None = None
    """What the report calls the data."""
    data_period: str | None = None
    """The time that the report's data cover."""
    words: Literal["field", "plain"] | None = None
    """The report's words: by default a clinician's for survival and an actuary's for rates."""

    def check_wanted(self, has_report: bool, remedy: str = "Add --report report.html") -> None:
        """Refuse these options if no report is to be written."""
        given = [field.name for field in fields(ReportOptions) if getattr(self, field.name) is not None]
        if given and not has_report:
            raise InputError(f"{option(given[0])} is for an HTML report. {remedy}, or leave it out.")

    def write(self, model: Any, path: str, evaluation: Any = None) -> None:
        """Write the report of a model, with any evaluation of it; or that of an evaluation alone."""
        from secateur.present.page import report

        cover = {"title": self.title, "author": self.author, "data_name": self.data_name, "period": self.data_period}
        report(model, evaluation=evaluation, words=self.words or "field", **cover).save(path)


@Parameter(name="*", group=OUTPUT_GROUP)
@dataclass(frozen=True, kw_only=True)
class Display(ReportOptions):
    """How a fit is shown."""

    json: Flag = False
    """Print JSON instead of text."""
    report: str | None = None
    """Also write an HTML report to this file."""
    full: Flag = False
    """Print every node and every row of the pruning table."""
    details: Flag = False
    """Print each split's gain, surrogates and competitors."""
    scale: Literal["total", "mean", "relative"] = "total"
    """The pruning table in totals, in means per unit of weight, or relative to the root."""

    def check(self, output: str | None, inputs: Iterable[str | None]) -> None:
        """Refuse, before any work, to write where we cannot or over an input."""
        self.check_wanted(self.report is not None)
        taken = list(inputs)
        for path in (output, self.report):
            if path is not None:
                check_output(path, taken)
        if output is not None and self.report is not None and same_file(output, self.report):
            raise InputError(f"The model and the report would both be {output}. Give them different names.")

    def finish(self, fit: "Fit", output: str | None = None) -> int:
        """Save, report and print a fit, and return the exit code."""
        if output is not None:
            from secateur.store import save

            save(fit, output)
        self._write_report(fit)
        if self.json:
            print(json.dumps(fit.to_dict(), allow_nan=False))
        else:
            limits = {"max_nodes": None, "max_rows": None} if self.full else {}
            print(fit.summary(**limits, scale=self.scale, details=self.details), flush=True)
        say(f"Wrote {path}" for path in (output, self.report) if path is not None)
        return NOT_CERTIFIED if fit.assessment is not None and fit.certificate is None else 0

    def print_tables(self, fit: "Fit", tables: dict[str, "pd.DataFrame"]) -> None:
        """Print some of a fit's tables in place of its summary."""
        from secateur.formatting import format_number
        from secateur.present.frames import stand_in_note
        from secateur.present.summary import records

        self._write_report(fit)
        if self.json:
            facts = {name: records(table) for name, table in tables.items()}
            print(json.dumps(facts if len(facts) > 1 else next(iter(facts.values()))))
            return
        for table in tables.values():
            # Rules are long and ragged, so they go last, aligned on the left.
            shown = table.dropna(axis="columns", how="all").drop(columns="rule", errors="ignore")
            shown = shown.map(lambda cell: plain(cell) if isinstance(cell, str) else cell)
            lines = shown.to_string(index=False, float_format=format_number).splitlines()
            rules = ["rule", *map(plain, table["rule"])] if "rule" in table else [""] * len(lines)
            print("\n".join(f"{line}  {rule}".rstrip() for line, rule in zip(lines, rules, strict=False)))
        if "leaves" in tables and fit.tree.heldout is not None and tables["leaves"]["basis"].eq("training").any():
            say([f"Where the basis is training, {stand_in_note(fit.tree)}"])

    def _write_report(self, fit: "Fit") -> None:
        if self.report is not None:
            self.write(fit, self.report)


_SAVE = "Save the model, with its whole path and any certificate, to this file."
ModelOutput = Annotated[str | None, Parameter(name=["--output", "-o"], group=OUTPUT_GROUP, help=_SAVE)]
