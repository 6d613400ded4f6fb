"""Headings, paragraphs and tables that render as text, Markdown, LaTeX or HTML. Standard library only.

A string is always literal text and is escaped in every format. Only `Math` carries markup.
"""

import html
import re
import textwrap
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from fractions import Fraction

from secateur.calculators import latex
from secateur.data.exact import format_exact, format_operand
from secateur.errors import check_choice

FORMATS = ("text", "markdown", "latex", "latex-document", "html")
TEXT_WIDTH = 100

_LATEX_WORDS = {
    "alpha": r"\alpha",
    "eps": r"\varepsilon",
    "*": r"\times",
    ">=": r"\ge",
    "<=": r"\le",
    "log2": r"\log_2",
    "ln": r"\ln",
}
_MARKDOWN_SIGNS = re.compile(r"[\\`*_\[\]<>|&$~#]")
_MARKDOWN_LIST_MARKER = re.compile(r"^(\d+(?=[.)](?: |$))|(?=[-+](?:[ -]|$)))")


@dataclass(frozen=True)
class Math:
    """A formula in plain text and in LaTeX's math mode. Never build one from users' text."""

    text: str
    latex: str


def formula(template: str, *values: Fraction | float) -> Math:
    """A formula with a number for each `{}`; the words alpha, eps, log2 and ln, `*`, `>=` and `<=` become symbols.

    >>> formula("alpha = {}", Fraction(5, 3)).text
    'alpha = 5/3'
    """
    typeset = re.sub(r"alpha|eps|log2|ln|\*|[<>]=", lambda word: _LATEX_WORDS[word[0]], template)
    return Math(
        template.format(*(format_operand(value) for value in values)),
        typeset.format(*(format_operand(value, latex=True) for value in values)),
    )


Piece = str | Math | Fraction | float
Line = Piece | tuple[Piece, ...]


def _render_piece(piece: Piece, format: str) -> str:
    if format == "latex" and not isinstance(piece, str):
        return f"${piece.latex if isinstance(piece, Math) else format_exact(piece, latex=True)}$"
    text = piece if isinstance(piece, str) else piece.text if isinstance(piece, Math) else format_exact(piece)
    # A line break would end a table row, and other control characters would steer the terminal.
    text = re.sub(r"[\x00-\x1f\x7f-\x9f\u2028\u2029]", lambda sign: repr(sign[0])[1:-1], text)
    if format == "markdown":
        return _MARKDOWN_SIGNS.sub(r"\\\g<0>", text)
    if format == "latex":
        return latex.escape(text)
    return html.escape(text) if format == "html" else text


def _render_line(line: Line, format: str) -> str:
    return "".join(_render_piece(piece, format) for piece in (line if isinstance(line, tuple) else (line,)))


def _width(text: str) -> int:
    return sum((unicodedata.east_asian_width(c) in "WF") + (not unicodedata.combining(c)) for c in text)


@dataclass(frozen=True)
class Heading:
    """A title (level 1) or a section's heading (level 2)."""

    line: Line
    level: int = 2

    def render(self, format: str) -> str:
        """This heading in one of `FORMATS`."""
        text = _render_line(self.line, format)
        if format == "markdown":
            return f"{'#' * (self.level + 1)} {text}"
        if format == "latex":
            return rf"\{'sub' * self.level}section*{{\raggedright {text}}}"
        if format == "html":
            return f"<h{self.level + 2}>{text}</h{self.level + 2}>"
        return f"{text}\n{('=' if self.level == 1 else '-') * _width(text)}"


class Paragraph:
    """Text, formulas and numbers that run on, with nothing put between them."""

    def __init__(self, *pieces: Piece) -> None:
        self.pieces = pieces

    def render(self, format: str) -> str:
        """This paragraph in one of `FORMATS`."""
        text = _render_line(self.pieces, format)
        if format == "markdown":
            return _MARKDOWN_LIST_MARKER.sub(r"\1\\", text.lstrip())
        if format == "text":
            return textwrap.fill(text, TEXT_WIDTH, break_long_words=False, break_on_hyphens=False)
        # A formula can break in few places, so a justified line would run into the margin.
        return f"<p>{text}</p>" if format == "html" else rf"{{\raggedright {text}\par}}"


@dataclass(frozen=True)
class Tabular:
    """A header and rows of the same length."""

    header: Sequence[Line]
    rows: Sequence[Sequence[Line]]

    def render(self, format: str) -> str:
        """This table in one of `FORMATS`."""
        header, *rows = ([_render_line(cell, format) for cell in row] for row in (self.header, *self.rows))
        if format == "markdown":
            return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))
        if format == "latex":
            return latex.table([header, *rows])
        if format == "html":
            body = [f"<tr><td>{'</td><td>'.join(row)}</td></tr>" for row in rows]
            return "\n".join(["<table>", f"<tr><th>{'</th><th>'.join(header)}</th></tr>", *body, "</table>"])
        widths = [max(map(_width, column)) for column in zip(header, *rows, strict=True)]
        return "\n".join(
            "  ".join(cell + " " * (width - _width(cell)) for cell, width in zip(row, widths, strict=True)).rstrip()
            for row in (header, ["-" * width for width in widths], *rows)
        )


Block = Heading | Paragraph | Tabular


class Document(ABC):
    """A result that shows its working. A subclass supplies `blocks` and `to_dict`."""

    @abstractmethod
    def blocks(self) -> Iterable[Block]:
        """The working, in reading order."""

    @abstractmethod
    def to_dict(self) -> dict[str, object]:
        """The result as values that JSON can hold."""

    def render(self, format: str = "text") -> str:
        """The working as text.

        Args:
            format: "text", "markdown", "latex", "latex-document" or "html".
        """
        check_choice("format", format, FORMATS)
        markup = format.removesuffix("-document")
        body = "\n\n".join(block.render(markup) for block in self.blocks())
        return latex.finish(body, whole=format != markup) if markup == "latex" else body

    def to_markdown(self) -> str:
        """The working as Markdown with pipe tables."""
        return self.render("markdown")

    def to_latex(self, document: bool = False) -> str:
        """The working as LaTeX for pdflatex.

        Args:
            document: Give a whole document, in place of a fragment that needs no package.
        """
        return self.render("latex-document" if document else "latex")

    def __str__(self) -> str:
        return self.render()

    def _repr_html_(self) -> str:
        return self.render("html")
