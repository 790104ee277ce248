"""An argument parser whose errors are one line, and whose help ends with an example."""

import argparse
import re
from typing import NoReturn

from exactprob.errors import InputError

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

    def error(self, message: str) -> NoReturn:
        raise InputError(f"{message[:_LONGEST_MESSAGE]} (see {self.prog} --help)")
