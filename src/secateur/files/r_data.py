"""Data frames in R's .rds and .RData files, through rdata. Nothing in a file is run."""

import re
import warnings
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from secateur.data.text.column import Arrow, text_cells
from secateur.errors import InputError, import_extra, option, suggestion
from secateur.files.grid import Grid, typed_grid
from secateur.files.header import count_named
from secateur.files.labelled import Codebook, codes_between
from secateur.files.options import ReadOptions

R_START = re.compile(rb"RD[XA][23]\r?\n|X\n\0\0\0[\2\3]|A\r?\n[23]\r?\n\d{6}\r?\n\d{6}\r?\n")
_SECONDS = {"secs": 1, "mins": 60, "hours": 3600, "days": 86_400, "weeks": 604_800}
_CLASSES = ("data.frame", "factor", "ordered", "Date", "POSIXct", "difftime", "haven_labelled", "integer64")


class RClassed(NamedTuple):
    """An object of one of `_CLASSES`, as it is stored."""

    kind: str
    values: Any
    attributes: Mapping[str, Any]


def read_r_data(content: bytes, name: str, options: ReadOptions, names: Sequence[str]) -> Grid:
    """The grid of the file's data frame. Of several, it is the one chosen, or the one that has most of `names`."""
    rdata = import_extra("rdata", "rdata")
    is_workspace = content.startswith(b"RD")
    try:
        with warnings.catch_warnings():
            # It remarks on each class that it leaves as a plain vector or list.
            warnings.simplefilter("ignore", UserWarning)
            parsed = rdata.parser.parse_data(content, extension=".rda" if is_workspace else ".rds")
            stored = rdata.conversion.convert(
                parsed,
                constructor_dict={kind: partial(RClassed, kind) for kind in _CLASSES},
                default_encoding=options.encoding or parsed.extra.encoding or "utf-8",
            )
        objects = stored if isinstance(stored, dict) else {"": stored}
        frames = {str(title): x for title, x in objects.items() if isinstance(x, RClassed) and x.kind == "data.frame"}
        title = _chosen(frames, name, options.sheet, names)
        grid = _grid(frames[title], name)
    except InputError:
        raise
    except Exception as error:  # a damaged file can fail in any way
        raise InputError(
            f"Cannot open {name} as R data: {str(error).rstrip('.') or type(error).__name__}. In R, save the data "
            'frame alone, with saveRDS(table, "table.rds").'
        ) from error
    if len(frames) > 1:
        grid.notes.append(f"Read the data frame {title!r}, one of {len(frames)} ({option('sheet')}).")
    return grid


def _chosen(frames: dict[str, RClassed], name: str, choice: str | int | None, names: Sequence[str]) -> str:
    if not frames:
        raise InputError(
            f"{name} holds no data frame. In R, save one with saveRDS(as.data.frame(table), ...). "
            "A fitted tree is imported, and not read as a table."
        )
    if choice is not None:
        if str(choice) not in frames:
            remedy = f"Leave out {option('sheet')}." if "" in frames else suggestion(choice, frames)
            raise InputError(f"{name} has no data frame {choice!r}. {remedy}")
        return str(choice)
    merits = {title: count_named(list(map(str, frame.values)), names) for title, frame in frames.items()}
    best = [title for title, merit in merits.items() if merit == max(merits.values())]
    if len(best) > 1:
        raise InputError(
            f"{name} holds the data frames {', '.join(map(repr, best))}. Choose one, as in {option('sheet', best[0])}."
        )
    return best[0]


def _grid(frame: RClassed, name: str) -> Grid:
    if len(frame.values) < len(frame.attributes.get("names", ())):
        raise InputError(f"Two columns of {name} have one name. Rename one in R, and save it again.")
    stored = list(frame.values.values()) if frame.values else []
    grid = typed_grid(list(map(str, frame.values)), [pa.chunked_array([_cells(x)]) for x in stored], name)
    for position, (cells, column) in enumerate(zip(grid.columns, stored, strict=True)):
        if len(cells) != grid.height:
            raise InputError(f"Column {grid.header[position]!r} of {name} is not one value a row. Drop it in R.")
        if isinstance(column, RClassed) and column.kind == "haven_labelled":
            grid.codebooks[position] = _codebook(column.attributes, cells)
    return grid


def _cells(column: Any) -> Arrow:
    if not isinstance(column, RClassed):
        return _plain(column)
    kind, values, attributes = column
    if kind in ("factor", "ordered"):
        levels = _plain(attributes["levels"])
        labels = levels.take(pc.subtract(_plain(values), 1))
        kept = levels.drop_null()
        return pa.DictionaryArray.from_arrays(pc.index_in(labels, kept), kept, ordered=kind == "ordered")
    if kind == "integer64":
        whole = np.asarray(values, np.float64).view(np.int64)
        return pa.array(whole, mask=whole == np.iinfo(np.int64).min)
    if kind not in ("Date", "POSIXct", "difftime"):
        return _plain(values)
    unit = _SECONDS[attributes["units"][0] if kind == "difftime" else "days" if kind == "Date" else "secs"]
    microseconds = pc.round(pc.multiply(_plain(values).cast(pa.float64()), unit * 1e6))
    elapsed = pc.if_else(pc.is_finite(microseconds), microseconds, None).cast(pa.int64())
    if kind == "difftime":
        return elapsed.cast(pa.duration("us"))
    if kind == "Date":
        return elapsed.cast(pa.timestamp("us")).cast(pa.date32())
    # The time on the clock, as R prints it and writes it to CSV.
    zone = str(attributes.get("tzone", [""])[0]) or "UTC"
    return pc.local_timestamp(elapsed.cast(pa.timestamp("us", zone)))


def _plain(values: Any) -> Arrow:
    """A vector. A list or a matrix becomes a nested column, which is refused only if it is used."""
    if isinstance(values, list | dict):
        return pa.nulls(len(values), pa.list_(pa.null()))
    vector = np.ma.asarray(getattr(values, "data", values) if hasattr(values, "dims") else values)
    if vector.size != len(vector):
        return pa.nulls(len(vector), pa.list_(pa.null()))
    vector = vector.ravel()
    if vector.dtype.kind in "OU":
        return text_cells(pa.array(vector.tolist(), pa.string())).combine_chunks()
    native = vector.data.astype(vector.dtype.newbyteorder("="))
    return pa.array(native, mask=np.ma.getmaskarray(vector) | (native != native))


def _codebook(attributes: Mapping[str, Any], cells: Arrow) -> Codebook:
    """What the haven package keeps of an SPSS, Stata or SAS column."""
    missing = _plain(attributes["na_values"]).to_pylist() if "na_values" in attributes else []
    if "na_range" in attributes:
        missing += codes_between(cells, *attributes["na_range"])
    labels = {}
    named: Any = attributes.get("labels")
    if hasattr(named, "coords"):
        pairs = zip(_plain(named).to_pylist(), named.coords[named.dims[0]].values, strict=True)
        labels = {code: str(label) for code, label in pairs if code is not None}
    return Codebook(labels, tuple(missing))
