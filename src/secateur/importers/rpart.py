"""An rpart fit, saved by R's `saveRDS`, as a `Tree`."""

import os
import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np

from secateur.data.cells import as_number
from secateur.data.saved import require
from secateur.data.schema import Column, Label, Schema
from secateur.errors import InputError, SecateurWarning
from secateur.formatting import count
from secateur.importers.formula import column_name, rate_columns, survival_columns
from secateur.importers.nodes import checked, level_column, preorder, settle_ties
from secateur.importers.r_wrappers import Dummy, Unwrapped, term_classes, unwrap
from secateur.importers.rds import MALFORMED, RValue, number_label, read_rds
from secateur.kernels.jit import Floats, Ints
from secateur.kernels.layout import COMPETITOR, LEFT, PRIMARY, RIGHT, SURROGATE, UNDECIDED
from secateur.kernels.sums import DEVIANCE, ROWS, WEIGHT
from secateur.measure.statistics import Statistics
from secateur.measure.tree import Tree
from secateur.tasks.base import Outcome
from secateur.tasks.class_outcome import ClassOutcome
from secateur.tasks.classification import Classification
from secateur.tasks.means import MeanOutcome
from secateur.tasks.poisson import Poisson
from secateur.tasks.regression import Regression
from secateur.tasks.survival import Survival
from secateur.tree.rules import PER_RULE, Rules, heavier_sides, right_children
from secateur.tree.structure import Structure

METHODS = ("class", "anova", "poisson", "exp")
GOES_LEFT, ABSENT, GOES_RIGHT = 1, 2, 3  # the entries of `csplit`
DIGITS = 15  # R's own, which hides the rounding in a midpoint


def from_rpart(path: str | os.PathLike[str]) -> Tree:
    """The tree in a file written by `saveRDS(fit, path)`, with its priors, losses and surrogates. R is not needed.

    The file may also hold a caret `train` object, a parsnip `model_fit` or a workflow around an rpart fit.

    It predicts as rpart's `predict` does, but every row reaches a leaf. Where rpart would stop a row at an inner
    node, the row takes the child with more training rows, then the heavier one, then the first.

    Args:
        path: The .rds file.

    Example:
        path = sc.pruning_path(sc.from_rpart("fit.rds"))
    """
    saved = read_rds(path)
    try:
        found = unwrap(saved)
    except InputError as error:
        raise InputError(f"{path} {error}") from None
    except MALFORMED as error:
        raise InputError(f'{path} holds no whole rpart fit. In R, use saveRDS(fit, "fit.rds").') from error
    try:
        tree = _read_tree(found)
    except MALFORMED as error:
        problem = error if isinstance(error, InputError) else f"a part is missing or malformed ({error!r:.100})"
        raise InputError(f"{path} cannot be imported: {problem}. Refit it in R, or grow the tree here.") from error
    if found.prepared:
        message = (
            "This fit was taken out of a caret model or a workflow, so it reads its columns as they were after any "
            "dummy coding, preProcess or recipe. To give it the original columns, save the whole model instead."
        )
        warnings.warn(message, SecateurWarning, stacklevel=2)
    rows = tree.require_sums()[1][:, ROWS]
    if stopped := rows[0] - rows[tree.is_leaf].sum():
        message = (
            f"rpart left {count(stopped, 'training row')} at inner nodes, which the risks here leave out. "
            "To count every row, re-score the tree on its training data."
        )
        warnings.warn(message, SecateurWarning, stacklevel=2)
    return tree


def _read_tree(unwrapped: Unwrapped) -> Tree:
    fit = unwrapped.fit
    frame, (method,) = fit["frame"], fit["method"].texts()
    require(method in METHODS, f"its method is {method!r}, and only class, anova, poisson and exp are known")
    is_leaf = np.array(frame["var"].texts()) == "<leaf>"
    parent, is_right = _shape(is_leaf)
    kinds = term_classes(fit)
    response, *terms = kinds
    response_kind = kinds[response]
    response = unwrapped.response or response
    counts = np.column_stack([frame["n"].numbers(), frame["wt"].numbers()])
    outcome: Outcome
    if method == "class":
        outcome, sums = _class_sums(fit, response, response_kind, counts)
    elif method == "anova":
        require(not any(term.startswith("offset(") for term in kinds), "it was fitted to a target less an offset")
        outcome = Regression(column_name(response)).plain_outcome()
        sums = np.column_stack([counts, counts[:, WEIGHT], frame["yval"].numbers(), frame["dev"].numbers()])
    else:
        outcome, sums = _rate_sums(fit, [response, *terms], counts, parent)
    schema, places = _schema(fit, kinds, unwrapped.dummies)
    found = list(_splits(fit, np.flatnonzero(~is_leaf), schema, places, unwrapped.dummies))
    # rpart puts the lower mean on the left. Putting the lower values there makes its splits read as ours do.
    swapped = np.zeros(len(parent), bool)
    swapped[[rule["node"] for rule in found if rule["role"] == PRIMARY and rule["flipped"]]] = True
    order, number, new_parent = preorder(parent, is_right ^ swapped[parent])
    sums, right = sums[order], right_children(new_parent)
    tied = sums[right, ROWS] == np.roll(sums[:, ROWS], -1)
    fallback = heavier_sides(sums[:, WEIGHT], right, np.where(tied, UNDECIDED, heavier_sides(sums[:, ROWS], right)))
    rules = _rules(found, swapped, number, fallback)
    return checked(Tree(Structure(new_parent, schema, rules), np.zeros(len(order)), outcome, Statistics(sums)))


