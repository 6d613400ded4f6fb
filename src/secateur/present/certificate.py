"""A certificate in words, and as JSON-ready values."""

import math
from typing import Any

from secateur.formatting import (
    ceiling,
    count,
    format_confidence,
    format_number,
    format_rate,
    format_round,
    format_share,
    round_up,
    significant,
    whole,
)
from secateur.present.record import baseline
from secateur.selection.certificate import Certificate

TREATMENTS = {
    "rows": "",
    "groups": "A group counts once, by the mean loss of its rows, however many it has.",
    "frequency": "Each weight counts that many independent observations.",
    "importance": "No row's importance weight can ever exceed the declared cap.",
    "training": "The weights steered growth only; the risk is unweighted, and rows of weight zero are left out.",
}
TARGET_NAMES = {
    "tolerance": "a distance from the best subtree of",
    "max_risk": "a true risk of",
    "max_false_negative": "a false-negative rate of",
    "max_false_positive": "a false-positive rate of",
}


def assumptions(found: Certificate) -> list[str]:
    """What must be true for the guarantee to hold."""
    alike = "the future rows of their class" if found.priors else f"future {found.units}"
    assumed = [
        f"The validation {found.units} are independent of each other and of the training rows, and are "
        f"distributed like {alike}.",
        "They were not used to tune any setting, and the tree is not refitted.",
        TREATMENTS[found.treatment],
        "Copies of a row count once, so the risk is that of rows before any oversampling."
        * found.tree.provenance.design.copies,
        *found.tree.require_sums()[0].wording.assumptions,
    ]
    return [sentence for sentence in assumed if sentence]


def sentences(found: Certificate) -> list[str]:
    """The guarantee in plain words, without its assumptions."""
    shortage = [] if found.shortage is None else [str(found.shortage)]
    return [*shortage, *_verdict(found), *_rule(found), *_claims(found), *_cautions(found)]


def target_phrase(found: Certificate, name: str) -> str:
    """One of the targets that were asked for."""
    return f"{TARGET_NAMES[name]} at most {significant(found.targets[name])}"


def _verdict(found: Certificate) -> list[str]:
    if not found.targets:
        return []
    wanted = " and ".join(target_phrase(found, name) for name in found.reached)
    if found.certified:
        return [f"Certified to have {wanted}."]
    reached = " and ".join(map(round_up, found.reached.values()))
    best = "bound reached is" if len(found.reached) == 1 else "bounds reached together are"
    if found.cut is not None:
        return [f"Not certified: no rule tested could be shown to have {wanted}; this one reached {reached}."]
    alone = found.candidates == 1
    subject = "this tree could not" if alone else "no subtree tested could"
    verdict = f"Not certified: {subject} be shown to have {wanted}; the best {best} {reached}."
    untried = alone and len(found.risk_bounds) > 1
    return [verdict, "No other subtree was tried: for that, certify the path."] if untried else [verdict]


def _rule(found: Certificate) -> list[str]:
    """A tree's cut, and its sensitivity and specificity."""
    if found.cut is None:
        return []
    said = [str(found.tree.cut_note)]
    label = repr(found.positive)
    rates = (
        (f"sensitivity (the share of {label} that it finds)", found.sensitivity),
        ("specificity (the share of the rest that it clears)", found.specificity),
    )
    seen = [f"its {name} was {format_rate(rate)}" for name, rate in rates if rate is not None]
    said.append(f"On the held-out {found.units}, {' and '.join(seen)}.")
    return said


def _least_share(bound: float) -> str:
    """One less a bound, rounded down."""
    return format_share(math.floor(round(1000 * (1 - bound), 9)) / 1000)


def _claims(found: Certificate) -> list[str]:
    basis = {"groups": ", averaged over groups,", "importance": ", weighted by importance,"}.get(found.treatment, "")
    basis = ", under the declared priors," if found.priors else basis
    claim = (
        f"With {format_confidence(found.confidence)} confidence, this {whole(found.tree.n_leaves)}-leaf tree's true "
        f"{found.loss}{basis} is at most {round_up(found.risk_bound)} (it was {format_number(found.validation_risk)} "
        f"on {count(found.n, f'held-out {found.units[:-1]}')})"
    )
    if (subtrees := len(found.validation_risks)) > 1 and found.cut is None:
        claim += f", and is within {round_up(found.regret_bound)} of the best of the {whole(subtrees)} subtrees"
        claim += " on the path"
    rates = [
        f"its false-{name} rate is at most {round_up(bound)} (a {opposite} of at least {_least_share(bound)})"
        for name, opposite, bound in (
            ("negative", "sensitivity", found.false_negative_bound),
            ("positive", "specificity", found.false_positive_bound),
        )
        if bound is not None
    ]
    also = f"Under the same guarantee, with {found.positive!r} as the positive class, {' and '.join(rates)}."
    return [f"{claim}.", *_gain(found), *([also] if rates else [])]


def _gain(found: Certificate) -> list[str]:
    if found.gain_bound is None or found.gain_bound <= 0:
        return []
    least = format_round(-ceiling(-found.gain_bound, 3))
    loss = "" if found.capped_share is None else " in that capped loss"
    return [
        f"Under the same guarantee, it beats {baseline(found.tree, 'the root (no splits)')} by at least {least}{loss}."
    ]


def _cautions(found: Certificate) -> list[str]:
    said = []
    last = baseline(found.tree, "the root")
    if found.capped_share is not None:
        rows = "observations" if found.treatment == "frequency" else "rows"
        said.append(
            f"This covers the capped loss only: {format_rate(found.capped_share)} of the held-out {rows} reached "
            "the cap, and the uncapped loss may be higher."
        )
    if found.risk_bound >= found.loss_bound:
        said.append("The bound on the risk is the loss's own limit, so it says nothing.")
    if found.rows_needed is not None:
        said.append(
            f"The guarantee is too wide to tell the tree from {last}, which it beat by "
            f"{format_number(found.gain_over_root, 3)}; that would take about {whole(found.rows_needed)} held-out "
            f"{found.units}."
        )
    elif found.step < len(found.validation_risks) - 1 and found.cut is None and found.gain_over_root <= 0:
        said.append(f"On these {found.units} the tree did no better than {last}.")
    elif found.tree.n_leaves == 1 and found.certified and len(found.targets) == 1 and found.positive is not None:
        said.append("A tree that always gives one answer meets such a target; pair it with a second one.")
    return said


def certificate_facts(found: Certificate) -> dict[str, Any]:
    """The certificate as JSON-ready values."""
    names = (
        *("certified", "confidence", "risk_bound", "regret_bound", "gain_bound", "validation_risk"),
        *("n", "units", "loss"),
        *("loss_bound", "method", "inequality", "treatment", "capped_share", "targets", "positive"),
        *("false_negative_bound", "false_positive_bound", "rows_needed", "assumptions"),
        *("cut", "sensitivity", "specificity"),
    )
    facts = {name: getattr(found, name) for name in names} | {"targets": dict(found.targets)}
    return {"leaves": found.tree.n_leaves, **facts, "statement": " ".join(sentences(found))}


def method_note(found: Certificate) -> str:
    """The guarantee's method and its assumptions."""
    return f"Method: {found.method} ({found.inequality}). Assumed: {' '.join(assumptions(found))}"


def certificate_text(found: Certificate) -> str:
    """The guarantee, its method and its assumptions."""
    return f"{' '.join(sentences(found))}\n{method_note(found)}"
