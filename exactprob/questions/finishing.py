"""Answers in the types that Python users get."""

from collections.abc import Hashable, Sequence
from typing import Any

from gmpy2 import mpq

from exactprob.arithmetic.decimals import RoundedText, check_places
from exactprob.arithmetic.python_answers import as_mpq_or_sympy
from exactprob.arithmetic.residues import check_prime
from exactprob.errors import InputError, NoResidueError
from exactprob.linear.ladder import Finished, Form, Infinity, Missing, Nested
from exactprob.model.states import mention
from exactprob.questions.process import Process


def read_form(mod: object, digits: object) -> Form:
    if mod is not None and digits is not None:
        raise InputError("give either mod or digits, not both")
    return Form(None if mod is None else check_prime(mod), None if digits is None else check_places(digits))


def as_python(
    answer: Nested[Finished], form: Form, is_symbolic: bool, keys: tuple[Hashable, ...] = ()
) -> Any:
    """Raises NoResidueError where a residue is missing. `keys` lead to this part of the whole answer."""
    if isinstance(answer, str):  # the commonest leaves come first, since a table may have millions
        return RoundedText(answer)
    if isinstance(answer, int) or (type(answer) is mpq and not is_symbolic):
        return answer
    if isinstance(answer, dict):
        return {key: as_python(entry, form, is_symbolic, (key,)) for key, entry in answer.items()}
    if isinstance(answer, list):
        return [as_python(entry, form, is_symbolic, (place,)) for place, entry in enumerate(answer)]
    if isinstance(answer, Infinity):
        return answer.value
    if isinstance(answer, Missing):
        raise NoResidueError(form.prime or 0, f"the answer for {mention(keys[0])}" if keys else "the answer")
    return as_mpq_or_sympy(answer, is_symbolic)


def by_start(process: Process, answers: Sequence[object]) -> Any:
    """The one answer, or with several starts a dict of them."""
    if not process.is_by_start:
        return answers[0]
    return dict(zip(map(process.start_state, process.starts), answers, strict=True))
