"""Reading an object that R saved. Nothing in the file is run.

A fit drags along whatever was in reach when it was made: compiled functions, environments, arguments that were never
evaluated. The format has no lengths to skip by, so all of that is walked, and only vectors and lists are kept.
"""

import bz2
import codecs
import gzip
import io
import lzma
import os
import zlib
from collections.abc import Callable, Generator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from secateur.errors import InputError
from secateur.kernels.jit import Floats

# The type codes of R's serialization format.
SYMBOL, ENVIRONMENT, CHARACTERS, LOGICAL, INTEGER, REAL, COMPLEX = 1, 4, 9, 10, 13, 14, 15
BYTECODE, POINTER, WEAK_REFERENCE, RAW, S4, COMPACT, REFERENCE = 21, 22, 23, 24, 25, 238, 255
PAIRS = (2, 3, 5, 6, 17)  # pair list, function, promise, call, dots
PRIMITIVES = (7, 8)
LISTS = (16, 19, 20)  # of text, of anything, of expressions
NAMED_ENVIRONMENTS = (247, 248, 249)
CONSTANTS = (241, 242, 250, 251, 252, 253, 254)  # such as NULL and the global environment
# Within bytecode, pairs have codes of their own.
CODE_PAIRS, CODE_PAIRS_WITH_ATTRIBUTES, REPEAT, FIRST_OF_REPEATS = (2, 6), (239, 240), 243, 244
HAS_ATTRIBUTES, HAS_TAG, IS_LATIN1, IS_UTF8 = 1 << 9, 1 << 10, 1 << 14, 1 << 15
NA_INTEGER = -(2**31)
# What comes of using a part that is not what it should be.
MALFORMED = (ValueError, TypeError, LookupError, AttributeError, OverflowError)
UNPACKERS: dict[bytes, Callable[[bytes], bytes]] = {
    b"\x1f\x8b": gzip.decompress,
    b"BZ": bz2.decompress,
    b"\xfd7": lzma.decompress,
}


@dataclass
class RValue:
    """One R object. A part or an attribute that is absent is, as in R, an empty object."""

    elements: Any = ()
    attributes: dict[str, "RValue"] = field(default_factory=dict)

    def attribute(self, name: str) -> "RValue":
        """As R's `attr`."""
        return self.attributes.get(name, RValue())

    def inherits(self, name: str) -> bool:
        """As R's `inherits`."""
        return name in self.attribute("class").texts()

    def parts(self) -> list["RValue"]:
        """The elements of a list."""
        return list(self.elements)

    def names(self) -> list[Any]:
        """As R's `names`."""
        return self.attribute("names").texts()

    def __getitem__(self, name: str) -> "RValue":
        return self.parts()[self.names().index(name)] if name in self.names() else RValue()

    def texts(self) -> list[Any]:
        """A character vector or a factor, with None for NA."""
        if "levels" in self.attributes:
            levels = self.attribute("levels").texts()
            return [levels[int(code) - 1] for code in self.elements]
        return [part.elements if isinstance(part, RValue) else number_label(part) for part in self.elements]

    def numbers(self) -> Floats:
        """A numeric or logical vector or matrix, with NaN for NA."""
        values: Floats = np.array(self.elements, np.float64)
        shape = [int(size) for size in self.attribute("dim").elements]
        return values.reshape(shape, order="F") if shape else values


def number_label(number: float) -> str:
    """A number as R spells it: to 15 digits, in the shorter of the two notations.

    >>> [number_label(number) for number in (120000, 100000, 0.1 + 0.2)]
    ['120000', '1e+05', '0.3']
    """
    rounded = float(f"{number:.15g}")
    spellings = np.format_float_positional(rounded, trim="-"), np.format_float_scientific(rounded, trim="-")
    return min(spellings, key=len).replace("inf", "Inf").replace("nan", "NaN")


