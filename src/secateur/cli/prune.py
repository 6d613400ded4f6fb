"""secateur prune"""

from secateur.cli.options import ModelFile
from secateur.cli.progress import say
from secateur.cli.results import Display, ModelOutput


def prune(
    model: ModelFile,
    /,
    *,
    alpha: str | None = None,
    cp: str | None = None,
    max_leaves: int | None = None,
    leaves: int | None = None,
    output: ModelOutput = None,
    display: Display = Display(),
) -> None:
    """Take another subtree from a saved model's path. Nothing is refitted.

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
    """
    display.check(output, [model])

    from secateur.store import load

    fit = load(model)
    pruned = fit.prune(alpha=alpha, cp=cp, max_leaves=max_leaves, leaves=leaves)
    display.finish(pruned, output)
    if fit.tree.grading is not None and pruned.tree.grading is None:
        say(["The grades were for another tree, and are dropped. Run `secateur grades` again."])
    if fit.certificate is not None and pruned.certificate is None:
        say(["The certificate was for another tree, and is dropped. Run `secateur certify` on new rows."])
