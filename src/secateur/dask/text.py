"""Text columns of a Dask DataFrame, each read in one way, whichever partition a cell is in."""

from collections.abc import Sequence
from functools import partial
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from secateur.dask.partitions import Partitions
from secateur.data.distinct import Distinct
from secateur.data.schema import LEVEL_KINDS, MAX_LEVELS, Column, Schema
from secateur.data.table import Table
from secateur.data.text.column import TextColumn, text_cells
from secateur.data.text.kinds import may_be_figures, read_columns
from secateur.notes import Note
from secateur.selection.parts import each


def _sample_texts(names: Sequence[str], frame: Any) -> list[Distinct]:
    table, samples = Table(frame), []
    for name in names:
        values = table.values(name, as_labels=True)
        are_text = bool(values.labels) and isinstance(values.labels and values.labels[0], str)
        texts = np.array(values.labels if are_text else [], object)
        counts = np.bincount(values.data + 1, minlength=len(texts) + 1)[1:] if are_text else np.empty(0)
        hashes = pd.util.hash_array(texts, categorize=False)
        samples.append(Distinct.of(hashes, MAX_LEVELS, texts.__getitem__, counts.astype(np.float64)))
    return samples


def learn_text_columns(parts: Partitions, names: Sequence[str]) -> tuple[Schema, dict[str, list[Note]]]:
    """The kind and the conventions of those of `names` that hold text, by their distinct values; and notes."""
    samples = zip(names, parts.summarise(partial(_sample_texts, names), partial(each, Distinct.merged)), strict=True)
    texts = {name: sample for name, sample in samples if len(sample.values)}
    columns = [
        TextColumn(name, text_cells(pa.array(sample.values)), lambda _: "one of its rows", weights=sample.counts)
        for name, sample in texts.items()
        if may_be_figures(sample.values.tolist())
    ]
    known = {name: Column(name, "category") for name in texts}
    notes = {}
    for column, reading in zip(columns, read_columns(columns, ()), strict=True):
        if reading.kind not in LEVEL_KINDS:
            known[column.name] = Column(column.name, reading.kind, conventions=reading.conventions)
            notes[column.name] = reading.frame_notes
    return tuple(known.values()), notes
