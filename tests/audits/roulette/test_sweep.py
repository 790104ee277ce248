"""The sweep, against a brute force in fractions."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor
from functools import cache

import pytest
from gmpy2 import mpq

from exactprob import InputError, LimitError, sweep
from exactprob.games.roulette.sweep import blocks_of
from tests.oracles import games as oracle


@cache
def brute_force():
    """(gap, players, chambers, passes) up to 30 chambers, closest first. Doubles get all of them right."""
    found = []
    for c in range(2, 31):
        for k in range(1, c + 1):
            exact = oracle.roulette_layers(c, k, lambda left, c=c: mpq(left - 1, c), mpq)
            rounded = oracle.roulette_layers(c, k, lambda left, c=c: (left - 1) / c, float)
            for chances, floats in zip(exact, rounded, strict=True):
                if k <= len(chances):
                    second, best = sorted(chances)[-2:]
                    assert second < best == chances[floats.index(max(floats))]
                    found.append((best - second, len(chances), c, k))
    return sorted(found)


def check(result, max_chambers, margin):
    cases = [case for case in brute_force() if case[2] <= max_chambers]
    close = sum(gap < margin for gap, *_ in cases)
    assert (result.cases, result.close, result.tie, result.wrong) == (len(cases), close, 0, 0)
    assert [(c.players, c.chambers, c.passes) for c in result.closest] == [case[1:] for case in cases[:20]]
    assert sum(count for *_, count in result.gap_histogram) == len(cases)


@pytest.mark.parametrize("margin", ["0", "1e-10", "1e-4", "1e-3", "1/20", "1", "5"])
@pytest.mark.parametrize("max_chambers", [2, 5, 17, 18, 30])
def test_counts_and_closest_cases(max_chambers, margin):
    check(sweep(max_chambers, margin=margin), max_chambers, mpq(margin))


@pytest.mark.parametrize("nudge", [0, mpq(1, 10**60), -mpq(1, 10**60)])
@pytest.mark.parametrize("rank", [0, 700, 4000])
def test_counts_are_exact_at_the_margins_edge(rank, nudge):
    margin = brute_force()[rank][0] + nudge
    check(sweep(30, margin=margin), 30, margin)


def test_a_wrong_pick_is_counted_listed_and_journalled(monkeypatch, tmp_path):
    # Real ones need too many chambers. A gap at the margin is audited alone, and that audit is misled.
    gap, *case = brute_force()[700]
    monkeypatch.setattr("exactprob.games.roulette.audit.float_chances", lambda case, _: [0.0] * case.players)
    for _ in range(2):
        result = sweep(30, margin=gap, journal=tmp_path / "journal")
        assert (result.wrong, result.close) == (1, 700)
        assert [[each.players, each.chambers, each.passes] for each in result.first_wrong] == [case]
    assert "wrong picks with the fewest chambers" in str(result)


def test_the_histogram_bins_the_gaps():
    for start, end, count in sweep(30).gap_histogram[:20]:
        assert count == sum(start <= gap < end for gap, *_ in brute_force())


def test_the_known_counts_to_200():
    result = sweep(200)
    assert (result.cases, result.close, result.closest[0].passes) == (1_353_200, 18, 49)
    assert (sweep(135).close, sweep(136).close) == (0, 1)


def test_blocks_cover_each_pair_once():
    pairs = [
        (c, k)
        for block in blocks_of(700)
        for c in range(block.first_chambers, block.last_chambers + 1)
        for k in range(block.first_passes, min(c, block.last_passes) + 1)
    ]
    assert sorted(pairs) == [(c, k) for c in range(2, 701) for k in range(1, c + 1)]


def test_any_executor_gives_the_same_result():
    expected = sweep(40, margin="1e-5")
    for executor in (ThreadPoolExecutor(3), ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))):
        with executor:
            assert sweep(40, margin="1e-5", executor=executor) == expected


def test_refusals():
    with pytest.raises(InputError, match="at least 2"):
        sweep(1)
    with pytest.raises(LimitError, match="over the limit"):
        sweep(10**6)
    with pytest.raises(InputError, match="Executor"):
        sweep(5, executor=4)
