"""secateur crossings"""

from secateur.calculators.crossings import crossings as calculate
from secateur.cli.options import AsJson, Format, Values, print_document, split_groups, split_numbers
from secateur.errors import InputError


def crossings(entries: list[str], /, *, alpha: Values = None, format: Format = "text", json: AsJson = False) -> None:
    """Find which of a list of trees is cheapest at each alpha.

    Example: secateur crossings 3:0.12 2:0.18 1:0.31 --alpha 0.1

    Parameters
    ----------
    entries
        Each tree as LEAVES:RISK, in any order. Numbers are exact: 9, 0.34, 5/3 or 12%.
    alpha
        Penalties at which to show every tree's cost.
    """
    pairs = split_groups(entries)
    for pair in pairs:
        if len(pair) != 2:
            raise InputError(f"The entry {','.join(pair)!r} cannot be read. Write LEAVES:RISK, such as 3:0.12.")
    print_document(calculate(pairs, split_numbers(alpha)), format, json)
