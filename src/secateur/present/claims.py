"""The words for a tree's confirmed splits and its leaves' intervals."""

from secateur.errors import either, option
from secateur.formatting import count, format_confidence
from secateur.measure.tree import Tree

CONFIRMED, UNCONFIRMED = "✓", "?"
TEST_NAMES = {
    "fisher": "Fisher’s exact test",
    "ranks": "a rank test",
    "means": "an approximate test of means",
}
OBSTACLE_WORDS = {
    "fixed": "the held-out rows were spent on another subtree",
    "groups": "these grouped rows chose the splits",
    "weights": "these weighted rows chose the splits",
    "unbounded": "these rows chose the tree, and the target has no bounds",
    "surrogates": "these rows chose the splits, and surrogates placed some of them",
}


def _hold_out() -> str:
    return f"fit with {option('select', 'holdout')}"


def _certify() -> str:
    return f"give new rows to {either('sc.certify', '`secateur certify`')}"


def why_no_share(tree: Tree) -> str:
    """Why a leaf has no simultaneous interval, and how to get one."""
    descriptive = f"or use {option('intervals', 'classical')} for a descriptive one"
    claims = tree.claims
    if tree.require_sums()[0].evidence is None:
        return f"this task has no simultaneous intervals; use {option('intervals', 'classical')}"
    if claims is None:
        return f"this tree does not record how it was chosen; {_certify()}, {descriptive}"
    if claims.obstacle is None:
        return f"this tree does not record how its rows vary; {_hold_out()}, {descriptive}"
    return f"{OBSTACLE_WORDS[claims.obstacle]}; {_certify() if claims.held else _hold_out()}, {descriptive}"


def split_marks(tree: Tree) -> list[str]:
    """For each node, the mark of its split; empty for a leaf, and throughout if the splits were not tested."""
    if tree.claims is None or tree.claims.test is None:
        return [""] * tree.n_nodes
    pairs = zip(tree.is_leaf.tolist(), tree.confirmed.tolist(), strict=True)
    return ["" if is_leaf else CONFIRMED if confirmed else UNCONFIRMED for is_leaf, confirmed in pairs]


def _how_confirmed(tree: Tree) -> str:
    claims = tree.claims
    assert claims is not None and claims.test is not None
    rows = "held-out rows" if claims.held else "the training rows"
    return f"{TEST_NAMES[claims.test]} on {rows}, at {format_confidence(claims.confidence)} for all splits at once"


def splits_key(tree: Tree) -> str:
    """One line on what the marks mean, or on why there are none. It is empty if there is nothing to say."""
    if tree.claims is None or tree.n_nodes == 1:
        return ""
    if tree.claims.test is None:
        return f"The splits are untested, since these rows chose them. To test them, {_hold_out()}."
    return f"{CONFIRMED} split confirmed, {UNCONFIRMED} not confirmed: {_how_confirmed(tree)}."


def splits_sentence(tree: Tree) -> str:
    """How many splits were confirmed, and by what. It is empty if none was tested."""
    if tree.claims is None or tree.claims.test is None or tree.n_nodes == 1:
        return ""
    confirmed = int(tree.confirmed.sum())
    were = "was" if confirmed == 1 else "were"
    return f"Of {count(tree.n_leaves - 1, 'split')}, {confirmed:,} {were} confirmed by {_how_confirmed(tree)}."


def confirmation_facts(tree: Tree) -> dict[str, object] | None:
    """What the `confirmed` marks rest on, for JSON; None if the splits were not tested."""
    claims = tree.claims
    if claims is None or claims.test is None:
        return None
    return {
        "test": claims.test,
        "rows": "held-out" if claims.held else "training",
        "confidence": claims.confidence,
        "approximate": claims.test == "means",
    }
