"""Running long work: on how many cores, with what progress bar, and plain or compiled."""

import gc
import os
import sys
import time
from array import array
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from functools import cache
from itertools import takewhile
from typing import Any, ParamSpec, TypeAlias, TypeVar, cast

Indices: TypeAlias = "array[int]"  # 32-bit, so that NumPy and SciPy can view them without a copy
Arguments = ParamSpec("Arguments")
Task = TypeVar("Task")
Result = TypeVar("Result")

_QUIET_SECONDS = 1.0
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


class _Late(BaseException):
    """`except Exception` lets it pass."""


def within(deadline: float, work: Callable[[], Result]) -> Result | None:
    """None if `time.monotonic()` passes the deadline first. Python code is then stopped, as by Ctrl-C."""
    import ctypes
    import threading
    import traceback

    worker, ended = threading.get_ident(), threading.Event()

    def watch() -> None:
        while not ended.wait(min(max(deadline - time.monotonic(), 0.05), 3600)):
            # An import or a compilation would be left half done, and a finalizer would swallow the stop.
            places = [str(each.f_code) for each, _ in traceback.walk_stack(sys._current_frames()[worker])]
            inner = "".join(takewhile(lambda each: " within " not in each, places))
            is_safe = not any(x in inner for x in ("importlib", "numba", "llvmlite", "__del__", "weakref"))
            if is_safe and time.monotonic() > deadline and not ended.is_set():
                ctypes.pythonapi.PyThreadState_SetAsyncExc(ctypes.c_ulong(worker), ctypes.py_object(_Late))

    with suppress(_Late):
        try:
            threading.Thread(target=watch, daemon=True).start()
            return work()
        finally:
            ended.set()
    return None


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


@contextmanager
def progress(label: str, total: int | None, done: int = 0, unit: str = "") -> Iterator[Callable[[int], None]]:
    """Give a function to call with each finished amount of work. Short work shows and loads nothing.

    The bar shows only on a terminal. With no total, it shows how many of `unit` are done.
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
            screen: dict[str, Any] = {"ncols": columns - 1, "nrows": rows, "leave": False}
            bar = tqdm(desc=label, total=total, initial=done, bar_format=layout, smoothing=0, **screen)

    try:
        yield advance
    finally:
        if bar is not None:
            bar.close()


def prepared(kernel: Callable[Arguments, Result], is_large: bool) -> Callable[Arguments, Result]:
    """The kernel compiled, or else as plain Python, which loads nothing."""
    return cast(Callable[Arguments, Result], _on_views(kernel)) if is_large else kernel


def zeros(count: int) -> Indices:
    return array("i", [0]) * count


@cache
def _on_views(kernel: Callable[..., object]) -> Callable[..., object]:
    from exactprob.base.arrays import kernel_arguments
    from exactprob.base.compiling import compiled

    fast = compiled(kernel)
    return lambda *arguments: fast(*kernel_arguments(arguments))
