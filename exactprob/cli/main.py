"""The entry point: choosing the command, and turning every failure into one line and an exit code."""

import argparse
import inspect
import os
import re
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import NoReturn, TextIO

from exactprob import __version__
from exactprob.base.errors import ExactProbError, ExactProbWarning, InputError, LimitError, printable
from exactprob.base.running import using_cores
from exactprob.formats.saving import write_atomically

_CONTEST = "examples/contest.txt"
# The module that has add_NAME and run_NAME, a summary, and the arguments of an example.
COMMANDS = {
    "roulette": ("games", "the best seat of the roulette, and each seat's chance", "-n 4 -c 5 -k 3 --all"),
    "dice": ("games", "both players' chances in the dice duel", "6"),
    "contest": ("games", "solve a contest file of roulettes", _CONTEST),
    "check": ("games", "judge a contestant's output", f"{_CONTEST} examples/contest_output.txt --easy"),
    "audit": ("games", "check whether doubles pick a roulette's best seat", "-n 111 -c 136 -k 102"),
    "sweep": ("games", "audit every case up to a number of chambers", "200 --journal sweep.jsonl"),
    "solve": ("solve", "solve a chain or a game with choices in a file", "examples/craps.csv --target win"),
    "convert": ("files", "write a chain or a game in another format", "examples/craps.csv craps.drn"),
}
_BAD_INPUT, _OVER_LIMIT, _INTERRUPTED, _BROKEN_PIPE = 2, 3, 130, 141
_MOST_WARNINGS = 20
_LONGEST_MESSAGE = 300


class Parser(argparse.ArgumentParser):
    """Its errors are one line, and its help ends with an example."""

    def __init__(self, program: str, description: str, example: str) -> None:
        super().__init__(program, description=description, epilog=f"example:\n  {example}")
        self.formatter_class = argparse.RawDescriptionHelpFormatter
        self.allow_abbrev = False  # or a new flag could break the scripts that shorten an old one
        self._negative_number_matcher = re.compile(r"-[0-9.]")  # -1/2 and -1e-3 are values, not flags

    def _print_message(self, message: str, file: object = None) -> None:
        """Only the help and the version come here. argparse would pass over a failure to write them."""
        write_atomically("-", message)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message[:_LONGEST_MESSAGE]} (see {self.prog} --help)")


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
    home, _, example = COMMANDS[name]
    add, run = (getattr(import_module(f"exactprob.cli.{home}"), f"{verb}_{name}") for verb in ("add", "run"))
    parser = Parser(f"exactprob {name}", inspect.getdoc(run) or "", f"exactprob {name} {example}")
    add(parser)
    parser.set_defaults(run=run)
    return parser


def _run(arguments: list[str]) -> int:
    if not arguments or arguments[0] not in COMMANDS:
        listing = "".join(f"\n  {name:10}{summary}" for name, (_, summary, _) in COMMANDS.items())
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
    if stream is not None:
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
