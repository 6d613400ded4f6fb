"""The methods paragraph: what was run, from the fit's own record and from nothing else."""

from collections.abc import Iterator
from importlib.metadata import version

from secateur.fitted import Fit
from secateur.formatting import count, count_leaves, format_share, listed, plain, quote, significant, whole
from secateur.growth.settings import SETTINGS, Growth
from secateur.kernels.sums import ROWS
from secateur.measure.leaves import is_grouped
from secateur.measure.tree import Tree
from secateur.notes import Note
from secateur.present.certificate import target_phrase
from secateur.present.claims import splits_sentence
from secateur.present.frames import described_leaves
from secateur.present.record import baseline, record
from secateur.present.summary import candidates, cut_choice
from secateur.present.view import view_of
from secateur.present.wording import risk_unit, was_selected
from secateur.selection.choice import NEAR_GAIN, NEAR_LOSS, SIGNAL_ERRORS

RULES = {
    "min": "the one of least loss",
    "1se": "the smallest within one standard error of the least loss",
    "near": (
        f"the smallest with at most {format_share(NEAR_LOSS, 0)} more than the least loss and at least "
        f"{format_share(1 - NEAR_GAIN, 0)} of the best gain over {{}}"
    ),
}
WEIGHTS = {
    None: "Rows were weighted by {}.",
    "frequency": "Rows were weighted by {}, taken as counts of independent observations.",
    "importance": "Rows had the importance weights in {}.",
    "training": "Rows were weighted by {} in growth.",
}


def methods(fit: Fit) -> str:
    """One paragraph of plain text, for a paper or a model's documentation."""
    tree = fit.path.maximal
    what = "A tree" if tree.rules is None else tree.require_sums()[0].wording.tree
    if fit.growth is None:
        said = [f"{what} with {count_leaves(tree.n_leaves)} was supplied; how it was grown is not recorded."]
    else:
        said = [f"{what} was grown by recursive binary splitting (CART) on {_material(tree)}."]
        said += _repeated(fit)
        said += _growth(tree, fit.growth)
        said += [str(note) for note in fit.remarks if note.kind == "binned"]
    said += record(tree)
    said += [*(tree.outcome.wording.methods if tree.outcome else ()), *_design(fit)]
    said.append(
        f"Cost-complexity pruning of the {whole(tree.n_leaves)}-leaf tree on {risk_unit(tree)} gave a path of "
        f"{count(len(fit.path), 'subtree')}."
    )
    said += _selection(fit)
    said += map(str, fit.edits)
    if (assessment := fit.assessment) is not None:
        said.append(f"The finite-sample statement uses {assessment.inequality}.")
        said += [*assessment.sentences(), "These bounds rest on assumptions.", *assessment.assumptions]
    else:
        said += [str(fit.tree.cut_note)] if fit.tree.cut else []
        said.append("No finite-sample guarantee is claimed.")
    said += _intervals(fit.tree)
    if fit.seed is not None and fit.selection is not None:
        said.append(f"The seed for any random split of the rows was {fit.seed}.")
    return " ".join([*said, f"This summary was made with Secateur {version('secateur')}."])


def _repeated(fit: Fit) -> Iterator[str]:
    """The notes on rows that were left out, without their places."""
    for note in fit.remarks:
        if note.kind == "rows_left_out":
            yield str(Note(note.kind, **note.facts | {"first": ""}))
        elif note.facts.get("methods"):
            yield plain(note.facts["methods"])


def _material(tree: Tree) -> str:
    """The rows and the predictors that a tree was grown on."""
    outcome, sums = tree.require_sums()
    facts = []
    if groups := len(tree.provenance.group_hashes):
        facts.append(count(groups, "group"))
    if (events := outcome.sizes(sums).get("events")) is not None and tree.provenance.design.weights is None:
        facts.append(count(round(events[0]), "event"))
    rows = count(sums[0, ROWS], "row") + (f" ({', '.join(facts)})" if facts else "")
    names = listed([quote(column.name) for column in tree.schema])
    return f"{rows} and {count(len(tree.schema), 'candidate predictor')} ({names})"


