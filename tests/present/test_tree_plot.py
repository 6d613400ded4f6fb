import itertools
import re

import numpy as np
import pytest
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure

import secateur as sc
from secateur.present.canvas import detached_axes
from secateur.present.diagram import Diagram
from secateur.present.tree_plot import draw_scene, inches_for, tree_scene
from secateur.present.view import OTHER
from tests.present.models import FEATURES, TASKS, fitted, hostile, sized, table, typed


def overlaps(ax):
    """Pairs of labels whose rendered boxes meet, and labels that leave the figure."""
    canvas = FigureCanvasAgg(ax.figure)
    canvas.draw()
    boxes = [(text.get_text(), text.get_window_extent(canvas.get_renderer()).extents) for text in ax.texts]
    width, height = canvas.get_width_height()
    outside = [name for name, (x0, y0, x1, y1) in boxes if min(x0, y0) < 0 or x1 > width or y1 > height]
    pairs = itertools.combinations(boxes, 2)
    return outside + [(m, n) for (m, a), (n, b) in pairs if a[0] < b[2] and b[0] < a[2] and a[1] < b[3] and b[1] < a[3]]


def natural(model, **options):
    scene = tree_scene(model, **options)
    return draw_scene(scene, detached_axes(inches_for(scene)))


def words(model, **options):
    return [words.text for words in tree_scene(model, **options).words]


@pytest.mark.parametrize("task", TASKS)
@pytest.mark.slow
def test_no_labels_overlap_at_forty_leaves(task):
    ax = natural(sized(task, 40))
    assert sum(text.get_text().startswith("node ") for text in ax.texts) == 40
    assert overlaps(ax) == []
    assert min(text.get_fontsize() for text in ax.texts) >= 8


@pytest.mark.parametrize("direction", ["down", "right"])
@pytest.mark.slow
def test_no_labels_overlap_in_either_direction(direction):
    for model in (sized("survival", 15), hostile(), typed(), sized("two", 1)):
        assert overlaps(natural(model, direction=direction)) == []


def test_text_shrinks_with_the_callers_axes_even_after_a_resize():
    figure = Figure((20, 20), dpi=200)
    ax = figure.add_subplot(1, 2, 1)
    assert sc.plot_tree(sized("many", 12), ax) is ax
    figure.set_size_inches(9, 5)
    assert overlaps(ax) == []


def test_the_overlap_check_can_fail():
    ax = natural(sized("two", 3))
    ax.texts[0].set_position(ax.texts[1].get_position())
    assert overlaps(ax)


@pytest.mark.parametrize("most", [2, 7, 48])
def test_a_large_tree_folds_by_depth_and_accounts_for_every_leaf(most):
    tree = fitted("regression").path[0]
    said = words(tree, max_leaves=most)
    folds = [int(match[1]) for text in said if (match := re.fullmatch(r"average of (\d+) leaves", text))]
    single = sum(text.startswith("node ") for text in said)
    assert sum(folds) + single == tree.n_leaves
    assert most / 2 <= len(folds) + single <= most


def test_leaves_are_numbered_and_counted_as_apply_finds_them():
    tree = sized("regression", 6).tree
    scene, reached = tree_scene(tree, direction="right"), tree.apply(table())
    for node in np.unique(reached):
        (height,) = [words.y for words in scene.words if words.text == f"node {node}"]
        row = [words.text for words in scene.words if words.y == height]
        assert f"{(reached == node).sum():,} rows" in row
        assert f"{table().price[reached == node].mean():,.0f}" in row


def test_the_marked_branches_are_those_that_a_row_of_missing_values_takes():
    tree = sized("two", 40).tree
    diagram, node = Diagram(tree), 0
    while diagram.children[node]:
        (node,) = [child for child in diagram.children[node] if diagram.branches[child].takes_missing]
    assert tree.apply({name: [None] for name in FEATURES}).tolist() == [node]


def test_surrogates_are_mentioned():
    fit = sc.fit(table(), TASKS["two"], FEATURES, growth=sc.Growth(missing="surrogates"), select=None, n_jobs=1)
    assert any("surrogate splits route missing values" in text for text in words(fit))


def test_a_typed_tree_keeps_its_names_and_fractions():
    assert {"t", "F", "risk 7/3 (2.33333)"} <= set(words(typed()))


def test_rare_classes_share_a_grey_and_bars_stay_whole():
    x = np.arange(600)
    tree = sc.fit({"x": x, "y": [f"c{value // 50}" for value in x]}, sc.Classification("y"), select=None).tree
    diagram = Diagram(tree)
    assert diagram.swatches[-1] == (OTHER, "5 other classes")
    assert [sum(share for _, share in card.shares) for card in diagram.cards] == pytest.approx([1] * tree.n_nodes)


@pytest.mark.parametrize("options", [{"direction": "up"}, {"max_leaves": 1}])
def test_bad_options_are_refused(options):
    with pytest.raises(sc.InputError):
        sc.plot_tree(typed(), detached_axes(), **options)
