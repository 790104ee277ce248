"""The command line. A command is a function that is given a `Parser`, and returns its exit code."""

import argparse
import os
import re
from collections.abc import Iterable
from contextlib import ExitStack
from typing import NoReturn

from exactprob.base.errors import InputError, printable
from exactprob.base.running import using_cores
from exactprob.formats.saving import check_writable, write_together

_LONGEST_MESSAGE = 300


class Parser(argparse.ArgumentParser):
    """Its errors are one line, and its help ends with an example. `scope` is closed when the command ends."""

    add = argparse.ArgumentParser.add_argument

    def __init__(self, program: str, description: str, example: str, arguments: list[str]) -> None:
        super().__init__(program, description=description, epilog=f"example:\n  {program} {example}")
        self.arguments, self.scope = arguments, ExitStack()
        self.formatter_class = argparse.RawDescriptionHelpFormatter
        self.allow_abbrev = False  # or a new flag could break the scripts that shorten an old one
        self._negative_number_matcher = re.compile(r"-[0-9.]")  # -1/2 and -1e-3 are values, not flags

    def parse(self) -> argparse.Namespace:
        options = self.parse_args(self.arguments)
        self.scope.enter_context(using_cores(getattr(options, "jobs", None)))
        return options

    def _print_message(self, message: str, file: object = None) -> None:
        """Only the help and the version come here. argparse would pass over a failure to write them."""
        write_together({"-": message})

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message[:_LONGEST_MESSAGE]} (see {self.prog} --help)")


def check_outputs(outputs: Iterable[str | None], inputs: Iterable[str | None]) -> None:
    taken = {os.path.realpath("/dev/stdin" if path == "-" else path) for path in inputs if path}
    for path in outputs:
        if path is not None and path != "-":
            check_writable(path)
            place = os.path.realpath(path)
            if place in taken and (os.path.isfile(place) or not os.path.exists(place)):
                raise InputError(f"cannot write {printable(path)}: this command already uses that file")
            taken.add(place)
