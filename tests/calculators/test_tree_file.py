import json
from fractions import Fraction
from pathlib import Path

import pytest
import yaml

import secateur as sc
from secateur.data.documents import MAX_BYTES, is_model_file

EXAMPLES = Path(__file__).parents[2] / "examples"
TYPED = (EXAMPLES / "two-branches.yaml").read_text()
AS_JSON = json.dumps(yaml.safe_load(TYPED), indent="\t")


@pytest.fixture
def read(tmp_path):
    def read(content):
        (tmp_path / "tree").write_bytes(content.encode() if isinstance(content, str) else content)
        return sc.read_tree(tmp_path / "tree")

    return read


@pytest.mark.parametrize("text", [TYPED, AS_JSON, f"---\n{TYPED}---\n"], ids=["yaml", "json", "markers"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r"])
def test_each_way_of_saving_gives_the_same_tree(read, text, encoding, ending):
    tree = read(text.replace("\n", ending).encode(encoding))
    assert tree.risk.tolist() == [Fraction(x, 100) for x in (95, 34, 20, 50, 30)]
    assert tree.structure.names == ("root", "A", "below A", "B", "below B")


@pytest.mark.parametrize(
    ("text", "risk"),
    [
        ("risk: 010", 10),
        ("risk: 5/3", Fraction(5, 3)),
        ("risk: 12%", Fraction(3, 25)),
        ("risk: 1e-3", Fraction(1, 1000)),
        ("risk: 0.10000000000000000001", Fraction(10**19 + 1, 10**20)),
        ('{"risk": 0.10000000000000000001}', Fraction(10**19 + 1, 10**20)),
        ("{'risk': .5, children: ~,}", Fraction(1, 2)),
    ],
)
def test_numbers_are_what_was_typed(read, text, risk):
    assert read(text).risk.tolist() == [risk]


def test_words_stay_words(read):
    tree = read("name: 1:30\ncounts: {yes: 1, no: 3, 010: 0, null: 0}\ncosts: {yes: {no: 5}}")
    assert (tree.structure.names, tree.classes, tree.risk[0]) == (("1:30",), ("yes", "no", "010", "null"), 3)
    assert read(json.dumps({"name": "🌳", "risk": 1})).structure.names == ("🌳",)


def test_aliases_and_tight_lists_work(read):
    assert read("risk: 9\nchildren: [&a {risk: 4, children: [1,1,0]}, *a]").n_leaves == 6


@pytest.mark.parametrize("text", ["[[3, 0.12], [2, 0.18], [1, 0.31]]", (EXAMPLES / "nested-trees.json").read_text()])
def test_a_bare_list_gives_crossings(read, text):
    found = read(text)
    assert found.crossings == (Fraction("0.06"), Fraction("0.13"))
    costs = {"0.04": [24, 26, 35], "0.10": [42, 38, 41], "0.15": [57, 48, 46]}
    assert {alpha: [100 * cost for cost in found.costs(alpha)] for alpha in costs} == costs


@pytest.mark.parametrize("opening", ["{risk: 1, children: [1, ", '{"risk": 1, "children": [1, '])
def test_depth_is_read_up_to_the_stated_limit(read, opening):
    assert read(opening * 250 + "1" + "]}" * 250).n_leaves == 251
    with pytest.raises(sc.InputError, match="limit of 250 levels"):
        read(opening * 251 + "1" + "]}" * 251)


DOUBLING = "a0: &a0 [1, 1]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(60))
REFUSED = [
    ("risk: 1:30", "finite number"),
    ("risk: yes", "finite number"),
    ("risk: 0x10", "finite number"),
    ("risk: 0,34", "finite number"),
    ('{"risk": NaN}', "finite number"),
    ("{risk: 0,34}", "decimal point"),
    ("risk: 9\nchildren: [0,1, 0,2]", "line 2: a comma between digits"),
    ("risk: 9\nchildren: [1,200, 300]", "a comma between digits"),
    ("risk: 1\nrisk: 2", "'risk' is given twice"),
    ('{"name": "A", "risk": 1, "risk": 2}', "'risk' is given twice in 'A'"),
    ("risk: 1\nchildren:\n\t- 1\n\t- 2", "line 3 holds a tab"),
    ("risk: 1\nchildren: [1, 2", "brackets"),
    ("risk:\xa01\nchildren: [1, 2]", "no-break spaces"),
    ("```yaml\nrisk: 1\n```", "Markdown fence"),
    ('{\n// the root\n"risk": 1\n}', "comments with #"),
    ("risk: 1\n---\nrisk: 2", "second document"),
    ("risk: !!python/name:os.getcwd ''", "tag"),
    ("? [a, b]\n: 1", "a key is a list"),
    ("&a {risk: 1, children: [*a, 1]}", "inside its own"),
    (DOUBLING, "aliases add more than the limit"),
    ("[" * 600 + "]" * 600, "nested beyond"),
    ("[" * 100_000, "nested beyond"),
    ("a: " + "[" * 100_000, "nested beyond"),
    ("#" * (MAX_BYTES + 1), "limit of 10 MB"),
    ("# nothing", "empty"),
    ("name: né".encode("cp1252"), "Save it as UTF-8"),
    ("- {risk: 1, children: [1, 2]}", "take away the list"),
    ("just words", "mapping"),
    ('{"risk": 1, "name": "\\ud800"}', "name cannot be"),
]


@pytest.mark.parametrize(("content", "message"), REFUSED, ids=[message for _, message in REFUSED])
def test_what_cannot_be_read_is_refused_with_its_cause(read, content, message):
    with pytest.raises(sc.InputError, match=f"(?s)Cannot read .*tree: .*{message}"):
        read(content)


def test_a_model_or_a_missing_file_is_named_as_such(tmp_path):
    model = tmp_path / "model.json"
    with pytest.raises(sc.InputError, match="Check the file's path"):
        sc.read_tree(model)
    sc.save(sc.Tree.from_dict({"risk": 9999, "children": [1] * 2000}), model)
    with pytest.raises(sc.InputError, match="saved model"):
        sc.read_tree(model)
    model.write_text(json.dumps(json.loads(model.read_text()), sort_keys=True, indent=1))
    assert is_model_file(model)
