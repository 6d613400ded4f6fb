"""The user's own edges for a column. Growth sees only the band that a value is in, and thresholds are the edges."""

import datetime
from collections.abc import Mapping

import numpy as np

from secateur.data.schema import Column, Schema
from secateur.errors import InputError, option, suggestion
from secateur.growth.settings import Growth
from secateur.kernels.jit import Floats

Edges = Mapping[int, Floats]  # by place in the schema: encoded, and rising


def given_edges(growth: Growth, schema: Schema) -> Edges:
    """The edges of each column that has `cuts`. Those that do not suit their column are refused."""
    places = {column.name: place for place, column in enumerate(schema)}
    edges = {}
    for name, cuts in (growth.cuts or {}).items():
        if name not in places:
            raise InputError(f"{option('cuts')} names {name!r}, which is not a feature. {suggestion(name, places)}")
        edges[places[name]] = np.unique([_encode(schema[places[name]], cut) for cut in cuts])
    return edges


def _encode(column: Column, cut: object) -> float:
    named = f"{option('cuts')} names {column.name!r}"
    if column.kind not in ("number", "date", "datetime"):
        raise InputError(f"{named}, which holds neither numbers nor dates. Leave it out.")
    if column.kind == "number":
        if not isinstance(cut, float):
            raise InputError(f"{named}, which holds numbers, but has the edge {cut!r}. Give numbers.")
        return cut
    if not isinstance(cut, str):
        raise InputError(f"{named}, which holds dates, but has the edge {cut!r}. Give dates such as 2024-01-31.")
    moment = datetime.datetime.fromisoformat(cut)
    if (moment.tzinfo is not None) != column.utc:
        remedy = "Give it one, as in 2024-01-31T00:00+01:00." if column.utc else "Leave the zone out."
        raise InputError(f"{named}, but only one of that column and the edge {cut} has a time zone. {remedy}")
    if column.kind == "date" and moment.time() != datetime.time():
        raise InputError(f"{named}, which holds whole days, but has the edge {cut}. Leave the time out.")
    return (moment - datetime.datetime(1970, 1, 1, tzinfo=datetime.UTC if column.utc else None)) / moment.resolution


def bands(values: Floats, edges: Floats) -> Floats:
    """The number of edges at or below each value. A missing value stays missing."""
    return np.where(np.isnan(values), np.nan, np.searchsorted(edges, values, side="right"))
