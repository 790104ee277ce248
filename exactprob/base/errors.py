"""Every error and warning that the package raises on purpose."""

import sys
import warnings
from collections.abc import Iterator
from contextlib import contextmanager


class ExactProbError(Exception):
    """The base of all errors. The message is one line that names the cause and the place."""


class InputError(ExactProbError, ValueError):
    """The input is wrong or ambiguous."""


class UnsettledError(InputError):
    """An option would settle it. The message names Python's keywords, and the command says `with_flags`."""

    def __init__(self, cause: str, keywords: str, flags: str) -> None:
        super().__init__(cause, keywords, flags)
        self.with_flags = f"{cause}; {flags}"

    def __str__(self) -> str:
        return "; ".join(self.args[:2])


class LimitError(ExactProbError):
    """The job is past a limit of `exactprob.limits`."""


class NoResidueError(ExactProbError, ArithmeticError):
    """The reduced denominator of an answer is divisible by the prime."""

    def __init__(self, prime: int, subject: str = "the answer") -> None:
        super().__init__(prime, subject)

    def __str__(self) -> str:
        prime, subject = self.args
        return f"{subject} has no residue modulo {prime}, which divides its denominator"


class ExactProbWarning(UserWarning):
    """Input was mended or something was left out, and the user should know."""


def warn(message: str) -> None:
    """Warn at the user's own line, however deep in the package the cause was found."""
    frame, level = sys._getframe(), 1
    while frame.f_back and frame.f_globals.get("__name__", "").partition(".")[0] == "exactprob":
        frame, level = frame.f_back, level + 1
    warnings.warn(message, ExactProbWarning, stacklevel=level)


@contextmanager
def file_errors(action: str) -> Iterator[None]:
    """Report the system's errors as `cannot <action>: <cause>`. A closed pipe is no fault of the input."""
    try:
        yield
    except (BrokenPipeError, ExactProbError):
        raise
    except (OSError, ValueError) as error:
        cause = str(getattr(error, "strerror", None) or error).lower()
        raise InputError(f"cannot {action}: {printable(cause)}") from None


def quoted(text: str, most: int = 60) -> str:
    """Users' text as part of a message: quoted, short, on one line and free of control codes."""
    shown = text if len(text) <= most else text[: most - 3] + "..."
    return f'"{printable(shown)}"'


def a_type(value: object) -> str:
    """The value's type with its article, as in "not an int"."""
    name = type(value).__name__
    return f"{'an' if name[0].lower() in 'aeio' else 'a'} {name}"


def printable(text: str) -> str:
    """The text with line breaks and terminal codes spelled out."""
    if text.isprintable():
        return text
    return "".join(letter if letter.isprintable() else ascii(letter)[1:-1] for letter in text)


def amount_of(count: int, noun: str, plural: str | None = None) -> str:
    """Such as `1 row` or `1,200 rows`."""
    return f"{count:,} {noun if count == 1 else plural or noun + 's'}"
