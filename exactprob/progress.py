"""A progress bar for long work, shown only on a terminal."""

import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

_QUIET_SECONDS = 1.0
_STATUS_WIDTH = 40


def show_status(text: str) -> None:
    """For work that cannot report how far it is. The next text replaces it, and an empty one clears it."""
    if sys.stderr is not None and sys.stderr.isatty():
        with suppress(OSError):
            print(f"\r{text:<{_STATUS_WIDTH}}\r", end="", file=sys.stderr, flush=True)


@contextmanager
def progress(label: str, total: int | None, done: int = 0, unit: str = "") -> Iterator[Callable[[int], None]]:
    """Give a function to call with each finished amount of work. Short work shows and loads nothing.

    With no total, it shows how many of `unit` are done.
    """
    visible = sys.stderr is not None and sys.stderr.isatty()
    due = time.monotonic() + _QUIET_SECONDS
    bar: Any = None

    def advance(amount: int) -> None:
        nonlocal bar, done
        done += amount
        if bar is not None:
            bar.update(amount)
        elif visible and time.monotonic() > due:
            import shutil

            from tqdm import tqdm

            counted = "{desc}: {n:,} " + unit + ", {elapsed}"
            layout = counted if total is None else "{desc}: {percentage:3.0f}% |{bar}| {remaining} left"
            columns, rows = shutil.get_terminal_size()  # tqdm shows nothing where a terminal reports no size
            bar = tqdm(
                desc=label,
                total=total,
                initial=done,
                leave=False,
                bar_format=layout,
                smoothing=0,
                ncols=columns - 1,
                nrows=rows,
            )

    try:
        yield advance
    finally:
        if bar is not None:
            bar.close()
