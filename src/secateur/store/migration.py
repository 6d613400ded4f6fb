"""The values in an earlier model file, brought up to the present format before they are read."""

import re
from typing import Any

from secateur.data.saved import Saved
from secateur.measure.tree import MIN_ROWS
from secateur.notes import Note
from secateur.tasks.class_task import BRIER, ERRORS, SUMMED_BRIER, SUMMED_BRIER_NAME


def migrate(saved: Saved, version: int) -> Saved:
    """A saved fit of any `version` in the form of the latest. `saved` itself is left as it is, for its checksum."""
    if version < 2:
        saved = _from_version_1(saved)
    return saved


def _from_version_1(saved: Saved) -> Saved:
    """Version 1 kept no conventions, withheld no figure, and could predict a class that had no training row."""
    tree = dict(saved["maximal"])
    tree["schema"] = [{**column, "conventions": {}} for column in tree["schema"]]
    tree["responses"] = []
    tree |= {"given": None, "stopped": None, "history": []}
    tree["claims"] = None
    tree["baseline"] = None
    tree["min_rows"] = MIN_ROWS if saved["growth"] is None else saved["growth"]["min_samples_leaf"]
    tree["training"] = _statistics(tree["sums"], tree["scatter"], tree["lifetables"])
    tree["heldout"] = _statistics(tree["heldout"], tree["heldout_scatter"], None)
    tree["remark"] = _note(tree["remark"])
    if tree["outcome"] is not None and "classes" in tree["outcome"]:
        tree["outcome"] = {**tree["outcome"], "untrained": [], "rare": False, "loss": _class_loss(tree["outcome"])}
        if tree["outcome"]["loss"] == SUMMED_BRIER and saved["certificate"] is not None:
            saved = {**saved, "certificate": {**saved["certificate"], "loss": SUMMED_BRIER_NAME}}
    if (selection := saved["selection"]) is not None:
        certified = selection["method"] == "holdout" and "no certificate" not in selection["reason"].lower()
        capped = certified and tree["outcome"].get("cap") is not None
        selection = {**selection, "reason": _note(selection["reason"]), "capped": capped, "trade_offs": []}
        selection |= {"metrics": [], "has_cut": False}
    if (certificate := saved["certificate"]) is not None and certificate["method"] == "tight":
        saved = {**saved, "certificate": {**certificate, "method": "bernstein"}}  # the name of those bounds now
    chosen = {**saved["tree"], "remark": _note(saved["tree"]["remark"]), "cut": None, "grades": None, "edits": []}
    return {**saved, "maximal": tree, "tree": chosen, "selection": selection, "notes": list(map(_note, saved["notes"]))}


def _class_loss(outcome: Saved) -> str:
    """Version 1 summed the Brier score over two classes too, and its stored losses and bounds are on that scale."""
    if outcome["task"]["risk"] == "error":
        return ERRORS
    return SUMMED_BRIER if len(outcome["classes"]) == 2 else BRIER


def _statistics(sums: Any, variance: Any, lifetables: Any) -> Saved | None:
    return None if sums is None else {"sums": sums, "variance": variance, "lifetables": lifetables, "spread": None}


def _note(sentence: str) -> Saved | None:
    """Version 1 kept sentences. Those that the methods paragraph repeats are marked for it."""
    if not sentence:
        return None
    repeated = re.match(r"(Left out [\d,]+ row.*?)(?: \(the first.*)?\.$|(Cuts were binned.*)\.$", sentence)
    methods = f"{repeated[1] or repeated[2]}." if repeated else ""
    return Note("text", text=sentence, methods=methods).to_json()
