"""secateur import"""

from pathlib import Path
from typing import TYPE_CHECKING, Any

from secateur.cli.certify import load_outcomes
from secateur.cli.options import Values
from secateur.cli.progress import say
from secateur.cli.reading import TableOptions
from secateur.cli.results import Display, ModelOutput
from secateur.cli.settings import Flag, LossLimits, TaskOptions
from secateur.errors import InputError

if TYPE_CHECKING:
    from secateur.measure.tree import Tree


def import_tree(
    file: str,
    /,
    *,
    trust_pickle: Flag = False,
    features: Values = None,
    target: str | None = None,
    data: str | None = None,
    weights: str | None = None,
    categorical: Values = None,
    task_options: TaskOptions = TaskOptions(),
    output: ModelOutput = None,
    limits: LossLimits = LossLimits(),
    display: Display = Display(),
    reading: TableOptions = TableOptions(),
) -> int:
    """Make a model file from rules, or from an rpart or a scikit-learn tree, with its exact pruning path.

    Example: secateur import tree.yaml --data loans.csv -o model.json

    Example: secateur import fit.rds --cost bad:good=5 -o model.json

    The model's tree is the whole imported one. Take a smaller one with `secateur prune`, or choose one on new rows
    with `secateur certify --choose`. Any --cost replaces all the file's costs.

    Parameters
    ----------
    file
        A .yaml or .json file of rules; an .rds file of an rpart, caret or tidymodels fit; or a pickle or joblib file
        of a scikit-learn decision tree.
    trust_pickle
        Load a pickle or joblib file. That runs any code in it, so use this only for a file that you trust.
    features
        The names of a scikit-learn tree's columns, in the order of fitting.
    target
        The target column; for survival, the event. By default the one in rpart's formula; for scikit-learn
        y, or target if a feature is named y. For rules, the one that they name.
    data
        Count each node's rows afresh from this table, usually the training rows. They cannot then certify the tree.
        Rules need it.
    categorical
        For rules: columns of numbers that are really labels.
    weights
        The column of row weights in --data.
    """
    display.check(output, [file, data])
    settings = task_options.settings() | limits.settings()

    from secateur.exporters.rules import SUFFIXES
    from secateur.fitted import Fit
    from secateur.importers.files import import_file
    from secateur.rescoring import pruning_path

    if Path(file).suffix.lower() in SUFFIXES:
        if features or data is None:
            raise InputError("Rules name their own columns, and hold no predictions. Give --data, and no --features.")
        tree = _import_rules(file, data, target, weights, categorical or [], settings, reading)
        return display.finish(Fit.of(tree), output)
    if categorical:
        raise InputError("--categorical is for rules; a fitted tree knows its own columns. Leave it out.")
    tree = import_file(file, features, target, trust_pickle)
    task = tree.require_sums()[0].task.amended(target, **settings)
    frame = None if data is None else load_outcomes(reading, data, tree, [*task.columns, weights])
    path = pruning_path(tree, task, frame, weights)
    return display.finish(Fit(path, path.maximal), output)


def _import_rules(
    file: str,
    data: str,
    target: str | None,
    weights: str | None,
    categorical: list[str],
    settings: dict[str, Any],
    reading: TableOptions,
) -> "Tree":
    """The tree of a file of rules. The options amend its task or, if it has none, make one as in `fit`."""
    from secateur.data.identifiers import named_like_identifiers
    from secateur.data.provenance import Design
    from secateur.data.text.kinds import CODE
    from secateur.importers.rules import from_rules
    from secateur.tasks.choose import infer_kind, make_task
    from secateur.tree.document import RuleSet

    rules = RuleSet.read(file)
    task = None if rules.task is None else rules.task.amended(target, **settings)
    target = target if task is None else task.columns[0]
    if target is None:
        raise InputError(f"{file} names no task. Say what it predicts with --target.")
    table = reading.open(data, [target, *rules.columns])
    table.require(target, "the target")
    design = Design() if rules.origin is None else rules.origin.provenance.design
    spare = [name for name in named_like_identifiers(table.flat_names) if name not in (target, *rules.columns)]
    codes = dict.fromkeys(filter(None, (design.groups, design.row_id, *spare)), CODE)
    loaded = table.read(table.flat_names, codes | dict.fromkeys(categorical, "category"), rules.earlier_columns)
    table.require_rows(loaded)
    say([*loaded.changes, *loaded.notes])
    if task is None:
        kind, note = infer_kind(loaded.frame, target, settings)
        say([note])
        task = make_task(kind, target, settings)
    return from_rules(rules, task, loaded.frame, categorical=categorical, weights=weights)
