"""secateur prune"""

from secateur.cli.options import ModelFile
from secateur.cli.progress import say
from secateur.cli.results import Display, ModelOutput
from secateur.cli.settings import Repeated
from secateur.errors import InputError


def prune(
    model: ModelFile,
    /,
    *,
    alpha: str | None = None,
    cp: str | None = None,
    max_leaves: int | None = None,
    leaves: int | None = None,
    collapse: Repeated = (),
    output: ModelOutput = None,
    display: Display = Display(),
) -> None:
    """Take another subtree from a saved model's path, or collapse a node. Nothing is refitted.

    Example: secateur prune model.json --max-leaves 5 -o small.json

    A certificate covers one tree, so it is dropped; certify the new tree on new rows.

    Parameters
    ----------
    alpha
        The penalty per leaf, as the pruning table gives it.
    cp
        The penalty as a share of the root's risk, as in rpart.
    max_leaves
        The largest subtree on the path with at most this many leaves.
    leaves
        The best pruning with exactly this many leaves, even where the path skips that size.
    collapse
        Make a leaf of the node with this number, label or name; `show --details` prints them. Repeat for more.
    """
    display.check(output, [model])

    from secateur.store import load
    from secateur.tree.labels import find_node

    fit = load(model)
    sized = (alpha, cp, max_leaves, leaves) != (None, None, None, None)
    if sized == bool(collapse):
        raise InputError("Give exactly one of --alpha, --cp, --max-leaves, --leaves and --collapse.")
    pruned = fit.prune(alpha=alpha, cp=cp, max_leaves=max_leaves, leaves=leaves) if sized else fit
    # From the last node back, so that no edit changes the number of a node that is still to come.
    for node in sorted({find_node(fit.tree.structure, wanted) for wanted in collapse}, reverse=True):
        pruned = pruned.collapse(node)
    display.finish(pruned, output)
    if fit.tree.grading is not None and pruned.tree.grading is None:
        say(["The grades were for another tree, and are dropped. Run `secateur grades` again."])
    if fit.certificate is not None and pruned.certificate is None:
        say(["The certificate was for another tree, and is dropped. Run `secateur certify` on new rows."])
