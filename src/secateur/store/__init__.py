"""The model file: versioned JSON that holds a whole `Fit` and no training rows. See docs/model-file.md."""

import hashlib
import json
import os
from pathlib import Path

import numpy as np

from secateur.data.saved import Saved, require
from secateur.errors import InputError, ModelFileError
from secateur.files.atomic import write_atomically
from secateur.fitted import Fit
from secateur.measure.checks import is_unicode
from secateur.measure.tree import Tree
from secateur.pruning.path import PruningPath
from secateur.store.migration import migrate
from secateur.store.reading import read_fit
from secateur.store.trim import trimmed
from secateur.store.writing import plain_value, write_fit

FORMAT, VERSION = "secateur", 2
MAX_BYTES = 1 << 30


def save(model: Fit | PruningPath | Tree, path: str | os.PathLike[str]) -> None:
    """Write a fit, with its whole path and its certificate, or a tree with only what it needs.

    An earlier file is replaced only by a complete one.

    Args:
        model: A `Fit`, a `PruningPath`, a `Tree` or a fitted estimator.
        path: The JSON file to write.
    """
    body = _canonical(write_fit(Fit.of(trimmed(model) if isinstance(model, Tree) else model)))
    head = f'{{"format": "{FORMAT}", "version": {VERSION}, "checksum": "{_checksum(body)}"'
    write_atomically(path, f'{head},\n"fit": {body}}}\n')


def load(path: str | os.PathLike[str]) -> Fit:
    """Read a model file. Nothing in it is run, and everything is checked.

    Args:
        path: A file written by `save`, or by the command's `-o`.
    """
    content = _read_bytes(path)
    remedy = "Restore it from a copy, or fit the model again."
    try:
        document = json.loads(content)
    except (ValueError, RecursionError) as error:
        raise ModelFileError(f"{path} is not a model file, or it is cut short or damaged ({error}). {remedy}") from None
    if not isinstance(document, dict) or document.get("format") != FORMAT:
        raise ModelFileError(f"{path} is not a Secateur model file. Give one written by `secateur fit -o` or sc.save.")
    version = document.get("version")
    if isinstance(version, int) and version > VERSION:
        raise ModelFileError(
            f"{path} has format version {version}, from a newer release; this one reads up to {VERSION}. "
            "Upgrade Secateur."
        )
    try:
        require(version in range(1, VERSION + 1), "its version is unknown")
        with np.errstate(all="ignore"):  # impossible numbers may overflow on their way to being refused
            fit = read_fit(migrate(document["fit"], document["version"]))
        body = _canonical(document["fit"])
        require(document["checksum"] == _checksum(body), "it was changed after it was written")
        if "\\ud" in body:
            require(is_unicode(json.dumps(document["fit"], ensure_ascii=False)), "some text is not valid Unicode")
    except (ValueError, TypeError, LookupError, AttributeError, ArithmeticError, RecursionError) as error:
        problem = error if isinstance(error, InputError) else f"a part is missing or malformed ({error!r:.100})"
        raise ModelFileError(f"The model file {path} is damaged: {problem}. {remedy}") from None
    return fit


def _read_bytes(path: str | os.PathLike[str]) -> bytes:
    file = Path(os.path.expanduser(path))
    try:
        if file.stat().st_size > MAX_BYTES:
            raise ModelFileError(f"{path} is over {MAX_BYTES >> 20:,} MB, the limit for a model file. Check the path.")
        return file.read_bytes()
    except OSError as error:
        raise ModelFileError(f"Cannot read the model file {path}: {error.strerror}. Check the path.") from error


def _canonical(body: Saved) -> str:
    return json.dumps(body, sort_keys=True, separators=(",", ":"), allow_nan=False, default=plain_value)


def _checksum(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()
