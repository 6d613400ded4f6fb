"""The grades that a tree carries."""

from dataclasses import dataclass

import numpy as np

from secateur.data.frozen import Frozen
from secateur.kernels.jit import Floats, Ints
from secateur.tasks.base import Outcome


@dataclass(frozen=True, eq=False)
class Grading(Frozen):
    """Which grade each leaf has.

    Attributes:
        names: Of the grades, from the lowest fitted value to the highest.
        places: By node, its grade's place in `names`; -1 at an inner node.
        positive: The place of the class whose probability was ranked, if the tree classifies.
        fitted: By node, the figure that was ranked. The grades belong only to a tree that has these figures.
    """

    names: tuple[str, ...]
    places: Ints
    positive: int | None
    fitted: Floats

    @property
    def by_node(self) -> list[str | None]:
        """Each node's grade, or None at an inner node."""
        return [None if place < 0 else self.names[place] for place in self.places.tolist()]

    def suits(self, outcome: Outcome | None, sums: Floats | None) -> bool:
        """Whether a tree with these training sums predicts, node for node, what the graded one did."""
        if outcome is None or sums is None or (self.positive is None) == bool(outcome.classes):
            return False
        if self.positive is not None and self.positive >= len(outcome.classes):
            return False
        return np.array_equal(outcome.scale(sums, self.positive).fitted, self.fitted)
