"""Defining functions from text."""

import linecache
from itertools import count

_FILES = count()
PRELUDE = """
import dataclasses, enum, functools, itertools, math
from collections import Counter, defaultdict, namedtuple
from fractions import Fraction
from typing import NamedTuple
from gmpy2 import mpq
from exactprob import Between, Max, Min, weighted
P = namedtuple("P", "x y")
"""


def defined(source):
    """The names that the source defines. Its lines are kept as a notebook keeps a cell's."""
    name, text, names = f"<cell {next(_FILES)}>", PRELUDE + source, {}
    linecache.cache[name] = len(text), None, text.splitlines(keepends=True), name
    exec(compile(text, name, "exec"), names)
    return names
