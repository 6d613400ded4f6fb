"""What may be claimed of a tree's leaves and splits, whichever subtree is taken. selection/claims.py works it out."""

from dataclasses import dataclass, replace

from secateur.data.frozen import Frozen
from secateur.kernels.jit import Flags, Floats

# Why a node has no share, or the splits no test. present/claims.py has the words.
OBSTACLES = ("fixed", "groups", "weights", "unbounded", "surrogates")


@dataclass(frozen=True, eq=False)
class Claims(Frozen):
    """The allowance that each node has for the rows' part in choosing it, and the splits that were confirmed.

    Attributes:
        held: They rest on held-out rows, and not on those that grew the tree.
        log_shares: By node, the log of its share of the chance that any interval misses; minus infinity for none.
        confirmed: By node, whether its split is confirmed.
        test: What confirmed them, one of `evidence.TESTS`; None if no test is valid.
        confidence: That no confirmation is false.
        counted: Each unit of weight is one independent observation.
        worth: The observations that a unit of weight is worth, where no variance was measured.
        obstacle: Why some nodes have no share; one of OBSTACLES.
    """

    held: bool
    log_shares: Floats
    confirmed: Flags
    test: str | None
    confidence: float
    counted: bool
    worth: float
    obstacle: str | None

    def of_nodes(self, kept: Flags, is_leaf: Flags) -> "Claims":
        """The claims of a pruned tree, in which the `kept` nodes are left. `is_leaf` is of that tree."""
        return replace(self, log_shares=self.log_shares[kept], confirmed=self.confirmed[kept] & ~is_leaf)
