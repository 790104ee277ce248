"""Answers stay exact in SymPy. Each order of imports needs a process of its own."""

import subprocess
import sys

import pytest

USES = """
import operator
from sympy import Integer, Matrix, Rational, Symbol, solve, srepr

n = Symbol("n")
ruin = exactprob.Chain(2, lambda purse: {purse + 1: "1/3", purse - 1: "2/3"} if 0 < purse < 4 else None)
answer = ruin.probability(4)

def uses(x):
    operations = [operator.add, operator.sub, operator.mul, operator.truediv, operator.pow, operator.eq]
    pairs = [pair for other in (n, Rational(1, 5), Integer(5)) for pair in ((x, other), (other, x))]
    results = [operation(*pair) for operation in operations for pair in pairs]
    return srepr([*results, (n / 3).subs(n, x), Matrix([[x, 1], [n, x]]).det(), solve(3 * n - x)])

assert uses(answer) == uses(Rational(1, 5))
assert uses(answer.denominator) == uses(Integer(5))
print(answer * n)
"""


@pytest.mark.parametrize(
    "imports",
    [
        "import sympy, exactprob",
        "import sys, exactprob; assert not {'sympy', 'gmpy2'} & set(sys.modules)",
        "import importlib, exactprob; importlib.reload(exactprob)",
        "import exactprob; exactprob.to_sympy(1)",
    ],
)
@pytest.mark.slow
def test_any_order_of_imports(imports):
    assert subprocess.check_output([sys.executable, "-c", imports + USES], text=True) == "n/5\n"
