"""What Python programs pass to the reader and the writer."""

import io
from fractions import Fraction

import pytest
import sympy

from exactprob import Dice, InputError, read_chain, write_chain


def test_values_may_be_keyed_by_symbols():
    chain = read_chain(
        io.StringIO("from,to,probability\na,b,p\na,c,1-p\n"), values={sympy.Symbol("p"): "1/3"}
    )
    assert chain.probability("c") == Fraction(2, 3)


def test_only_a_chain_is_written_and_only_to_a_path(tmp_path):
    with pytest.raises(InputError, match=r"\.chain\(\)"):
        write_chain(Dice(3), tmp_path / "duel.json")
    with pytest.raises(InputError, match="expected a path"):
        write_chain(Dice(3).chain(), io.StringIO(), format="json")
