import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest

import secateur as sc
from secateur.formatting import plain
from secateur.tree.structure import Structure
from tests.exporters.trees import AWKWARD, grow, random_case

SVG = "{http://www.w3.org/2000/svg}"


def drawn(tree):
    """The lines of text that Graphviz draws for each node and edge."""
    if not shutil.which("dot"):
        pytest.skip("Graphviz is not installed")
    picture = subprocess.run(["dot", "-Tsvg"], input=sc.to_dot(tree).encode(), capture_output=True, check=True).stdout
    groups = [group for group in ElementTree.fromstring(picture).iter(f"{SVG}g") if group.get("class") != "graph"]
    return {group.findtext(f"{SVG}title"): [text.text for text in group.iter(f"{SVG}text")] for group in groups}


def test_edges_state_the_conditions_and_the_missing_side():
    texts = drawn(grow({"x": [1, 2, 8, 9, np.nan], "y": [0, 0, 1, 1, 0]}, sc.Classification("y")))
    assert (texts["0->1"], texts["0->2"]) == (["x <= 4 or missing"], ["x >= 5"])
    assert texts["2"] == ["y = 1", "2 rows, 100.0% with y = 1"]


@pytest.mark.parametrize("name", [*AWKWARD[:7], "two\nlines", "&amp; \\N <b>"])
def test_names_and_labels_stay_text(name):
    texts = drawn(grow({name: [0, 0, 1], "y": ["other", "other", name]}, sc.Classification("y")))
    assert texts["0->2"] == [f"{plain(name)} >= 1"]
    assert texts["2"][0] == plain(name)


def test_every_node_is_drawn_with_its_surrogates():
    tree, _ = random_case("survival", "surrogates")
    texts = drawn(tree)
    assert len(texts) == 2 * tree.n_nodes - 1
    surrogates = sum(line.startswith("surrogate") for lines in texts.values() for line in lines)
    assert surrogates == len(tree.rules.node) - (tree.n_leaves - 1) > 0


def test_a_tree_without_splits():
    tree = sc.Tree(Structure(np.array([-1, 0, 0], np.int32), names=("top", "a", "b")), np.array([9.0, 1.0, 3.0]))
    assert drawn(tree)["2"] == ["b", "risk 3"]
