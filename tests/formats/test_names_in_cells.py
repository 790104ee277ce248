"""Headings and totals in a matrix from Python are neither symbols nor states."""

import io

import numpy as np
import pandas as pd
import pytest
import sympy

from exactprob import Chain, InputError
from tests.formats.helpers import moves, with_warnings

HEADED = [["", "dry", "wet"], ["dry", 9, 1], ["wet", 3, 7]]
EDGES = [["a", "b", 1], ["a", "c", 2], ["b", "c", 1]]
WEATHER = {"dry": {"dry": "1/3", "wet": "2/3"}, "wet": {"dry": "1/2", "wet": "1/2"}}
DAYS = pd.Series(["dry", "dry", "dry", "wet", "wet"]), pd.Series(["dry", "wet", "wet", "dry", "wet"])


def frame(text, **options):
    return pd.read_csv(io.StringIO(text), **options)


@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize(
    ("matrix", "advice"),
    [
        (HEADED, "states="),
        (np.array(HEADED), "states="),
        (pd.DataFrame(HEADED), "states="),
        ([[None, "a", "b"], ["a", "p", "1-p"], ["b", "q", "1-q"]], "states="),
        ([["today", "a", "b"], ["a", 9, 1], ["b", 3, 7]], "states="),
        ([["", 1, 2], [1, 9, 1], [2, 3, 7]], "states="),
        ([["", "to_a", "to_b"], ["from_a", 9, 1], ["from_b", 3, 7]], "states="),
        ([["dry", "wet"], [9, 1], [3, 7]], "states="),
        ([["dry", 9, 1], ["wet", 3, 7]], "states="),
        (frame(",to_dry,to_wet\nfrom_dry,0.9,0.1\nfrom_wet,0.3,0.7"), "index_col=0"),
        (frame(",a,b\na,9,1\nb,3,7").to_dict(), "index_col=0"),
        (frame(",1,2\n1,9,1\n2,3,7"), "index_col=0"),
        (frame("day,1,2\n1,9,1\n2,3,7"), "index_col=0"),
        (frame("day,a,b\nstart,1,1\na,9,1\nb,3,7"), "index_col=0"),
        (frame("dry,1,1\nwet,1,3"), "index_col=0"),
        ([*EDGES, ["c", "a", 1]], "edge list"),
        ([["from", "to", "weight"], *EDGES[:2]], "edge list"),
        ([(0, "win", 1), (0, 1, 1), (1, "lose", 2)], "edge list"),
        (pd.DataFrame(EDGES, columns=["from", "to", "weight"]), "edge list"),
        (pd.DataFrame(EDGES[:2], columns=["u", "v", "w"]), "edge list"),
        (frame("from,to,weight\n0,1,1\n0,2,2\n1,2,1"), "edge list"),
        (frame("from,to,weight\na,b,1\nb,c,2\nc,a,1", index_col=0), "edge list"),
        (frame("from,to,weight\n0,1,1\n1,2,2\n2,0,1", index_col=0), "edge list"),
        (frame("u,v,w\na,b,1\nb,c,2\nc,a,1", index_col=0), "edge list"),
        (frame("a,b,1\nb,a,2", header=None, index_col=0), "edge list"),
    ],
)
def test_names_in_cells_are_refused(matrix, advice, normalize):
    with pytest.raises(InputError, match=f"cells may hold names.*{advice}"):
        Chain.from_matrix(matrix, normalize=normalize)


@pytest.mark.parametrize("matrix", [EDGES, pd.DataFrame(EDGES), [["a", "b", "c"], [1, 2, 3], [3, 2, 1]]])
def test_short_names_are_not_divided_by_their_sum(matrix):
    with pytest.raises(InputError, match=r"cells may hold names.*SymPy"):
        Chain.from_matrix(matrix, normalize=True)


