"""The entry point: choosing the command, and turning every failure into one line and an exit code."""

import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import TextIO

from exactprob import __version__
from exactprob.base.errors import ExactProbError, ExactProbWarning, LimitError, printable
from exactprob.base.running import using_cores
from exactprob.cli.parsing import Parser

COMMANDS = {
    "roulette": "the best seat of the roulette, and each seat's chance",
    "dice": "both players' chances in the dice duel",
    "contest": "solve a contest file of roulettes",
    "check": "judge a contestant's output for a contest file",
    "audit": "check whether doubles pick the best seat, for one case or a contest file",
    "sweep": "audit every case up to a number of chambers",
    "solve": "answer a question about a chain or a game with choices in a file",
    "convert": "write a chain or a game in another format",
}

_BAD_INPUT, _OVER_LIMIT, _INTERRUPTED, _BROKEN_PIPE = 2, 3, 130, 141
_MOST_WARNINGS = 20


def main(arguments: Sequence[str] | None = None) -> int:
    try:
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("ignore")
            warnings.simplefilter("always", ExactProbWarning)
            status = _run(list(sys.argv[1:] if arguments is None else arguments))
        # Warnings wait for success, so that a failure stays one line.
        for warning in caught[:_MOST_WARNINGS]:
            _say(f"warning: {warning.message}")
        if len(caught) > _MOST_WARNINGS:
            _say(f"warning: {len(caught) - _MOST_WARNINGS:,} more warnings are not shown")
        return status
    except ExactProbError as error:
        _say(f"error: {error}")
        _drop_unwritten(sys.stdout)
        return _OVER_LIMIT if isinstance(error, LimitError) else _BAD_INPUT
    except MemoryError:
        _say("error: the machine has too little memory for this job")
        return _OVER_LIMIT
    except KeyboardInterrupt:
        _say("interrupted")
        return _INTERRUPTED
    except BrokenPipeError:
        _drop_unwritten(sys.stdout)
        return _BROKEN_PIPE


def command_parser(name: str) -> Parser:
    command = import_module(f"exactprob.cli.{name}")
    parser = Parser(f"exactprob {name}", command.__doc__ or "", command.EXAMPLE)
    command.add_arguments(parser)
    parser.set_defaults(run=command.run)
    return parser


def _run(arguments: list[str]) -> int:
    if not arguments or arguments[0] not in COMMANDS:
        listing = "".join(f"\n  {name:10}{summary}" for name, summary in COMMANDS.items())
        description = f"Exact fractions, residues and closed forms for games of chance.\n\ncommands:{listing}"
        parser = Parser("exactprob", description, "exactprob roulette -n 4 -c 5 -k 3")
        parser.add_argument("--version", action="version", version=f"exactprob {__version__}")
        parser.add_argument("command", choices=COMMANDS, metavar="COMMAND", help="each has its own --help")
        parser.parse_args(arguments[:1] or ["--help"])
    options = command_parser(arguments[0]).parse_args(arguments[1:])
    with using_cores(getattr(options, "jobs", None)):
        status: int = options.run(options) or 0
    return status


def _drop_unwritten(stream: TextIO | None) -> None:
    """Or the interpreter's last flush would complain."""
    if stream is None:
        return
    try:
        stream.flush()
    except OSError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), stream.fileno())


def _say(line: str) -> None:
    """If nobody can be told, the exit code must still be the right one."""
    try:
        if sys.stderr is not None:
            print(printable(line), file=sys.stderr)
    except OSError:
        _drop_unwritten(sys.stderr)
