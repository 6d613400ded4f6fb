"""Running the growth kernel on some records until every node is a leaf."""

from collections.abc import Callable

import numpy as np

from secateur.growth.assemble import FoundSplits
from secateur.growth.credibility import with_space
from secateur.growth.exact.presort import Presorted, new_search
from secateur.growth.workers import Workers
from secateur.kernels.columns import pack_rows
from secateur.kernels.credibility import Credibility
from secateur.kernels.grow import N_LISTED, N_PENDING, N_RULES, N_SPLITS, Output, grow_branches
from secateur.kernels.jit import Floats, Ints
from secateur.kernels.layout import COUNTED, FIRST_CODE, KIND, OWNER, REPEATS, Criterion, Rows
from secateur.kernels.surrogates import MAX_SURROGATES
from secateur.tasks.base import SplitTarget

VALUES_PER_CALL = 10_000_000  # about a twentieth of a second
RULES_PER_CALL = 1024
Pending = tuple[Ints, Floats]  # as in kernels.grow.Output


def new_rows(
    target: SplitTarget, scale: float, origins: Ints, presorted: Presorted, pools: Floats | None = None
) -> Rows:
    """Rows at the root: those numbered `origins`, with their masses times `scale`.

    If they are `pools`, that holds the two last words of each record.
    """
    n = len(origins)
    total = len(target.values)
    lanes = (presorted.columns[:, KIND] >= COUNTED).nonzero()[0]
    width = (FIRST_CODE + len(lanes) + 3) // 4 + (0 if pools is None else pools.shape[1])
    words = np.empty((2 * n, width), np.int64)
    sides = np.empty((2, n), np.uint8)
    rows = Rows(
        words=words,
        numbers=words.view(np.float64),
        codes=words.view(np.uint16),
        flat=words.view(np.float64).reshape(-1),
        entries=presorted.entries,
        sides=sides[0],
        second_sides=sides[1],
        moves=np.empty(total, np.int32),
        spare=np.empty(total + 1, np.int32),
        leaf_start=np.zeros(total, np.int32),
        pooled=pools is not None,
    )
    if pools is not None:
        rows.numbers[:n, REPEATS:] = pools
    pack_rows(rows, origins, target.masses, scale, target.values, presorted.codes, lanes)
    return rows


def leaf_of_each_row(leaf_start: Ints, starts: Ints) -> Ints:
    """Each row's leaf once growth is done, as a place among the nodes that begin at `starts`."""
    node_at = np.empty(starts.max() + 1, np.int32)
    # A leaf is the last node to begin at its position, and the last assignment wins.
    node_at[starts] = np.arange(len(starts))
    return node_at.take(leaf_start)


def split_all(
    rows: Rows,
    presorted: Presorted,
    classes: int,
    criterion: Criterion,
    credibility: Credibility | None,
    workers: Workers,
    weights: Floats | None = None,
    competitors: int = 0,
    report: Callable[[float], None] | None = None,
    root_limits: tuple[float, float] = (-np.inf, np.inf),
) -> list[FoundSplits]:
    """Split the rows until every node is a leaf, and return the findings in pieces. `weights` asks for surrogates."""
    n, columns = len(rows.sides), presorted.columns
    budget = VALUES_PER_CALL // (len(columns) + 4)
    budget = budget if workers.pool is None else min(budget, n // 2)
    rules_per_node = 1 + MAX_SURROGATES + competitors
    local = presorted.scratch
    finished = 0
    pieces: list[FoundSplits] = []

    def work(job: Pending) -> list[Pending]:
        nonlocal finished
        if not hasattr(local, "search"):
            local.search = new_search(columns, classes)
            local.tallies = np.zeros((4, classes)) if classes > 1 else None
        output = _new_output(job, min(n, RULES_PER_CALL) + rules_per_node, len(local.search.level_codes))
        examples = presorted.examples
        credible = with_space(credibility, local.search)
        grow_branches(
            rows, local.search, output, examples, criterion, credible, local.tallies, weights, competitors, budget
        )
        used = output.used
        splits = output.splits[: used[N_SPLITS]].copy()
        rules = output.rules[: used[N_RULES]].copy()
        scores = output.scores[: used[N_RULES]].copy()
        pieces.append(FoundSplits(splits, rules, scores, output.listed[: used[N_LISTED]].copy()))
        pending, limits = output.pending[: used[N_PENDING]], output.limits[: used[N_PENDING]]
        sizes = pending[:, 1] - pending[:, 0]
        if report is not None:
            finished += int(np.diff(job[0][:, :2]).sum() - sizes.sum())
            report(finished / n)
        if workers.pool is None:
            return [(pending, limits)] if len(pending) else []
        large = np.flatnonzero(sizes > n // 32)
        shares = [*large[:, None], np.delete(np.arange(len(pending)), large)]
        return [(pending[share], limits[share]) for share in shares if len(share)]

    workers.drain(work, (np.array([[0, n, 0]]), np.array([root_limits])))
    return pieces


def _new_output(job: Pending, rules: int, levels: int) -> Output:
    count = len(job[0])
    output = Output(
        splits=np.empty((rules, 4), np.int64),
        rules=np.empty((rules, OWNER + 1), np.int64),
        scores=np.empty((rules, 2)),
        listed=np.empty(4 * levels + 8 * rules, np.int32),
        pending=np.empty((count + 256, 3), np.int64),
        limits=np.empty((count + 256, 2)),
        used=np.array([0, 0, 0, count]),
    )
    output.pending[:count], output.limits[:count] = job
    return output
