"""A tree as a matplotlib picture."""

from typing import Any

from matplotlib.axes import Axes
from matplotlib.backend_bases import RendererBase
from matplotlib.collections import LineCollection, PatchCollection
from matplotlib.patches import Circle, FancyBboxPatch, Patch, Rectangle
from matplotlib.text import Text

from secateur.checks import check_whole
from secateur.errors import InputError, check_choice
from secateur.fitted import Fit
from secateur.formatting import count_leaves
from secateur.measure.tree import Tree
from secateur.present.canvas import INK, RULE, axes_or_new, figure_of, literal
from secateur.present.diagram import Diagram
from secateur.present.folding import end_tags, fold
from secateur.present.layout import FONT, Scene, add_key, downward, sideways
from secateur.present.panels import leaf_panels
from secateur.pruning.path import PruningPath

MAX_LEAVES = 48
PAGE = (720.0, 680.0)  # the most points that a downward picture may take before it is turned sideways
MARGIN = 4.0


class ScaledText(Text):
    """Text that is sized in the picture's units, so that it keeps to its place however the axes are resized."""

    def draw(self, renderer: RendererBase) -> None:
        assert isinstance(self.axes, Axes)
        (left, _), (right, _) = self.axes.transData.transform([(0, 0), (1, 0)])
        size = max(FONT * (right - left) * 72 / figure_of(self.axes).dpi, 1.0)
        if size != self.get_fontsize():
            self.set_fontsize(size)
        super().draw(renderer)


def plot_tree(
    model: Fit | Tree | PruningPath,
    ax: Axes | None = None,
    *,
    max_leaves: int = MAX_LEAVES,
    direction: str = "auto",
    distributions: bool = False,
    data: Any = None,
) -> Axes:
    """Draw a tree, or the tree that a fit chose, and return the axes.

    Args:
        model: A `Fit`, a `PruningPath`, a `Tree` or a fitted estimator.
        ax: The Matplotlib axes, to which the picture and its text are scaled. By default a new figure takes the size
            that the tree needs.
        max_leaves: The most leaves to draw. A larger tree is folded by depth.
        direction: "down", "right", or "auto" for down where that fits a page.
        distributions: Give each leaf a small chart: its classes' shares, its survival curve, or a box plot.
        data: The rows for box plots of a numeric target, since a model keeps no quantiles.

    Example:
        sc.plot_tree(fit).figure.savefig("tree.pdf")
    """
    scene = tree_scene(model, max_leaves, direction, distributions, data)
    return draw_scene(scene, axes_or_new(ax, inches_for(scene)))


def tree_scene(
    model: Fit | Tree | PruningPath,
    max_leaves: int = MAX_LEAVES,
    direction: str = "auto",
    distributions: bool = False,
    data: Any = None,
) -> Scene:
    """The marks of a tree's picture."""
    check_choice("direction", direction, ("auto", "down", "right"))
    check_whole("max_leaves", max_leaves, 2)
    tree = model if isinstance(model, Tree) else Fit.of(model).tree
    shown = fold(tree, max_leaves)
    tags = end_tags(tree, shown)
    diagram = Diagram(shown)
    if data is not None and not distributions:
        raise InputError("data is for the leaves' box plots. Add distributions=True, or leave it out.")
    panels, meaning = leaf_panels(shown, data) if distributions else ({}, "")
    scene = (sideways if direction == "right" else downward)(diagram, tags, panels)
    if direction == "auto" and (scene.width > PAGE[0] or scene.height > PAGE[1]):
        scene = sideways(diagram, tags, panels)
    folded = f"{count_leaves(tree.n_leaves)}, folded at depth {shown.depths.max()}"
    add_key(scene, diagram, folded if shown.n_nodes < tree.n_nodes else "", meaning)
    return scene


def inches_for(scene: Scene) -> tuple[float, float]:
    """The size of figure on which a scene's text has its natural size."""
    return (scene.width + 2 * MARGIN + 6) / 72, (scene.height + 2 * MARGIN + 6) / 72


def draw_scene(scene: Scene, ax: Axes) -> Axes:
    """Fill some axes with a scene."""
    ax.set(xlim=(-MARGIN, scene.width + MARGIN), ylim=(scene.height + MARGIN, -MARGIN), aspect="equal")
    ax.set_axis_off()
    patches: list[Patch] = []
    for x, y, width, height, leaf in scene.boxes:
        box = FancyBboxPatch((x, y), width, height, "round,pad=0,rounding_size=3", linewidth=0.9 if leaf else 0.5)
        box.set(facecolor="#F6F8FA" if leaf else "white", edgecolor=INK if leaf else RULE)
        patches.append(box)
    for x, y, width, height, colour in scene.bars:
        patches.append(Rectangle((x, y), width, height, facecolor=colour, linewidth=0))
    patches += [Circle(centre, 2.4, facecolor="white", edgecolor=INK, linewidth=0.8) for centre in scene.rings]
    ax.add_collection(LineCollection(scene.lines, colors=RULE, linewidths=0.8, zorder=1), autolim=False)
    ax.add_collection(LineCollection(scene.leaders, colors=RULE, linewidths=0.6, linestyles=":"), autolim=False)
    if patches:
        ax.add_collection(PatchCollection(patches, match_original=True, zorder=2), autolim=False)
    if scene.strokes:
        lines, colours = zip(*scene.strokes, strict=True)
        ax.add_collection(LineCollection(lines, colors=colours, linewidths=1, zorder=2.5), autolim=False)
    style: dict[str, Any] = literal() | {"fontsize": FONT, "va": "baseline", "in_layout": False, "clip_on": False}
    for words in scene.words:
        if words.text:
            text = ScaledText(words.x, words.y + 0.33 * FONT, words.text, **style)
            text.set(ha=words.align, color=words.colour, fontweight="bold" if words.bold else "normal")
            ax.add_artist(text)
    return ax