class _BinaryStream:
    """The numbers and strings of a file in R's usual form, which is big-endian."""

    def __init__(self, content: bytes) -> None:
        self.file = io.BytesIO(content)

    def string(self, length: int) -> bytes:
        found = self.file.read(length)
        if len(found) != length:
            raise EOFError("it ends too soon")
        return found

    def integer(self) -> int:
        return int.from_bytes(self.string(4), signed=True)

    def array(self, dtype: str, length: int) -> Any:
        return np.frombuffer(self.string(length * np.dtype(dtype).itemsize), dtype)


class _TextStream(_BinaryStream):
    """The same from a file saved with `ascii = TRUE`, which has one to a line."""

    def _line(self) -> bytes:
        line = self.file.readline()
        if not line:
            raise EOFError("it ends too soon")
        return line.rstrip(b"\r\n")

    def string(self, length: int) -> bytes:
        return codecs.decode(self._line().replace(b"\\?", b"\\077"), "unicode_escape").encode("latin-1")

    def integer(self) -> int:
        return int(self._line())

    def array(self, dtype: str, length: int) -> Any:
        words = [self._line().decode().replace("NA", "nan") for _ in range(length)]
        return np.array([float.fromhex(word) if "x" in word or dtype == "u1" else float(word) for word in words])


# A step yields each step whose result it needs, and `_run` sends that back. Plain recursion would overflow Python's
# stack on the formula of a wide table, which nests once for each column.
Step = Generator[Any, Any, Any]


def _run(step: Step) -> Any:
    stack, result = [step], None
    while stack:
        try:
            stack.append(stack[-1].send(result))
            result = None
        except StopIteration as finished:
            stack.pop()
            result = finished.value
    return result