def _shape(is_leaf: Any) -> tuple[Ints, Any]:
    """Each node's parent, and whether it is a right child, from which nodes in preorder are leaves."""
    places, waiting = [], [(-1, False)]
    for node, leaf in enumerate(is_leaf):
        places.append(waiting.pop())
        waiting += [] if leaf else [(node, True), (node, False)]
    require(not waiting, "a node lacks its children")
    parent, is_right = zip(*places, strict=True)
    return np.array(parent), np.array(is_right)


def _class_sums(fit: RValue, response: str, kind: str, counts: Floats) -> tuple[ClassOutcome, Floats]:
    table = fit["frame"]["yval2"].numbers()
    priors, losses = fit["parms"]["prior"].numbers(), fit["parms"]["loss"].numbers()
    labels: list[Any] = fit.attribute("ylevels").texts()[: len(priors)]
    require(None not in labels, "NA is one of its classes")
    labels = [as_number(label) for label in labels] if kind in ("numeric", "logical") else labels
    weights = table[:, 1 : 1 + len(priors)]
    declared = not np.allclose(priors, weights[0] / weights[0].sum(), rtol=1e-12, atol=0)
    # A class with no rows can have no prior.
    kept = np.flatnonzero((weights[0] > 0) | (not declared))
    classes: tuple[Label, ...] = tuple(labels[k] for k in kept)
    costs = {(labels[k], labels[j]): float(losses[k, j]) for k in kept for j in kept if k != j and losses[k, j] != 1}
    shares = dict(zip(classes, (priors[kept] / priors[kept].sum()).tolist(), strict=True)) if declared else None
    outcome = ClassOutcome(
        Classification(column_name(response), costs or None, shares, "error"), classes, weights[0, kept]
    )
    sums = np.hstack([counts, weights[:, kept]])
    settle_ties(outcome, sums, np.searchsorted(kept, fit["frame"]["yval"].numbers() - 1))
    return outcome, sums


def _rate_sums(fit: RValue, terms: list[str], counts: Floats, parent: Ints) -> tuple[MeanOutcome, Floats]:
    parms = fit["parms"]
    shrink = float(parms.numbers()[parms.names().index("shrink")])
    if fit["method"].texts() == ["exp"]:
        task: Survival | Poisson = Survival(*survival_columns(terms[0]), shrink=shrink)
    else:
        task = Poisson(*rate_columns(terms[0], terms), shrink=shrink)
    outcome = task.plain_outcome()
    rates, events = fit["frame"]["yval2"].numbers().T
    require(events[0] > 0, "it has no events")
    # The file has no exposures, but they follow from rate = (events + a) / (exposure + a / the root's rate).
    with np.errstate(invalid="ignore"):
        exposures = (events + outcome.prior_total) / rates - outcome.prior_total / rates[0]
    # An unshrunk rate of zero says nothing, so such a node has what its sibling leaves of their parent's.
    unknown, siblings = rates == 0, np.bincount(parent[1:], np.nan_to_num(exposures[1:]), len(parent))
    exposures[unknown] = (exposures - siblings)[parent[unknown]]
    require(exposures > 0, "a node's exposure cannot be recovered from its rate")
    sums = np.column_stack([counts, exposures, events / exposures, np.zeros(len(rates))])
    # rpart's deviance is about the shrunk rate, and ours about the observed one.
    sums[:, DEVIANCE] = np.maximum(fit["frame"]["dev"].numbers() - outcome.risk(sums), 0)
    return outcome, sums


def _split_terms(fit: RValue) -> list[str]:
    names = fit["splits"].attribute("dimnames").parts()
    return names[0].texts() if names else []


def _levels(term: str, labels: list[Any]) -> tuple[Label, ...]:
    """A factor's levels, as the numbers or logical values that R made them from, if it may have.

    The table that the tree is given then holds 100000, say, which no exported tree would match to the text "1e+05".
    """
    require(None not in labels, f"NA is a level of {term!r}")
    if set(labels) <= {"FALSE", "TRUE"}:
        return tuple(label == "TRUE" for label in labels)
    numbers: list[Any] = [np.nan if label == "NaN" else as_number(label) for label in labels]
    if None in numbers or len(set(numbers)) < len(numbers):
        return tuple(labels)
    # R never spells a number as 01 or 1.0, and sorts 10 before 2 only as text.
    spelt_by_r = all(label in (number_label(x), f"{x:.15g}") for label, x in zip(labels, numbers, strict=True))
    if not spelt_by_r or (labels == sorted(labels) and numbers != sorted(numbers)):
        return tuple(labels)
    require("NaN" not in labels, f"NaN is a level of {term!r}")
    if all(float(x).is_integer() and abs(x) < 10**DIGITS for x in numbers):
        return tuple(int(x) for x in numbers)
    # A number that fills R's digits was rounded to make its label, and would not equal it.
    exact = all(float(f"{x:.{DIGITS - 2}g}") == x for x in numbers)
    require(exact, f"the levels of {term!r} are rounded from longer numbers, so round that column first")
    return tuple(float(x) for x in numbers)


