"""Parsing a tree in YAML or JSON. Every scalar stays the text that was typed, so none is rounded or retyped."""

import json
import os
import re
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import yaml

from secateur.errors import InputError, either
from secateur.formatting import count

MAX_BYTES = 10 << 20
MAX_NESTING = 500  # of lists and mappings, of which a level of the tree takes two
MAX_ALIASED = 100_000  # values that aliases may add
_TOO_DEEP = f"nested beyond the limit of {MAX_NESTING // 2} levels"
_MODEL_MARK = re.compile(rb'"format"\s*:\s*"secateur"')
_MARK_WITHIN = 4096


def too_large(how: str) -> InputError:
    """The error for a file that is beyond a limit."""
    return InputError(f"it is {how} for a typed tree. {either('Use Tree.from_dict', 'Summarise its lower branches')}.")


def read_bounded(path: str | os.PathLike[str]) -> bytes:
    """A file's content, cut one byte past MAX_BYTES so that a larger file shows as one."""
    try:
        with Path(path).expanduser().open("rb") as file:
            return file.read(MAX_BYTES + 1)
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}. Check the file's path.") from error


def is_model_file(path: str | os.PathLike[str]) -> bool:
    """Whether a file says that it is a saved model: at its start or, if its keys were sorted, at its end."""
    if not os.path.isfile(path):
        return False
    with open(path, "rb") as file:
        head = file.read(_MARK_WITHIN)
        file.seek(max(file.seek(0, os.SEEK_END) - _MARK_WITHIN, 0))
        return bool(_MODEL_MARK.search(head + file.read()))


def parse_document(content: bytes) -> Any:
    """Dicts, lists and text. A message states the problem and its remedy, and the caller names the file."""
    # JSON is nearly a subset of YAML, but YAML has no escaped surrogate pairs, which JSON writers use for emoji.
    try:
        document = json.loads(content, parse_float=str, parse_int=str, parse_constant=str, object_pairs_hook=_unique)
    except RecursionError:
        raise too_large(_TOO_DEEP) from None
    except (json.JSONDecodeError, UnicodeError):
        return _parse_yaml(content)
    level = [document]
    for _ in range(MAX_NESTING):
        level = [x for y in level if isinstance(y, dict | list) for x in (y.values() if isinstance(y, dict) else y)]
    if any(isinstance(value, dict | list) for value in level):
        raise too_large(_TOO_DEEP)
    return document


def _unique(pairs: list[tuple[Any, Any]]) -> dict[str, Any]:
    mapping = {}
    for key, value in pairs:
        if not isinstance(key, str):
            raise InputError("a key is a list or a mapping. Write costs as {actual: {predicted: cost}}.")
        if key in mapping:
            name = next((name for label, name in pairs if label == "name" and isinstance(name, str)), None)
            raise InputError(f"the key {key!r:.80} is given twice{f' in {name!r:.80}' if name else ''}. Give it once.")
        mapping[key] = value
    return mapping


def _parse_yaml(content: bytes) -> Any:
    builder = _Builder()
    try:
        for event in yaml.parse(content, getattr(yaml, "CBaseLoader", yaml.BaseLoader)):
            builder.take(event)
    except InputError as error:
        raise InputError(f"line {builder.line}: {error}") from None
    except yaml.MarkedYAMLError as error:
        if "nesting depth" in str(error.problem):  # libyaml's own limit, met first, which has no error code
            raise too_large(_TOO_DEEP) from None
        line = error.problem_mark.line if error.problem_mark else 0
        typed = b"".join(content.splitlines()[line : line + 1])
        if b"\t" in typed:
            raise InputError(f"line {line + 1} holds a tab, and YAML cannot be indented by tabs. Use spaces.") from None
        if "\N{NO-BREAK SPACE}".encode() in content:
            raise InputError(f"line {line + 1}: {error.problem}. Replace the file's no-break spaces.") from None
        if re.search(rb"(?:^|\s)/[/*]", content):
            raise InputError("it has a comment in // or /* */. Start comments with # instead.") from None
        if typed.startswith(b"```"):
            raise InputError(f"line {line + 1} is a Markdown fence. Remove it.") from None
        raise InputError(
            f"line {line + 1}: {error.problem}. Check the indentation, the brackets and the space after each colon."
        ) from None
    except (yaml.YAMLError, UnicodeError):
        raise InputError("it is not plain text in UTF-8 or UTF-16. Save it as UTF-8.") from None
    return next(iter(builder.open[0].items), None)


