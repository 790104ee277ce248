"""The entry point: choosing the command, and turning every failure into one line and an exit code."""

import atexit
import gc
import inspect
import os
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from typing import TextIO

from exactprob import __version__
from exactprob.base.errors import ExactProbError, ExactProbWarning, LimitError, printable
from exactprob.cli import Parser

_CONTEST = "examples/contest.txt"
# The module that has the function, a summary, and the arguments of an example.
COMMANDS = {
    "roulette": ("games", "the best seat of the roulette, and each seat's chance", "-n 4 -c 5 -k 3 --all"),
    "dice": ("games", "both players' chances in the dice duel", "6"),
    "contest": ("games", "solve a contest file of roulettes", _CONTEST),
    "check": ("games", "judge a contestant's output", f"{_CONTEST} examples/contest_output.txt --easy"),
    "audit": ("games", "check whether doubles pick a roulette's best seat", "-n 111 -c 136 -k 102"),
    "sweep": ("games", "audit every case up to a number of chambers", "200 --journal sweep.jsonl"),
    "solve": ("solve", "solve a chain or a game with choices in a file", "examples/craps.csv --target win"),
    "convert": ("solve", "write a chain or a game in another format", "examples/craps.csv craps.drn"),
}
_BAD_INPUT, _OVER_LIMIT, _INTERRUPTED, _BROKEN_PIPE = 2, 3, 130, 141
_MOST_WARNINGS = 20


def main(arguments: Sequence[str] | None = None) -> int:
    if arguments is None:
        # The process is ours. Searching the modules for garbage, as they load and at exit, only costs time.
        gc.set_threshold(100_000)
        atexit.register(gc.freeze)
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


def _run(arguments: list[str]) -> int:
    if not arguments or arguments[0] not in COMMANDS:
        listing = "".join(f"\n  {name:10}{summary}" for name, (_, summary, _) in COMMANDS.items())
        description = f"Exact fractions, residues and closed forms for games of chance.\n\ncommands:{listing}"
        parser = Parser("exactprob", description, "roulette -n 4 -c 5 -k 3", arguments[:1] or ["--help"])
        parser.add("--version", action="version", version=f"exactprob {__version__}")
        parser.add("command", choices=COMMANDS, metavar="COMMAND", help="each has its own --help")
        parser.parse()
    name = arguments[0]
    home, _, example = COMMANDS[name]
    command = getattr(import_module(f"exactprob.cli.{home}"), name)
    parser = Parser(f"exactprob {name}", inspect.getdoc(command) or "", example, arguments[1:])
    with parser.scope:
        return command(parser) or 0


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
