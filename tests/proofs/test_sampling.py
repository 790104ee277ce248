"""Which sizes are tried, and what is refused."""

import decimal
import io
import math
import pickle
import sys
from types import SimpleNamespace

import pytest
import sympy

from exactprob import Dice, InputError, LimitError, guess_formula
from exactprob.base import running
from exactprob.proofs import series as sampling


def tried(error_from=math.inf, **options):
    sizes = []

    def values(n):
        sizes.append(n)
        if n >= error_from:
            raise LimitError("the game has too many states")
        return 2 * n

    guess = guess_formula(values, **options)
    assert guess.values == {n: 2 * n for n in sizes if n < error_from}
    return sizes, " ".join(str(guess).split())


def test_sizes():
    assert tried()[0] == [*range(1, 41), 64, 100]
    assert tried(first=0, up_to=12)[0] == list(range(13))
    assert tried(up_to=300)[0][40:] == [64, 100, 160, 250, 300]
    assert tried(where=lambda n: n % 3 == 0)[0] == list(range(3, 100, 3))


def test_nothing_is_tried_after_a_limit():
    sizes, text = tried(error_from=20)
    assert sizes == list(range(1, 21))
    assert "n = 1 to 19." in text
    assert text.endswith("No more sizes were tried: at n = 20, the game has too many states.")
    with pytest.raises(LimitError, match="at least 7 values, and there are only 3: at n = 4, the game has"):
        tried(error_from=4)


def test_nothing_is_tried_once_the_time_is_spent(monkeypatch):
    sizes = []
    monkeypatch.setattr(sampling, "time", SimpleNamespace(monotonic=lambda: len(sizes)))
    guess = guess_formula(lambda n: sizes.append(n) or n, seconds=9.5)
    assert sizes == list(range(1, 11))
    assert "the time was spent" in str(guess)
    assert "the time was spent" in guess._repr_latex_().replace("} \\\\[1ex]\n\\text{", "")
    with pytest.raises(InputError, match="only 3 when the time is spent; allow more seconds"):
        guess_formula(lambda n: sizes.append(n) or n, seconds=2.5)


def test_symbols_are_named_after_the_parameters():
    sides, rolls = sympy.symbols("sides rolls", integer=True)
    guess = guess_formula(lambda sides, rolls, extra=1: sides * rolls + extra, where=lambda a, b: a < b)
    assert guess.formula == sides * rolls + 1
    assert all(a < b <= 100 and value == a * b + 1 for (a, b), value in guess.values.items())
    assert pickle.loads(pickle.dumps(guess)) == guess


def test_every_value_of_a_list_counts():
    guess = guess_formula(["1/2"] * 150, first=0)
    assert (guess.formula, guess.holds_from, list(guess.values)) == (sympy.S.Half, 0, list(range(150)))


def test_progress_shows_on_a_terminal(monkeypatch):
    terminal = io.StringIO()
    terminal.isatty = lambda: True
    monkeypatch.setattr(sys, "stderr", terminal)
    monkeypatch.setattr(running, "_QUIET_SECONDS", -1)
    guess_formula(lambda n: n)
    assert "Computing exact values: 1 sizes" in terminal.getvalue()


@pytest.mark.parametrize(
    ("values", "options", "message"),
    [
        ([1, 2, 3], {}, "a guess needs at least 7 values, and there are only 3$"),
        (lambda n: n, {"up_to": 5}, "only 5 that first, up_to and where allow"),
        ([1, 0.5, *range(9)], {}, "at n = 2, the float 0.5 is not exact"),
        ([math.nan] * 9, {}, "the float nan"),
        ([sympy.Float(2)] * 9, {}, "is not exact"),
        (["0.25"] * 9, {}, 'the decimal "0.25" may be rounded'),
        ([decimal.Decimal("1e-7")] * 9, {}, "may be rounded"),
        (lambda n: Dice(n + 1).decimal(digits=0), {}, "may be rounded"),
        (lambda n: Dice(n).probability(), {}, "at n = 1, the die needs at least 2 sides"),
        (lambda n: None, {}, "at n = 1, expected a number or a formula"),
        (lambda n: "1/n", {}, "also the name of a size"),
        ("123456789", {}, "or a list of exact values, not a str"),
        ({1: 1}, {}, "not a dict"),
        (lambda a, b, c: 1, {}, "one size or two, not 3"),
        (lambda n, k: 1, {"where": lambda n: True}, "where must be a function of n and k"),
        (lambda n: 1, {"first": 1.0}, "first must be a whole number"),
        (lambda n: 1, {"seconds": 0}, "seconds must be a number above 0"),
    ],
)
def test_bad_input(values, options, message):
    with pytest.raises(InputError, match=message) as caught:
        guess_formula(values, **options)
    assert "\n" not in str(caught.value)


def test_an_error_of_the_function_names_the_size():
    with pytest.raises(ZeroDivisionError, match="This was at n = 3"):
        guess_formula(lambda n: 6 // (3 - n))
