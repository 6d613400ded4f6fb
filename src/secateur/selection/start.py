"""What given splits mean for the way of choosing, and for the record of the tree that is grown from them."""

from dataclasses import dataclass, replace

import numpy as np

from secateur.errors import InputError, option
from secateur.growth.start import small_leaves
from secateur.measure.tree import Tree
from secateur.notes import Note
from secateur.selection.plan import Select
from secateur.selection.rows import RowSource
from secateur.selection.settings import CrossValidation, Holdout
from secateur.tree.document import RuleSet, given_splits
from secateur.tree.structure import Structure


@dataclass(frozen=True, eq=False)
class Start:
    """Rules, their splits on a table's columns, and whether its rows are known to have had a part in them."""

    rules: RuleSet
    structure: Structure
    seen: bool

    @staticmethod
    def on(rules: RuleSet, rows: RowSource) -> "Start":
        """The rules, matched with some rows."""
        structure = rules.structure(rows.schema)
        if rules.origin is not None and structure.given is not None:
            try:
                rows.refuse_seen(rules.origin.provenance)
            except InputError:
                return Start(rules, structure, True)
        return Start(rules, structure, False)

    def allowed(self, select: Select) -> Select:
        """The way of choosing. Rows that chose the given splits cannot be held out from them."""
        if not self.seen:
            return select
        if select == "holdout" or (isinstance(select, Holdout) and select.data is None):
            raise InputError(
                "The given splits come from a model that had seen these rows, so no share of them can be held out. "
                f"Hold out new rows, or use {option('select', 'cv')} and certify the tree later."
            )
        return CrossValidation(rule="near") if select == "auto" else select

    def recorded(self, tree: Tree) -> Tree:
        """The maximal tree with its record, and with the rows that the rules' own model had seen."""
        given = self.structure
        origin = self.rules.origin
        stops = () if given.stopped is None else tuple(given.labels[node] for node in np.flatnonzero(given.stopped))
        history = (
            *self.rules.history,
            *self.rules.edits(given),
            Note("started", splits=given.n_leaves - 1, stops=stops, exported=origin is not None),
            *given_splits(given),
            *small_leaves(given, tree),
            *[Note("start_seen")] * self.seen,
        )
        provenance = tree.provenance if origin is None else tree.provenance.after(origin.provenance)
        return replace(tree, history=history, provenance=provenance)
