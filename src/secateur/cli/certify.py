"""secateur certify"""

from collections.abc import Sequence
from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from secateur.cli.options import ModelFile
from secateur.cli.progress import showing_progress
from secateur.cli.reading import TableOptions
from secateur.cli.results import Display, ModelOutput
from secateur.cli.settings import Flag, Guarantee, LossLimits, Sampling
from secateur.cli.tables import load_for

if TYPE_CHECKING:
    from secateur.measure.tree import Tree


def load_outcomes(
    reading: TableOptions,
    source: str,
    tree: "Tree",
    names: list[str | None],
    identifiers: Sequence[str | None] = (),
) -> Any:
    """A frame of the columns that a tree splits on or knows its rows by, and of those `names` that are given.

    The first of `names` is the target's.
    """
    from secateur.data.schema import Column
    from secateur.selection.new_rows import telling_columns

    given = [name for name in names if name is not None]
    given += [tree.schema[index].name for index in (*tree.routing.columns, *telling_columns(tree, tree.provenance))]
    # The target may go by another name here, and an imported tree knows nothing of its column but the classes.
    classes = [Column(given[0], "category", tree.classes)] if tree.classes else []
    codes = [*filter(None, identifiers), *(x.columns[0] for x in tree.provenance.sketches if x.identifier)]
    return load_for(reading, source, [*classes, *tree.columns], given, codes).frame


def certify(
    model: ModelFile,
    data: str,
    /,
    *,
    target: str | None = None,
    choose: Flag = False,
    output: ModelOutput = None,
    sampling: Sampling = Sampling(),
    limits: LossLimits = LossLimits(),
    guarantee: Guarantee = Guarantee(),
    display: Display = Display(),
    reading: TableOptions = TableOptions(),
) -> int:
    """Certify a saved or imported tree on new rows.

    Example: secateur certify model.json new.csv --choose --max-risk 0.2 -o certified.json

    The model's tree gets a guarantee as it stands, and any targets are tested on it alone. With --choose, a subtree is
    chosen from its path instead. The exit code is 3 if a target was set and not met. With
    --choose --method none there is no certificate, so a regression needs no bound on its loss.

    Parameters
    ----------
    data
        Rows that played no part in growing or choosing the tree, with their target.
    target
        The target column, if the model knows it by another name.
    choose
        Choose a subtree on these rows: the smallest that meets the tolerance and targets, or else that of least risk.
    """
    display.check(output, [model, data])

    from secateur.certifying import certified_fit
    from secateur.store import load

    fit = load(model)
    tree = fit.path.maximal
    task = tree.require_sums()[0].task
    design = tree.provenance.design
    response = [target or task.columns[0], *task.columns[1:]]
    identifiers = [*sampling.identifiers(), design.groups, design.row_id]
    frame = load_outcomes(reading, data, tree, [*response, sampling.weights, design.weights], identifiers)
    options = guarantee.settings() | asdict(sampling) | limits.settings()
    with showing_progress():
        certified = certified_fit(fit.own_path if choose else fit, frame, target=target, **options)
    return display.finish(certified, output)
