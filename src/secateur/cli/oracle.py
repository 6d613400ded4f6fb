"""secateur oracle"""

from typing import Annotated

from secateur.cli.options import AsJson, Format, Rows, Values, print_document, split_numbers


def oracle(
    risks: list[str],
    /,
    *,
    n: Annotated[str, Rows],
    allowances: Values = None,
    confidence: str | None = None,
    bound: str = "1",
    format: Format = "text",
    json: AsJson = False,
) -> None:
    """Work out Hoeffding's choice among trees, and its guarantee.

    Example: secateur oracle 0.23 0.21 0.19 --n 1000 --allowances ln40 4.2 ln100

    Parameters
    ----------
    risks
        Each tree's mean loss. A tie goes to the later one.
    n
        The number of validation rows.
    allowances
        A positive allowance for each tree, or one for all: 4.2 or ln40.
    confidence
        In place of allowances, the confidence to share equally among the trees; 0.95 if neither is given.
    bound
        The largest possible loss of one row.
    """
    from secateur.calculators.oracle import hoeffding_oracle

    result = hoeffding_oracle(split_numbers(risks), n, split_numbers(allowances) or None, confidence, bound)
    print_document(result, format, json)
