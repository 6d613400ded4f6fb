"""What every matplotlib picture shares: its axes, its fonts, and text that is never read as mathematics."""

import logging
import textwrap
import warnings
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from decimal import Decimal
from functools import cache
from typing import Any

import matplotlib
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.font_manager import fontManager
from matplotlib.ticker import Formatter

from secateur.formatting import format_decimals, format_round, significant
from secateur.present.wording import upper_first

INK, MUTED, RULE = "#1B1F24", "#57606A", "#8C959F"
CHART_INCHES = (7.0, 4.4)
# Tried, where they are installed, for letters that the user's own font lacks.
WIDE_FONTS = (
    *("Noto Sans", "Noto Sans CJK JP", "Noto Sans CJK SC", "Arial Unicode MS", "Hiragino Sans", "PingFang SC"),
    *("Microsoft YaHei", "Yu Gothic", "Malgun Gothic", "Nirmala UI", "WenQuanYi Zen Hei", "Droid Sans Fallback"),
)


class EvenDecimals(Formatter):
    """Tick labels with one number of decimals, and no offset or multiplier in a corner for the reader to apply."""

    def __call__(self, x: float, pos: int | None = None) -> str:
        return format_round(x)

    def format_ticks(self, values: Sequence[float]) -> list[str]:
        rounded = [Decimal(significant(value, 12)).normalize() for value in values]
        if not 1e-4 <= max(map(abs, values), default=0) < 1e9:
            return [f"{value:e}".replace("+", "") if value else "0" for value in rounded]
        decimals = max(len(format_decimals(float(value), 12).rstrip("0").partition(".")[2]) for value in rounded)
        return [format_decimals(value, decimals) for value in values]


def _is_not_about_a_wide_weight(record: logging.LogRecord) -> bool:
    """Some wide fonts have no bold face, and matplotlib would say so even if none of their letters is drawn."""
    message = record.getMessage()
    return not ("font weight" in message and any(f"for {name}," in message for name in WIDE_FONTS))


@cache
def _installed_wide_fonts() -> list[str]:
    logging.getLogger("matplotlib.font_manager").addFilter(_is_not_about_a_wide_weight)
    installed = set(fontManager.get_font_names())
    return [name for name in WIDE_FONTS if name in installed]


def font_families() -> list[str]:
    """The user's fonts, and then those with more scripts."""
    return [*matplotlib.rcParams["font.family"], *_installed_wide_fonts()]


def literal() -> dict[str, Any]:
    """The properties of text that holds a user's names, in which `$` and `\\` are ordinary letters."""
    return {"parse_math": False, "usetex": False, "fontfamily": font_families()}


@contextmanager
def text_kept(svg: bool) -> Iterator[None]:
    """Settings under which a saved picture's text can be searched and edited."""
    with (
        matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "secateur", "pdf.fonttype": 42}),
        warnings.catch_warnings(),
    ):
        if svg:  # whoever opens it supplies the fonts
            warnings.filterwarnings("ignore", "Glyph .* missing from")
        yield


def wrap(text: str, width: int, max_lines: int) -> list[str]:
    """Text as a few short lines, cut with an ellipsis if it needs more."""
    lines = textwrap.wrap(text, width, break_on_hyphens=False)
    return lines if len(lines) <= max_lines else [*lines[: max_lines - 1], lines[max_lines - 1] + "…"]


def detached_axes(inches: tuple[float, float] = CHART_INCHES) -> Axes:
    """Axes on a figure that pyplot knows nothing of."""
    return Figure(inches, layout="constrained").add_subplot()


def axes_or_new(ax: Axes | None, inches: tuple[float, float] = CHART_INCHES) -> Axes:
    """The caller's axes, or new ones that a notebook or `pyplot.show` will display."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.figure(figsize=inches, layout="constrained").add_subplot()


def finish(ax: Axes, across: str, up: str, legend_columns: int = 0) -> Axes:
    """Label a chart, and give it any legend above."""
    ax.set_xlabel(upper_first(across), **literal())
    ax.set_ylabel(upper_first(up), **literal())
    ax.spines[["top", "right"]].set_visible(False)
    ax.set_axisbelow(True)
    ax.grid(axis="y" if up else "x", color="#E6E9ED", linewidth=0.7)
    if legend_columns:
        place: dict[str, Any] = {"loc": "lower left", "bbox_to_anchor": (0, 1.01), "borderaxespad": 0}
        for text in ax.legend(frameon=False, fontsize="small", ncols=legend_columns, **place).get_texts():
            text.set(**literal())
    return ax


def figure_of(ax: Axes) -> Figure:
    """The whole figure that holds some axes."""
    assert ax.figure is not None
    return ax.figure.figure
