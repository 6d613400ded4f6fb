"""The bootstrap of a fit as text, HTML and JSON-ready values."""

from typing import Any

import numpy as np

from secateur.formatting import count, count_leaves, format_number, format_rate, format_share, plain, whole
from secateur.present.evaluation import METRIC_NAMES, grid_text
from secateur.present.markup import render
from secateur.present.monitoring import figures
from secateur.present.summary import records, title
from secateur.present.tables import NAME_LETTERS, PageTable, table_of
from secateur.present.wording import shorten, wrapped
from secateur.resampling.result import Bootstrap

COLUMNS_SHOWN = 20
SIZES_SHOWN = 10


def _percent(share: float) -> str:
    return format_share(share, 0)


def _variation(result: Bootstrap) -> dict[str, float]:
    """How far the resamples' predictions lie from the fit's."""
    rows = result.predictions
    found = {"mean_difference": rows["difference"].mean(), "upper_difference": rows["difference"].quantile(0.95)}
    if "changed" in rows:
        found["changed"] = rows["changed"].mean()
    return {name: float(value) for name, value in found.items()}


def _opening(result: Bootstrap) -> list[str]:
    sizes = np.repeat(result.sizes["leaves"], result.sizes["times"])
    low, middle, high = np.quantile(sizes, [0.05, 0.5, 0.95], method="inverted_cdf")
    varied = _variation(result)
    figure = "probability" if "changed" in varied else "prediction"
    moved = (
        f"A row's {figure} differs from the fit's by {format_number(varied['mean_difference'], 2)} on average, and "
        f"for one row in twenty by {format_number(varied['upper_difference'], 2)} or more."
    )
    if "changed" in varied:
        moved += f" Its predicted class changes {format_rate(varied['changed'])} of the time."
    return [
        f"{title(result.fit)}. The whole fit was repeated on {count(result.repeats, 'resample')}.",
        f"Their median tree has {count_leaves(middle)}, and nine in ten have {whole(low)} to {whole(high)}. {moved}",
    ]


def _metrics(result: Bootstrap) -> PageTable:
    table = result.metrics
    columns = {
        "Metric": [METRIC_NAMES.get(name, name.replace("_", " ").capitalize()) for name in table.index],
        "Corrected": figures(table["corrected"]),
        "Apparent": figures(table["apparent"]),
        "Out of bag": figures(table["out_of_bag"]),
    }
    caption = (
        "The corrected figure, by the .632+ rule, is an estimate for new rows and no guarantee. The apparent one is on "
        "the table's own rows, and the out-of-bag one on the rows that each resample left out."
    )
    return table_of("Metrics", columns, caption)


def _columns(result: Bootstrap) -> PageTable:
    table = result.columns
    shown = table[(np.arange(len(table)) < COLUMNS_SHOWN) | table["in_fit"]]
    columns = {
        "Column": [shorten(plain(name), NAME_LETTERS) for name in shown.index],
        "Split on": figures(shown["share"], _percent),
        "First split": figures(shown["first"], _percent),
        "In the fit": ["yes" if used else "no" for used in shown["in_fit"]],
    }
    hidden = len(table) - len(shown)
    return table_of("Columns chosen", columns, f"Not shown: {count(hidden, 'rarer column')}." if hidden else "")


def _sizes(result: Bootstrap) -> PageTable:
    """The sizes, in ranges of about equal share if there are many."""
    sizes = result.sizes
    before = (sizes["times"].cumsum() - sizes["times"]) * SIZES_SHOWN // result.repeats
    bands = sizes.groupby(before if len(sizes) > SIZES_SHOWN else sizes["leaves"])
    ends = zip(bands["leaves"].min(), bands["leaves"].max(), strict=True)
    columns = {
        "Leaves": [whole(low) if low == high else f"{whole(low)} to {whole(high)}" for low, high in ends],
        "Resamples": figures(bands["share"].sum(), _percent),
    }
    return table_of("Sizes chosen", columns, "")


def _tables(result: Bootstrap) -> list[PageTable]:
    return [_metrics(result), _columns(result), _sizes(result)]


def bootstrap_text(result: Bootstrap) -> str:
    """What varied, the three tables and any notes."""
    parts = [*map(wrapped, _opening(result)), *map(grid_text, _tables(result)), *map(wrapped, result.notes)]
    return "\n\n".join(parts)


def bootstrap_html(result: Bootstrap) -> str:
    """The same for a notebook."""
    return render("bootstrap.html", opening=_opening(result), grids=_tables(result), notes=result.notes)


def bootstrap_facts(result: Bootstrap) -> dict[str, Any]:
    """The result as JSON-ready values."""
    return {
        "title": title(result.fit),
        "leaves": result.fit.tree.n_leaves,
        "repeats": result.repeats,
        "metrics": records(result.metrics.reset_index()),
        "columns": records(result.columns.reset_index()),
        "sizes": records(result.sizes),
        "predictions": _variation(result),
        "notes": list(result.notes),
    }
