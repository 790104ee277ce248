"""The options for reading a chain from a file."""

from argparse import ArgumentParser, Namespace
from typing import Any

from exactprob import limits
from exactprob.arithmetic.grammar import is_name
from exactprob.cli.options import whole
from exactprob.errors import InputError, quoted
from exactprob.formats.reading import read_chain
from exactprob.questions.chain import Chain


def add_reading(parser: ArgumentParser) -> None:
    parser.add_argument(
        "--start",
        action="append",
        metavar="STATE",
        help="the first state; repeat it as STATE=CHANCE for a distribution (default: the file's)",
    )
    parser.add_argument(
        "--set", action="append", default=[], metavar="NAME=VALUE", help="give a symbol a value"
    )
    mending = parser.add_mutually_exclusive_group()
    mending.add_argument(
        "--snap", action="store_true", help="read rounded decimals as the simplest fractions"
    )
    mending.add_argument("--normalize", action="store_true", help="divide each row by its sum")
    parser.add_argument(
        "--max-states", type=whole, default=limits.MAX_STATES, metavar="N", help="default: %(default)s"
    )


def read_file(options: Namespace) -> Chain:
    return read_chain(
        options.file,
        start=_start(options.start or []),
        values=_values(options.set),
        snap=options.snap,
        normalize=options.normalize,
        max_states=options.max_states,
    )


def _start(starts: list[str]) -> Any:
    if len(starts) < 2:
        return starts[0] if starts else None
    chances = {}
    for start in starts:
        state, sign, chance = start.rpartition("=")
        if not sign or state in chances:
            raise InputError(f"several starts are each given once as STATE=CHANCE, unlike {quoted(start)}")
        chances[state] = chance
    return chances


def _values(settings: list[str]) -> dict[str, str]:
    values = {}
    for setting in settings:
        name, sign, value = (part.strip() for part in setting.partition("="))
        if not sign or not is_name(name):
            raise InputError(f"--set takes NAME=VALUE, such as p=3/5, not {quoted(setting)}")
        if name in values:
            raise InputError(f"--set gives {quoted(name)} two values")
        values[name] = value
    return values
