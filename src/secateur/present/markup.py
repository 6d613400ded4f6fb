"""The templates, with every value escaped unless a template says otherwise."""

from functools import cache
from importlib.resources import files
from typing import Any

import jinja2

from secateur.present.diagram import ABOVE, BELOW, MISSING_NOTE
from secateur.present.summary import how_chosen, remarks, title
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
    environment.globals |= {"title": title, "how_chosen": how_chosen, "remarks": remarks}
    environment.filters["shorten"] = shorten
    return environment


def asset(name: str) -> str:
    """A style sheet or a script, to be written into a page."""
    return (files("secateur.present") / "templates" / name).read_text(encoding="utf-8")


def render(template: str, **values: Any) -> str:
    """Fill in a template."""
    return _environment().get_template(template).render(values)
