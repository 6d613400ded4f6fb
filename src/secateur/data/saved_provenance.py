"""The saved form of what a tree remembers of the rows that made it."""

import base64
from dataclasses import asdict

import numpy as np

from secateur.data.provenance import Design, Digest, Provenance, RowSketch
from secateur.data.saved import Saved, require


def _write_sketch(sketch: RowSketch) -> Saved:
    marks = base64.b64encode(sketch.marks).decode()
    return {**asdict(sketch), "limit": f"{sketch.limit:x}", "width": f"{sketch.width:x}", "marks": marks}


def _read_sketch(saved: Saved) -> RowSketch:
    sketch = RowSketch(
        columns=tuple(map(str, saved["columns"])),
        identifier=bool(saved["identifier"]),
        limit=int(saved["limit"], 16),
        width=int(saved["width"], 16),
        marks=base64.b64decode(saved["marks"]),
        chance=float(saved["chance"]),
    )
    sound = 0 < sketch.width <= sketch.limit < 2**64 and len(sketch.marks) % 2 == 0 and sketch.chance >= 0
    require([sound, bool(sketch.columns)], "a sketch of rows is malformed")
    return sketch


def write_provenance(provenance: Provenance) -> Saved:
    """The provenance as values for JSON."""
    # Checksums are text because many JSON readers cannot hold 64-bit integers.
    digests = [
        {
            "rows": digest.rows,
            "checksums": {name: f"{value:x}" for name, value in digest.checksums.items()},
            "sketches": [_write_sketch(sketch) for sketch in digest.sketches],
        }
        for digest in provenance.digests
    ]
    return {**vars(provenance), "design": asdict(provenance.design), "digests": digests}


def read_provenance(saved: Saved) -> Provenance:
    """The provenance, checked."""
    design = Design(**saved["design"])
    require(
        [isinstance(x, str | int | None) for x in (design.weights, design.groups, design.row_id)], "a name is not text"
    )
    require([isinstance(x, bool) for x in (design.found, design.copies, design.independent)], "a flag is not a boolean")
    digests = [
        Digest(
            int(digest["rows"]),
            {name: int(value, 16) for name, value in digest["checksums"].items()},
            tuple(map(_read_sketch, digest.get("sketches", ()))),  # format version 1 has none
        )
        for digest in saved["digests"]
    ]
    hashes = (np.frombuffer(base64.b64decode(saved[name]), "<u8") for name in ("group_hashes", "id_hashes"))
    return Provenance(design, tuple(digests), *hashes)
