"""The working of a pruning path, step by step."""

from collections import Counter
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property
from typing import Any

import numpy as np

from secateur.calculators.crossings import Crossings
from secateur.calculators.document import Block, Document, Heading, Line, Math, Paragraph, Piece, Tabular, formula
from secateur.calculators.steps import COLLAPSED, KEPT, REMOVED, TIED_BELOW, Link, Links, Step, node_name, work_out
from secateur.calculators.typed import Branches, read_nodes
from secateur.checks import check_whole
from secateur.data.exact import exact_fields, to_list, to_nonnegative
from secateur.errors import InputError, either, option
from secateur.fitted import unwrapped
from secateur.formatting import count, count_leaves, listed, plain, whole
from secateur.kernels.sums import FIRST_CLASS
from secateur.measure.tree import Tree
from secateur.present.path_table import rows_to_show
from secateur.present.wording import alpha_unit
from secateur.pruning.path import PruningPath

MAX_STEPS, MAX_ROWS = 12, 20
SPREAD = "subtrees spread over the path"
VERDICTS = {COLLAPSED: "weakest link", TIED_BELOW: "tied; goes with an ancestor", REMOVED: "goes with an ancestor"}
VERDICTS_AT_ZERO = {COLLAPSED: "saves no risk", TIED_BELOW: VERDICTS[REMOVED], REMOVED: VERDICTS[REMOVED]}


def _working(link: Link) -> Math:
    return formula("g(t) = ({} - {}) / ({} - 1)", link.risk, link.branch_risk, link.leaves)


