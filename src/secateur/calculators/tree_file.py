"""Read a typed tree from YAML or JSON. Every scalar stays the text that was typed, so no number is rounded."""

import os

from secateur.calculators.crossings import Crossings, crossings
from secateur.calculators.typed import Branches, read_nodes
from secateur.data.documents import MAX_BYTES, is_model_file, parse_document, read_bounded, too_large
from secateur.errors import InputError, either
from secateur.measure.tree import Tree


def read_tree(
    path: str | os.PathLike[str], costs: object = None, impurity: str | None = None
) -> Tree | Branches | Crossings:
    """Read a tree that was typed into a file.

    Args:
        path: A YAML or JSON file, in the form that `Tree.from_dict` takes.
        costs: `{(actual, predicted): cost}`, in place of the file's costs.
        impurity: "error", "gini", "entropy" (in bits), "entropy_nats" or "rss", in place of the file's.

    Returns:
        The tree. If its root has no risk, its branches, which only `explain` takes. A file that is a bare list of
        `[leaves, risk]` gives their `crossings`.
    """
    content = read_bounded(path)
    try:
        if is_model_file(path):
            raise InputError(f"it is a saved model. Open it with {either('sc.load', '`secateur show`')}.")
        if len(content) > MAX_BYTES:
            raise too_large(f"over the limit of {MAX_BYTES >> 20} MB")
        document = parse_document(content)
        if not document:
            raise InputError("it is empty. Type the root's risk and children into it.")
        if not isinstance(document, list):
            return read_nodes(document, costs, impurity=impurity)
        if costs is not None or impurity is not None:
            raise InputError(
                "it is a list of leaves and risks, to which costs do not apply, nor an impurity. Leave them out."
            )
        return crossings([_as_pair(entry, number) for number, entry in enumerate(document, 1)])
    except InputError as error:
        raise InputError(f"Cannot read {path}: {error}") from None


def _as_pair(entry: object, number: int) -> object:
    if not isinstance(entry, dict):
        return entry
    if entry.keys() - {"name"} not in ({"leaves", "risk"}, {"leaves", "rss"}):
        raise InputError(
            f"entry {number} of the list needs the keys leaves and risk, and no others but name. "
            "If the file is one tree, take away the list round its root."
        )
    pair = entry["leaves"], entry.get("risk", entry.get("rss"))
    return {str(entry["name"]): pair} if entry.get("name") else pair
