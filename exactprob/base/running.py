"""Running long work: on how many cores, with what progress bar, and plain or compiled."""

import gc
import os
import random
import sys
import time
from array import array
from collections import deque
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from itertools import islice
from types import FunctionType, ModuleType
from typing import Any, ParamSpec, TypeVar, cast

from gmpy2 import mpq, mpz

from exactprob.base import limits
from exactprob.base.errors import LimitError
from exactprob.model.model import Indices

# How many cores to use, and running work on them.


Task = TypeVar("Task")
Result = TypeVar("Result")

_jobs: ContextVar[int | None] = ContextVar("jobs", default=None)


def core_count() -> int:
    """The cores that this process may use, or fewer inside `using_cores`."""
    available = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    return min(_jobs.get() or available, available)


@contextmanager
def using_cores(jobs: int | None) -> Iterator[None]:
    token = _jobs.set(jobs)
    try:
        yield
    finally:
        _jobs.reset(token)


def interruptible(work: Callable[[], Result]) -> Result:
    """Wait for one long call that releases the GIL, such as SciPy's `splu`, in a way that Ctrl-C can end.

    The call cannot be stopped. It runs on unseen, and does not keep the process alive.
    """
    from concurrent.futures import Future
    from ctypes import PYFUNCTYPE, c_void_p, pythonapi
    from threading import Thread

    outcome: Future[Result] = Future()

    def run() -> None:
        # At exit, Python frees the data of running threads. Freeing SuperLU's spoils the exit code.
        own_data = c_void_p(PYFUNCTYPE(c_void_p)(("PyThreadState_GetDict", pythonapi))())
        pythonapi.Py_IncRef(own_data)
        try:
            outcome.set_result(work())
        except BaseException as error:
            outcome.set_exception(error)
        pythonapi.Py_DecRef(own_data)

    thread = Thread(target=run, daemon=True)
    thread.start()
    while thread.is_alive():
        thread.join(0.1)  # on Windows, Ctrl-C does not end a wait
    return outcome.result()


def map_on_cores(work: Callable[[Task], Result], tasks: Iterable[Task]) -> Iterator[Result]:
    """`map` on threads, in order, for work that releases the GIL.

    Few tasks are queued at a time, so Ctrl-C waits only for the running ones: keep each short.
    """
    threads = core_count()
    if threads == 1:
        yield from map(work, tasks)
        return

    from concurrent.futures import Future, ThreadPoolExecutor

    pool = ThreadPoolExecutor(threads)
    queued: deque[Future[Result]] = deque()
    try:
        for task in tasks:
            queued.append(pool.submit(work, task))
            if len(queued) >= 4 * threads:
                yield queued.popleft().result()
        while queued:
            yield queued.popleft().result()
    finally:
        pool.shutdown(cancel_futures=True)


# Keeping the cycle collector out of loops that build millions of small objects.


@contextmanager
def paused_collector() -> Iterator[None]:
    """Our tables hold no cycles, and scanning them again and again makes linear work superlinear."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


# A progress bar for long work, shown only on a terminal.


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


# Running a kernel as plain Python, which loads nothing, or compiled.


Arguments = ParamSpec("Arguments")


def prepared(kernel: Callable[Arguments, Result], is_large: bool) -> Callable[Arguments, Result]:
    return cast(Callable[Arguments, Result], _on_views(kernel)) if is_large else kernel


def zeros(count: int) -> Indices:
    return array("i", [0]) * count


@cache
def _on_views(kernel: Callable[..., object]) -> Callable[..., object]:
    import numpy as np

    from exactprob.base.compiling import compiled

    fast = compiled(kernel)

    def viewed(argument: object) -> object:
        """No index is negative, and unsigned ones spare Numba a test for that at every access."""
        if not isinstance(argument, (array, bytes, bytearray)):
            return argument
        view = np.asarray(memoryview(argument))
        return view.view(np.uint32) if view.dtype == np.int32 else view

    return lambda *arguments: fast(*map(viewed, arguments))


# Noticing an endless game by the memory that it takes, long before it has too many states.


_SAMPLE = 4
_MOST_IN_BATCH = 1024
_MOVE_BYTES = 200  # what a listed move takes besides its own objects
_NUMBERS = (int, mpz, mpq)


def batch_after(done: int) -> int:
    """How many to take before weighing again. Few at first, since a number may square at every step."""
    return min(done // 8, _MOST_IN_BATCH) or 8 - done


class Scale:
    """Estimates from samples the bytes that growing lists hold. What their items share counts once."""

    def __init__(self, max_states: int = limits.MAX_STATES) -> None:
        self.limit = max(max_states, limits.MAX_STATES) * limits.MAX_BYTES_PER_STATE
        self.total = 0
        self._seen: dict[int, object] = {}  # keeps them alive, so that no id is reused
        self._random: random.Random | None = None

    def add(self, items: Sequence[object]) -> None:
        if len(items) <= 2 * _SAMPLE:
            self.total += self._weight(items)
            return
        self._random = self._random or random.Random(0)
        sample = self._random.sample(items, 2 * _SAMPLE)
        self.total += self._weight(sample[:_SAMPLE])  # with all that is shared, so it stands for itself alone
        self.total += self._weight(sample[_SAMPLE:]) * (len(items) - _SAMPLE) // _SAMPLE

    def _weight(self, level: Sequence[object]) -> int:
        """Hashing takes time too, so long numbers and long or deep tuples count for more than their bytes."""
        seen, total, depth = self._seen, 0, 0
        while level:
            opened: list[object] = []
            for key, each in dict(zip(map(id, level), level, strict=True)).items():
                if key in seen:
                    if isinstance(each, tuple) and any(isinstance(item, tuple) for item in each):
                        total += 2 * depth
                        opened.append(each)
                elif not isinstance(each, (type, ModuleType, FunctionType)):
                    seen[key], size = each, sys.getsizeof(each)
                    power = 3 if isinstance(each, _NUMBERS) else 2 if isinstance(each, tuple) else 0
                    total += size + (size**power >> 14)
                    opened.append(each)
            level, depth = gc.get_referents(*opened), depth + 1
        return total


def in_batches(items: Iterable[Any], max_states: int, advice: str) -> Iterator[list[Any]]:
    """The items of an iterable that may never end."""
    remaining = iter(items)
    batch = list(islice(remaining, 64))
    yield batch
    if len(batch) == 64:
        scale, done = Scale(max_states), len(batch)
        while batch := list(islice(remaining, batch_after(done))):
            scale.add(batch)
            done += len(batch)
            if scale.total + done * _MOVE_BYTES > scale.limit:
                raise LimitError(f"its moves have not ended after {done:,}; make them finite, or {advice}")
            yield batch