def _intervals(tree: Tree) -> list[str]:
    if tree.rules is None or tree.claims is None:
        return []
    leaves = described_leaves(tree)
    leaves = leaves[leaves["upper"].notna()]
    said = [splits_sentence(tree)]
    if len(leaves):
        rows = "held-out" if tree.claims.held else "training"
        said.append(
            f"Intervals for leaves ({leaves['method'].iloc[0]}) come from the {rows} rows, hold for all leaves at "
            "once, and allow for any part that those rows had in choosing the tree."
        )
    if leaves["robust"].any():
        grouped = is_grouped(tree) or tree.provenance.design.copies
        said.append(f"They allow for {'clustering within groups' if grouped else 'unequal weights'}.")
    return list(filter(None, said))


def _growth(tree: Tree, growth: Growth) -> list[str]:
    view = view_of(tree)
    criterion = view.criterion(growth.criterion)
    values = [(declared, getattr(growth, entry.name)) for entry, declared in SETTINGS]
    *limits, last = filter(None, (declared.clause(value) for declared, value in values))
    sentences = filter(None, (declared.sentence(value, view.constrained) for declared, value in values))
    return [f"Splits were chosen to reduce {criterion}, with {', '.join(limits)}, and {last}.", *sentences]


def _design(fit: Fit) -> list[str]:
    design, said = fit.tree.provenance.design, []
    if design.weights is not None:
        said.append(WEIGHTS[design.weight_kind].format(quote(design.weights)))
    if design.weight_cap is not None:
        said.append(f"No weight could exceed {significant(design.weight_cap)}.")
    if design.groups is not None and fit.selection is not None:
        said.append(f"Rows that share a value of {quote(design.groups)} were kept together when rows were held out.")
    if design.copies:
        said.append("Equal rows were taken as copies: they were kept together, and counted once when held out.")
    return said


def _selection(fit: Fit) -> list[str]:
    chosen = fit.selection
    own = f"{whole(fit.tree.n_leaves)}-leaf"
    off = "" if fit.step is not None else ", and is not on that path"
    if chosen is None:
        return [f"The {own} tree reported here was not chosen on held-out rows{off}."]
    subtree = f"The {whole(fit.path.n_leaves[chosen.step])}-leaf subtree"
    rows = count(chosen.heldout_rows, "held-out row")
    if chosen.method == "cv":
        repeated = f", averaged over {whole(len(chosen.choices))} repeats" if len(chosen.choices) > 1 else ""
        said = f"{subtree} was chosen as {_rule(fit, chosen.rule)} in {chosen.folds}-fold cross-validation{repeated}."
    elif chosen.rule == "preselected":
        said = f"{subtree} was fixed beforehand and then assessed on {rows}."
    else:
        said = f"{subtree} was chosen on {rows}, which took no part in growth, {_holdout_rule(fit, chosen.rule)}."
    if chosen.rule == "near":
        if fit.path.maximal.structure.given is None:
            said += " The root was to be kept unless the first split was confirmed or the best subtree beat it by "
        else:
            said += " The given splits were to be kept alone unless a split just below them was confirmed or the best "
            said += "subtree beat them by "
        said += f"{significant(SIGNAL_ERRORS)} paired standard errors."
    if was_selected(fit):
        return [said]
    return [said, f"The {own} tree reported here was then picked by hand in its place{off}."]


def _rule(fit: Fit, rule: str) -> str:
    return RULES[rule].format(baseline(fit.path.maximal, "the root"))


def _holdout_rule(fit: Fit, rule: str) -> str:
    assessment = fit.assessment
    if rule == "near":
        return f"as {_rule(fit, rule)}{candidates(fit)}"
    if rule == "hoeffding":
        return "as the one with the least Hoeffding upper bound on its risk"
    if assessment is None:
        return "against declared targets" if rule == "targets" else "by least held-out loss"
    if fit.tree.cut is not None:
        return f"together with its cut, {cut_choice(fit)}"
    if rule != "targets":
        return f"by least held-out loss{candidates(fit)}"
    targets = listed([target_phrase(assessment, name) for name in assessment.targets])
    if assessment.certified:
        return f"as the smallest{candidates(fit)} that was certified to have {targets}"
    return f"as the closest{candidates(fit)} to having {targets}"
