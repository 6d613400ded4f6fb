"""Something that a user should be told, kept as facts. present/notes.py has the words."""

from dataclasses import dataclass
from typing import Any

from secateur.deferred import deferred


@dataclass(frozen=True, init=False)
class Note:
    """A `kind` of remark, and the values that go into it: text, numbers, tuples of those, or other notes."""

    kind: str
    items: tuple[tuple[str, Any], ...]

    def __init__(self, kind: str, /, **facts: Any) -> None:
        object.__setattr__(self, "kind", kind)
        object.__setattr__(self, "items", tuple(sorted(facts.items())))

    @property
    def facts(self) -> dict[str, Any]:
        """The values, by name."""
        return dict(self.items)

    def __str__(self) -> str:
        return str(deferred("present.notes").sentence(self))

    def to_json(self) -> dict[str, Any]:
        """The note as values for JSON."""
        return {"kind": self.kind, "facts": {name: _to_json(value) for name, value in self.items}}

    @staticmethod
    def from_json(saved: dict[str, Any]) -> "Note":
        """The note that `to_json` described."""
        return Note(saved["kind"], **{name: _from_json(value) for name, value in saved["facts"].items()})


def _to_json(value: Any) -> Any:
    return value.to_json() if isinstance(value, Note) else value


def _from_json(value: Any) -> Any:
    return Note.from_json(value) if isinstance(value, dict) else tuple(value) if isinstance(value, list) else value
