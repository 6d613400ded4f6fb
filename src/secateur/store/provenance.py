"""The saved form of what a tree remembers of the rows that made it."""

import base64
from dataclasses import asdict
from typing import Any

import numpy as np

from secateur.data.provenance import Design, Digest, Provenance
from secateur.tree.checks import require

Document = dict[str, Any]


def write_provenance(provenance: Provenance) -> Document:
    """The provenance as values for JSON."""
    # Checksums are text because many JSON readers cannot hold 64-bit integers.
    digests = [
        {"rows": digest.rows, "checksums": {name: f"{value:x}" for name, value in digest.checksums.items()}}
        for digest in provenance.digests
    ]
    return {**vars(provenance), "design": asdict(provenance.design), "digests": digests}


def read_provenance(saved: Document) -> Provenance:
    """The provenance, checked."""
    design = Design(**saved["design"])
    require(
        [isinstance(x, str | int | None) for x in (design.weights, design.groups, design.row_id)], "a name is not text"
    )
    digests = [
        Digest(int(digest["rows"]), {name: int(value, 16) for name, value in digest["checksums"].items()})
        for digest in saved["digests"]
    ]
    hashes = (np.frombuffer(base64.b64decode(saved[name]), "<u8") for name in ("group_hashes", "id_hashes"))
    return Provenance(design, tuple(digests), *hashes)
