"""The words for each kind of `Note`."""

from collections.abc import Callable

from secateur.errors import either, option
from secateur.formatting import count, count_leaves, format_share, listed, plain, significant
from secateur.notes import Note
from secateur.present.evaluation_notes import EVALUATION_WORDS
from secateur.present.monitoring_notes import MONITORING_WORDS
from secateur.present.reading_notes import READING_WORDS
from secateur.present.record import RECORD_WORDS

NAMED_COLUMNS = 6
NEAR_IN_PYTHON = "select=sc.CrossValidation(rule='near')"
LACKING = {
    "target": "no target",
    "weight": "a weight of zero",
    "either": "no target or a weight of zero",
    "exposure": "no exposure and a target of zero",
    "any": "no target, a weight of zero, or no exposure and a target of zero",
}


def sentence(note: Note) -> str:
    """A note in words, safe to print."""
    return plain(WORDS[note.kind](**note.facts))


def _rows_left_out(rows: int, lacking: str, first: str = "") -> str:
    return f"Left out {count(rows, 'row')} with {LACKING[lacking]}" + (f" (the first is {first})." if first else ".")


def _overrule() -> str:
    return f"If the rows are independent, use {option('groups', False)}."


def _binned(columns: tuple[str, ...], bins: int) -> str:
    names = ", ".join(map(repr, columns[:NAMED_COLUMNS]))
    more = f" and {len(columns) - NAMED_COLUMNS} more" * (len(columns) > NAMED_COLUMNS)
    return (
        f"Cuts were binned: at most {bins:,} bins each for {names}{more}. The path and the held-out losses are exact "
        "for the tree that was grown."
    )


def _unbounded(settings: tuple[str, ...]) -> str:
    examples = {"bounds": either("bounds=(low, high)", "--bounds LOW HIGH"), "loss_cap": option("loss_cap", "auto")}
    remedies = " or ".join(examples.get(name) or option(name) for name in settings)
    return f"the loss has no upper limit; for a certificate, declare {remedies}"


def _few_events(positive: bool, label: object, target: float, rows: int, least: int, needed: int, total: int) -> str:
    rate = "sensitivity" if positive else "specificity"
    which = f"of {label!r}" if positive else f"other than {label!r}"
    shared = f", and {needed:,} beside the other bounds here" if needed > least else ""
    in_all = f" That is about {total:,} held-out rows in all." if total else ""
    return (
        f"Too few held-out cases {which} to certify a {rate} of {significant(100 * (1 - target))}%, whatever the tree: "
        f"there are {rows:,}, and even a rule that gets every one right needs {least:,}{shared}.{in_all} "
        "Hold out more rows, or loosen the target."
    )


def _off_path(why: str, leaves: int) -> str:
    return f"Off the pruning path, {why}. This is the pruning of least risk with {leaves:,} leaves."


def _gave_up(best: int, excess: float, kept: float) -> str:
    more = f"about {format_share(excess, 0)} more" if excess else "under 1% more"
    keeps = format_share(kept, 0) if kept < 1 else "nearly all"
    return f"The best has {count_leaves(best)}; this one has {more} loss, and keeps {keeps} of its gain over no split."


def _readable(sizes: tuple[int, ...], kept: tuple[float, ...], given: bool = False) -> str:
    each = [f"{count_leaves(size)} keep {format_share(max(x, 0), 0)}" for size, x in zip(sizes, kept, strict=True)]
    pruning = either(f"fit.prune(max_leaves={sizes[0]})", f"secateur prune with --max-leaves {sizes[0]}")
    base = "the given splits" if given else "no split"
    return f"For a tree that is easier to read, {listed(each)} of the best subtree's gain over {base}: use {pruning}."


def _root(why: str) -> str:
    return f"The tree is only its root, because {why}."


