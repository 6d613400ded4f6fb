"""A picture of a fit as a file, made without pyplot or a display."""

import io
from pathlib import Path

from secateur.errors import InputError, check_choice
from secateur.files.atomic import Inputs, PathLike, check_output, write_atomically
from secateur.fitted import Fit
from secateur.present.canvas import detached_axes, figure_of, text_kept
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
    check_choice("kind", kind, KINDS)
    suffix, inputs = Path(path).suffix.lower(), tuple(inputs)
    if suffix not in METADATA:
        raise InputError(f"Cannot tell what kind of picture {path} should be. End its name with .png, .svg or .pdf.")
    check_output(path, inputs)
    with text_kept(svg=suffix == ".svg"):
        if kind == "tree":
            scene = tree_scene(fit)
            ax = draw_scene(scene, detached_axes(inches_for(scene)))
        elif kind == "path":
            ax = plot_path(fit, detached_axes())
        elif kind == "costs":
            ax = plot_costs(fit, detached_axes())
        elif kind == "importance":
            ax = plot_importance(fit, detached_axes(importance_inches(Fit.of(fit).tree)))
        else:
            ax = plot_survival(fit, detached_axes())
        figure = figure_of(ax)
        dpi = min(DOTS_PER_INCH, MAX_PIXELS / max(figure.get_size_inches()))
        # Drawn in memory, because Matplotlib's PDF writer hides a failed write behind an error of its own.
        picture = io.BytesIO()
        figure.savefig(picture, format=suffix[1:], dpi=dpi, metadata=METADATA[suffix], facecolor="white")
    write_atomically(path, picture.getvalue(), inputs=inputs)
