"""The values in an earlier model file, brought up to the present format before they are read."""

from secateur.store.writing import Document
from secateur.tree.tree import MIN_ROWS


def migrate(saved: Document, version: int) -> Document:
    """A saved fit of any `version` in the form of the latest. `saved` itself is left as it is, for its checksum."""
    if version < 2:
        saved = _from_version_1(saved)
    return saved


def _from_version_1(saved: Document) -> Document:
    """Version 1 withheld no figure, and could predict a class that had no training row. Both stay as they were."""
    maximal = dict(saved["maximal"])
    maximal["min_rows"] = MIN_ROWS if saved["growth"] is None else saved["growth"]["min_samples_leaf"]
    if maximal["outcome"] is not None and "classes" in maximal["outcome"]:
        maximal["outcome"] = {**maximal["outcome"], "untrained": []}
    return {**saved, "maximal": maximal}