WORDS: dict[str, Callable[..., str]] = {
    # A model file of version 1 holds sentences, and says what the methods paragraph takes from each.
    "text": lambda text, methods="": text,
    **READING_WORDS,
    **EVALUATION_WORDS,
    **MONITORING_WORDS,
    **RECORD_WORDS,
    # Rows and columns
    "rows_left_out": _rows_left_out,
    "identifier": lambda column: (
        f"Left out {column!r}: it is an identifier, by its name or the form of its values. "
        "Name it among the features to use it."
    ),
    "unique_labels": lambda column: (
        f"Left out {column!r}: it has a different label in almost every row, as an identifier does. "
        "Name it among the features to use it."
    ),
    "overrule": _overrule,
    "grouped": lambda column: (
        f"Rows that share a value of {column!r} are kept together and count as one group, since it is an "
        f"identifier that repeats. {_overrule()}"
    ),
    "crossing_identifier": lambda column, groups: (
        f"The identifier {column!r} cuts across {groups!r}, so held-out losses do not speak for new values of it. "
        f"To keep its rows together instead, use {option('groups', column)}."
    ),
    "copies": lambda rows, distinct: (
        f"{rows - distinct:,} of the {rows:,} rows are copies of others, far more than chance explains. Copies stay "
        "on one side of every split and count once when held out, so held-out losses and any certificate are for "
        f"rows like the {distinct:,} distinct ones, as they were before any oversampling. {_overrule()}"
    ),
    "of_validation_rows": lambda note: f"Validation rows: {note}",
    "binned": _binned,
    # The way of choosing
    "cross_validated": lambda because: f"Cross-validation was used because {because}.",
    "held_out": lambda units, noun: (
        f"A hold-out was used because there are {units:,} independent {noun}; to grow on every row, without a "
        f"certificate, use {either(NEAR_IN_PYTHON, '--select cv --rule near')}."
    ),
    "gave_up": _gave_up,
    "readable": _readable,
    # Why a tree is only its root
    "no_depth": lambda: _root(f"{option('max_depth', 0)} allows no split"),
    "too_few_to_split": lambda rows, needed: _root(
        f"it was grown on {count(rows, 'row')} and a split needs {needed:,}; for so small a table, lower "
        f"{option('min_samples_split')} and {option('min_samples_leaf')}"
    ),
    "constant_target": lambda: _root("the target is the same in every training row"),
    "guided": lambda by: f"The splits were guided by {by}. All figures come from the observed rows.",
    "no_split_allowed": lambda: _root("no predictor has a split that improves the fit within the limits on growth"),
    "no_gain": lambda: _root("no split changes a prediction enough to lower the training loss"),
    "no_split_held": lambda: _root("no split held up on held-out rows: any gain was within chance"),
    "root_met": lambda: _root("the root alone meets the target; a stricter or a second target would need splits"),
    "root_closest": lambda: _root("no subtree met the targets, and the root came closest"),
    "not_asked": lambda: "No certificate was asked for.",
    "no_certificate": lambda because: f"There is no certificate, because {because}.",
    "as_it_stands": lambda: (
        "The tree is taken as it stands; to choose a subtree on these rows, "
        f"{either('certify the path', 'add --choose')}."
    ),
    "cap_set_aside": lambda rows: (
        f"The cap on the loss was derived from {rows:,} of the new rows, and the guarantee rests on the others. "
        f"To use them all, give {option('loss_cap')} a number."
    ),
    "path_cut": lambda columns, before, after: (
        f"The validation rows lack {', '.join(map(repr, columns))}, which the tree does not use but larger subtrees "
        f"do. So the path was cut from {before:,} subtrees to the {after:,} smallest, and the tree is compared with "
        "those alone."
    ),
    # What stands in the way of a certificate, each as a clause
    "few_units": lambda units, noun, least, needs_cap: (
        f"{units:,} independent {noun} are under {least:,}; for a certificate all the same, use "
        f"{option('select', 'holdout')}" + f" with {option('loss_cap', 'auto')}" * needs_cap
    ),
    "unbounded": _unbounded,
    "undeclared_weights": lambda: (
        f"a certificate depends on what the weights mean; declare {option('weight_kind')} as "
        '"frequency", "importance" or "training"'
    ),
    "uncapped_weights": lambda: f"importance weights need a limit that no row can pass; declare {option('weight_cap')}",
    "weighted_groups": lambda: (
        f"no certificate covers weighted groups; declare {option('weight_kind', 'training')} to certify the "
        "unweighted risk"
    ),
    "priors_with_groups": lambda: (
        "no certificate covers priors with groups or importance weights; use costs in place of the priors"
    ),
    # Targets on error rates
    "cut": lambda label, threshold: (
        f"The cut is {significant(threshold, 15)}: a leaf predicts {label!r} exactly when its probability "
        f"of that class is at least {significant(100 * threshold, 13)}%."
    ),
    "cut_dropped": lambda also: (
        f"{also or ''} The cut was chosen for another tree, so this one predicts without it.".strip()
    ),
    "few_events": _few_events,
    "zero_rate": lambda: "No number of held-out rows can certify an error rate of 0. Set a target above 0.",
    # Subtrees off the path
    "size_skipped": lambda leaves, larger, smaller: _off_path(
        f"which goes from {larger:,} leaves to {smaller:,}", leaves
    ),
    "size_above_path": lambda leaves, largest: _off_path(
        f"which starts at size {largest:,} because further splits lower no risk", leaves
    ),
}
