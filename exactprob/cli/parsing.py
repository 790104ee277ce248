"""An argument parser whose errors are one line, and whose help ends with an example."""

import argparse
import re
from typing import NoReturn

from exactprob.base.errors import InputError
from exactprob.formats.saving import write_atomically

_LONGEST_MESSAGE = 300


class Parser(argparse.ArgumentParser):
    def __init__(self, program: str, description: str, example: str) -> None:
        # With abbreviations, a new flag could break the scripts that shorten an old one.
        super().__init__(
            program,
            description=description,
            epilog=f"example:\n  {example}",
            formatter_class=argparse.RawDescriptionHelpFormatter,
            allow_abbrev=False,
        )
        self._negative_number_matcher = re.compile(r"-[0-9.]")  # -1/2 and -1e-3 are values, not flags

    def _print_message(self, message: str, file: object = None) -> None:
        """Only the help and the version come here. argparse would pass over a failure to write them."""
        write_atomically("-", message)

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message[:_LONGEST_MESSAGE]} (see {self.prog} --help)")
