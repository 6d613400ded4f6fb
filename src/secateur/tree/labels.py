"""Knowing a node by its number, its label or its name."""

from numbers import Integral

from secateur.errors import InputError, either, suggestion
from secateur.tree.structure import Structure


def name_node(label: str, name: str = "") -> str:
    """A node as a message names it."""
    return ("the root" if label == "root" else f"node {label}") + (f" ({name!r:.80})" if name else "")


def node_in_words(structure: Structure, node: int) -> str:
    """One of a structure's nodes, as a message names it."""
    return name_node(structure.labels[node], structure.names[node] if structure.names else "")


def find_node(structure: Structure, wanted: object) -> int:
    """The number of the one node that has this number, label or name."""
    where = either("tree.nodes()", "`secateur show --details`")
    if isinstance(wanted, bool) or not isinstance(wanted, str | Integral):
        raise InputError(f"A node cannot be {wanted!r:.80}. Give its number, label or name, as in {where}.")
    names = structure.names or ()
    found = {node for known in (structure.labels, names) for node, own in enumerate(known) if own and own == wanted}
    text = str(wanted)
    if text.isdecimal() and len(text) < 12 and int(text) < structure.n_nodes:
        found.add(int(text))
    if not found:
        nearest = suggestion(wanted, filter(None, names)) if any(names) and isinstance(wanted, str) else ""
        raise InputError(f"The tree has no node {wanted!r:.80}. Its nodes are listed by {where}. {nearest}".strip())
    if len(found) > 1:
        labels = ", ".join(structure.labels[node] for node in sorted(found)[:12])
        raise InputError(f"{wanted!r:.80} could be any of the nodes {labels}. Give the one you mean in another way.")
    return found.pop()
