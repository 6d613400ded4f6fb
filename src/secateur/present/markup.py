"""The templates, with every value escaped unless a template says otherwise."""

from functools import cache
from typing import Any

import jinja2

from secateur.formatting import count_leaves, whole
from secateur.present.certificate import method_note
from secateur.present.diagram import MISSING_NOTE
from secateur.present.summary import how_chosen, remarks, title
from secateur.present.view import ABOVE, BELOW
from secateur.present.wording import role, shorten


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
    environment.filters |= {"shorten": shorten, "whole": whole, "count_leaves": count_leaves}
    return environment


def render(template: str, **values: Any) -> str:
    """Fill in a template."""
    return _environment().get_template(template).render(values)
