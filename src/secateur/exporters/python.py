"""A tree as the source of a Python function that needs only the standard library."""

import builtins
import inspect
import keyword
import math

from secateur.data import cells
from secateur.data.schema import LEVEL_KINDS, TIME_KINDS, Column, Label
from secateur.errors import InputError
from secateur.exporters.predicates import Formula, Language
from secateur.exporters.source import by_rank, deciding_questions, is_long_order, node_values, shallower_sides, tree_of
from secateur.fitted import Fit
from secateur.measure.tree import Tree
from secateur.present.conditions import describe

HEADER = '''"""A decision tree, exported by Secateur.

The tree is at the end. Before it comes the code with which Secateur itself reads a cell.
"""'''
READ_ROW = '''def read_row(row):
    """Each value as the tree tests it. A missing number or time is NaN, and a missing label is None."""
    values = {}
    for name, read in READERS.items():
        try:
            values[name] = read(row[name])
        except CellError as error:
            error.add_note(f"It is in column {name!r}. Write it as it was in training, or leave it empty.")
            raise
    return values'''
READ_LABEL = '''def read_label(value, matcher, as_rank=False):
    """The level that a cell stands for, or its place in their order. An unseen level has no place."""
    place = matcher.find(value)
    if place == UNSEEN and isinstance(value, str) != matcher.are_text:
        words = matcher.levels if matcher.are_text else [value]
        if words and all(as_number(word) is None for word in words):
            raise CellError(value, f"is unlike the labels that the tree was grown on, such as {matcher.levels[0]!r}")
    if as_rank:
        return math.nan if place in (None, UNSEEN) else place
    return matcher.read(value)'''


class _Python(Language):
    """A missing number or time is NaN, which fails every comparison, and a missing label is None."""

    and_word, or_word, never = "and", "or", Formula("False")

    def is_missing(self, column: Column) -> Formula:
        value = f"x[{column.name!r}]"
        return Formula(f"{value} is None" if column.kind in LEVEL_KINDS else f"math.isnan({value})")

    def is_present(self, column: Column) -> Formula:
        value = f"x[{column.name!r}]"
        return Formula(f"{value} is not None" if column.kind in LEVEL_KINDS else f"not math.isnan({value})")

    def compare(self, column: Column, threshold: float, below: bool) -> Formula:
        return Formula(f"x[{column.name!r}] {'<' if below else '>='} {_constant(threshold)}")

    def among(self, column: Column, levels: tuple[Label, ...], inside: bool) -> Formula:
        listed = ", ".join(map(_constant, levels))
        return Formula(f"x[{column.name!r}] " + (f"in {{{listed}}}" if inside else f"not in {{{listed}, None}}"))


def _constant(value: Label) -> str:
    return repr(value).replace("inf", "math.inf") if value in (math.inf, -math.inf) else repr(value)


def _reader(column: Column) -> str:
    """An expression for the function that reads a column's cells."""
    defaults = cells.Conventions._field_defaults
    given = [f"{name}={value!r}" for name, value in column.conventions._asdict().items() if value != defaults[name]]
    conventions = f"Conventions({', '.join(given)})"
    if column.kind in TIME_KINDS:
        return f"partial(read_time, conventions={conventions}, kind={column.kind!r}, utc={column.utc})"
    if column.kind == "number":
        return f"partial(read_number, conventions={conventions})"
    matcher = f"LabelMatcher([{', '.join(map(_constant, column.levels))}], {conventions})"
    return f"partial(read_label, matcher={matcher}{', as_rank=True' if is_long_order(column) else ''})"


def _reading_code(columns: list[Column]) -> str:
    """The matcher's source without its docstring, and what applies it to a row."""
    source = inspect.getsource(cells)
    imports, matcher = source.split('"""', 2)[2].strip().split("\n\n", 1)
    readers = [f"    {column.name!r}: {_reader(column)}," for column in columns]
    parts = [f"{imports}\nfrom functools import partial\n\n{matcher}", "# The tree"]
    if any(column.kind in LEVEL_KINDS for column in columns):
        parts.append(READ_LABEL)
    return "\n\n\n".join([*parts, "\n".join(["READERS = {", *readers, "}"]), READ_ROW])


def _check_name(name: str) -> None:
    """Refuse a name for the function that is not one, or that the rest of the module relies on."""
    taken = {*vars(cells), *vars(builtins), "read_row", "read_label", "READERS", "partial"}
    if not str(name).isidentifier() or keyword.iskeyword(name) or name in taken:
        raise InputError(f'The function cannot be named {name!r}. Give a name such as "predict".')


def to_python(
    tree: Tree | Fit, output: str = "prediction", *, label: Label | None = None, name: str = "predict"
) -> str:
    """The source of a module whose function `name` takes one row, as a mapping from column names to values.

    The module needs only the standard library, and reads cells, as text or typed, as `predict` does.

    Args:
        tree: A `Tree`, or a `Fit` for its chosen tree.
        output: What to give for a row: "prediction", "leaf" (as `tree.apply`), "grade" or "probability".
        label: The class whose probability is given. By default it is the positive one.
        name: The name of the function.

    >>> import secateur as sc
    >>> fit = sc.fit({"x": [1, 9], "y": [0, 1]}, sc.Classification("y"), growth=sc.Growth(2, 1), select=None)
    >>> module = {}
    >>> exec(to_python(fit), module)
    >>> module["predict"]({"x": 7})
    1
    """
    tree = tree_of(tree)
    values, language = node_values(tree, output, label), _Python()
    _check_name(name)
    lines = [
        f"{HEADER}\n\n{_reading_code([tree.schema[index] for index in tree.routing.columns])}\n\n",
        f"def {name}(row):",
        f'    """The {output} for one row, given as a mapping from column names to values."""',
        "    x = read_row(row)",
    ]
    sides = shallower_sides(tree)
    waiting = [(0, "    ")]
    while waiting:
        node, indent = waiting.pop()
        if tree.is_leaf[node]:
            lines.append(f"{indent}return {_constant(values[node])}")
            continue
        # Only the shallower branch is indented, so that no tree comes near Python's limit of 100 levels.
        children, questions = (node + 1, int(tree.right[node])), deciding_questions(tree, node)
        side = sides[node]
        remark = f"  # {describe(questions[0], side)}" if questions[0].column.kind in TIME_KINDS else ""
        questions = tuple(by_rank(x) if is_long_order(x.column) else x for x in questions)
        lines.append(f"{indent}if {language.goes(questions, side).text}:{remark}")
        waiting += [(children[1 - side], indent), (children[side], indent + "    ")]
    return "\n".join(lines) + "\n"
