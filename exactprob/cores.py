"""How many cores to use, and running work on them."""

import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TypeVar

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
