"""A page's charts: matplotlib's own, as inline SVG whose moving parts are tagged with their stops."""

import io
import re
from collections.abc import Callable
from functools import partial

import matplotlib.style
from matplotlib.artist import Artist
from matplotlib.axes import Axes

from secateur.measure.tree import Tree
from secateur.present.canvas import detached_axes, figure_of, text_kept, wrap
from secateur.present.plots import plot_path
from secateur.present.stops import At, Stops
from secateur.present.tree_plot import draw_scene, inches_for, tree_scene
from secateur.present.view import PALETTE

WIDE, NARROW = (5.2, 3.5), (3.6, 3.3)  # inches; two narrow charts fit across a sheet
STYLE = ("default", {"font.size": 9})
SHEET = (600.0, 760.0)  # the most points of a tree's picture whose text is still 7 points high on A4
PICTURED_LEAVES = 24


def chart(draw: Callable[[Axes], object], inches: tuple[float, float] = NARROW) -> str:
    """Whatever a function draws on some axes."""
    with matplotlib.style.context(STYLE):
        ax = detached_axes(inches)
        draw(ax)
        return _svg(ax, {})


def tree_chart(tree: Tree) -> str:
    """The picture of a tree, if it can be read on one sheet."""
    if not 1 < tree.n_leaves <= PICTURED_LEAVES:
        return ""
    with matplotlib.style.context(STYLE), text_kept(svg=True):
        scenes = (tree_scene(tree, direction=direction) for direction in ("down", "right"))
        scene = next((each for each in scenes if each.width <= SHEET[0] and each.height <= SHEET[1]), None)
    return "" if scene is None else chart(partial(draw_scene, scene), inches_for(scene))


def path_chart(stops: Stops) -> str:
    """Loss along the path, with a band at the slider's subtree. Only the certified subtree shows a bound."""
    with matplotlib.style.context(STYLE):
        ax = plot_path(stops.fit, detached_axes(WIDE), all_bounds=False)
        ax.set_ylabel("\n".join(wrap(ax.get_ylabel(), 40, 3)))
        band = partial(ax.axvline, color=PALETTE[1], alpha=0.35, linewidth=8, zorder=0.8, solid_capstyle="butt")
        return _svg(ax, {band(size): stops.at([stop]) for stop, size in enumerate(stops.sizes)})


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
