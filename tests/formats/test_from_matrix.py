import random
from decimal import Decimal
from fractions import Fraction

import networkx
import numpy as np
import pandas as pd
import pytest
import sympy
from scipy import sparse

from exactprob import Chain, InputError
from tests.formats.helpers import as_moves, moves, quietly, random_table, starts, with_warnings

ROWS = [[0.5, 0.25, 0.25], [0.1, 0, 0.9], [0, 0, 0]]
CHAIN = {0: {0: "1/2", 1: "1/4", 2: "1/4"}, 1: {0: "1/10", 2: "9/10"}}
KINDS = {
    "lists": lambda rows: rows,
    "tuples of arrays": lambda rows: tuple(map(np.array, rows)),
    "dicts": lambda rows: {state: dict(enumerate(row)) for state, row in enumerate(rows)},
    "NumPy": np.array,
    "NumPy objects": lambda rows: np.array(rows, object),
    "CSR": sparse.csr_array,
    "CSC matrix": sparse.csc_matrix,
    "SymPy": sympy.Matrix,
    "sparse SymPy": sympy.SparseMatrix,
    "pandas": pd.DataFrame,
    "NetworkX": lambda rows: networkx.from_numpy_array(np.array(rows), create_using=networkx.DiGraph),
}


@pytest.mark.parametrize("kind", KINDS)
def test_every_kind_gives_the_same_chain(kind):
    chain = Chain.from_matrix(KINDS[kind](ROWS))
    assert (moves(chain), starts(chain)) == (CHAIN, [{0: "1"}])
    assert all(type(state) is int for state in chain.states)
    turned = KINDS[kind]([list(column) for column in zip(*ROWS, strict=True)])
    assert moves(Chain.from_matrix(turned, by_columns=True, start=1)) == CHAIN


@pytest.mark.parametrize("kind", KINDS)
def test_random_fractions_come_back_from_floats(kind):
    dice = random.Random(kind)
    for _ in range(20):
        rows = random_table(dice)
        chain = quietly(Chain.from_matrix, KINDS[kind]([list(map(float, row)) for row in rows]), snap=True)
        assert moves(chain) == as_moves(rows, range(len(rows)))


def test_floats_follow_the_files_rule():
    for kind in (np.float64, np.float32):
        chain, notes = with_warnings(Chain.from_matrix, np.full((3, 3), 1 / 3, kind))
        assert (set(moves(chain)[0].values()), "as 1/3" in notes[0]) == ({"1/3"}, True)
    assert moves(Chain.from_matrix([[0.33, 0.67], [0, 1]]))[0] == {0: "33/100", 1: "67/100"}


def test_exact_values_stay_exact():
    p = sympy.Symbol("p", positive=True)
    assert Chain.from_matrix(sympy.Matrix([[0, p, 1 - p], [0, 1, 0], [0, 0, 1]])).probability(1) == p
    row = [Fraction(1, 3), "1/6", Decimal("0.25"), sympy.Rational(1, 4)]
    assert list(moves(Chain.from_matrix({"a": dict(zip("abcd", row, strict=True))}))["a"].values()) == [
        *("1/3", "1/6", "1/4", "1/4")
    ]
    counts = pd.DataFrame({0: [2**60 + 1, 0], 1: [1.0, 0.0]})
    assert moves(Chain.from_matrix(counts, normalize=True))[0][1] == f"1/{2**60 + 2}"
    repeated = sparse.coo_array(([0.1, 0.2, 0.7], ([0, 0, 0], [1, 1, 0])), shape=(2, 2))
    assert moves(Chain.from_matrix(repeated)) == {0: {1: "3/10", 0: "7/10"}}


def test_names_and_starts():
    chain = Chain.from_matrix(ROWS, ["a", (1, 2), "end"], start={"a": "1/3", (1, 2): "2/3"})
    assert (chain.states, starts(chain)) == (("a", (1, 2), "end"), [{"a": "1/3", (1, 2): "2/3"}])
    assert Chain.from_matrix({"a": {"b": 1}}, ["b", "a"]).states == ("b", "a")
    assert Chain.from_matrix(pd.DataFrame(ROWS), np.array(["x", "y", "z"])).states == ("x", "y", "z")
    frame = pd.DataFrame({"b": [0.5, None], "lose": [0.5, None], "win": [None, 1]}, index=["start", "b"])
    assert Chain.from_matrix(frame).probability("win") == Fraction(1, 2)
    prefixed = pd.DataFrame([[0.25, 0.75], [1, 0]], ["from_a", "from_b"], ["to_b", "to_a"])
    assert moves(Chain.from_matrix(prefixed)) == {"a": {"b": "1/4", "a": "3/4"}, "b": {"b": "1"}}


def test_a_graphs_weights_are_scaled_and_its_probabilities_are_not():
    graph = networkx.MultiGraph(
        [("a", "b", {"weight": 1}), ("a", "c", {"weight": 2}), ("a", "b", {"weight": 1})]
    )
    assert moves(Chain.from_matrix(graph)) == {
        "a": {"b": "1/2", "c": "1/2"},
        "b": {"a": "1"},
        "c": {"a": "1"},
    }
    with pytest.raises(InputError, match='out of "a" add up to 2, not 1'):
        Chain.from_matrix(networkx.DiGraph([("a", "b", {"probability": 2, "weight": 1})]))


def test_sparse_input_stays_sparse():
    size = 100_000  # dense, this is 80 GB
    assert len(Chain.from_matrix(sparse.eye_array(size, k=1)).states) == size


@pytest.mark.parametrize(
    ("matrix", "options", "message"),
    [
        ([[0.75, 0.4], [0.25, 0.6]], {}, "the columns add up to 1, so give by_columns=True"),
        ([[0.333] * 3] * 3, {}, "snap=True reads them as the simplest fractions"),
        ([[1, 3], [0, 1]], {}, "normalize=True divides them"),
        ([[1.5, -0.5], [0, 1]], {}, 'out of "0" include the negative -1/2'),
        (np.array([[0, 1], [np.nan, 1]]), {}, 'in state "1", "nan" is not a finite number'),
        ([[None]], {}, 'in state "0", expected a number or a formula, not the NoneType'),
        (np.array([[1j]]), {}, "not the complex"),
        ([[1, 0], [1]], {}, "row 1 of its 2 has 1 entry"),
        ([0.5, 0.5], {}, "row 0 of its 2 is a float"),
        (np.ones((2, 3)), {}, r"its shape is \(2, 3\)"),
        ([], {}, "no states"),
        ("game.csv", {}, "or a graph, not a str"),
        ({"a": 1}, {}, 'the row of "a" must be a dict'),
        (networkx.DiGraph([(0, 1)]), {}, "the edge from 0 to 1 has no"),
        ([[1]], {"states": "ab"}, "1 state, but states has 2 names"),
        (np.eye(2), {"states": "aa"}, '"a" stands twice'),
        ({"a": {"b": 1}}, {"states": ["a"]}, 'the state "b", which is not among'),
        (pd.DataFrame(np.eye(2), ["dry", "wet"], ["dry", "wet"]), {"states": ["wet", "dyr"]}, '"dry", which'),
        ([[1]], {"start": {0: 0}}, "the chances of the start add up to 0"),
        ([[1]], {"start": "0"}, 'there is no state "0" to start in'),
        ([[1]], {"snap": True, "normalize": True}, "either snap=True or normalize=True"),
    ],
)
def test_a_bad_matrix_is_refused_by_name(matrix, options, message):
    with pytest.raises(InputError, match=message):
        Chain.from_matrix(matrix, **options)
