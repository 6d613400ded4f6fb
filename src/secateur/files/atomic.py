"""Write a file whole or not at all, and never over an input."""

import contextlib
import errno
import os
import secrets
import stat
from collections.abc import Iterable, Iterator
from pathlib import Path

from secateur.errors import InputError

PathLike = str | os.PathLike[str]
Inputs = Iterable[PathLike | None]


def check_output(path: PathLike, inputs: Inputs = ()) -> None:
    """Refuse an output that cannot be written or that is one of `inputs`, without writing anything.

    Among `inputs`, None is ignored and "-" stands for the file, if any, behind standard input.
    """
    if os.fspath(path) == "-":
        return
    target = _destination(path)
    if os.path.isdir(target) or os.fspath(path).endswith(("/", os.sep)):
        raise InputError(f"Cannot write {path}: it names a folder. Give the name of a file.")
    if _is_stream(path):
        return
    for source in inputs:
        if source is not None and _is_same_file(target, source):
            raise InputError(f"Cannot write {path}: it is also an input. Choose another name for the output.")
    if not os.path.isdir(target.parent):
        raise InputError(f"Cannot write {path}: there is no folder {target.parent}. Create it first.")
    locked = os.path.exists(target) and not os.access(target, os.W_OK)
    if locked or not os.access(target.parent, os.W_OK | os.X_OK):
        raise InputError(f"Cannot write {path}: permission denied. Choose a place that you can write to.")


@contextlib.contextmanager
def replacing(path: PathLike, *, inputs: Inputs = ()) -> Iterator[Path]:
    """Yield a temporary path beside `path`, with its suffix, that replaces it if the block succeeds.

    Example:
        with replacing("tree.png", inputs=["model.json"]) as temporary:
            figure.savefig(temporary)
    """
    if os.fspath(path) == "-":
        raise InputError("This output cannot go to standard output. Give the name of a file.")
    check_output(path, inputs)
    try:
        if _is_stream(path):
            # Renaming over a pipe or a device such as /dev/null would destroy it.
            yield Path(path).expanduser()
        else:
            yield from _stage(_destination(path), Path(path).suffix)
    except BrokenPipeError:
        raise
    except OSError as error:
        is_full = error.errno in (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
        remedy = "Free some space" if is_full else "Close any program that has it open"
        cause = os.strerror(error.errno) if error.errno else error
        raise InputError(f"Cannot write {path}: {cause}. {remedy}, or choose another place.") from error


def write_atomically(path: PathLike, content: str | bytes, *, inputs: Inputs = ()) -> None:
    """Write `content` (text as UTF-8) so that a failure or Ctrl-C leaves an earlier file whole."""
    with replacing(path, inputs=inputs) as temporary:
        temporary.write_bytes(content.encode() if isinstance(content, str) else content)


def _stage(target: Path, suffix: str) -> Iterator[Path]:
    temporary = target.with_name(f".secateur-{secrets.token_hex(8)}{suffix}")
    try:
        # A file that replaces another keeps its permissions, so a private one stays private.
        temporary.touch(exist_ok=False)
        if target.exists():
            temporary.chmod(stat.S_IMODE(target.stat().st_mode))
        yield temporary
        with temporary.open("rb+") as written:
            os.fsync(written.fileno())
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


def _destination(path: PathLike) -> Path:
    """The file that is really replaced: writing through a link keeps the link."""
    return Path(os.path.realpath(os.path.expanduser(path)))


def _is_stream(path: PathLike) -> bool:
    path = os.path.expanduser(path)
    return os.path.exists(path) and not os.path.isfile(path)


def _is_same_file(target: Path, source: PathLike) -> bool:
    try:
        status = os.fstat(0) if os.fspath(source) == "-" else os.stat(os.path.expanduser(source))
        return os.path.samestat(target.stat(), status)
    except OSError:
        return False
