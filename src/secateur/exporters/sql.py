"""A tree as one SQL expression."""

import re
from collections.abc import Iterator, Mapping

from secateur.data.schema import Label
from secateur.errors import InputError, option, suggestion
from secateur.exporters.dialects import dialect_name
from secateur.exporters.predicates import Formula
from secateur.exporters.source import by_rank, deciding_questions, is_long_order, node_values, shallower_sides, tree_of
from secateur.exporters.sql_language import Sql
from secateur.exporters.sql_readings import Readings
from secateur.fitted import Fit
from secateur.formatting import count, format_number
from secateur.measure.tree import Tree
from secateur.tree.conditions import Question

MAX_CHARACTERS = 200_000_000
TSQL_MAX_TERMS = 65_535  # names and constants in one expression; past it SQL Server gives error 8632
_TSQL_TERM = re.compile(r"'(?:[^']|'')*'|\[(?:[^\]]|\]\])*\]|\b\d[\d.]*(?:e[-+]?\d+)?")
Splits = dict[int, tuple[Question, ...]]


def to_sql(
    tree: Tree | Fit,
    dialect: str = "sqlite",
    output: str = "prediction",
    *,
    label: Label | None = None,
    rename: Mapping[str, str] | None = None,
) -> str:
    """One SQL expression that gives each row of a table what the tree gives it.

    Args:
        tree: A `Tree`, or a `Fit` for its chosen tree.
        dialect: "sqlite", "duckdb", "postgres", "mysql", "tsql", "snowflake", "bigquery" or "spark".
        output: What to give for a row: "prediction", "leaf" (as `tree.apply`), "grade" or "probability".
        label: The class whose probability is given. By default it is the positive one.
        rename: Maps a column to its name in the database.

    >>> import secateur as sc
    >>> fit = sc.fit({"x": [1, 9], "y": [0, 1]}, sc.Classification("y"), growth=sc.Growth(2, 1), select=None)
    >>> print(to_sql(fit, "mysql"))
    CASE
      WHEN `x` < 5.0e0 OR `x` IS NULL THEN 0
      ELSE 1
    END
    """
    tree = tree_of(tree)
    rename = rename or {}
    values = node_values(tree, output, label)
    known = [column.name for column in tree.schema]
    for name in rename:
        if name not in known:
            raise InputError(f"{option('rename')} names {name!r}, which the tree lacks. {suggestion(name, known)}")
    language = Sql(dialect_name(dialect), {name: str(rename.get(name, name)) for name in tree.features})
    splits = {node: deciding_questions(tree, node) for node in range(tree.n_nodes) if not tree.is_leaf[node]}
    readings = Readings(language)
    splits = _read_columns(readings, splits)
    lines, size = [], 0
    for line in _Cases(tree, language, splits, values).lines(readings.refusals):
        lines.append(line)
        size += len(line)
        if size > MAX_CHARACTERS:
            _refuse_size(f"the limit of {count(MAX_CHARACTERS, 'character')}")
    text = readings.around("\n".join(lines))
    if language.name == "tsql" and len(_TSQL_TERM.findall(text)) > TSQL_MAX_TERMS:
        _refuse_size(f"SQL Server's limit of {format_number(TSQL_MAX_TERMS)} names and constants in one expression")
    return text


def _refuse_size(limit: str) -> None:
    raise InputError(f"This tree's SQL would pass {limit}. Prune the tree, or export it as Python or ONNX.")


def _read_columns(readings: Readings, splits: Splits) -> Splits:
    """Add each column's reading. An ordered column of many levels is read as a rank, so no node lists its levels."""
    asked: dict[str, list[Question]] = {}
    for split in splits.values():
        for question in split:
            asked.setdefault(question.column.name, []).append(question)
    ranked = set()
    for name, questions in asked.items():
        column = questions[0].column
        readings.add(column)
        if is_long_order(column) and readings.sql.dialect.binding:
            readings.add_rank(column, {len(question.levels[question.below]) for question in questions})
            ranked.add(name)
    return {node: tuple(by_rank(x) if x.column.name in ranked else x for x in split) for node, split in splits.items()}


class _Cases:
    """Each node is an arm of a CASE. One child is the arm's result, and the arms that follow are the other child."""

    def __init__(self, tree: Tree, language: Sql, splits: Splits, values: list[Label]) -> None:
        self.tree = tree
        self.language = language
        self.splits = splits
        self.values = values
        self.sides = shallower_sides(tree)

    def lines(self, first_arms: list[str]) -> Iterator[str]:
        if 0 in self.splits:
            yield "CASE"
            yield from (f"  {arm}" for arm in first_arms)
            yield from self._arms(0, 1, ())
            yield "END"
        else:
            yield self._value(0)

    def _value(self, leaf: int) -> str:
        return self.language.value(self.values[leaf])

    def _arms(self, node: int, depth: int, turns: tuple[Formula, ...]) -> Iterator[str]:
        """The arms for a branch. Where no further CASE may be nested, they repeat the `turns` that lead to it."""
        indent = "  " * depth
        while node in self.splits:
            side = self.sides[node]
            children = (node + 1, int(self.tree.right[node]))
            taken = (*turns, self.language.goes(self.splits[node], side))
            start = f"{indent}WHEN {self.language.all_of(*taken).text} THEN"
            if children[side] not in self.splits:
                yield f"{start} {self._value(children[side])}"
            elif depth < self.language.dialect.deepest_case:
                yield f"{start} CASE"
                yield from self._arms(children[side], depth + 1, ())
                yield f"{indent}END"
            else:
                yield from self._arms(children[side], depth, taken)
            node = children[1 - side]
        start = f"WHEN {self.language.all_of(*turns).text} THEN" if turns else "ELSE"
        yield f"{indent}{start} {self._value(node)}"