def _schema(fit: RValue, kinds: dict[str, str], dummies: dict[str, Dummy]) -> tuple[Schema, dict[str, int]]:
    """The predictors, and the place of each term among them. A dummy has the place of its factor."""
    levels, columns = fit.attribute("xlevels"), {}
    for term in dict.fromkeys([*(x for x in fit["ordered"].names() if x in kinds), *_split_terms(fit)]):
        if dummy := dummies.get(term):
            if dummy.term not in columns:
                columns[dummy.term] = level_column(dummy.term, _levels(dummy.term, dummy.labels))
        elif kinds.get(term) == "ordered":
            columns[term] = Column(term, "ordered", _levels(term, levels[term].texts()))
        elif kinds.get(term) == "character":
            columns[term] = Column(term, "category", tuple(levels[term].texts()))
        elif term in levels.names():
            columns[term] = level_column(term, _levels(term, levels[term].texts()))
        else:
            columns[term] = Column(term, "boolean", (False, True)) if kinds.get(term) == "logical" else Column(term)
    names = [column_name(term) for term in columns]
    schema = (
        replace(x, name=name) if names.count(name) == 1 else x for x, name in zip(columns.values(), names, strict=True)
    )
    places = {term: place for place, term in enumerate(columns)}
    return tuple(schema), places | {name: places[x.term] for name, x in dummies.items() if x.term in places}


def _splits(
    fit: RValue, inner: Ints, schema: Schema, places: dict[str, int], dummies: dict[str, Dummy]
) -> Iterator[dict[str, Any]]:
    """Each rule, with rpart's sides. A node's rows of `splits` are its primary, its competitors, its surrogates."""
    frame, subsets = fit["frame"], fit["csplit"].numbers()
    rows = zip(_split_terms(fit), fit["splits"].numbers(), strict=True)
    competitors, surrogates = (frame[name].numbers().astype(int) for name in ("ncompete", "nsurrogate"))
    # For anova alone, an improvement is a share of the node's risk.
    units = frame["dev"].numbers() if fit["method"].texts() == ["anova"] else np.ones(len(competitors))
    consulted = fit["control"]["usesurrogate"].numbers()[0] > 0
    roles = [(n, x) for n in inner for x in (PRIMARY, *[COMPETITOR] * competitors[n], *[SURROGATE] * surrogates[n])]
    for (node, role), (term, (_, ncat, improve, index, adjusted)) in zip(roles, rows, strict=True):
        if role == SURROGATE and not consulted:
            continue
        column, threshold, flipped, sides = schema[places[term]], index, ncat == 1, {}
        if term in dummies or (column.kind == "boolean" and abs(ncat) == 1):
            # rpart cut a column of 0 and 1, where 1 stands for a single level.
            one = dummies[term].place if term in dummies else 1
            sides = {code: int((code == one) != flipped) for code in range(len(column.levels))}
            threshold, flipped = np.nan, False
        elif column.kind != "number":
            entries = subsets[int(index) - 1, : len(column.levels)]
            if column.kind == "ordered":
                changes = np.flatnonzero(np.diff(entries))
                require(len(changes) == 1 and ABSENT not in entries, f"a split on {term!r} ignores its order")
                threshold, flipped = changes[0] + 0.5, entries[0] == GOES_RIGHT
            else:
                threshold, flipped = np.nan, False
                sides = {code: LEFT if x == GOES_LEFT else RIGHT for code, x in enumerate(entries) if x != ABSENT}
        else:
            require(abs(ncat) == 1, f"the levels of {term!r} were not saved")
        yield {
            "node": node,
            "role": role,
            "column": places[term],
            "threshold": threshold,
            "flipped": flipped,
            "missing_side": UNDECIDED,
            "digits": DIGITS,
            "score": improve if role == SURROGATE else improve * units[node],
            "adjusted": adjusted,
            "sides": sides,
        }


def _rules(found: list[dict[str, Any]], swapped: Any, number: Ints, fallback: Ints) -> Rules:
    """The rules as arrays, after the children of the `swapped` nodes have changed places."""
    found = sorted(found, key=lambda rule: (number[rule["node"]], rule["role"]))
    arrays = {name: np.array([rule[name] for rule in found], dtype) for name, dtype in PER_RULE.items()}
    turned, sizes = swapped[arrays["node"]], np.array([len(rule["sides"]) for rule in found], int)
    levels = np.array([code << 1 | side for rule in found for code, side in rule["sides"].items()], int)
    arrays["flipped"] ^= turned & ~np.isnan(arrays["threshold"])
    arrays["node"] = number[arrays["node"]]
    first_level = np.append(0, sizes.cumsum())
    return Rules(**arrays, first_level=first_level, levels=levels ^ turned.repeat(sizes), fallback=fallback)
