"""secateur import"""

from secateur.cli.certify import load_outcomes
from secateur.cli.options import Values
from secateur.cli.reading import TableOptions
from secateur.cli.results import Display, ModelOutput
from secateur.cli.settings import Flag, LossLimits, TaskOptions


def import_tree(
    file: str,
    /,
    *,
    trust_pickle: Flag = False,
    features: Values = None,
    target: str | None = None,
    data: str | None = None,
    weights: str | None = None,
    task_options: TaskOptions = TaskOptions(),
    output: ModelOutput = None,
    limits: LossLimits = LossLimits(),
    display: Display = Display(),
    reading: TableOptions = TableOptions(),
) -> int:
    """Make a model file from an rpart or a scikit-learn tree, with its exact pruning path.

    Example: secateur import fit.rds --cost bad:good=5 -o model.json

    The model's tree is the whole imported one. Take a smaller one with `secateur prune`, or choose one on new rows
    with `secateur certify --choose`. Any --cost replaces all the file's costs.

    Parameters
    ----------
    file
        An .rds file of an rpart, caret or tidymodels fit, or a pickle or joblib file of a scikit-learn decision tree.
    trust_pickle
        Load a pickle or joblib file. That runs any code in it, so use this only for a file that you trust.
    features
        The names of a scikit-learn tree's columns, in the order of fitting.
    target
        The target column; for survival, the event. By default the one in rpart's formula; for scikit-learn
        y, or target if a feature is named y.
    data
        Count each node's rows afresh from this table, usually the training rows. They cannot then certify the tree.
    weights
        The column of row weights in --data.
    """
    display.check(output, [file, data])
    settings = task_options.settings() | limits.settings()

    from secateur.fitted import Fit
    from secateur.importers.files import import_file
    from secateur.rescoring import pruning_path

    tree = import_file(file, features, target, trust_pickle)
    task = tree.require_sums()[0].task.amended(target, **settings)
    frame = None if data is None else load_outcomes(reading, data, tree, [*task.columns, weights])
    path = pruning_path(tree, task, frame, weights)
    return display.finish(Fit(path, path.maximal), output)
