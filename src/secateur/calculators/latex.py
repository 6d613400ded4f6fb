"""Text and tables that pdflatex sets with no package, within the width of a page. Standard library only."""

import math
import re
import unicodedata
from collections.abc import Iterator, Sequence

# Sizes are in ems. LaTeX's default article is 34.5 wide at 10 points, and 33 at 12.
PAGE_WIDTH = 33.0
SMALL_PAGE_WIDTH = 39.0  # in the ems of footnotes
COLUMN_GAP = 1.4
NARROWEST_WRAP = 8
MOST_LINES = 24  # in one tabular, which cannot run over a page

_GREEK = (
    "αalpha βbeta γgamma δdelta εvarepsilon ϵepsilon ζzeta ηeta θtheta ιiota κkappa λlambda μmu µmu νnu ξxi πpi ρrho "
    "σsigma ςvarsigma τtau υupsilon φvarphi ϕphi χchi ψpsi ωomega ΓGamma ΔDelta ΘTheta ΛLambda ΞXi ΠPi ΣSigma "
    "ΥUpsilon ΦPhi ΨPsi ΩOmega"
)
_SIGNS = (
    "≥ge ≤le ≠ne ≈approx ±pm ×times ÷div ·cdot ∞infty ∈in ∉notin →rightarrow ←leftarrow ⇒Rightarrow ∧wedge ∨vee "
    "¬neg ∩cap ∪cup ⊂subset ⊆subseteq √surd ∑Sigma ∅emptyset ′prime"
)
_LETTERS = "ßss æae ÆAE œoe ŒOE øo ØO łl ŁL ıi £pounds €texteuro ¥textyen §S °textdegree …dots –textendash —textemdash"
_ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030a\u030b\u030c\u0327", "`'^~=u.\"rHvc", strict=True)
)
_ESCAPES = (
    {sign: "\\" + sign for sign in "#$%&_{}"}
    # Braces keep a bracket or star at the start of a row from being read as an argument of the row break.
    | {sign: "{" + sign + "}" for sign in "[]*`"}
    | {word[0]: f"$\\{word[1:]}$" for word in f"{_GREEK} {_SIGNS}".split()}
    | {word[0]: f"\\{word[1:]}{{}}" for word in _LETTERS.split()}
    | dict(zip("ΑΒΕΖΗΙΚΜΝΟΡΤΧο", "ABEZHIKMNOPTXo", strict=True))
    | {sign: f"$_{digit}$" for digit, sign in enumerate("₀₁₂₃₄₅₆₇₈₉")}
    | {sign: f"$^{digit}$" for digit, sign in enumerate("⁰¹²³⁴⁵⁶⁷⁸⁹")}
    | {"−": "$-$", "“": "{``}", "”": "{''}", "‘": "{`}", "’": "{'}", "\N{NO-BREAK SPACE}": "~"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)
_OTHER = r"\unicodechar"
_DEFINE_OTHER = (
    "% pdflatex has no font for some of these characters, so each is shown by its Unicode number.\n"
    "% With an engine and a font that have them, change [U+#2] to #1.\n"
    rf"\providecommand{{{_OTHER}}}[2]{{[U+#2]}}"
)
_PREAMBLE = r"""\documentclass{article}
\usepackage[T1]{fontenc}
\usepackage{lmodern}
\usepackage[a4paper, margin=25mm]{geometry}
\setlength{\parindent}{0pt}
\setlength{\parskip}{1ex}
\raggedright
"""
_WIDTHS = dict.fromkeys("MWmw%@=+<>-&#", 1.0) | dict.fromkeys(" .,:()ijlftr", 0.37)
_BREAK = r"\allowbreak{}"
_LONG_WORD = re.compile(r"(\S{16,})")


def _escape_character(character: str) -> str:
    if character in _ESCAPES or character.isascii():
        return _ESCAPES.get(character, character)
    letter, *marks = list(unicodedata.normalize("NFD", character))
    if letter.isascii() and letter.isalpha() and len(marks) == 1 and marks[0] in _ACCENTS:
        return f"\\{_ACCENTS[marks[0]]}{{{letter}}}"
    return f"{_OTHER}{{{character}}}{{{ord(character):04X}}}{_BREAK}"