@dataclass
class _Collection:
    """A list, or a mapping's keys and values in turn, whose end has not been reached."""

    start: Any
    items: list[Any] = field(default_factory=list)
    size: int = 1  # its values, with aliases expanded
    spaced: set[bool] = field(default_factory=set)  # whether a space came with each comma between digits


class _Builder:
    """Builds lists and mappings from YAML's events. PyYAML's own builder recurses, and keeps the last of two keys."""

    def __init__(self) -> None:
        self.open = [_Collection(None)]
        self.anchors: dict[str, tuple[Any, int]] = {}
        self.aliased, self.line = 0, 1
        self.previous: Any = None

    def take(self, event: Any) -> None:
        """Act on the next event."""
        self.line, top = event.start_mark.line + 1, self.open[-1]
        if getattr(event, "tag", None):
            raise InputError("a value starts with '!', which YAML reads as a tag. Remove it, or use quotes.")
        if isinstance(event, yaml.ScalarEvent):
            self._check_comma(event, top)
            # A key or a listed class may well be called null.
            absent = ("",) if not _is_mapping(top) else ("", "~", "null") if len(top.items) % 2 else ()
            self._add(None if event.value in absent and not event.style else event.value, 1, event)
        elif isinstance(event, yaml.AliasEvent):
            self._repeat(str(event.anchor))
        elif isinstance(event, yaml.CollectionStartEvent):
            if len(self.open) > MAX_NESTING:
                raise too_large(_TOO_DEEP)
            self.anchors.pop(str(event.anchor or ""), None)
            self.open.append(_Collection(event))
        elif isinstance(event, yaml.CollectionEndEvent):
            self.open.pop()
            self.line, items = top.start.start_mark.line + 1, top.items
            value = _unique(list(zip(items[::2], items[1::2], strict=True))) if _is_mapping(top) else items
            self._add(value, top.size, top.start)
        self.previous = event

    def _add(self, value: object, size: int, event: Any = None) -> None:
        if len(self.open) == 1 and value is None:
            return
        if len(self.open) == 1 and self.open[0].items:
            raise InputError("a second document starts. Keep one tree in each file.")
        self.open[-1].items.append(value)
        self.open[-1].size += size
        if event is not None and event.anchor:
            self.anchors[event.anchor] = value, size

    def _repeat(self, anchor: str) -> None:
        if anchor not in self.anchors:
            raise InputError(f"the alias *{anchor:.80} has no anchor, or is inside its own. Define it beforehand.")
        value, size = self.anchors[anchor]
        self.aliased += size
        if self.aliased > MAX_ALIASED:
            raise InputError(f"aliases add more than the limit of {count(MAX_ALIASED, 'value')}. Use summaries.")
        self._add(value, size)

    def _check_comma(self, event: Any, top: _Collection) -> None:
        """Between brackets a comma ends a value, so `[0,1, 0,2]` would silently be four numbers."""
        before = self.previous
        if not (isinstance(before, yaml.ScalarEvent) and before.value[-1:].isdigit() and event.value[:1].isdigit()):
            return
        if _is_mapping(top) or not getattr(top.start, "flow_style", False):
            return
        top.spaced.add(event.start_mark.index - self.previous.end_mark.index > 1 or bool(event.style))
        if len(top.spaced) == 2:
            raise InputError(
                "a comma between digits could be inside one number or between two. "
                "Write numbers with a decimal point and no commas, and put a space after each comma."
            )


def _is_mapping(collection: _Collection) -> bool:
    return isinstance(collection.start, yaml.MappingStartEvent)
