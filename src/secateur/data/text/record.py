"""What a frame from the file reader remembers of how it was read, so that a model can learn or check it."""

import json
import zlib
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from secateur.data.cells import Conventions
from secateur.data.schema import conventions_from_json
from secateur.notes import Note

# pandas copies `attrs` at every step and writes them to Parquet, so the record is one piece of JSON text.
KEY = "secateur"


@dataclass(frozen=True)
class ColumnRecord:
    """How one column was read.

    Attributes:
        assumes: The conventions that its cells needed and did not prove.
        changes: What was dropped from it or merged in it.
        read_for: The `fingerprint` of the model's conventions, if it was read for a model.
    """

    conventions: Conventions = field(default_factory=Conventions)
    assumes: tuple[str, ...] = ()
    changes: tuple[Note, ...] = ()
    read_for: int | None = None


@dataclass(frozen=True)
class FrameRecord:
    """How a file's columns were read, and which of its rows and columns were dropped."""

    columns: dict[str, ColumnRecord] = field(default_factory=dict)
    changes: tuple[Note, ...] = ()

    @staticmethod
    def from_attrs(attrs: Mapping[str, Any]) -> "FrameRecord":
        """The record in a frame's `attrs`; an empty one if there is none."""
        if KEY not in attrs:
            return FrameRecord()
        saved = json.loads(attrs[KEY])
        columns = {
            name: ColumnRecord(conventions_from_json(conventions), tuple(assumes), _notes(changes), read_for)
            for name, (conventions, assumes, changes, read_for) in saved["columns"].items()
        }
        return FrameRecord(columns, _notes(saved["changes"]))

    def to_attrs(self) -> dict[str, str]:
        """The record as a frame's `attrs` hold it."""
        columns = {
            name: (own.conventions._asdict(), own.assumes, own.changes, own.read_for)
            for name, own in self.columns.items()
        }
        return {KEY: json.dumps({"columns": columns, "changes": self.changes}, default=Note.to_json)}


def _notes(saved: list[Any]) -> tuple[Note, ...]:
    return tuple(map(Note.from_json, saved))


def fingerprint(conventions: Conventions | None) -> int | None:
    """A number that tells one model's conventions for a column from another's."""
    return None if conventions is None else zlib.crc32(ascii(conventions).encode())
