"""The line on a terminal that shows how far a long run is."""

from __future__ import annotations

import sys
import time
from collections.abc import Callable, Generator
from contextlib import contextmanager
from threading import Event, Thread

DELAY = 1.0
"""Seconds before the line appears, so that a short run prints nothing."""
PERIOD = 0.25


@contextmanager
def status_line(activity: str, form: str) -> Generator[Callable[..., None] | None]:
    """Gives what to call with the latest figures for `form`, or None if stderr is no terminal.

    A thread draws, so the seconds go on while no figures come. The line is erased at the end.
    """
    stream = sys.stderr
    if not stream.isatty():
        yield None
        return
    latest: tuple[float, ...] = ()
    start, is_over = time.monotonic(), Event()

    def update(*figures: float) -> None:
        nonlocal latest
        latest = figures

    def draw() -> None:
        width = 0
        while not is_over.wait(PERIOD if width else DELAY):
            line = f"{activity} for {time.monotonic() - start:.0f} s"
            line += f": {form.format(*latest)}" if latest else ""
            width = max(width, len(line))
            print(f"\r{line:<{width}}", end="", file=stream, flush=True)
        if width:
            print(f"\r{'':<{width}}\r", end="", file=stream, flush=True)

    (thread := Thread(target=draw, daemon=True)).start()
    try:
        yield update
    finally:
        is_over.set()
        thread.join()
