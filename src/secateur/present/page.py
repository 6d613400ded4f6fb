"""The report: one HTML file that needs no network."""

import base64
import hashlib
from dataclasses import dataclass
from html import escape
from typing import Any, NamedTuple

import numpy as np

from secateur.errors import InputError, check_choice, option
from secateur.evaluated import Evaluation
from secateur.files.atomic import Inputs, PathLike, write_atomically
from secateur.fitted import Fit
from secateur.formatting import count_leaves, plain, significant, whole
from secateur.kernels.jit import Ints
from secateur.measure.tree import Tree
from secateur.present.charts import path_chart, tree_chart
from secateur.present.claims import splits_key
from secateur.present.curves import CurveScale
from secateur.present.evaluation_page import evaluation_page, view_evaluation
from secateur.present.folding import cut_at
from secateur.present.folds import fold_lines
from secateur.present.grades import grades_grid
from secateur.present.leaf_rules import leaf_rules
from secateur.present.markup import render
from secateur.present.methods import methods
from secateur.present.opening import Cover, achievements, cautions, faults
from secateur.present.record import record
from secateur.present.stops import Stops
from secateur.present.summary import how_chosen, remarks
from secateur.present.tables import PageTable, absent_intervals, check_grid, importance_grid, leaf_grid, path_grid
from secateur.scoring.grades import Grades


class Detail(NamedTuple):
    """The most stops, the most leaves drawn, and the most leaves that folds open to."""

    stops: int
    drawn: int
    opened: int


MAX_BYTES = 1_900_000
# Long names or a vast tree can make a page too large for one of these, and it then takes the next.
DETAIL = (Detail(120, 250, 8000), Detail(60, 120, 8000), Detail(30, 60, 5000), Detail(30, 60, 500), Detail(12, 20, 20))
NEIGHBOURS = 4  # rows of the pruning table on each side of the slider's


@dataclass(frozen=True, repr=False)
class Report:
    """A finished report: the page as `html`, and its `methods` paragraph as plain text, if it has one."""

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


def report(
    model: Any,
    *,
    evaluation: Evaluation | None = None,
    title: str | None = None,
    author: str | None = None,
    data_name: str | None = None,
    period: str | None = None,
    words: str = "field",
) -> Report:
    """A page to hand over: what the tree predicts, how well, its leaves, a slider along its path, and the methods.

    Args:
        model: A Fit, a PruningPath, a Tree or a fitted estimator; or an Evaluation, for a page of that alone.
        evaluation: One of this model, to show in its report. By default a hold-out fit shows its own.
        title: The page's heading, in place of ours.
        author: Who made the report.
        data_name: What the data are called.
        period: The time that they cover, as text.
        words: "field" for a clinician's words in a survival report and an actuary's for rates; or "plain".

    >>> page = report(Tree.from_dict({"risk": 9, "children": [{"risk": 1}, {"risk": 3}]}))
    >>> page.methods.startswith("A tree with 2 leaves was supplied")
    True
    """
    check_choice(option("words"), words, ("field", "plain"))
    cover = Cover(title, author, data_name, period)
    if isinstance(model, Evaluation):
        if evaluation is not None:
            raise InputError("Two evaluations were given. Give the model first, or leave evaluation out.")
        return Report(evaluation_page(model, cover, _terms(model.tree, words)), "")
    fit = Fit.of(model)
    terms = _terms(fit.tree, words)
    fixed = _about_own_tree(fit, _evaluation_of(fit, evaluation), terms)
    for detail in DETAIL:
        html = render("page.html", cover=cover, **fixed, **_along_the_path(fit, detail, terms))
        if len(html.encode()) <= MAX_BYTES:
            break
    return Report(html, fixed["methods"])


def _terms(tree: Tree, words: str) -> dict[str, str]:
    return dict(tree.outcome.wording.terms) if tree.outcome is not None and words == "field" else {}


def _evaluation_of(fit: Fit, given: Evaluation | None) -> Evaluation | None:
    """The evaluation to show. One of another tree would pass for this tree's, so it is refused."""
    if given is None:
        return fit.evaluation  # type: ignore[no-any-return]
    if not isinstance(given, Evaluation):
        raise InputError(f"evaluation cannot be a {type(given).__name__}. Give what sc.evaluate returns.")
    own, other = fit.tree, given.tree
    same = own.rules is not None and leaf_rules(own) == leaf_rules(other)
    if not (same and np.array_equal(own.predictions, other.predictions)):
        raise InputError("This evaluation is of another tree. Evaluate this model, or report the evaluation alone.")
    return given


