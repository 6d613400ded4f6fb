"""secateur impurity"""

import re
from collections.abc import Sequence
from typing import Annotated

from cyclopts import Parameter, Token

from secateur.calculators.impurity import impurity as calculate
from secateur.cli.options import (
    AsJson,
    Format,
    Values,
    print_document,
    split_entries,
    split_groups,
    split_name,
    split_words,
)
from secateur.errors import InputError

_SPLIT_ENDS = re.compile(r"[])]\s*[])][\s,;]*[\[(]\s*[\[(]")  # as between two splits in Python's notation


def _keep_apart(_: object, tokens: Sequence[Token]) -> list[str]:
    """The words after a flag. A repeated flag begins another split, and does not add children to the last."""
    return [word for token in tokens for word in (["vs", token.value] if token.index == 0 else [token.value])]


Groups = Annotated[list[str] | None, Parameter(consume_multiple=True, json_list=False, converter=_keep_apart)]


def _named(words: list[str], noun: str) -> dict[str, list[str]]:
    """The words in runs, each begun by NAME= or by the word vs."""
    runs: list[tuple[str | None, list[str]]] = [(None, [])]
    for word in split_entries(words):
        name, rest = (None, "") if word in ("vs", "vs.") else split_name(word)
        if name is not None or not rest:
            runs.append((name, []))
        runs[-1][1].extend([rest] if rest else [])
    runs = [(name, run) for name, run in runs if run or name]
    named = {name or f"{noun} {number}": run for number, (name, run) in enumerate(runs, 1)}
    if len(named) < len(runs):
        raise InputError(f"Two {noun}s have the same name. Name each once.")
    return named


def _nodes(words: list[str]) -> list[list[str]]:
    """The nodes of one split, or a lone node."""
    text = re.sub(r",\s+", ", ", " ".join(words))
    if "|" in text or ";" in text:
        return [[x for group in split_groups([part]) for x in group] for part in re.split("[|;]", text)]
    if re.search(r"[][(){}]", text):
        return split_groups([text])
    if not re.search(r"[,:]", text):
        return [text.split()]
    return split_groups([text.replace(", ", ",")])


def _question(words: list[str] | None) -> object:
    """A node, a split or several splits, nested as Python takes them."""
    if not words:
        return None
    if _SPLIT_ENDS.search(" ".join(words)):
        words = _SPLIT_ENDS.sub("] vs [", " ".join(words)).split()
    splits = {name: _nodes(run) for name, run in _named(words, "split").items()}
    if len(splits) == 1:
        (nodes,) = splits.values()
        return nodes[0] if len(nodes) == 1 else nodes
    if all(len(nodes) == 1 for nodes in splits.values()):  # left=3,1 right=1,3
        return {name: _nodes(run)[0] for name, run in _named(words, "node").items()}
    return splits


def impurity(
    numbers: list[str] | None = None,
    /,
    *,
    counts: Groups = None,
    values: Groups = None,
    labels: Groups = None,
    by: Groups = None,
    classes: Values = None,
    format: Format = "text",
    json: AsJson = False,
) -> None:
    """Work out the Gini, entropy, error or RSS of a node or a split.

    Commas join a node's figures, and spaces part a split's children.
    To compare splits, begin each with NAME=, or put vs between them.

    Example: secateur impurity --counts A=300,100 100,300 B=200,400 200,0

    Parameters
    ----------
    numbers
        Class counts, in place of --counts.
    counts
        The rows of each class: 30,10 for a node, or 30,10 10,30 for a split.
    values
        Each row's number, for RSS: 3,5,4 for a node, or 3,5,4 9,12 for a split.
    labels
        Each row's class: yes,yes,no for a node, or yes,yes no,yes,no for a split.
    by
        Predictors for one node's values or labels, each as NAME=1,2,3. Every split of each is tried.
    classes
        The names of the classes, in the order of the counts.
    """
    if numbers and (counts or values or labels):
        raise InputError(f"{' '.join(numbers)!r} belongs to no option. Put it after --counts, --values or --labels.")
    columns = None
    if by:
        columns = {name: [x for node in _nodes(run) for x in node] for name, run in _named(by, "column").items()}
    result = calculate(
        _question(counts or numbers),
        values=_question(values),
        labels=_question(labels),
        by=columns,
        classes=split_words(classes),
    )
    print_document(result, format, json)
