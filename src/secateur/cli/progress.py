"""Progress on standard error, shown only once the work has proved long."""

import sys
import time
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from functools import cache

from secateur.formatting import plain

QUIET_SECONDS = 1.5
BAR_WIDTH = 24


def say(notes: Iterable[str]) -> None:
    """Print notes where they do not mix with results."""
    for note in notes:
        if note:
            print(plain(note), file=sys.stderr)


@contextmanager
def showing_progress() -> Iterator[Callable[[str, float], None]]:
    """Yield a function that reports a stage and the share of it done, and announce any compilation."""
    from secateur.kernels.jit import on_compilation

    terminal = sys.stderr.isatty()
    due = time.monotonic() + QUIET_SECONDS
    drawn = False

    def report(stage: str, done: float) -> None:
        nonlocal due, drawn
        if time.monotonic() >= due:
            due = time.monotonic() + (0.1 if terminal else 5)
            drawn = terminal
            bar = ("#" * int(done * BAR_WIDTH)).ljust(BAR_WIDTH, ".")
            sys.stderr.write(f"\r\x1b[K{stage} [{bar}] {done:.0%}" if terminal else f"{stage}: {done:.0%}\n")
            sys.stderr.flush()

    @cache  # so that it is said once
    def announce() -> None:
        say(["Compiling for this machine. It takes 10 to 30 seconds, once; later runs start at once."])

    try:
        with on_compilation(announce):
            yield report
    finally:
        if drawn:
            sys.stderr.write("\r\x1b[K")