def _about_own_tree(fit: Fit, evaluation: Evaluation | None, terms: dict[str, str]) -> dict[str, Any]:
    """The parts of the page that the slider leaves alone."""
    tree = fit.tree
    script = render("page.js")
    technical = [how_chosen(fit), *remarks(fit, with_tree=True, with_record=False), splits_key(tree)]
    technical += [] if tree.rules is None else absent_intervals(tree)
    judged = None if evaluation is None else view_evaluation(evaluation, terms)
    technical += [] if judged is None else judged.notes
    return {
        "fit": fit,
        "judged": judged,
        "achievements": achievements(fit),
        "faults": faults(fit),
        "cautions": cautions(fit),
        "picture": tree_chart(tree),
        "grades": None if tree.grading is None else _grades(fit, terms),
        "record": record(tree),
        "methods": methods(fit),
        "technical": list(filter(None, technical)),
        "script": script,
        "script_hash": base64.b64encode(hashlib.sha256(script.encode()).digest()).decode(),
    }


def _grades(fit: Fit, terms: dict[str, str]) -> PageTable:
    """The table by grade, with its columns named in words."""
    grid = grades_grid(Grades(fit))
    names = {name: name.replace("heldout_", "held-out ").capitalize() for name in grid.header}
    return grid.in_terms(names).in_terms(terms)


def _along_the_path(fit: Fit, detail: Detail, terms: dict[str, str]) -> dict[str, Any]:
    """The parts that follow the slider."""
    stops = Stops(fit, detail.stops, detail.drawn, terms.get("Rows", "Rows").lower().removesuffix("s"))
    diagram = stops.diagram
    subtrees = [] if fit.tree.rules is None else stops.subtrees()
    checks = [check_grid(tree, stop == stops.home) for stop, tree in enumerate(subtrees)]
    checks = checks if fit.tree.classes else [grid.in_terms(terms) for grid in checks]
    leaves = leaf_grid(diagram, fit.tree, _numbers_in_chosen(fit, diagram.tree)).in_terms(terms) if subtrees else None
    reach = ((stops.below > 0) * np.abs([card.deviation or 0 for card in diagram.cards])).max(axis=1)
    rows = np.array([stops.tabled.index(step) for step in stops.steps])
    # The middle row of the pruning table's window, which keeps its height at the ends.
    centres = np.maximum(np.minimum(rows, len(stops.tabled) - 1 - NEIGHBOURS), NEIGHBOURS)
    return {
        "stops": stops,
        "diagram": diagram,
        "home": stops.at([stops.home]),
        "away": stops.where(np.arange(len(stops)) != stops.home),
        "sizes": [count_leaves(size) for size in stops.sizes],
        "stretches": [significant(stretch, 4) for stretch in 1 / np.where(reach > 0, reach, 1)],
        "thinned": _thinned(stops),
        "folds": fold_lines(stops, detail.opened),
        "path": path_grid(fit, stops.tabled),
        "path_rows": rows.tolist(),
        "nearby": [stops.where(np.abs(centres - row) <= NEIGHBOURS) for row in range(len(stops.tabled))],
        "path_chart": path_chart(stops),
        "leaves": leaves,
        "panels": {"check": checks, "importance": [*map(importance_grid, subtrees)]},
        **_curves(stops),
    }


def _curves(stops: Stops) -> dict[str, Any]:
    """A small survival chart for each node that is ever an end of the drawing."""
    diagram = stops.diagram
    if diagram.tree.lifetables is None:
        return {"curves": {}}
    scale = CurveScale(cut_at(diagram.tree, 0).require_lifetables())
    curves = {}
    for node in np.flatnonzero(stops.below.any(axis=0)).tolist():
        layer, leaf = diagram.as_leaves[node]
        curves[node] = scale.curve(layer.require_lifetables(), leaf)
    return {"curves": curves, "scale": scale, "time_name": plain(diagram.tree.require_sums()[0].task.columns[-1])}


def _thinned(stops: Stops) -> str:
    shown = sum(step is not None for step in stops.steps)
    total = len(stops.fit.path)
    if shown == total:
        return ""
    if stops.fit.tree.cut is not None:
        return "The cut belongs to this tree alone, so no other is drawn. The path's losses are those without a cut."
    tabled = sum(step is not None for step in stops.tabled)
    return (
        f"To keep this file small, the slider holds {shown} of the {whole(total)} subtrees, and the pruning table "
        f"{tabled}. The model file has them all."
    )


def _numbers_in_chosen(fit: Fit, drawn: Tree) -> Ints:
    """Each drawn node's number in the fit's tree, or -1."""
    maximal = fit.path.maximal
    numbers = np.full(maximal.n_nodes, -1)
    numbers[fit.tree.places_in(maximal)] = np.arange(fit.tree.n_nodes)
    return numbers[drawn.places_in(maximal)]
