"""The subtrees at which a page's slider stops, and the one drawing that serves them all.

Python writes every state into the page. Each part is tagged with the stops at which it shows, so that the script
has nothing to do but hide the others, and without the script the page shows the fit's own tree.
"""

from dataclasses import dataclass, replace

import numpy as np

from secateur.fitted import Fit
from secateur.kernels.jit import Flags
from secateur.measure.tree import Tree
from secateur.present.diagram import Diagram
from secateur.present.folding import MAX_DEPTH, folded_note, leaves_below
from secateur.present.path_table import rows_to_show


@dataclass(frozen=True)
class At:
    """The stops at which something shows, as in "0-3 7", and whether it is hidden when the page opens."""

    runs: str
    hidden: bool


class Stops:
    """Subtrees from the smallest up, with the fit's tree among them, drawn to at most `max_leaves` ends.

    The slider leaves out subtrees that the drawing cannot show whole, so only the fit's own can have folds. The rest
    are thinned to `most`, unless that would spare less than half of them. A tree with a cut is the only stop, since
    the drawing's labels would be wrong for any other.
    """

    def __init__(self, fit: Fit, most: int, max_leaves: int, unit: str = "row") -> None:
        path, maximal, step = fit.path, fit.path.maximal, fit.step
        self.fit = fit
        self._own = np.zeros(maximal.n_nodes, bool)
        self._own[fit.tree.places_in(maximal)[~fit.tree.is_leaf]] = True
        splits = self._drawn(max_leaves)
        first_whole = int(path.first_step[~splits].max(initial=0))
        listed = rows_to_show(path, step, None if len(path) <= 2 * most else most)
        reachable = range(first_whole, len(path)) if len(path) - first_whole <= most else listed
        kept_steps = {each for each in reachable if each >= first_whole and fit.tree.cut is None}
        kept_steps |= set() if step is None else {step}
        self.steps: list[int | None] = [*sorted(kept_steps, reverse=True)]
        # The pruning table also has subtrees that are too large to draw.
        self.tabled: list[int | None] = [*sorted({*listed, *kept_steps}, reverse=True)]
        sizes = [int(path.n_leaves[each]) for each in self.steps if each is not None]
        self.home = int(np.searchsorted(sizes, fit.tree.n_leaves))
        if step is None:
            self.steps.insert(self.home, None)
            sizes.insert(self.home, fit.tree.n_leaves)
            smaller = [each for each in self.tabled if path.n_leaves[each] < fit.tree.n_leaves]
            self.tabled.insert(len(smaller), None)
        self.sizes = sizes
        drawing = maximal.pruned(splits).with_cut(fit.tree.cut)
        self.diagram = Diagram(replace(drawing, provenance=fit.tree.provenance), unit)
        drawn = self.diagram.tree
        places = drawn.places_in(maximal)
        # By stop and node of the drawing: whether it has children, and otherwise the leaves that it stands for.
        self.opened = np.zeros((len(sizes), drawn.n_nodes), bool)
        self.below = np.zeros((len(sizes), drawn.n_nodes), np.int64)
        for stop in range(len(sizes)):
            inner = self._inner(stop)
            kept = maximal.structure.kept_by(inner)
            self.opened[stop] = inner[places] & ~drawn.is_leaf
            ends = kept[places] & ~self.opened[stop]
            self.below[stop, ends] = leaves_below(maximal, kept & ~inner, places[ends])
        self.numbers = np.searchsorted(fit.tree.places_in(maximal), places)  # of nodes, in the fit's own tree

    def __len__(self) -> int:
        return len(self.steps)

    def _inner(self, stop: int) -> Flags:
        step = self.steps[stop]
        return self._own if step is None else self.fit.path.first_step > step

    def _drawn(self, max_leaves: int) -> Flags:
        """The splits to draw: those of the fit's tree first, then those that outlast the others in pruning."""
        maximal, first_step = self.fit.path.maximal, self.fit.path.first_step
        wanted = np.flatnonzero((self._own | (first_step > 0)) & (maximal.depths < MAX_DEPTH))
        wanted = wanted[np.lexsort((maximal.depths[wanted], -first_step[wanted], ~self._own[wanted]))]
        added = np.bincount(maximal.parent[1:], minlength=maximal.n_nodes)[wanted] - 1
        drawn = np.zeros(maximal.n_nodes, bool)
        drawn[wanted[added.cumsum() < max_leaves]] = True
        return drawn

    def subtrees(self) -> list[Tree]:
        """The whole subtree at each stop, unfolded, without the survival curves that are slow to pool."""
        bare = self.fit.path.maximal
        bare = replace(bare, training=bare.training and replace(bare.training, lifetables=None))
        return [bare.pruned(self._inner(stop)).with_cut(self.fit.tree.cut) for stop in range(len(self))]

    def at(self, stops: list[int]) -> At:
        """The tag of something that shows at these stops, given in rising order."""
        shown = np.array(stops, int)
        runs = [run for run in np.split(shown, np.flatnonzero(np.diff(shown) > 1) + 1) if len(run)]
        text = " ".join(f"{run[0]}-{run[-1]}" if len(run) > 1 else str(run[0]) for run in runs)
        return At(text, self.home not in stops)

    def where(self, shown: Flags) -> At:
        """The tag of something that shows at the stops marked."""
        return self.at(np.flatnonzero(shown).tolist())

    def ending(self, node: int) -> At:
        """The tag of a node of the drawing as a leaf, or as a fold."""
        return self.where(self.below[:, node] > 0)

    def is_own_end(self, node: int) -> bool:
        """Whether a node of the drawing is a leaf or a fold of the fit's own tree."""
        return bool(self.below[self.home, node])

    def tag(self, node: int) -> str:
        """What such a node is called: by its number, or by the leaves that it stands for."""
        if (leaves := self.below[self.home, node]) > 1:
            return folded_note(leaves, self.fit.tree)
        return "" if self.fit.tree.rules is None else f"node {self.numbers[node]}"