class _Parser:
    def __init__(self, stream: _BinaryStream) -> None:
        self.stream = stream
        self.referable: list[RValue] = []
        version, _written_by, _readable_by = (stream.integer() for _ in range(3))
        if version not in (2, 3):
            raise ValueError(f"its format has version {version}")
        self.encoding = stream.string(stream.integer()).decode() if version == 3 else "utf-8"

    def item(self) -> Step:
        """The next object."""
        flags = self.stream.integer()
        kind = flags & 0xFF
        if kind in CONSTANTS:
            return RValue()
        if kind == REFERENCE:
            return self.referable[(flags >> 8 or self.stream.integer()) - 1]
        if kind == CHARACTERS:
            return RValue(self._characters(flags))
        if kind in PAIRS:
            return (yield self._pair(flags))
        if kind == COMPACT:
            return (yield self._compact())
        value = RValue()
        if kind in (SYMBOL, ENVIRONMENT, POINTER, WEAK_REFERENCE, *NAMED_ENVIRONMENTS):
            self.referable.append(value)
        value.elements = yield self._elements(kind)
        if flags & HAS_ATTRIBUTES:
            value.attributes = _tagged((yield self.item()))
        return value

    def _items(self, count: int) -> Step:
        items = []
        for _ in range(count):
            items.append((yield self.item()))
        return items

    def _characters(self, flags: int) -> str | None:
        length = self.stream.integer()
        if length == -1:
            return None
        encoding = "utf-8" if flags & IS_UTF8 else "latin-1" if flags & IS_LATIN1 else self.encoding
        # In the C locale R records ASCII, and passes on the bytes of a UTF-8 file as they are.
        is_ascii = codecs.lookup(encoding).name == "ascii"
        return self.stream.string(length).decode("utf-8" if is_ascii else encoding, errors="replace")

    def _pair(self, flags: int) -> Step:
        """One link of a pair list, whose elements are its tag, its value and the rest of the list."""
        attributes = _tagged((yield self.item())) if flags & HAS_ATTRIBUTES else {}
        tag = (yield self.item()) if flags & HAS_TAG else RValue()
        value, rest = yield self._items(2)
        return RValue((tag, value, rest), attributes)

    def _elements(self, kind: int) -> Step:
        stream = self.stream
        if kind == SYMBOL:
            return (yield self.item()).elements
        if kind in LISTS:
            return (yield self._items(stream.integer()))
        if kind in (LOGICAL, INTEGER):
            integers = stream.array(">i4", stream.integer())
            return np.where(integers == NA_INTEGER, np.nan, integers)
        if kind == REAL:
            return stream.array(">f8", stream.integer())
        # No part of a tree is of the other kinds, so they are only passed over.
        if kind == COMPLEX:
            stream.array(">f8", 2 * stream.integer())
        elif kind == RAW:
            stream.array("u1", stream.integer())
        elif kind in PRIMITIVES:
            stream.string(stream.integer())
        elif kind == ENVIRONMENT:
            stream.integer()  # whether it is locked
            yield self._items(4)
        elif kind in NAMED_ENVIRONMENTS:
            stream.integer()  # always zero
            yield self._items(stream.integer())
        elif kind == POINTER:
            yield self._items(2)
        elif kind == BYTECODE:
            stream.integer()  # the number of repeated calls
            yield self._skip_bytecode()
        elif kind not in (WEAK_REFERENCE, S4):
            raise ValueError(f"it holds an object of unknown type {kind}")
        return ()

    def _compact(self) -> Step:
        """A vector that R stores as a recipe, such as 1:n."""
        about, state, attributes = yield self._items(3)
        name = about.elements[1].elements
        if name in ("compact_intseq", "compact_realseq"):
            length, start, step = map(int, state.elements)
            elements: Any = range(start, start + length * step, step)
        elif name == "deferred_string" or name.startswith("wrap_"):
            # The vector is the first thing in a pair list or a list. `texts` spells deferred numbers.
            elements = state.elements[1 if isinstance(state.elements, tuple) else 0].elements
        else:
            elements = ()  # a package's own recipe, for data that was merely in reach
        return RValue(elements, _tagged(attributes))

    def _skip_bytecode(self) -> Step:
        yield self.item()
        for _ in range(self.stream.integer()):
            yield self._skip_constant()

    def _skip_constant(self) -> Step:
        kind = self.stream.integer()
        if kind == FIRST_OF_REPEATS:
            self.stream.integer()  # its number among the repeats
            kind = self.stream.integer()
        if kind == REPEAT:
            self.stream.integer()
        elif kind == BYTECODE:
            yield self._skip_bytecode()
        elif kind in (*CODE_PAIRS, *CODE_PAIRS_WITH_ATTRIBUTES):
            yield self._items(1 if kind in CODE_PAIRS else 2)  # any attributes, and the tag
            yield self._skip_constant()
            yield self._skip_constant()
        else:
            yield self.item()


def _tagged(pairs: RValue) -> dict[str, RValue]:
    """The values of a pair list, by tag."""
    values = {}
    while pairs.elements:
        tag, value, pairs = pairs.elements
        values[tag.elements] = value
    return values


def _parse(content: bytes) -> RValue:
    if unpack := UNPACKERS.get(content[:2]):
        content = unpack(content)
    form, _, body = content.partition(b"\n")
    if form.startswith(b"RD"):
        raise ValueError("it is a workspace")
    if form.strip() not in (b"X", b"A"):
        raise ValueError("it does not begin as one")
    saved: RValue = _run(_Parser(_BinaryStream(body) if form == b"X" else _TextStream(body)).item())
    return saved


def read_rds(path: str | os.PathLike[str]) -> RValue:
    """The object in a file written by `saveRDS`."""
    if not isinstance(path, str | os.PathLike):
        raise InputError(f"Expected the path of an .rds file, not a {type(path).__name__}. In R, use saveRDS.")
    content = Path(path).expanduser().read_bytes()
    try:
        return _parse(content)
    except (*MALFORMED, EOFError, OSError, zlib.error, lzma.LZMAError) as error:
        raise InputError(
            f"{path} is not an .rds file that can be read: {error!s:.100}. "
            'In R, use saveRDS(fit, "fit.rds") with no other options, not save.'
        ) from error
