"""From a source in any format to its grid of cells."""

from collections.abc import Sequence

from secateur.errors import InputError
from secateur.files.grid import Grid
from secateur.files.options import ReadOptions
from secateur.files.parquet import read_parquet
from secateur.files.source import Source, read_bytes, source_name


def read_grid(source: Source, options: ReadOptions, names: Sequence[str]) -> Grid:
    """Tell the format by the content, which standard input has and a wrong suffix does not spoil."""
    content, name = read_bytes(source), source_name(source)
    if content.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        from secateur.files.workbook import read_workbook

        return read_workbook(content, name, options, names)
    if options.sheet is not None:
        raise InputError(f"{name} is not a workbook, so it has no sheets. Leave out the sheet option.")
    if content.startswith(b"PAR1") and (content.endswith(b"PAR1") or b"\0" in content[:1000]):
        return read_parquet(content, name)
    from secateur.files.delimited import read_delimited

    return read_delimited(content, name, options, names)
