"""Grades in words and tables."""

import textwrap

from secateur.formatting import (
    count,
    count_leaves,
    format_evenly,
    format_number,
    format_share,
    name_class,
    plain,
    whole,
)
from secateur.measure.tree import Tree
from secateur.present.markup import render
from secateur.present.tables import NO_FIGURE, PageTable
from secateur.scoring.grades import Grades
from secateur.scoring.models import scale_of

FIGURES = ("fitted", "lowest", "highest", "heldout_observed")


def quantity(tree: Tree, positive: int | None) -> str:
    """What the figure that ranks the leaves is called."""
    outcome = tree.require_sums()[0]
    if positive is None:
        return outcome.wording.quantity
    return f"probability of {name_class(outcome.task.columns[0], tree.classes, positive)}"


def grades_grid(grades: Grades) -> PageTable:
    """The table by grade, with what the pooling cost."""
    tree = grades.tree
    table = grades.table
    scale = scale_of(tree)
    typical = [value for value in table["fitted"] if value] or [1.0]
    columns = [list(map(plain, grades.names))]
    for name, values in table.drop(columns="grade").items():
        if name in FIGURES:
            cells = format_evenly(values, typical)
        elif (values % 1 == 0).all():
            cells = list(map(whole, values))
        else:
            cells = format_evenly(values, values)
        columns.append([NO_FIGURE if empty else cell for cell, empty in zip(cells, values.isna(), strict=True)])
    said = [
        f"The grades keep {format_share(grades.kept)} of the tree’s gain over its root on the training rows: "
        f"pooling costs {format_number(grades.cost)} in {scale.loss}."
    ]
    if tree.heldout is None:
        said.append("The model keeps no held-out rows, so check the grades on new ones.")
    elif (lacking := int(tree.heldout.rows[0] - table["heldout_rows"].sum())) > 0:
        said.append(f"The held-out figures leave out {count(lacking, 'row')}, in leaves whose figures are withheld.")
    title = f"{count(len(table), 'grade')} from {count_leaves(tree.n_leaves)}, by {quantity(tree, scale.positive)}"
    return PageTable(title, list(table.columns), [list(row) for row in zip(*columns, strict=True)], " ".join(said))


def grades_text(grades: Grades) -> str:
    """The grades as text."""
    grid = grades_grid(grades)
    rows = [grid.header, *grid.rows]
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    lines = ["  ".join([name.ljust(widths[0]), *map(str.rjust, figures, widths[1:])]) for name, *figures in rows]
    return "\n\n".join([grid.title, "\n".join(lines), textwrap.fill(grid.caption, 100)])


def grades_html(grades: Grades) -> str:
    """The grades in a notebook."""
    return render("notebook.html", grid=grades_grid(grades), current=None)
