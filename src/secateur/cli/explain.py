"""secateur explain"""

from pathlib import Path
from typing import Literal

from secateur.cli.options import AsJson, Format, Penalties, Values, parse_costs, print_document, split_numbers
from secateur.errors import InputError


def explain(
    file: Path,
    /,
    *,
    alpha: Penalties = None,
    leaves: int | None = None,
    steps: int = 12,
    start: int | None = None,
    rows: int = 20,
    cost: Values = None,
    impurity: Literal["error", "gini", "entropy", "entropy_nats", "rss"] | None = None,
    format: Format = "text",
    json: AsJson = False,
) -> None:
    """Show the working of a tree's pruning path, step by step.

    Example: secateur explain examples/two-branches.yaml --alpha 0.15 --leaves 2

    Parameters
    ----------
    file
        A tree typed in YAML or JSON, a list of [leaves, risk], or a saved model.
    alpha
        Penalties at which to show each subtree's cost.
    leaves
        Also find the best pruning with exactly this many leaves, on the path or off it.
    steps
        The most steps to work out.
    start
        Begin at the largest subtree with at most this many leaves.
    rows
        The most rows in each table.
    cost
        For a tree typed as class counts, ACTUAL:PREDICTED=COST in place of the file's costs.
    impurity
        For a tree typed as counts or values, what its risk is, in place of the file's. Entropy is in bits.
    """
    from secateur.calculators.explain import explain as work_out
    from secateur.calculators.tree_file import read_tree
    from secateur.data.documents import is_model_file
    from secateur.store import load

    saved = is_model_file(file)
    if saved and cost:
        raise InputError("A saved model's costs were fixed when it was fitted. Leave out --cost.")
    if saved and impurity:
        raise InputError("A saved model's risk was fixed when it was fitted. Leave out --impurity.")
    model = load(file) if saved else read_tree(file, parse_costs(cost) or None, impurity)
    working = work_out(model, steps, max_rows=rows, start=start, alphas=split_numbers(alpha), leaves=leaves)
    print_document(working, format, json)