@dataclass(frozen=True, eq=False, repr=False)
class Explanation(Document):
    """The working of a path. Print it, or use `to_markdown`, `to_latex` or `to_dict`."""

    _full_path: PruningPath
    steps: tuple[Step, ...]
    local: tuple[Link, ...]  # the highest inner nodes of the maximal tree
    max_rows: int | None
    alphas: tuple[Fraction, ...]
    sized: Tree | None  # the best pruning of the size that was asked for
    rootless: bool = False  # the root was given no risk, so the last subtree of `_full_path` is not real

    @property
    def path(self) -> PruningPath:
        """The path that is worked out."""
        if self.rootless:
            raise InputError("The root has no risk, so the path has no end. Give it one, or use `to_dict`.")
        return self._full_path

    @property
    def _length(self) -> int:
        return len(self._full_path) - self.rootless

    def _rows(self, chosen: int | None) -> list[int]:
        return [step for step in rows_to_show(self._full_path, chosen, self.max_rows) if step < self._length]

    @property
    def unit(self) -> str:
        """What alpha and g are counted in."""
        return alpha_unit(self._full_path.maximal)

    @property
    def steps_omitted(self) -> int:
        """How many of the path's steps are not worked out here."""
        return self._length - bool(self._full_path.n_leaves[0] == self._full_path.maximal.n_leaves) - len(self.steps)

    @cached_property
    def _repeated(self) -> frozenset[str]:
        times = Counter(self._full_path.maximal.structure.names or ())
        return frozenset(name for name in times if times[name] > 1)

    def _name(self, node: int) -> str:
        return node_name(self._full_path.maximal, node, self._repeated)

    def _breakpoint(self, node: int) -> Any:
        return self._full_path.alphas[self._full_path.first_step[node]]

    def _costs(self, alpha: Fraction) -> tuple[int, Any]:
        risks = self._full_path.risks
        penalty = alpha if risks.dtype == object else float(alpha)
        costs = risks + self._full_path.n_leaves.astype(risks.dtype) * penalty
        return min(self._full_path.index(alpha=alpha), self._length - 1), costs[: self._length]

    def _sized_leaves(self, sized: Tree) -> tuple[list[int], Any]:
        return sized.places_in(self._full_path.maximal)[sized.is_leaf].tolist(), sized.risk[sized.is_leaf].sum()

    def blocks(self) -> Iterator[Block]:
        """The definitions, each step, the path, and the costs and size asked for."""
        tree = self._full_path.maximal
        yield Heading(f"Weakest-link pruning of a tree with {count_leaves(tree.n_leaves)}", level=1)
        yield Paragraph(
            "A tree costs its risk plus alpha for each leaf. ", formula("R(t)"), " is the risk of node t as a leaf, ",
            "and ", formula("R(T_t)"), " the total risk of the L leaves below it. The two cost the same at the node's "
            "local threshold, ", formula("g(t) = (R(t) - R(T_t)) / (L - 1)"), ". Only the least g(t) of a step is a "
            f"breakpoint of the path. Both are in {self.unit}, and describe the training data, not new rows.",
        )  # fmt: skip
        if self.rootless:
            yield Paragraph("The root was given no risk, so its split is kept and only the branches below are pruned.")
        if tree.structure.risk_name not in (None, "RSS"):
            yield Paragraph("A node's risk is its number of rows times its impurity.")
        if tree.structure.widths is not None and tree.structure.widths.max() > 1:
            yield Paragraph("Summarised leaves are kept or removed together: a weaker link among them cannot be seen.")
        if tree.classes and tree.rules is None:
            yield from self._counts(tree)
        for step in self.steps:
            yield from self._step(step)
        yield Heading("The path")
        if self.steps_omitted:
            yield Paragraph(
                f"The working leaves out {count(self.steps_omitted, 'step')}. Raise "
                f"{either('`max_steps`', '--steps')}, or begin at a smaller tree with {option('start')}."
            )
        yield from self._subtrees()
        if self.local:
            yield Heading("Local thresholds and breakpoints")
            yield Paragraph(
                "A local threshold weighs a node against its whole branch in the unpruned tree. The node's split "
                "leaves the path at another alpha if a weaker link below or above it goes first."
            )
            rows = [[self._name(link.node), link.threshold, self._breakpoint(link.node)] for link in self.local]
            header: list[Line] = ["node", "local threshold", "leaves the path at"]
            yield from _part(header, rows, int((~tree.is_leaf).sum()) - self.rootless, "highest inner nodes")
        for alpha in self.alphas:
            yield from self._comparison(alpha)
        if self.sized is not None:
            nodes, risk = self._sized_leaves(self.sized)
            yield Heading(f"The best pruning with {count_leaves(self.sized.n_leaves)}")
            yield Paragraph("Its risk is ", risk, ". ", self.sized.remark or "It is on the pruning path.")
            rows = [[self._name(node), tree.risk[node]] for node in nodes[: self.max_rows]]
            yield from _part(["leaf", "risk"], rows, len(nodes), "first leaves")

    def _counts(self, tree: Tree) -> Iterator[Block]:
        counts, nodes = tree.require_sums()[1][:, FIRST_CLASS:], range(tree.n_nodes)[: self.max_rows]
        yield Heading("Risks")
        yield Paragraph("Each node predicts the class of least cost, and that cost is its risk.")
        rows = [[self._name(node), *counts[node], plain(tree.predictions[node]), tree.risk[node]] for node in nodes]
        header: list[Line] = ["node", *map(plain, tree.classes), "predicts", formula("R(t)")]
        yield from _part(header, rows, tree.n_nodes, "first nodes")

    def _step(self, step: Step) -> Iterator[Block]:
        path = self._full_path
        number = step.number
        fated = list(zip(step.links, step.fates, strict=True))
        before = path.n_leaves[number - 1] if number else path.maximal.n_leaves
        yield Heading(f"Step {number}: from {count_leaves(before)} to {whole(path.n_leaves[number])}")
        verdicts = VERDICTS if number else VERDICTS_AT_ZERO
        header: list[Line] = ["node", formula("R(t)"), formula("R(T_t)"), "L", ("local ", formula("g(t)")), "verdict"]
        rows: list[list[Line]] = [[self._name(x.node), *x[1:], verdicts.get(fate, "stays")] for x, fate in fated]
        yield from _part(header, rows, step.inner_nodes, "weakest inner nodes")
        weakest = [link for link, fate in fated if fate == COLLAPSED]
        unnamed = step.collapsed - len(weakest)
        named = [self._name(link.node) for link in weakest] + [f"{whole(unnamed)} more"] * (unnamed > 0)
        names = listed(named, len(named))
        said: list[Piece]
        if not number:
            said = [f"No alpha of 0 or more favours a branch that saves no risk, so the path starts without the "
                    f"branches below {names}."]  # fmt: skip
            if any(fate == KEPT and link.threshold <= 0 for link, fate in fated):
                said.append(" A node that stays, though its g(t) is not positive, saves risk once they are gone.")
        else:
            if step.collapsed == 1:
                said = [f"The weakest link is {names}: ", _working(weakest[0]), " = ", path.alphas[number], "."]
            else:
                said = [f"The weakest links are {names}. They tie, and are collapsed together."]
            if TIED_BELOW in step.fates:
                said.append(" A node that ties with a collapsed ancestor goes with it.")
            said += [" The path has a breakpoint at ", formula("alpha = {}", path.alphas[number]), "."]
        yield Paragraph(
            *said, f" That leaves {count_leaves(path.n_leaves[number])}, with risk ", path.risks[number], "."
        )
        if step.recomputed:
            yield Paragraph("Only the nodes above a collapse change:")
            rows = [
                [self._name(new.node), old.threshold, (_working(new), " = ", new.threshold)]
                for old, new in step.recomputed
            ]
            yield from _part(["node", "was", "recomputed"], rows, step.changed, "last recomputed nodes")

    def _subtrees(self) -> Iterator[Block]:
        path = self._full_path
        rows: list[list[Line]] = []
        for step in self._rows(None):
            ends = path.alphas[: self._length][step : step + 2]
            interval = formula("{} <= alpha < {}" if len(ends) == 2 else "alpha >= {}", *ends)
            rows.append([step, path.n_leaves[step], path.risks[step], interval])
        yield from _part(["step", "leaves", "risk", "smallest cheapest tree for"], rows, self._length, SPREAD)
        if self.rootless:
            last = self._length - 1
            yield Paragraph(
                "The root alone would take over once its risk plus alpha is no more than the cost of the "
                "subtree listed. Every subtree above is on the whole tree's path if the root's risk is over ",
                path.risks[last] + (int(path.n_leaves[last]) - 1) * path.alphas[last], ".",
            )  # fmt: skip

    def _comparison(self, alpha: Fraction) -> Iterator[Block]:
        path = self._full_path
        best, costs = self._costs(alpha)
        yield Heading(("Costs at ", formula("alpha = {}", alpha)))
        rows: list[list[Line]] = [
            [path.n_leaves[step], path.risks[step], (costs[step], " best" if step == best else "")]
            for step in self._rows(best)
        ]
        yield from _part(["leaves", "risk", "cost"], rows, self._length, SPREAD)

    def _link(self, link: Link) -> dict[str, object]:
        figures = exact_fields(risk=link.risk, branch_risk=link.branch_risk, threshold=link.threshold)
        return {"node": link.node, "name": self._name(link.node), "leaves": link.leaves, **figures}

    def to_dict(self) -> dict[str, object]:
        """The working for JSON, with the whole path. A typed tree's numbers are also fractions, as `<name>_exact`."""
        path = self._full_path
        sized: dict[str, object] | None = None
        if self.sized is not None:
            nodes, risk = self._sized_leaves(self.sized)
            sized = {"leaves": self.sized.n_leaves, "on_path": not self.sized.remark, "nodes": nodes}
            sized |= exact_fields(risk=risk)
        return {
            "unit": self.unit,
            "path": [
                {"leaves": leaves} | exact_fields(alpha=alpha, risk=risk)
                for leaves, alpha, risk in zip(path.n_leaves.tolist(), path.alphas, path.risks, strict=True)
            ][: self._length],
            "root_risk_given": not self.rootless,
            "steps": [
                {
                    "step": step.number,
                    **exact_fields(alpha=path.alphas[step.number]),
                    "inner_nodes": step.inner_nodes,
                    "nodes": [self._link(x) | {"fate": fate} for x, fate in zip(step.links, step.fates, strict=True)],
                    "recomputed": [self._link(new) | exact_fields(was=old.threshold) for old, new in step.recomputed],
                }
                for step in self.steps
            ],
            "steps_omitted": self.steps_omitted,
            "local_thresholds": [self._link(x) | exact_fields(breakpoint=self._breakpoint(x.node)) for x in self.local],
            "comparisons": [
                exact_fields(alpha=alpha) | {"best": best, "costs": [exact_fields(cost=cost) for cost in costs]}
                for alpha, (best, costs) in zip(self.alphas, map(self._costs, self.alphas), strict=True)
            ],
            "best_of_size": sized,
        }

    def __repr__(self) -> str:
        return self.render()


