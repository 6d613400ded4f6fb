"""The templates, with every value escaped unless a template says otherwise."""

from functools import cache
from typing import Any

import jinja2

from secateur.formatting import count_leaves, whole
from secateur.present.certificate import method_note
from secateur.present.diagram import MISSING_NOTE
from secateur.present.summary import how_chosen, remarks, title
from secateur.present.tables import PageTable
from secateur.present.view import ABOVE, BELOW
from secateur.present.wording import role, shorten

WIDTHS = (20, 24, 28, 32, 37, 43, 50, 58, 67, 78, 92, 200)  # in ems; the style sheet has a rule for each


def width_class(grid: PageTable, extra: float = 0) -> int:
    """The width below which a table's rows are set as blocks, or 0 if it fits any screen with `extra` ems."""
    needed = grid.least_width + extra
    return 0 if needed <= WIDTHS[0] else next((width for width in WIDTHS if width >= needed), WIDTHS[-1])


@cache
def _environment() -> jinja2.Environment:
    environment = jinja2.Environment(
        loader=jinja2.PackageLoader("secateur.present"),
        autoescape=True,
        undefined=jinja2.StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    environment.globals |= {"ABOVE": ABOVE, "BELOW": BELOW, "MISSING_NOTE": MISSING_NOTE, "role": role}
    environment.globals |= {"title": title, "how_chosen": how_chosen, "remarks": remarks, "method_note": method_note}
    environment.globals |= {"WIDTHS": WIDTHS, "width_class": width_class}
    environment.filters |= {"shorten": shorten, "whole": whole, "count_leaves": count_leaves}
    return environment


def render(template: str, **values: Any) -> str:
    """Fill in a template."""
    return _environment().get_template(template).render(values)
