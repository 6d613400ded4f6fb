"""The result of judging a tree on rows."""

from dataclasses import dataclass, field
from typing import Any

import pandas as pd

from secateur.deferred import deferred
from secateur.errors import InputError
from secateur.measure.backtest import BackTest
from secateur.measure.tree import Tree
from secateur.monitoring.drift import Drift
from secateur.monitoring.periods import Periods
from secateur.notes import Note


@dataclass(frozen=True, eq=False, repr=False)
class Evaluation:
    """What `evaluate` returns. Printing it gives the verdict, the metrics and the leaves.

    Attributes:
        tree: The tree that was judged.
        rows: How many rows were used.
        basis: "new"; "seen" if the tree has seen some of the rows; or "held-out" for a fit's own.
        confidence: Of each interval by itself.
        metrics: `value`, `lower`, `upper` and the `root`'s value, by metric. It is empty if there were no outcomes.
        figures: `leaves` without their rules.
        totals: `expected`, `observed`, `lower` and `upper` in all rows.
        tables: Those of "confusion", "calibration", "lift", "roc", "lorenz" and "survival" that the task has.
        back_test: None if there were no outcomes, or the rows are the fit's own.
        problems: The findings, as facts.
        remarks: The notes, as facts.
        quantity: What is expected and observed, if not the task's own quantity.
        drift: The bins behind `stability`; None if the rows are the fit's own.
        record: `periods` with their limit, if a period was named.
        fixed_beforehand: Whether the held-out rows only certified the tree, and had no part in choosing it.
    """

    tree: Tree
    rows: int
    basis: str
    confidence: float
    metrics: pd.DataFrame
    figures: pd.DataFrame
    totals: pd.DataFrame = field(default_factory=pd.DataFrame)
    tables: dict[str, pd.DataFrame] = field(default_factory=dict)
    back_test: BackTest | None = None
    problems: tuple[Note, ...] = ()
    remarks: tuple[Note, ...] = ()
    quantity: str = ""
    drift: Drift | None = None
    record: Periods | None = None
    fixed_beforehand: bool = False  # held-out rows only certified the tree, and had no part in choosing it

    @property
    def has_outcomes(self) -> bool:
        """Whether the rows had a target."""
        return not self.totals.empty

    @property
    def findings(self) -> list[str]:
        """What is wrong, in plain sentences; empty when nothing was found."""
        return list(deferred("present.evaluation").findings(self))

    @property
    def notes(self) -> tuple[str, ...]:
        """What was left out or could not be measured, in words."""
        return tuple(map(str, self.remarks))

    @property
    def verdict(self) -> str:
        """With findings, "failed"; else "passed", "inconclusive" with too few rows, or "untested"."""
        if self.problems:
            return "failed"
        if self.back_test is None or self.basis != "new":
            return "untested"
        return "inconclusive" if self.back_test.weak else "passed"

    @property
    def leaves(self) -> pd.DataFrame:
        """One row a leaf: its rule and rows, `expected` against `observed` with an interval, and any `finding`."""
        return deferred("present.evaluation").leaves_with_rules(self)

    @property
    def stability(self) -> pd.DataFrame:
        """Drift since training, for "leaf" and each column that the tree uses: psi, missing rates, unseen levels."""
        if self.drift is None:
            raise InputError("Drift is measured on new rows. Give them to sc.evaluate.")
        return self.drift.table

    @property
    def periods(self) -> pd.DataFrame:
        """By period: actual against expected, the loss, a bound that holds at every look, and the alarm."""
        if self.record is None:
            raise InputError("This evaluation has no periods. Name their column with period=.")
        return self.record.table

    @property
    def confusion(self) -> pd.DataFrame:
        """The weight of the rows by actual class, down, and predicted class, across."""
        return self.table("confusion")

    @property
    def calibration(self) -> pd.DataFrame:
        """Expected against observed in up to ten bands of leaves, lowest prediction first."""
        return self.table("calibration")

    @property
    def lift(self) -> pd.DataFrame:
        """For each tenth of the rows from the highest prediction down, the share `captured` so far and its `lift`."""
        return self.table("lift")

    @property
    def survival(self) -> pd.DataFrame:
        """Each leaf's Kaplan-Meier curve on these rows: node, time, at_risk, survival, lower and upper."""
        return self.table("survival")

    def table(self, name: str) -> pd.DataFrame:
        """One of `tables`, or an error that says which there are.

        Args:
            name: "confusion", "calibration", "lift", "roc", "lorenz" or "survival".
        """
        if name not in self.tables:
            others = f"It has {', '.join(self.tables)}." if self.tables else "Give rows that have the target."
            raise InputError(f"This evaluation has no {name} table, which its task or its rows do not allow. {others}")
        return self.tables[name]

    def summary(self, max_leaves: int | None = 30) -> str:
        """The evaluation as text.

        Args:
            max_leaves: The most leaves to list. Past it, those with findings and the largest are listed. None lists
                all.
        """
        return str(deferred("present.evaluation").evaluation_text(self, max_leaves))

    def to_dict(self) -> dict[str, Any]:
        """Everything, as JSON-ready values."""
        return dict(deferred("present.evaluation").evaluation_facts(self))

    def __repr__(self) -> str:
        return self.summary()

    def _repr_html_(self) -> str:
        return str(deferred("present.evaluation_page").evaluation_html(self))
