"""secateur show"""

from secateur.cli.options import ModelFile
from secateur.cli.results import Display
from secateur.cli.settings import Flag


def show(model: ModelFile, /, *, leaves: Flag = False, importance: Flag = False, display: Display = Display()) -> None:
    """Print a saved model: its tree, its pruning table and its guarantee.

    Example: secateur show model.json --report report.html

    Parameters
    ----------
    leaves
        Print the leaf table instead: each leaf's rule, what was observed and fitted, and an interval.
    importance
        Print each column's importance instead.
    """
    display.check(None, [model])

    from secateur.store import load

    fit = load(model)
    if not leaves and not importance:
        display.finish(fit)
        return
    tables = {"leaves": fit.tree.leaves()} if leaves else {}
    if importance:
        tables["importance"] = fit.importance.rename_axis("column").reset_index()
    display.print_tables(fit, tables)