def escape(text: str) -> str:
    r"""Text as LaTeX that prints it, whatever it holds.

    >>> print(escape("α ≥ 5%"))
    $\alpha$ $\ge$ 5\%
    """
    written = []
    for place, part in enumerate(_LONG_WORD.split(unicodedata.normalize("NFC", text))):
        characters = list(map(_escape_character, part))
        # A long word would not wrap, so it may break after every sixth character.
        step = 6 if place % 2 else len(characters) + 1
        written.append(_BREAK.join("".join(characters[at : at + step]) for at in range(0, len(characters), step)))
    # These pairs would be joined into a dash or a quotation mark.
    return re.sub(r"([-,])(?=\1)", r"\1{}", "".join(written))


def finish(body: str, whole: bool) -> str:
    """The working with any definition that it needs, as a fragment or as a `whole` document."""
    if _OTHER + "{" in body:
        body = f"{_DEFINE_OTHER}\n\n{body}"
    return f"{_PREAMBLE}\\begin{{document}}\n\n{body}\n\n\\end{{document}}" if whole else body


def _width(latex: str) -> float:
    """About how wide some LaTeX is set, erring on the wide side."""
    shown = re.sub(r"\\unicodechar\{.\}\{(\w+)\}", r"[U+\1]", latex.replace(_BREAK, ""))
    shown = re.sub(r"\\frac\{(\d+)\}\{(\d+)\}", lambda parts: max(parts[1], parts[2], key=len), shown)
    shown = re.sub(r"[${}]", "", re.sub(r"\\[A-Za-z]+", "M", shown).replace("\\", ""))
    return sum(_WIDTHS.get(character, 0.78 if character.isupper() else 0.52) for character in shown)


def _unbreakable(latex: str) -> float:
    """The width of the widest part of a cell that must stay on one line."""
    return max(map(_width, re.split(r"(?<!\\) |\\allowbreak", latex)))


def _share_out(natural: list[float], least: list[float]) -> list[float]:
    """Column widths: the widest columns are narrowed until the table fits, or until they can be no narrower."""
    for limit in range(int(SMALL_PAGE_WIDTH), NARROWEST_WRAP - 1, -1):
        widths = [min(wanted, max(limit, needed)) for wanted, needed in zip(natural, least, strict=True)]
        if sum(widths) + COLUMN_GAP * len(widths) <= SMALL_PAGE_WIDTH:
            break
    return widths


def _runs(sizes: Sequence[float], room: float) -> Iterator[range]:
    """Runs of places from 1, each of which fits in the room along with place 0."""
    start = 1
    for end in range(2, len(sizes)):
        if sizes[0] + sum(sizes[start : end + 1]) > room:
            yield range(start, end)
            start = end
    yield range(start, len(sizes))


def table(rows: Sequence[Sequence[str]]) -> str:
    """A header and its rows, already in LaTeX, as tables that each fit a page.

    A wide table is set smaller, and its long cells wrap. One that is still too wide or too long is continued, with
    its first column or its header repeated.
    """
    columns = list(zip(*rows, strict=True))
    natural = [max(map(_width, column)) for column in columns]
    widths = _share_out(natural, [max(map(_unbreakable, column)) for column in columns])
    wraps = [width < wanted for width, wanted in zip(widths, natural, strict=True)]
    size = "" if sum(natural) + COLUMN_GAP * len(natural) <= PAGE_WIDTH else r"\footnotesize"
    tables = []
    for run in _runs([width + COLUMN_GAP for width in widths], SMALL_PAGE_WIDTH):
        shown = [0, *run]
        layout = "".join(f"p{{{widths[x]:.1f}em}}" if wraps[x] else "l" for x in shown)
        lines = [" & ".join(rf"\raggedright {row[x]}" if wraps[x] else row[x] for x in shown) for row in rows]
        # A ragged cell takes over the usual row break. The extra space keeps fractions in two rows apart.
        ending = r" \tabularnewline" if wraps[shown[-1]] else r" \\"
        lines = [line + ending + ("[3pt]" if r"\frac" in line else "") for line in lines]
        heights = [max(math.ceil(_width(row[x]) / widths[x]) if wraps[x] else 1 for x in shown) for row in rows]
        for part in _runs(heights, MOST_LINES):
            top = [rf"\medskip\noindent{{{size}\begin{{tabular}}{{{layout}}}", lines[0], r"\hline\noalign{\smallskip}"]
            tables.append("\n".join([*top, *(lines[row] for row in part), r"\end{tabular}}\par\medskip"]))
    return "\n\n".join(tables)
