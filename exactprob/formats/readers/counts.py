"""Counts and state numbers in the files of model checkers."""

from exactprob.errors import InputError, quoted
from exactprob.formats.readers.draft import Draft
from exactprob.formats.sources import Source

_MOST_DIGITS = 100


def is_count(word: str) -> bool:
    return word.isascii() and word.isdigit() and len(word) <= _MOST_DIGITS


def read_count(source: Source, line: int, word: str, what: str) -> int:
    if not is_count(word):
        raise source.error(line, f"expected {what}, not {quoted(word)}")
    return int(word)


def no_such_state(draft: Draft, source: Source, line: int, word: str) -> InputError:
    return source.error(line, f"there is no state {quoted(word)}: the states are 0 to {len(draft.names) - 1}")


def check_count(source: Source, line: int, stated: int, found: int, what: str) -> None:
    if stated != found:
        cut = "; is it truncated?" if found < stated else ""
        raise source.error(line, f"the header says {stated} {what}, but the file has {found}{cut}")


def check_model_type(source: Source, line: int, model_type: str) -> None:
    if model_type.upper() != "DTMC":
        raise source.error(
            line,
            f"the model type is {quoted(model_type.upper())}; only a DTMC, a discrete-time chain, is read",
        )
