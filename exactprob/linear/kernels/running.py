"""Running a kernel as plain Python, which loads nothing, or compiled."""

from array import array
from collections.abc import Callable
from functools import cache
from typing import ParamSpec, TypeVar, cast

from exactprob.model.model import Indices

Arguments = ParamSpec("Arguments")
Result = TypeVar("Result")


def prepared(kernel: Callable[Arguments, Result], is_large: bool) -> Callable[Arguments, Result]:
    return cast(Callable[Arguments, Result], _on_views(kernel)) if is_large else kernel


def zeros(count: int) -> Indices:
    return array("i", [0]) * count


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
