"""Why a fitted tree is only its root."""

from secateur.growth.settings import Growth
from secateur.kernels.sums import ROWS
from secateur.notes import Note
from secateur.pruning.path import PruningPath
from secateur.selection.certificate import Certificate
from secateur.selection.settings import Selection


def why_root(
    path: PruningPath, growth: Growth | None, selection: Selection | None, certificate: Certificate | None
) -> Note | None:
    """The first reason that applies, in the order of the work. None if the root was given or taken by hand."""
    maximal = path.maximal
    if maximal.n_nodes == 1:
        return None if growth is None else _why_not_grown(path, growth)
    if len(path) == 1:
        return Note("no_gain") if maximal.outcome is not None else None
    if selection is None or selection.step != len(path) - 1:
        return None
    if selection.rule == "targets":
        return Note("root_met" if certificate is not None and certificate.certified else "root_closest")
    return Note("no_split_held")


def _why_not_grown(path: PruningPath, growth: Growth) -> Note:
    outcome, sums = path.maximal.require_sums()
    rows = int(sums[0, ROWS])
    needed = max(growth.min_samples_split, 2 * growth.leaf_rows(rows))
    if growth.max_depth == 0:
        return Note("no_depth")
    if rows < needed:
        return Note("too_few_to_split", rows=rows, needed=needed)
    return Note("constant_target" if outcome.impurity(sums)[0] == 0 else "no_split_allowed")
