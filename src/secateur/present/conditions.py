"""A split's conditions in words."""

from secateur.data.cells import Label
from secateur.data.schema import TIME_KINDS, Column
from secateur.formatting import plain
from secateur.kernels.layout import LEFT, RIGHT
from secateur.measure.tree import Tree
from secateur.tree.conditions import Question, split_at

LEVELS_SHOWN = 8


def format_threshold(column: Column, threshold: float, digits: int) -> str:
    """A threshold with enough digits to route every training row as the tree does."""
    if column.kind in TIME_KINDS:
        return str(column.moment(threshold))
    return repr(float(f"{threshold:.{digits}g}")).removesuffix(".0")


def format_levels(column: Column, levels: tuple[Label, ...], most: int | None = LEVELS_SHOWN) -> str:
    """The statement that a column has one of these levels, naming at `most` so many."""
    name, labels = plain(column.name), [plain(level) for level in levels]
    if len(labels) == 1:
        return f"{name} = {labels[0]}"
    labels = [f'"{label}"' if "," in label or not label.strip() else label for label in labels]
    if most is not None and len(labels) > most + 1:
        labels[most:] = [f"and {len(labels) - most:,} more"]
    return f"{name} in {{{', '.join(labels)}}}"


def describe(question: Question, side: int, most: int | None = LEVELS_SHOWN) -> str:
    """What is true of the rows that a question sends to one side."""
    column, name = question.column, plain(question.column.name)
    takes_missing = question.missing == side
    if question.asks_presence or (question.threshold is None and not all(question.levels)):
        return f"{name} is missing" if takes_missing else f"{name} is not missing"
    if question.threshold is None:
        condition = format_levels(column, question.levels[side], most)
    else:
        cut = format_threshold(column, question.threshold, question.digits)
        condition = f"{name} {'<' if question.below == side else '>='} {cut}"
    return f"{condition} or missing" if takes_missing else condition


def conditions(tree: Tree, most: int | None = None) -> list[str]:
    """For each node, what its parent's first question says of its rows; the root's is "root"."""
    described = ["root"] + [""] * (tree.n_nodes - 1)
    for node, right in enumerate(tree.right.tolist()):
        if right >= 0:
            question = split_at(tree.structure, node).questions[0]
            described[node + 1], described[right] = (describe(question, side, most) for side in (LEFT, RIGHT))
    return described
