"""Options and output that several commands share."""

import csv
import json
import re
from collections.abc import Iterable
from fractions import Fraction
from typing import Annotated, Literal

from cyclopts import Parameter

from secateur.calculators.document import Document
from secateur.data.exact import to_nonnegative
from secateur.errors import InputError

Format = Annotated[
    Literal["text", "markdown", "latex", "latex-document"],
    Parameter(help="How to write the working. latex is a fragment to paste, and latex-document compiles alone."),
]
AsJson = Annotated[bool, Parameter(help="Print the values as JSON instead.")]
ModelFile = Annotated[str, Parameter(help="A model file.")]
# An option that takes several values after one flag, or the flag several times. Brackets are ours to read.
Values = Annotated[list[str] | None, Parameter(consume_multiple=True, json_list=False)]
Penalties = Annotated[Values, Parameter(name=["--alpha", "--lambda"])]
Rows = Parameter(name=["--n", "-n"])

_ONE_NUMBER_WITH_COMMAS = re.compile(r"[+-]?(\d+,\d+|\d{1,3}(,\d{3})+(\.\d+)?)%?")
_TWO_ENTRIES = re.compile(r"[:,+]\S+\s.*=")
_BRACKETS = "[](){}"
# A logarithm or a ratio is one number, though it may hold spaces.
_SPACED = re.compile(r"(?<=\bln) | ?/ ?| (?:out )?of ", re.IGNORECASE)
_SEPARATOR = re.compile(r" ?[,;] ?|(?<=[\d%]) ?\+ ?| ")


def parse_costs(options: Iterable[str] | None) -> dict[tuple[str, str], Fraction]:
    """`{(actual, predicted): cost}` from options like `bad:good=5`. Double quotes protect a colon.

    >>> parse_costs(["bad:good=5"])
    {('bad', 'good'): Fraction(5, 1)}
    """
    costs = {}
    for option in options or ():
        pair, _, cost = option.rpartition("=")
        labels = next(csv.reader(pair.splitlines(), delimiter=":", skipinitialspace=True), [])
        if len(labels) != 2 or not all(labels):
            raise InputError(
                f"The cost {option!r} cannot be read. Write ACTUAL:PREDICTED=COST, such as bad:good=5, "
                "with double quotes round a class that holds a colon."
            )
        actual, predicted = (label.strip() for label in labels)
        if (actual, predicted) in costs:
            raise InputError(f"The cost of {pair!r} is given twice. Give it once.")
        costs[actual, predicted] = to_nonnegative(cost, f"The cost of {pair!r}")
    return costs


def split_numbers(values: Iterable[str] | None) -> list[str]:
    """Numbers separated by spaces, commas or plus signs. `0,25` and `1,200` could be one number, and are refused.

    >>> split_numbers(["[1,", "2", "/", "3]"]), split_numbers(["1+1+0"]), split_numbers(["ln", "40", "ln(9)"])
    (['1', '2/3'], ['1', '1', '0'], ['ln40', 'ln(9)'])
    """
    text = " ".join(" ".join(values or ()).split())
    if text[:1] in ("[", "(", "{"):
        text = text.strip(_BRACKETS + " ")
    for word in text.split():
        if _ONE_NUMBER_WITH_COMMAS.fullmatch(word.rstrip(",;")):
            raise InputError(
                f"{word!r} could be one number or several. "
                "Separate numbers with spaces, and write each with a decimal point and no commas."
            )
    text = _SPACED.sub(lambda found: "/" if found[0].strip() else "", text).removesuffix(",")
    return _SEPARATOR.split(text) if text else []


def split_groups(values: Iterable[str]) -> list[list[str]]:
    """Groups of numbers, each written like `5,2`, `5:2` or `(5, 2)`.

    >>> split_groups(["[(5,", "2),", "(2,8)]"]), split_groups(["3:0.12", "2,0.18"])
    ([['5', '2'], ['2', '8']], [['3', '0.12'], ['2', '0.18']])
    """
    text = " ".join(values)
    bracketed = any(bracket in text for bracket in _BRACKETS)
    groups = re.split(r"[][(){}]", text) if bracketed else text.split()
    return [re.split(r"\s*[,:]\s*|\s+", group.strip(" ,;")) for group in groups if group.strip(" ,;")]


def split_name(word: str) -> tuple[str | None, str]:
    """The name in `NAME=...`, if there is one, and the rest. The name may itself hold an equals sign."""
    name, _, rest = word.rpartition("=")
    if name.endswith(("<", ">")):  # a label such as <=50K
        return None, word
    return name.strip() or None, rest.strip()


def split_entries(words: list[str]) -> list[str]:
    """The words, with any that holds several named entries in one pair of quotes taken apart."""
    return [part for word in words for part in (word.split() if _TWO_ENTRIES.search(word) else [word])]


def split_words(values: list[str] | None) -> list[str] | None:
    """Names that were separated by spaces, or else by commas."""
    return values[0].split(",") if values and len(values) == 1 else values


def print_document(document: Document, format: Format, as_json: bool) -> None:
    """Print a result's working, or its values as JSON."""
    print(json.dumps(document.to_dict(), indent=2) if as_json else document.render(format))
