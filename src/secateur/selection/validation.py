"""Validation rows as independent units with a bounded loss: which treatment is valid, and what it measures."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Protocol

import numpy as np

from secateur.data.overlap import shared_rows
from secateur.data.provenance import Design, Digest, Provenance, RowSketch
from secateur.errors import InputError
from secateur.kernels.jit import Floats, Ints
from secateur.notes import Note
from secateur.pruning.path import PruningPath
from secateur.selection.evidence import Evidence
from secateur.selection.settings import Holdout
from secateur.tasks.base import Response, Task
from secateur.tasks.classification import Classification, ClassOutcome
from secateur.tasks.sample import Sample
from secateur.tasks.units import observations, sketch_candidates


def unbounded(task: Task) -> Note | None:
    """Why the task's loss has no known limit; None if it has one."""
    return Note("unbounded", settings=task.missing_bound) if task.missing_bound else None


def untreatable(task: Task, design: Design) -> Note | None:
    """Why no certificate is valid for rows sampled like this; None if one is."""
    weighted = design.weights is not None and design.weight_kind != "training"
    if weighted and design.weight_kind is None:
        return Note("undeclared_weights")
    if design.weight_kind == "importance" and design.weight_cap is None:
        return Note("uncapped_weights")
    if weighted and design.groups is not None:
        return Note("weighted_groups")
    if task.has_priors and (design.groups is not None or design.weight_kind == "importance"):
        return Note("priors_with_groups")
    return None


def require_certifiable(task: Task, design: Design, request: Holdout, alternative: str = "") -> None:
    """Refuse a certificate that no proof covers. The message ends with any `alternative` to having one."""
    if reason := unbounded(task) or untreatable(task, design):
        raise InputError(f"No certificate is possible: {reason}. {alternative}".strip() + _found_groups(design))
    if request.method == "hoeffding" and design.weight_kind == "importance":
        raise InputError('Hoeffding\'s rule does not cover importance weights. Use method="tight".')
    if request.asks_rates and not (isinstance(task, Classification) and counts_rows(design)):
        raise InputError(
            "False-negative and false-positive rates are certified only for classes, on independent rows without "
            "importance weights. Set max_risk instead." + _found_groups(design)
        )


def _found_groups(design: Design) -> str:
    """Where groups come from that the user did not ask for, as the end of a message."""
    return (
        f" The groups are those of {design.groups!r}, an identifier that repeats. {Note('overrule')}"
        if design.found
        else ""
    )


def counts_rows(design: Design) -> bool:
    """Whether each unit is one row's loss as it stands, so that errors can be counted."""
    return treatment_of(design) not in ("groups", "importance")


def treatment_of(design: Design) -> str:
    """How rows become independent units; a key of `certificate.TREATMENTS`."""
    return "groups" if design.groups is not None else design.weight_kind or "rows"


def count_units(sample: Sample) -> int:
    """The independent rows, groups or observations in a sample."""
    if sample.groups is not None:
        return len(np.unique(sample.groups))
    return int(sample.response.weights.sum()) if sample.design.weight_kind == "frequency" else len(sample)


def refuse_leakage(provenance: Provenance, sample: Sample) -> None:
    """Stop validation rows that are known to have grown or chosen the tree. Equal values alone prove nothing."""
    distinct = sample.once()
    for known in provenance.digests:
        covered = [index for index, column in enumerate(sample.schema) if column.name in known.checksums]
        for rows in {sample, distinct}:
            if known.rows == len(rows):
                refuse_same_rows(known, rows.digest(covered))
    refuse_shared(sample.design.groups, sample.named_groups, provenance.group_hashes, sample.design.found)
    refuse_shared(sample.design.row_id, sample.ids, provenance.id_hashes)
    if not sample.design.independent:
        counts = observations(distinct)
        size = len(distinct) if counts is None else float(counts.sum())
        refuse_overlap(provenance.sketches, sketch_candidates(distinct, provenance.sketches), size)


def refuse_overlap(sketches: Sequence[RowSketch], candidates: Sequence[Ints], rows: float) -> None:
    """Stop so many validation `rows` if more of them match a sketch of rows already used than chance explains."""
    shared = [shared_rows(sketch, sampled, rows) for sketch, sampled in zip(sketches, candidates, strict=True)]
    if any(shared):
        sketch = sketches[int(np.argmax(shared))]
        alike = f"have the same {sketch.columns[0]!r} as" if sketch.identifier else "are equal in their predictors to"
        raise InputError(
            f"Many of these rows (roughly {min(float(f'{max(shared):.2g}'), rows):,.0f}) {alike} rows that grew or "
            "chose the tree, which chance cannot explain, so they cannot validate it. Remove them, or fit with a "
            f"hold-out. {Note('overrule')}"
        )


