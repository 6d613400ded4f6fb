"""secateur crossings"""

import re

from secateur.calculators.crossings import crossings as calculate
from secateur.cli.options import (
    AsJson,
    Format,
    Penalties,
    print_document,
    split_entries,
    split_groups,
    split_name,
    split_numbers,
)
from secateur.data.exact import to_terms
from secateur.errors import InputError


def _read_entries(words: list[str]) -> list[object]:
    """Each tree as its leaves and risk, in a mapping from its name if it has one."""
    # The shell parts `A = 4: 82 + 81` into words.
    joined: list[str] = []
    for word in split_entries(words):
        if joined and (joined[-1].endswith(tuple("=:+")) or word.startswith(tuple("=:+"))):
            joined[-1] += word
        else:
            joined.append(word)
    entries: list[object] = []
    runs: list[tuple[str | None, list[str]]] = [(None, [])]
    for name, rest in map(split_name, joined):
        if name is not None:
            runs.append((name, []))
        runs[-1][1].append(re.sub(r"\s*([:+])\s*", r"\1", rest))
    for name, run in runs:
        for place, group in enumerate(split_groups(run) or ([[""]] if name else [])):
            if len(group) == 1 and "+" in group[0]:
                group = [str(len(to_terms(group[0], "A leaf's risk"))), group[0]]
            if len(group) != 2:
                raise InputError(f"The entry {','.join(group)!r} cannot be read. Write LEAVES:RISK, such as 3:0.12.")
            entries.append({name: group} if name and not place else group)
    return entries


def crossings(entries: list[str], /, *, alpha: Penalties = None, format: Format = "text", json: AsJson = False) -> None:
    """Find which of a list of trees is cheapest at each alpha.

    Example: secateur crossings 3:0.12 2:0.18 1:0.31 --alpha 0.1

    Parameters
    ----------
    entries
        Each tree as LEAVES:RISK, in any order. It may have a name, and its risk may be a sum: A=4:82+81+11+86.
    alpha
        Penalties at which to show every tree's cost.
    """
    print_document(calculate(_read_entries(entries), split_numbers(alpha)), format, json)
