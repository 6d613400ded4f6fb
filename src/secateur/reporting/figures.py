"""A picture of a fit as a file, made without pyplot or a display."""

import io
from collections.abc import Callable
from pathlib import Path

from matplotlib.axes import Axes

from secateur.errors import InputError, check_choice, option
from secateur.evaluated import Evaluation
from secateur.files.atomic import Inputs, PathLike, check_output, write_atomically
from secateur.fitted import Fit
from secateur.present.canvas import detached_axes, figure_of, text_kept
from secateur.present.evaluation_page import PICTURES
from secateur.present.plots import Model, importance_inches, plot_costs, plot_importance, plot_path, plot_survival
from secateur.present.tree_plot import draw_scene, inches_for, tree_scene

KINDS = ("tree", "path", "costs", "importance", "survival")
# No date is written, so the same fit gives the same file.
METADATA: dict[str, dict[str, None]] = {".png": {}, ".svg": {"Date": None}, ".pdf": {"CreationDate": None}}
DOTS_PER_INCH, MAX_PIXELS = 200, 12_000


def save_figure(fit: Model, kind: str, path: PathLike, inputs: Inputs = ()) -> None:
    """Write one of `KINDS` of picture as PNG, SVG or PDF, by the suffix of `path`, and never over one of `inputs`.

    Example:
        save_figure(fit, "tree", "tree.pdf")
    """
    check_choice("kind", kind, (*KINDS, "distributions"))

    def draw() -> Axes:
        if kind in ("tree", "distributions"):
            scene = tree_scene(fit, distributions=kind == "distributions")
            return draw_scene(scene, detached_axes(inches_for(scene)))
        if kind == "importance":
            return plot_importance(fit, detached_axes(importance_inches(Fit.of(fit).tree)))
        plots: dict[str, Callable[..., Axes]] = {"path": plot_path, "costs": plot_costs, "survival": plot_survival}
        return plots[kind](fit, detached_axes())

    _save(draw, path, tuple(inputs))


def save_evaluation_figure(result: Evaluation, kind: str | None, path: PathLike, inputs: Inputs = ()) -> None:
    """The same for a picture of an evaluation. By default it is the calibration, or without outcomes the drift."""
    kind = kind or ("calibration" if result.has_outcomes else "drift")
    check_choice(option("plot"), kind, PICTURES)
    _save(lambda: PICTURES[kind].draw(result, detached_axes()), path, tuple(inputs))


def _save(draw: Callable[[], Axes], path: PathLike, inputs: Inputs) -> None:
    suffix = Path(path).suffix.lower()
    if suffix not in METADATA:
        raise InputError(f"Cannot tell what kind of picture {path} should be. End its name with .png, .svg or .pdf.")
    check_output(path, inputs)
    with text_kept(svg=suffix == ".svg"):
        ax = draw()
        figure = figure_of(ax)
        dpi = min(DOTS_PER_INCH, MAX_PIXELS / max(figure.get_size_inches()))
        # Drawn in memory, because Matplotlib's PDF writer hides a failed write behind an error of its own.
        picture = io.BytesIO()
        figure.savefig(picture, format=suffix[1:], dpi=dpi, metadata=METADATA[suffix], facecolor="white")
    write_atomically(path, picture.getvalue(), inputs=inputs)
