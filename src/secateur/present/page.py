"""The report: one HTML file that needs no network."""

import base64
import hashlib
from dataclasses import dataclass
from html import escape

import numpy as np

from secateur.errors import either
from secateur.files.atomic import Inputs, PathLike, write_atomically
from secateur.fitted import Fit
from secateur.formatting import count_leaves, significant, whole
from secateur.kernels.jit import Ints
from secateur.measure.tree import Tree
from secateur.present.charts import path_chart, survival_chart
from secateur.present.folding import MAX_DEPTH
from secateur.present.markup import render
from secateur.present.methods import methods
from secateur.present.stops import Stops
from secateur.present.tables import check_grid, importance_grid, leaf_grid, path_grid
from secateur.pruning.path import PruningPath

MAX_BYTES = 1_900_000
# The most stops and drawn leaves. Long names can make a page too large for one pair, and it then takes the next.
DETAIL = ((120, 250), (60, 120), (30, 60), (12, 20))
NEIGHBOURS = 4  # rows of the pruning table on each side of the slider's
LETTER_PIXELS, LEAF_PIXELS = 7, 400


@dataclass(frozen=True, repr=False)
class Report:
    """A finished report: the page as `html`, and its `methods` paragraph as plain text."""

    html: str
    methods: str

    def save(self, path: PathLike, inputs: Inputs = ()) -> None:
        """Write the page, whole or not at all, and never over one of `inputs`."""
        write_atomically(path, self.html, inputs=inputs)

    def __repr__(self) -> str:
        return f"Report of {whole(len(self.html.encode()) / 1000)} kB; write it with .save('report.html')"

    def _repr_html_(self) -> str:
        # A frame keeps the page's styles and script apart from the notebook's.
        frame = 'title="Secateur report" sandbox="allow-scripts" style="width:100%;height:760px;border:0"'
        return f'<iframe {frame} srcdoc="{escape(self.html)}"></iframe>'


def report(model: Fit | PruningPath | Tree) -> Report:
    """A page with the tree, a slider along its pruning path, the certificate, the leaf table and the methods.

    Args:
        model: A `Fit`, a `PruningPath`, a `Tree` or a fitted estimator.

    >>> page = report(Tree.from_dict({"risk": 9, "children": [{"risk": 1}, {"risk": 3}]}))
    >>> page.methods.startswith("A tree with 2 leaves was supplied")
    True
    """
    fit = Fit.of(model)
    paragraph = methods(fit)
    for most, max_leaves in DETAIL:
        html = _page(Stops(fit, most, max_leaves), paragraph)
        if len(html.encode()) <= MAX_BYTES:
            break
    return Report(html, paragraph)


def _page(stops: Stops, paragraph: str) -> str:
    fit, diagram = stops.fit, stops.diagram
    script = render("page.js")
    subtrees = [] if fit.tree.rules is None else stops.subtrees()
    every = np.arange(len(stops))
    reach = ((stops.below > 0) * np.abs([card.deviation or 0 for card in diagram.cards])).max(axis=1)
    return render(
        "page.html",
        fit=fit,
        stops=stops,
        diagram=diagram,
        home=stops.at([stops.home]),
        away=stops.where(every != stops.home),
        sizes=[count_leaves(size) for size in stops.sizes],
        stretches=[significant(stretch, 4) for stretch in 1 / np.where(reach > 0, reach, 1)],
        wide=_drawing_pixels(stops),
        thinned=_thinned(stops),
        folded=[(_folded(stops, stop), stops.at([stop])) for stop in range(len(stops)) if stops.below[stop].max() > 1],
        path=path_grid(fit, stops.steps),
        nearby=[stops.where(np.abs(_centres(len(stops)) - row) <= NEIGHBOURS) for row in every],
        leaves=leaf_grid(diagram, fit.tree, _numbers_in_chosen(fit, diagram.tree)) if subtrees else None,
        panels={"check": [*map(check_grid, subtrees)], "importance": [*map(importance_grid, subtrees)]},
        path_chart=path_chart(stops),
        survival_chart="" if diagram.tree.lifetables is None else survival_chart(stops),
        methods=paragraph,
        script=script,
        script_hash=base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    )


def _centres(stops: int) -> np.ndarray:
    """For each stop, the middle row of the pruning table's window, which keeps its height at the ends."""
    return np.maximum(np.minimum(np.arange(stops), stops - 1 - NEIGHBOURS), NEIGHBOURS)


def _thinned(stops: Stops) -> str:
    shown = sum(step is not None for step in stops.steps)
    total = len(stops.fit.path)
    if shown == total:
        return ""
    if stops.fit.tree.cut is not None:
        return "The cut belongs to this tree alone, so no other is shown. The path's losses are those without a cut."
    return (
        f"To keep this file small, the slider and the pruning table hold {shown} of the {whole(total)} subtrees, "
        "spread over their sizes; the chart has about 400 at most. The model file and "
        f"{either('fit.table', '`secateur show --full`')} have them all."
    )


def _folded(stops: Stops, stop: int) -> str:
    groups = int(np.count_nonzero(stops.below[stop]))
    return (
        f"This subtree is folded: its {count_leaves(stops.sizes[stop])} are shown as {whole(groups)} groups, "
        f"without the weakest splits or any below depth {MAX_DEPTH}. A line marked “… n leaves” pools that many."
    )


def _drawing_pixels(stops: Stops) -> int:
    """About how wide the fit's own tree is drawn, so that it fits a screen or a sheet where no script measures it."""
    diagram = stops.diagram
    letters = [min(max(len(branch.subject), len(branch.test)), 24) for branch in diagram.branches]
    widths = LETTER_PIXELS * np.array(letters) + 20
    for node, parent in enumerate(diagram.tree.parent[1:].tolist(), 1):
        widths[node] += widths[parent]
    leaf = LEAF_PIXELS + 130 * max(len(diagram.cards[0].facts) - 2, 0)
    return int(widths[stops.below[stops.home] > 0].max() + leaf)


def _numbers_in_chosen(fit: Fit, drawn: Tree) -> Ints:
    """Each drawn node's number in the fit's tree, or -1."""
    maximal = fit.path.maximal
    numbers = np.full(maximal.n_nodes, -1)
    numbers[fit.tree.places_in(maximal)] = np.arange(fit.tree.n_nodes)
    return numbers[drawn.places_in(maximal)]
