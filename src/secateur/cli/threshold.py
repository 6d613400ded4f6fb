"""secateur threshold"""

from typing import Annotated, Literal

from secateur.calculators.threshold import threshold as calculate
from secateur.cli.options import (
    AsJson,
    Format,
    Penalties,
    Rows,
    Values,
    parse_costs,
    print_document,
    split_groups,
    split_numbers,
    split_words,
)
from secateur.errors import InputError


def threshold(
    numbers: list[str] | None = None,
    /,
    *,
    leaf_risk: str | None = None,
    subtree_risk: Values = None,
    leaf_rss: str | None = None,
    subtree_rss: Values = None,
    leaves: str | None = None,
    difference: str | None = None,
    counts: Values = None,
    classes: Values = None,
    cost: Values = None,
    unit: Literal["count", "rate", "cost", "rss"] | None = None,
    n: Annotated[str | None, Rows] = None,
    alpha: Penalties = None,
    format: Format = "text",
    json: AsJson = False,
) -> None:
    """Work out the alpha at which one branch should be collapsed.

    Example: secateur threshold --leaf-risk 9 --subtree-risk 4 --leaves 4 --alpha 1 2

    Parameters
    ----------
    numbers
        R(t), R(T_t) and the number of leaves, in place of their options: 9 4 4.
    leaf_risk
        R(t), the risk of the node as a leaf. Numbers are exact: 9, 0.34, 5/3 or 12%.
    subtree_risk
        R(T_t), the risk of the branch; or the risk of each of its leaves.
    leaf_rss
        In place of --leaf-risk, where the risk is a residual sum of squares.
    subtree_rss
        In place of --subtree-risk, likewise.
    leaves
        The number of leaves in the branch, unless they are listed.
    difference
        R(t) - R(T_t), in place of both risks.
    counts
        Each leaf's class counts, in place of risks: 5,2 2,8 1,12.
    classes
        The names of the classes, in the order of the counts.
    cost
        The cost of an error, as ACTUAL:PREDICTED=COST. Other errors cost 1.
    unit
        What the given risks are. By default whole numbers are counts, others up to 1 rates, the rest costs.
    n
        The number of rows. Counts and costs are divided by it, so the threshold and alphas are rates.
    alpha
        Penalties at which to compare the branch with the leaf.
    """
    if leaf_rss or subtree_rss:
        if leaf_risk or subtree_risk or unit not in (None, "rss"):
            raise InputError("An RSS cannot be mixed with another risk. Give --leaf-rss and --subtree-rss alone.")
        leaf_risk = leaf_rss
        subtree_risk = subtree_rss
        unit = "rss"
    if numbers:
        if len(numbers) != 3 or leaf_risk or subtree_risk or leaves:
            raise InputError(
                f"{' '.join(numbers)!r} belongs to no option. Give R(t), R(T_t) and the number of leaves alone, as in "
                "9 4 4, or name every number, as in --leaf-risk 14/80 --subtree-risk 1/80 2/80 3/80."
            )
        leaf_risk, subtree_risk, leaves = numbers[0], [numbers[1]], numbers[2]
    result = calculate(
        leaf_risk,
        split_numbers(subtree_risk) or None,
        leaves,
        difference=difference,
        counts=split_groups(counts) if counts else None,
        classes=split_words(classes),
        costs=parse_costs(cost),
        unit=unit,
        n=n,
        alphas=split_numbers(alpha),
    )
    print_document(result, format, json)