@pytest.mark.parametrize("count", [1, 2, 3, 4, 5])
def test_edges_between_numbered_states_are_no_matrix(count):
    rows = [[0, 1, 1], [0, 2, 2], [1, 2, 1], [1, 0, 3], [2, 3, 1]][:count]
    edges = pd.DataFrame(rows, columns=["u", "v", "w"])
    for matrix in (edges, edges.to_dict(), edges.astype(float), pd.DataFrame(rows)):
        with pytest.raises(InputError, match="the moves of an edge list"):
            Chain.from_matrix(matrix, normalize=True)


def test_a_short_frame_without_headings_is_settled_by_its_states():
    counts = pd.DataFrame([[0, 1, 1], [0, 2, 2], [1, 2, 1]])
    for matrix, states in ((counts, range(3)), (counts.to_numpy(), None)):
        assert moves(Chain.from_matrix(matrix, states, normalize=True))[2] == {0: "1/4", 1: "1/2", 2: "1/4"}
    pivot = pd.crosstab(pd.Series([0, 0, 1, 1]), pd.Series([1, 2, 0, 2]))
    assert moves(Chain.from_matrix(pivot, normalize=True))[0] == {1: "1/2", 2: "1/2"}
    assert len(Chain.from_matrix(pd.DataFrame(np.ones((6, 6), int)), normalize=True).states) == 6


def test_counts_under_headings_are_a_matrix():
    for rows, states in (
        ([[7, 2, 1], [3, 4, 3], [5, 1, 9]], None),
        ([[1, 2, 1], [1, 0, 1], [2, 1, 1]], "abc"),
    ):
        chain = Chain.from_matrix(pd.DataFrame(rows, columns=list("abc")), states, normalize=True)
        assert chain.after(1)["b"] == sympy.Rational(2, sum(rows[0]))


@pytest.mark.parametrize("normalize", [True, False])
@pytest.mark.parametrize("kind", [list, np.array, pd.DataFrame])
def test_symbols_are_still_symbols(kind, normalize):
    p, q = sympy.symbols("p q")
    chain = Chain.from_matrix(kind([["p", "1-p"], ["q", "1-q"]]), normalize=normalize)
    assert sympy.simplify(chain.stationary()[0] - q / (1 - p + q)) == 0


def test_symbols_may_be_weights():
    a, b = sympy.symbols("a b")
    for matrix, states in (
        ([["a", "b"], ["b", "a"]], None),
        ([[a, b], [1, 1]], None),
        ([["a", "b"], [1, 1]], ["x", "y"]),
        (pd.DataFrame([["a", "b"], [1, 1]], ["x", "y"], ["x", "y"]), None),
        ([[0, "a", "b"], ["a", 0, 1], ["b", 1, 0]], None),
    ):
        first = Chain.from_matrix(matrix, states, normalize=True).after(1)
        assert [sympy.simplify(each * (a + b)) for each in first.values() if each] == [a, b]


@pytest.mark.parametrize("name", ["All", "Total"])
def test_margins_are_no_state(name):
    counts = pd.crosstab(*DAYS, margins=True, margins_name=name)
    for matrix in (counts, counts.to_dict("index")):
        with pytest.raises(InputError, match=f'"{name}" may be a state or the totals'):
            Chain.from_matrix(matrix, normalize=True)
    assert name in Chain.from_matrix(counts, ["dry", "wet", name], normalize=True).states
    shares = pd.crosstab(*DAYS, margins=True, margins_name=name, normalize="index")
    chain, notes = with_warnings(Chain.from_matrix, shares)
    assert (moves(chain), 'skipped "All"' in notes[0]) == (WEATHER, name == "All")


def test_the_sums_tell_totals_from_a_state():
    totals = frame(",a,b,All\na,0.5,0.5,1\nb,0,1,1\nAll,0.5,1.5,2", index_col=0)
    assert Chain.from_matrix(totals).states == ("a", "b")
    state = frame(",a,All\na,0.5,0.5\nAll,0,1", index_col=0)
    assert Chain.from_matrix(state).states == ("a", "All")
