"""Drift and periods as tables for text and pages, and as JSON-ready values."""

from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from secateur.formatting import (
    format_confidence,
    format_decimals,
    format_number,
    format_share,
    plain,
    quoted_list,
    round_up,
    whole,
)
from secateur.monitoring.drift import MATERIAL_PSI, Drift
from secateur.monitoring.periods import FALSE_ALARMS, Periods
from secateur.present.summary import records
from secateur.present.tables import NAME_LETTERS, NO_FIGURE, PageTable, table_of
from secateur.present.wording import shorten

PERIODS_SHOWN = 60


def figures(values: Iterable[float], write: Callable[[float], str] = format_number) -> list[str]:
    """A column of figures, with a dash where there is none."""
    return [NO_FIGURE if np.isnan(value) else write(value) for value in values]


def drift_verdicts(drift: Drift) -> list[str]:
    """A word or two for each shift."""
    verdicts = []
    for shift, drifted in zip(drift.shifts, drift.drifted, strict=True):
        if np.isnan(shift.p_value):
            verdicts.append("not tested")
        else:
            verdicts.append("drifted" if drifted else "stable" if shift.psi < MATERIAL_PSI else "may be chance")
    return verdicts


def drift_table(drift: Drift) -> PageTable:
    """The population stability of the leaves and of each column."""
    table = drift.table
    columns = {
        "By": [shorten(plain(name), NAME_LETTERS) for name in table.index],
        "Verdict": drift_verdicts(drift),
        "PSI": figures(table["psi"], lambda psi: format_decimals(psi, 3)),
    }
    if (table[["missing_then", "missing_now"]] > 0).any(axis=None):
        columns["Missing then"] = figures(table["missing_then"], format_share)
        columns["Missing now"] = figures(table["missing_now"], format_share)
    if (table["unseen"] > 0).any():
        columns["Unseen levels"] = figures(table["unseen"], format_share)
    caption = [
        f"PSI is the population stability index. Drift is a PSI of {MATERIAL_PSI} or more that chance cannot explain.",
        *(
            f"Unseen levels of {plain(name)} include {shorten(quoted_list(levels), NAME_LETTERS)}."
            for name, levels in table["unseen_levels"].items()
            if levels
        ),
        *map(str, drift.notes),
    ]
    return table_of("Drift since training", columns, " ".join(caption), words=2)


def periods_table(periods: Periods) -> PageTable:
    """The latest periods, with the bound and the alarm."""
    table = periods.table.tail(PERIODS_SHOWN)
    columns = {
        "Period": [shorten(plain(label), NAME_LETTERS) for label in table.index],
        "Rows": figures(table["rows"], whole),
        "Actual": figures(table["actual"]),
        "Expected": figures(table["expected"]),
        "A/E": figures(table["actual_over_expected"], lambda ratio: format_decimals(ratio, 2)),
        "Loss": figures(table["loss"]),
        "So far": figures(table["running_loss"]),
        "Bound": figures(table["bound"], round_up),
        "Evidence": figures(table["evidence"], lambda x: "> 1,000" if x > 1000 else format_decimals(x, 1)),
        "Alarm": ["raised" if raised else "" for raised in table["alarm"]],
    }
    confidence = format_confidence(periods.confidence)
    caption = [f"The loss is the {periods.loss_name}."]
    if table["bound"].notna().any():
        caption.append(f"With {confidence} confidence, in every period at once, the risk so far is under the bound.")
    if periods.limit is not None:
        limit = f"the certified {round_up(periods.limit)}" if periods.limit_is_certified else periods.limit
        level = whole(1 / FALSE_ALARMS)
        caption.append(f"The alarm is raised when the evidence of a risk above {limit} reaches {level}.")
        caption.append(
            f"If the risk never passes that, it is ever raised at most {format_share(FALSE_ALARMS, 0)} of the time."
        )
    if len(table) < len(periods.table):
        caption.append(f"These are the last {len(table)} of {whole(len(periods.table))} periods.")
    return table_of("Period by period", columns, " ".join([*caption, *map(str, periods.notes)]))


def monitoring_tables(drift: Drift | None, periods: Periods | None) -> list[PageTable]:
    """The table of drift, and that of any periods."""
    tables = [] if drift is None else [drift_table(drift)]
    return tables if periods is None else [*tables, periods_table(periods)]


def monitoring_facts(drift: Drift | None, periods: Periods | None) -> dict[str, Any]:
    """Drift and periods as JSON-ready values."""
    if drift is None:
        return {"stability": None, "stability_notes": [], "periods": None}
    facts: dict[str, Any] = {
        "stability": records(drift.table.reset_index()),
        "stability_notes": list(map(str, drift.notes)),
    }
    if periods is None:
        return facts | {"periods": None}
    about = {"loss": periods.loss_name, "limit": periods.limit, "notes": list(map(str, periods.notes))}
    return facts | {"periods": about | {"table": records(periods.table.reset_index())}}