def _part(header: list[Line], rows: list[list[Line]], total: int, what: str) -> Iterator[Block]:
    """A table, and which of a `total` its rows are if they are not all."""
    yield Tabular(header, rows)
    if len(rows) < total:
        yield Paragraph(f"Shown: {whole(len(rows))} of {whole(total)}, the {what}.")


def explain(
    model: Any,
    max_steps: int | None = MAX_STEPS,
    *,
    max_rows: int | None = MAX_ROWS,
    start: int | None = None,
    alphas: object = (),
    leaves: int | None = None,
) -> Explanation | Crossings:
    """The working of a pruning path, step by step; exact if the tree was typed.

    Args:
        model: A fit, a path, a tree, a mapping as `Tree.from_dict` takes, or what `read_tree` returns. If a typed
            root has no risk, only the branches below it are pruned.
        max_steps: The most steps to work out; None for all.
        max_rows: The most rows in each table; None for all.
        start: Begin at the largest subtree with at most this many leaves, and not at the unpruned tree.
        alphas: Penalties at which to show each subtree's cost. Some books call the penalty lambda.
        leaves: Also find the best pruning with exactly this many leaves, on the path or off it.

    Returns:
        The working. A bare list of trees from `read_tree` gives their crossings.

    Examples:
        >>> explain({"risk": 9, "children": [1, 1, 0, 2]}).steps[0].links[0].threshold
        Fraction(5, 3)
    """
    penalties = tuple(to_nonnegative(alpha, "alpha") for alpha in to_list(alphas, "alphas"))
    limits = [(either("max_steps", "steps"), max_steps, 0), (either("max_rows", "rows"), max_rows, 1)]
    for name, value, least in [*limits, ("start", start, 1)]:
        if value is not None:
            check_whole(name, value, least)
    if isinstance(model, Crossings):
        if leaves is not None or start is not None:
            raise InputError(f"A bare list has no nodes to prune. Leave out {option('leaves')} and {option('start')}.")
        return replace(model, alphas=penalties or model.alphas)
    model = read_nodes(model) if isinstance(model, Mapping) else model
    rootless = isinstance(model, Branches)
    if rootless and leaves == 1:
        raise InputError("The tree with one leaf is the root, which has no risk. Give it one.")
    model = model.with_stand_in if rootless else model
    path = PruningPath.of(model) if isinstance(model, Tree) else getattr(unwrapped(model), "path", model)
    if not isinstance(path, PruningPath):
        raise InputError(
            f"A {type(model).__name__} cannot be explained. "
            "Give a Tree, a PruningPath or a Fit; sc.read_tree reads a typed file."
        )
    if path.maximal.structure.given is not None:
        raise InputError(
            "The working is for a tree in which any split may be pruned, and this one has given splits. Export it as "
            "rules and import those, which frees them."
        )
    sized = None if leaves is None else path.best_of_size(leaves)
    tree, unpruned = path.maximal, Links.of(path, -1, rootless)
    if start is not None and start < tree.n_leaves:
        first = path.index(max_leaves=start) + 1
        before = Links.of(path, first - 1, rootless)
    else:
        first, before = int(path.n_leaves[0] == tree.n_leaves), unpruned
    steps = []
    for number in range(first, len(path) - rootless)[:max_steps]:
        after = Links.of(path, number, rootless)
        steps.append(work_out(path, number, before, after, max_rows))
        before = after
    highest = np.sort(np.argsort(tree.depths[unpruned.nodes], kind="stable")[:max_rows])
    return Explanation(path, tuple(steps), unpruned.at(highest), max_rows, penalties, sized, rootless)
