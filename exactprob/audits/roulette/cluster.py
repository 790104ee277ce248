"""An executor on a Dask cluster."""

import logging
from collections.abc import Iterator
from concurrent.futures import CancelledError, Executor
from contextlib import contextmanager

from exactprob.errors import InputError, printable, quoted

_CONNECTING_SECONDS = 10
_LOGGING_LIBRARIES = ("distributed", "tornado", "asyncio", "concurrent")


@contextmanager
def dask_executor(address: str) -> Iterator[Executor]:
    """The scheduler gives the blocks of a lost worker to the others."""
    try:
        from distributed import Client, KilledWorker
    except ImportError:
        raise InputError(
            '--scheduler needs Dask; in a copy of exactprob, run: pip install ".[cluster]"'
        ) from None
    if not address.strip():  # Dask would start a cluster of its own
        raise InputError("the scheduler's address is empty")
    _silence_logs()
    try:
        client = Client(address, timeout=_CONNECTING_SECONDS, set_as_default=False)
    except (OSError, ValueError, TypeError, RuntimeError) as error:
        raise InputError(f"cannot reach a Dask scheduler at {quoted(address)}: {_cause(error)}") from None
    try:
        yield client.get_executor(pure=False)
    except BrokenPipeError:
        raise
    except (CancelledError, KilledWorker, OSError, ImportError, RuntimeError) as error:
        raise InputError(
            f"the cluster at {quoted(address)} failed ({_cause(error)}); "
            "check that it runs and that its workers have this version of exactprob"
        ) from None
    finally:
        client.close()


def _silence_logs() -> None:
    """Dask logs a lost connection through several libraries, up to the end of the process."""
    for name in [*_LOGGING_LIBRARIES, *logging.root.manager.loggerDict]:
        if name.partition(".")[0] in _LOGGING_LIBRARIES:
            logger = logging.getLogger(name)
            logger.handlers, logger.propagate = [logging.NullHandler()], False


def _cause(error: BaseException) -> str:
    return printable(str(error) or type(error).__name__)[:200]
