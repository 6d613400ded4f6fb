"""A page's charts: matplotlib's own, as inline SVG whose moving parts are tagged with their stops."""

import io
import re
from functools import partial

import matplotlib.style
import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from secateur.present.canvas import detached_axes, figure_of, text_kept
from secateur.present.plots import colour_by_hazard, draw_curves, plot_path
from secateur.present.stops import At, Stops
from secateur.present.view import PALETTE

INCHES = (6.4, 4.0)
CURVE_POINTS = 40


def path_chart(stops: Stops) -> str:
    """Loss along the path, with a band at the slider's subtree. Only the certified subtree shows a bound."""
    with matplotlib.style.context("default"):
        ax = plot_path(stops.fit, detached_axes(INCHES), all_bounds=False)
        band = partial(ax.axvline, color=PALETTE[1], alpha=0.35, linewidth=8, zorder=0.8, solid_capstyle="butt")
        return _svg(ax, {band(size): stops.at([stop]) for stop, size in enumerate(stops.sizes)})


def survival_chart(stops: Stops) -> str:
    """The Kaplan-Meier curve of every end of the drawing, at every stop."""
    diagram = stops.diagram
    nodes = np.flatnonzero(stops.below.any(axis=0)).tolist()
    with matplotlib.style.context("default"):
        ax = detached_axes(INCHES)
        lines = draw_curves(ax, [diagram.as_leaves[node] for node in nodes], CURVE_POINTS)
        hazards = diagram.tree.predictions
        colour_by_hazard(ax, lines, hazards[nodes], hazards[stops.below[stops.home] > 0])
        return _svg(ax, {line: stops.ending(node) for line, node in zip(lines, nodes, strict=True)})


def _svg(ax: Axes, moving: dict[Artist, At]) -> str:
    tags = list(moving.values())
    for number, artist in enumerate(moving):
        artist.set_gid(f"moving{number}")
    written = io.StringIO()
    with text_kept(svg=True):
        figure_of(ax).savefig(written, format="svg", metadata=dict.fromkeys(("Creator", "Date", "Format", "Type")))

    def tagged(match: re.Match[str]) -> str:
        at = tags[int(match[1])]
        return f'<g data-at="{at.runs}"{" hidden" * at.hidden}>'

    # matplotlib has escaped the text, so no user's name can look like a tag.
    svg = re.sub(r'<g id="moving(\d+)">', tagged, "<svg" + written.getvalue().partition("<svg")[2])
    return re.sub(r"\s*\n\s*", " ", re.sub(r'<g id="[^"]*">', "<g>", svg))
