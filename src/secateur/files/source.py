"""Fetch the bytes of a table from a path, standard input or an open file."""

import bz2
import gzip
import io
import lzma
import os
import re
import sys
import zlib
from typing import IO, Any

from secateur.errors import InputError, either
from secateur.formatting import format_number

Source = str | os.PathLike[str] | IO[bytes] | IO[str]

MAX_BYTES = 4 << 30
_BLOCK = 64 << 20
_PACKINGS: dict[bytes, Any] = {rb"\x1f\x8b": gzip, rb"BZh[1-9]1AY&SY": bz2, rb"\xfd7zXZ\x00": lzma}


def source_name(source: Source) -> str:
    """What messages call the source."""
    if isinstance(source, str | os.PathLike):
        return "standard input" if os.fspath(source) == "-" else os.fspath(source)
    return str(getattr(source, "name", "the open file"))


def check_size(size: int, name: str) -> None:
    """Refuse a source past `MAX_BYTES`."""
    if size > MAX_BYTES:
        raise InputError(
            f"Cannot read {name}: unpacked, it is over the limit of {format_number(MAX_BYTES / 2**30)} GiB. "
            "Save fewer rows or columns, or save it as Parquet."
        )


def read_bytes(source: Source) -> bytes:
    """The whole content, unpacked if it is gzip, bzip2 or xz."""
    name = source_name(source)
    try:
        content = _fetch(source, name)
    except OSError as error:
        raise InputError(f"Cannot read {name}: {error.strerror or error}. Check the file's path.") from error
    except UnicodeError as error:
        raise InputError(f"Cannot read {name}: {error}. Open it in binary mode, or give its path.") from error
    packing = next((packing for start, packing in _PACKINGS.items() if re.match(start, content)), None)
    if packing is None:
        return content
    try:
        # Seeking unpacks without keeping, so the size is known before the memory is spent.
        check_size(packing.open(io.BytesIO(content)).seek(MAX_BYTES + 1), name)
        return bytes(packing.open(io.BytesIO(content)).read())
    except (OSError, EOFError, zlib.error, lzma.LZMAError) as error:
        raise InputError(f"Cannot unpack {name}: {error}. Copy or compress the file again.") from error


def _fetch(source: Source, name: str) -> bytes:
    if not isinstance(source, str | os.PathLike):
        if not hasattr(source, "read"):
            raise InputError(f"Cannot read a table from a {type(source).__name__}. Give a path or an open file.")
        return _drain(source, name)
    if os.fspath(source) == "-":
        if sys.stdin is None or sys.stdin.isatty():
            raise InputError("Nothing is piped to standard input. Pipe a table in, or give a file's path.")
        return _drain(getattr(sys.stdin, "buffer", sys.stdin), name)
    if os.path.isdir(os.path.expanduser(source)):
        way = either("pandas.read_parquet, or Dask", "secateur fit --out-of-core")
        raise InputError(f"Cannot read {name}: it is a folder. Give one file, or for Parquet files use {way}.")
    with open(os.path.expanduser(source), "rb") as file:
        size = os.fstat(file.fileno()).st_size
        check_size(size, name)
        return file.read() if size else _drain(file, name)


def _drain(stream: IO[bytes] | IO[str], name: str) -> bytes:
    blocks = []
    size = 0
    while block := stream.read(_BLOCK):
        blocks.append(block.encode() if isinstance(block, str) else block)
        size += len(block)
        check_size(size, name)
    return b"".join(blocks)
