"""The top of a report: whose it is, what the tree predicts, how well, and what was found wrong.

Its readers did not run the fit, so nothing here names an argument or a flag. The technical notes have those.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from secateur.fitted import Fit
from secateur.formatting import count, plain, quote
from secateur.notes import Note
from secateur.present.claims import splits_sentence
from secateur.present.record import baseline
from secateur.present.summary import headline

# The notes that change what the figures mean, without their remedies.
CAUTIONS: dict[str, Callable[..., str]] = {
    "rows_left_out": lambda **facts: str(Note("rows_left_out", **facts | {"first": ""})),
    "identifier": lambda column: f"{quote(column)} was left out, as an identifier.",
    "unique_labels": lambda column: f"{quote(column)} was left out, as an identifier.",
    "grouped": lambda column: f"Rows that share a value of {quote(column)} count as one group.",
    "crossing_identifier": lambda column, groups: f"The figures do not speak for new values of {quote(column)}.",
    "copies": lambda rows, distinct: f"{count(rows - distinct, 'row')} are copies of others, and count once.",
    "small_given_leaves": lambda labels, least: f"Some given leaves rest on fewer than {count(least, 'row')}.",
    "start_seen": lambda: "The given splits were chosen on these same rows, so the figures flatter the tree.",
}


@dataclass(frozen=True)
class Cover:
    """What the user says of a report. Any of it may be None."""

    title: Any = None
    author: Any = None
    data_name: Any = None
    period: Any = None

    def heading(self, otherwise: str) -> str:
        """The title."""
        return plain(self.title) if self.title else otherwise

    @property
    def lines(self) -> list[tuple[str, str]]:
        """The rest, each with its label."""
        given = {"Author": self.author, "Data": self.data_name, "Period": self.period}
        return [(label, plain(value)) for label, value in given.items() if value not in (None, "")]


def achievements(fit: Fit) -> list[str]:
    """What the tree predicts and how well."""
    said = [headline(fit), splits_sentence(fit.tree), str(fit.tree.cut_note or "")]
    if fit.certificate is not None:
        said.append("It has a certificate: a limit on its loss on future rows, which is set out below.")
    elif fit.tree.rules is not None:
        said.append("It has no certificate, so no limit on its future loss is claimed.")
    return list(filter(None, said))


def faults(fit: Fit) -> list[str]:
    """What the fit itself found wrong."""
    tree = fit.tree
    said = []
    if fit.assessment is not None and not fit.assessment.certified:
        said.append("The tree could not be shown to meet the targets that were set for it.")
    if tree.n_nodes == 1 and tree.rules is not None:
        said.append("The tree has no split, so it gives every row the same prediction.")
    elif fit.selection is not None and fit.step is not None and tree.cut is None:
        losses = fit.selection.heldout_loss
        if fit.step < len(losses) - 1 and losses[fit.step] >= losses[-1]:
            said.append(
                f"On rows that did not grow it, the tree did no better than {baseline(tree, 'no split at all')}."
            )
    return said


def cautions(fit: Fit) -> list[str]:
    """What a reader should bear in mind about the rows and the tree's making."""
    said = [CAUTIONS[note.kind](**note.facts) for note in (*fit.remarks, *fit.tree.history) if note.kind in CAUTIONS]
    if fit.tree.history:
        said.append("Some splits were given or edited by hand. They are recorded below.")
    return said
