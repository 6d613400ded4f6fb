"""Every public name describes each of its parameters, and has a place in the reference."""

import inspect
import re
from pathlib import Path

import pytest
from docstring_parser import google

import secateur as sc
import secateur.dask
from secateur.tasks.base import Task

NAMES = {name: getattr(sc, name) for name in sc.__all__ if name != "dask"}
NAMES |= {f"dask.{name}": getattr(secateur.dask, name) for name in secateur.dask.__all__}


def methods():
    for name, owner in NAMES.items():
        # A task's methods serve the library, and are not in the reference.
        if inspect.isclass(owner) and not issubclass(owner, Task):
            for member, value in inspect.getmembers(owner, callable):
                if not member.startswith("_") and getattr(value, "__module__", "").startswith("secateur"):
                    yield f"{name}.{member}", value


PUBLIC = NAMES | dict(methods())


@pytest.mark.parametrize("name", PUBLIC)
def test_the_docstring_describes_exactly_the_parameters(name):
    value = PUBLIC[name]
    assert value.__doc__
    is_error = inspect.isclass(value) and issubclass(value, Exception)
    taken = [] if is_error else [x for x in inspect.signature(value).parameters if x != "self" and x[0] != "_"]
    described = [x.arg_name.lstrip("*") for x in google.parse(value.__doc__).params if x.description]
    assert sorted(described) == sorted(taken)


def test_the_table_that_the_reference_follows_has_each_public_name_once():
    page = (Path(__file__).parents[2] / "docs/library.md").read_text(encoding="utf-8")
    rows = "".join(line for line in page.splitlines() if line.startswith("|"))
    assert sorted(re.findall(r"`([\w.]+)`", rows)) == sorted(NAMES)
