"""Sphinx's settings for the manual. CONTRIBUTING.md has the command that builds it.

The pages are plain Markdown, so that they also read on a git host. What only Sphinx understands is added here as each
page is read: the menu, which follows the index page, and the two reference pages.
"""

import contextlib
import inspect
import io
import re
from pathlib import Path

from sphinx.ext import napoleon

import secateur
import secateur.dask
from secateur.cli.app import COMMANDS, build_app

project = "Secateur"
release = secateur.__version__
extensions = ["myst_parser", "sphinx.ext.autodoc"]

# The source is the whole repository, so that pages can link to the changelog and the examples.
root_doc = "docs/index"
include_patterns = ["docs/*.md", "docs/tutorials/*.md", "CHANGELOG.md", "CONTRIBUTING.md"]
nitpicky = True
myst_heading_anchors = 4

default_role = "code"
smartquotes = False  # readers copy values such as "auto" into their code
autodoc_typehints = "none"
autodoc_member_order = "bysource"
toc_object_entries_show_parents = "hide"

html_theme = "furo"
html_title = "Secateur"
html_show_copyright = False
html_copy_source = False


def menu(index: str) -> str:
    """A hidden table of contents for each section of the index page, with the pages that its table's rows open with."""
    parts = []
    for section in index.split("\n## ")[1:]:
        caption = section.splitlines()[0]
        pages = re.findall(r"^\| \[[^\]]+\]\(([^)#]+)\.md\)", section, re.MULTILINE)
        if pages:
            parts.append("\n".join(["```{toctree}", ":hidden:", f":caption: {caption}", "", *pages, "```"]))
    return "\n\n".join(parts)


def entry(module: object, name: str) -> str:
    """The directive that documents one public name."""
    value = getattr(module, name)
    target = f"{module.__name__}.{name}"
    if not inspect.isclass(value):
        return f".. autofunction:: {target}"
    if issubclass(value, Exception):
        return f".. autoexception:: {target}"
    if hasattr(value, "get_params"):
        # scikit-learn documents the methods that it adds.
        added = ", ".join(member for member in dir(value) if re.fullmatch(r"set_\w+_request", member))
        inherited = ":inherited-members: BaseEstimator, _MetadataRequester, ClassifierMixin"
        return f".. autoclass:: {target}\n   :members:\n   {inherited}\n   :exclude-members: {added}"
    if value.__module__.startswith("secateur.tasks") or value.__module__.endswith(".settings"):
        # Users make these and hand them over. Their methods serve the library.
        return f".. autoclass:: {target}"
    return f".. autoclass:: {target}()\n   :members:"


def library_reference(_: str) -> str:
    """Every public name, under the headings of the library's map."""
    parts = []
    chart = (Path(__file__).parent / "library.md").read_text(encoding="utf-8")
    for job, names in re.findall(r"^\| ([^|`]+) \| (`[^|]+) \|", chart, re.MULTILINE):
        parts.append(f"## {job}")
        for name in re.findall(r"`([\w.]+)`", names):
            module = secateur.dask if name.startswith("dask.") else secateur
            parts.append(f"```{{eval-rst}}\n{entry(module, name.removeprefix('dask.'))}\n```")
    return "\n\n".join(parts)


def command_reference(_: str) -> str:
    """What each command prints for --help."""
    parts = []
    for name in COMMANDS:
        with contextlib.redirect_stdout(io.StringIO()) as printed:
            build_app(name)([name, "--help"])
        parts.append(f"## secateur {name}\n\n```text\n{printed.getvalue()}```")
    return "\n\n".join(parts)


GENERATED = {"docs/index": menu, "docs/reference": library_reference, "docs/reference-command": command_reference}


def add_generated(app: object, page: str, source: list[str]) -> None:
    if page in GENERATED:
        source[0] += f"\n\n{GENERATED[page](source[0])}\n"


def read_google_style(app: object, kind: str, name: str, value: object, options: object, lines: list[str]) -> None:
    """As the napoleon extension does, except that the words before a colon in a property's summary are not its type."""
    lines[:] = napoleon.GoogleDocstring(lines, napoleon.Config(napoleon_use_ivar=True)).lines()


def setup(app) -> None:
    app.connect("autodoc-process-docstring", read_google_style)
    app.connect("source-read", add_generated)
