"""Deciding whether to compile a step function. Nothing here loads NumPy or Numba before that is settled."""

import random
from collections.abc import Callable

from exactprob.base.errors import InputError, LimitError
from exactprob.explore.explorer import Explorer
from exactprob.rules.tracing import Tracer
from exactprob.rules.values import GUARD, CostlyError, DeclinedError, Shapes

_MOVES_PER_PROBING_WORK = 24
_REPEATS = 4
_FREE_WORK = 150_000  # about half the time of loading Numba
_WORK_WHEN_ASKED = 5_000_000


def compiled_rest(
    explorer: Explorer, done: int, has_own_limit: bool, is_asked: bool, advance: Callable[[int], None]
) -> Explorer | None:
    """Explore on from state `done`, in a copy. None means not yet, and DeclinedError never.

    The kernel has run only paths that change nothing, so Python may always go on from where it was.
    """
    tracer, shapes, run = Tracer(explorer.step), Shapes(), None
    try:
        tracer.budget = (
            _WORK_WHEN_ASKED if is_asked else len(explorer.builder.targets) // _MOVES_PER_PROBING_WORK + 2_000
        )
        if is_asked:
            tracer.step_at(explorer.states[done], shapes, explorer.with_choices)
        elif not _paths_repeat(explorer, done, tracer, shapes):
            return None
        rows = list(shapes.all_packed(explorer.states))
        from exactprob.explore.compiled import CompiledExplorer

        tracer.budget += _FREE_WORK
        run = CompiledExplorer(explorer, done, tracer, shapes, rows, has_own_limit)
        run.finish(advance)
    except DeclinedError as error:
        is_too_late = run is not None and len(run.states) > explorer.max_states
        if not is_too_late and (not is_asked or isinstance(error, CostlyError)):
            raise
        state = run.current if run else explorer.states[done]
        Explorer(explorer.step, explorer.max_states, explorer.with_choices).expand(
            [state]
        )  # its own error first
        cause = f"{error} is not understood in {error.place or tracer.place or 'the step function'}"
        if is_asked and not isinstance(error, CostlyError):
            raise InputError(f"cannot compile: {cause}; leave out compiled=True") from None
        raise LimitError(
            f"the game has more than {explorer.max_states:,} states, and cannot be compiled since {cause}; "
            "make it finite, or raise max_states"
        ) from None
    return run


def _paths_repeat(explorer: Explorer, done: int, tracer: Tracer, shapes: Shapes) -> bool:
    """Among some of the latest states. If each has a path of its own, calling is quicker than tracing."""
    latest = range(done // 2, len(explorer.states))
    seen, repeats = set(), 0
    try:
        for number in random.Random(0).sample(latest, min(len(latest), 500)):
            steps, outcome = tracer.step_at(explorer.states[number], shapes, explorer.with_choices)
            if outcome is None:
                return False
            guards = (
                shapes.packed(explorer.states[number])[0],
                *(each for each in steps if each.operation == GUARD),
            )
            repeats += guards in seen and any(moves for _, moves in outcome.choices)
            seen.add(guards)
            if repeats == _REPEATS:
                return True
    except CostlyError:
        pass
    return False