def refuse_same_rows(known: Digest, given: Digest) -> None:
    """Stop validation rows whose digest is that of a table already used."""
    if known.matches(given):
        raise InputError(
            "These are the very rows that grew or chose the tree, so they cannot validate it. "
            "Use new rows, or fit with a hold-out."
        )


def refuse_shared(name: str | None, given: Ints | None, known: Ints, found: bool = False) -> None:
    """Stop validation rows that share an identifier in column `name` with rows already used."""
    if given is not None and (shared := len(np.intersect1d(given, known))):
        raise InputError(
            f"{shared:,} of the values in {name!r} also occur in the rows that grew or chose the tree, so these "
            "rows are not independent of it. Remove them from the validation rows."
            + " If the numbering starts again in each file, give these rows new numbers."
            * found
        )


class Validation(Protocol):
    """Sums over validation units, for every subtree. Each adds up across separate sets of units."""

    def size(self) -> Floats:
        """The number of units, and the totals of the w and the v of `sums`."""

    def sums(self, against: int | None) -> Floats:
        """As `Evidence.sums`. A unit's w is its frequency or its importance weight, and otherwise 1."""

    def mistakes(self, positive: int) -> Floats:
        """[classes, subtrees + 1]: each class's false negatives or false positives, and last all its rows."""

    def capped(self, step: int) -> Floats:
        """The rows whose loss reaches the cap under one subtree, and all the rows."""


@dataclass(frozen=True, eq=False)
class LocalValidation:
    """`Validation` for rows in memory."""

    evidence: Evidence
    decisions: Floats | None  # each node's class
    frequencies: bool  # whether weights count units, as all but importance weights do

    @staticmethod
    def gather(
        path: PruningPath, leaves: Ints, response: Response, groups: Ints | None, design: Design, totals: Floats | None
    ) -> "LocalValidation":
        """Apply the design's treatment. `totals` is each class's weight in the whole validation sample."""
        tree, kind = path.maximal, design.weight_kind
        counted = response if kind == "frequency" else replace(response, weights=np.ones(len(leaves)))
        evidence = Evidence.gather(tree, path.first_step, len(path), leaves, counted, groups)
        if groups is not None:
            evidence = replace(evidence, weights=np.ones(len(evidence.weights)))
        elif kind == "importance":
            evidence = replace(evidence, weights=response.weights)
        (outcome, sums), frequencies = tree.require_sums(), kind != "importance"
        if not isinstance(outcome, ClassOutcome) or totals is None:
            return LocalValidation(evidence, None, frequencies)
        rescale = replace(outcome, totals=totals).factors / outcome.factors
        evidence = evidence.rescored(costs=evidence.scored.costs * rescale[:, None])
        return LocalValidation(evidence, outcome.decisions(sums).astype(np.float64), frequencies)

    def size(self) -> Floats:
        weights = self.evidence.weights
        return (
            np.full(3, weights.sum())
            if self.frequencies
            else np.array([len(weights), weights.sum(), weights @ weights])
        )

    def sums(self, against: int | None) -> Floats:
        return self.evidence.sums(against, self.frequencies)

    def mistakes(self, positive: int) -> Floats:
        assert self.decisions is not None
        evidence = replace(self.evidence, ladder=self.evidence.ladder._replace(prediction=self.decisions))
        classes = np.arange(len(evidence.scored.costs))
        counts = []
        for actual in classes:
            mistaken = np.outer(classes == actual, (classes == positive) != (actual == positive))
            wrong = evidence.rescored(costs=mistaken.astype(np.float64)).sums()[0]
            counts.append(np.append(wrong, evidence.weights[evidence.scored.values == actual].sum()))
        return np.array(counts)

    def capped(self, step: int) -> Floats:
        rows = len(self.evidence.scored.leaves)
        weights = self.evidence.weights if self.frequencies and len(self.evidence.weights) == rows else np.ones(rows)
        single = replace(self.evidence.rescored(shares=np.ones(rows)), weights=weights)
        return np.array([weights[single.losses(step) >= single.scored.cap].sum(), weights.sum()])
