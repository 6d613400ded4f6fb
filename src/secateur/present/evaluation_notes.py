"""The words for the notes of an evaluation."""

from collections.abc import Callable

from secateur.errors import either, option
from secateur.formatting import count, count_leaves, format_number, listed, quote


def _withheld_leaves(leaves: int, rows: int, least: int) -> str:
    if not rows:
        return f"No held-out row reached {count_leaves(leaves)}."
    return (
        f"The tables leave out {count(rows, 'held-out row')} in {count_leaves(leaves)}. The model withholds their "
        f"sums, which could give away fewer than {count(least, 'row')}."
    )


def _one_decision(label: object, always: bool) -> str:
    return (
        f"{'Every' if always else 'No'} leaf predicts the class {quote(label)}, so the error, sensitivity and "
        f"specificity say nothing of the splits, and there is no {'NPV' if always else 'PPV'}. Judge the tree by its "
        "probabilities."
    )


EVALUATION_WORDS: dict[str, Callable[..., str]] = {
    "no_outcomes": lambda column: (
        f"These rows have no column {column!r}, so there were no outcomes: no metrics and no back-test. If the target "
        f"has another name here, give it with {option('target')}."
    ),
    "blank_outcomes": lambda column: (
        f"The column {column!r} is blank in every row, so there were no outcomes: no metrics and no back-test."
    ),
    "known_subjects": lambda: (
        "Some of these rows share an identifier with rows that grew or chose the tree, so the figures may flatter "
        "what it does on new subjects."
    ),
    "empty_leaves": lambda leaves: f"No row reached {count_leaves(leaves)}, where nothing was observed or tested.",
    "withheld_leaves": _withheld_leaves,
    "sums_only": lambda: (
        "The model keeps only sums of its held-out rows, which are not enough for the intervals and metrics that are "
        f"absent. For those, use {either('sc.evaluate', 'secateur evaluate')} on new rows."
    ),
    "too_few_for_interval": lambda grouped: (
        f"Where a metric has no interval, the {'groups' if grouped else 'rows'} or their events are too few, or too "
        "alike, for one that can be trusted."
    ),
    "classes_absent": lambda labels: (
        f"No row has the class {listed([quote(label) for label in labels])}, so the metrics that need one are left out."
    ),
    "called_impossible": lambda weight: (
        f"The tree gave a probability of 0 to the actual class of {count(weight, 'row')}. The log loss, which would "
        "be infinite, charges 36 for each."
    ),
    "judged_under_priors": lambda: (
        "The metrics are for a population with the declared priors. The confusion matrix, and what is expected and "
        "observed, are in these rows’ own mix of classes, so the back-test is by leaf alone and does not test the "
        "priors."
    ),
    "no_positive_class": lambda: f"For one class’s AUC, KS, sensitivity and lift, name it with {option('positive')}.",
    "one_decision": _one_decision,
    "target_constant": lambda: "The target is the same in every row, so there is no R².",
    "no_events": lambda: "These rows have no events to rank, so the metrics of ranking are left out.",
    "late_events": lambda events: (
        f"Events that came after their leaf’s training curve ends ({format_number(events)}) are left out of expected "
        "against observed."
    ),
}
