"""Running a kernel as it is, or compiled."""

from array import array
from collections.abc import Callable, Sequence
from functools import cache
from typing import ParamSpec, TypeAlias, TypeVar, cast

from gmpy2 import mpq

from exactprob.model.model import Indices
from exactprob.simulation.estimates import as_float

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")
Doubles: TypeAlias = "array[float]"


def prepared(kernel: Callable[Arguments, Result], is_large: bool) -> Callable[Arguments, Result]:
    return cast(Callable[Arguments, Result], _on_views(kernel)) if is_large else kernel


def zeros(count: int) -> Indices:
    return array("i", [0]) * count


def zero_doubles(count: int) -> Doubles:
    return array("d", [0]) * count


def as_doubles(numbers: Sequence[mpq]) -> Doubles:
    return array("d", map(as_float, numbers))


@cache
def _on_views(kernel: Callable[..., object]) -> Callable[..., object]:
    import numpy as np

    from exactprob.compiling import compiled

    fast = compiled(kernel)

    def viewed(argument: object) -> object:
        """No index is negative, and unsigned ones spare Numba a test for that at every access."""
        if not isinstance(argument, (array, bytes, bytearray)):
            return argument
        view = np.asarray(memoryview(argument))
        return view.view(np.uint32) if view.dtype == np.int32 else view

    return lambda *arguments: fast(*map(viewed, arguments))
