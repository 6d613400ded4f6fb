"""From another library's model file to a tree."""

import os
from collections.abc import Sequence
from pathlib import Path

from secateur.errors import InputError, import_extra, option
from secateur.importers.rpart import from_rpart
from secateur.importers.sklearn import from_sklearn
from secateur.measure.tree import Tree


def import_file(
    path: str | os.PathLike[str], features: Sequence[str] | None, target: str | None, trust_pickle: bool
) -> Tree:
    """The tree in an .rds file, or in any other file as a pickle, if that is trusted."""
    if Path(path).suffix.lower() in (".rds", ".rda", ".rdata"):
        if features:
            raise InputError(f"An rpart fit names its own columns. Leave out {option('features')}.")
        return from_rpart(path)
    if not trust_pickle:
        raise InputError(
            f"{path} is not named .rds, so it would be read as a scikit-learn pickle. Loading a pickle runs any code "
            f"that its author put in it. If you made the file or trust whoever did, add {option('trust_pickle', True)}."
        )
    import_extra("sklearn", "sklearn")
    with Path(path).expanduser().open("rb") as file:
        try:
            model = import_extra("joblib", "sklearn").load(file)
        except Exception as error:  # unpickling can raise anything
            raise InputError(
                f"{path} could not be loaded as a pickle or joblib file ({error!r:.200}). "
                "Save the model again with joblib.dump, under the version of scikit-learn that is installed here."
            ) from error
    return from_sklearn(model, features or None, target)
