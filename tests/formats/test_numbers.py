"""Formulas, rounded decimals and limits."""

import gzip
from fractions import Fraction

import pytest
import sympy

from exactprob import LimitError, read_chain
from exactprob.base import limits
from tests.formats.helpers import DRN, HEADER, TRA, moves, read, refusal, with_warnings

# Two points in a row win and two lose, as from deuce.
DEUCE = HEADER + "even,up,p\neven,down,1 - p\nup,win,p\nup,even,1-p\ndown,even,p\ndown,lose,1-p\n"


def row(*chances, state="s"):
    return "".join(f"{state},t{place},{chance}\n" for place, chance in enumerate(chances))


def chances_of(chain, state="s"):
    return list(moves(chain)[state].values())


def test_free_names_give_a_closed_form():
    p = sympy.Symbol("p")
    assert sympy.cancel(read(DEUCE).probability("win") - p**2 / (p**2 + (1 - p) ** 2)) == 0


@pytest.mark.parametrize("value", ["3/5", "0.6", "60%", Fraction(3, 5)])
def test_values_replace_names(value):
    assert read(DEUCE, values={"p": value}).probability("win") == Fraction(9, 13)


def test_the_grammar_and_names_that_sympy_would_take_for_constants():
    chain = read(HEADER + row("(N-2)/N", "E^2", "2/N - E*E"), values={"N": 5, "E": "1/2"})
    assert chances_of(chain) == ["3/5", "1/4", "3/20"]


@pytest.mark.parametrize(
    ("text", "values", "message"),
    [
        (DEUCE, {"q": 1}, 'game: the file does not use the name "q"'),
        (DEUCE, {"p": 2}, 'game, line 2: the chances out of "even" include the negative -1'),
        (DEUCE, {"p": 0.6}, 'the value of "p": the float 0.6 is not exact'),
        (HEADER + row("1/n", "1-1/n"), {"n": 0}, 'game, line 2: in state "s", "1/n" divides by zero'),
        (HEADER + row("p", "q"), {}, 'game, line 2: the chances out of "s" add up to p + q, not 1'),
    ],
)
def test_bad_values_are_refused(text, values, message):
    assert refusal(text, values=values).startswith(message)


def test_decimals_that_add_up_are_used_as_typed():
    assert chances_of(read(HEADER + row("0.33", "0.67"))) == ["33/100", "67/100"]
    typed = read(HEADER + row("0.123456789", "0.876543211"))
    assert chances_of(typed) == ["123456789/1000000000", "876543211/1000000000"]


@pytest.mark.parametrize("sixth", ["0.166666667", "0.1666666666666667", "16.6666667%", "1.66666667E-01"])
def test_long_decimals_that_miss_become_fractions_in_the_whole_file(sixth):
    text = (
        HEADER + row(*[sixth] * 6) + row("0.333333333", "0.666666667", state="u") + row(".3", ".7", state="v")
    )
    chain, notes = with_warnings(read, text)
    assert [chances_of(chain, state) for state in "suv"] == [["1/6"] * 6, ["1/3", "2/3"], ["3/10", "7/10"]]
    assert notes == [f"game, line 2: read the rounded decimal {sixth} as 1/6, and 2 more likewise"]


@pytest.mark.slow
def test_every_small_fraction_comes_back_from_ten_places():
    parts = {f"{n}/{d}": (n, 1, d - n - 1) for d in range(3, 40) for n in range(1, d - 1)}
    rows = (row(*(f"{part / sum(each):.10f}" for part in each), state=name) for name, each in parts.items())
    chain, _ = with_warnings(read, HEADER + "".join(rows))
    for name, each in parts.items():
        assert chances_of(chain, name) == [str(Fraction(part, sum(each))) for part in each]


def test_short_decimals_that_miss_need_snap_or_normalize():
    text = HEADER + row("0.167", "0.167", "0.667")
    message = refusal(text)
    assert message.startswith('game, line 2: the chances out of "s" add up to 1001/1000, not 1')
    assert "snap=True" in message
    chain, notes = with_warnings(read, text, snap=True)
    assert (chances_of(chain), len(notes)) == (["1/6", "1/6", "2/3"], 1)
    assert chances_of(read(text, normalize=True)) == ["167/1001", "167/1001", "667/1001"]
    assert refusal(text, snap=True, normalize=True) == "choose either snap=True or normalize=True"


def test_snap_keeps_decimals_that_are_no_rounding_and_mends_no_real_fault():
    assert chances_of(read(HEADER + row("0.3", "0.7"), snap=True)) == ["3/10", "7/10"]
    assert "add up to 9/10, not 1" in refusal(HEADER + row("0.50", "0.40"), snap=True)
    assert "not 1" in refusal(HEADER + row("0.333333333", "0.666666660"))


@pytest.mark.parametrize(
    "cell",
    [
        "1e99999999999",
        "p^99999999",
        "9^9^9^9",
        "(a+b+c+d+e)^9999",
        "(" * 500 + "1" + ")" * 500,
        "1" * 1_000_001,
    ],
    ids=lambda cell: cell[:16],
)
def test_a_huge_cell_is_over_a_limit_in_every_format(cell):
    for text in (HEADER + row(cell), f'[["{cell}"]]', DRN.replace("1/2", cell), TRA.replace("0.5", cell)):
        message = refusal(text, LimitError)
        assert message.startswith("game, line ")
        assert "limit of" in message


def test_too_many_states_are_refused():
    for text in (HEADER + row("1/2", "1/2"), "[[1,0,0],[0,1,0],[0,0,1]]", DRN, TRA):
        assert len(read(text, max_states=3).states) == 3
        message = refusal(text, LimitError, max_states=2)
        assert message == "game: 3 states are over the limit of 2; raise --max-states or max_states"


@pytest.mark.parametrize(
    "text",
    [DRN.replace("\n3\n", f"\n{10**15}\n"), f"{10**15} 1\n0 0 1\n", f"dtmc\n0 {10**15} 1\n", "[" * 100_000],
    ids=["DRN", "PRISM", "Storm", "JSON"],
)
def test_a_stated_size_is_refused_before_anything_is_built(text):
    assert "the limit of" in refusal(text, LimitError)


def test_the_size_limit_holds_after_unpacking(monkeypatch, tmp_path):
    text = HEADER + "a,b,1\n" + "\n" * 10_000
    (tmp_path / "game.csv").write_text(text)
    monkeypatch.setattr(limits, "MAX_FILE_BYTES", 1_000)
    assert "over the limit of 1,000 bytes" in refusal(gzip.compress(text.encode()), LimitError)
    with pytest.raises(LimitError, match="1,000 bytes"):
        read_chain(tmp_path / "game.csv")
