"""A discount g, for chains and games: every chance is multiplied by g, so each step leaks 1 - g."""

import copy
import math
import numbers

from gmpy2 import mpq

from exactprob.arithmetic.inputs import read_rational
from exactprob.arithmetic.rationals import brief
from exactprob.errors import InputError
from exactprob.model.model import Model


def read_discount(discount: object, default: object = None) -> mpq | None:
    """None for no discount, which is also what 1 means. A float is read as it was typed, so 0.9 is 9/10."""
    if (discount := default if discount is None else discount) is None:
        return None
    if isinstance(discount, numbers.Real) and not isinstance(discount, numbers.Rational):
        if not math.isfinite(discount):
            raise _out_of_range(str(discount))
        discount = str(discount)
    factor = read_rational(discount, "the discount")
    if not 0 < factor <= 1:
        raise _out_of_range(brief(factor))
    return None if factor == 1 else factor


def with_loops_played(model: Model) -> Model:
    """Only a state with no move is an ending. One whose moves lead to itself goes on earning."""
    idle = frozenset(state for state in model.endings if not model.has_moves(state))
    return _changed(model, endings=idle, original=model.original and with_loops_played(model.original))


def discounted(model: Model, discount: mpq) -> Model:
    """Its rows add up to the discount. A step's mean reward is still that of the original chances."""
    chances = [chance * discount for chance in model.chances]
    if not model.has_hidden:
        return _changed(model, chances=chances)
    import numpy as np

    # A hidden state takes no step, so its moves keep their chances.
    ids = model.chance_ids[:]
    np.asarray(ids)[model.first_move[model.first_choice[model.shown]] :] += len(chances) - 1
    return _changed(model, chances=[*chances, *model.chances[1:]], chance_ids=ids)


def _changed(model: Model, **fields: object) -> Model:
    """Unlike `dataclasses.replace`, this keeps what is cached, such as the endings."""
    changed = copy.copy(model)
    vars(changed).update(fields)
    return changed


def _out_of_range(written: str) -> InputError:
    return InputError(f"the discount must be above 0 and at most 1, such as 0.9, not {written}")
