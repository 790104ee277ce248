"""What is measured, and against whom."""

from collections.abc import Iterator
from functools import partial

from benchmarks import chains, games, peers, roulette
from benchmarks.contender import Work, given
from benchmarks.engine import engine_works, question_works, twin_works
from benchmarks.formulas import formula_works
from benchmarks.guesses import guess_works
from benchmarks.large_games import large_game_works
from benchmarks.mixes import mix_works
from benchmarks.play import play_works
from benchmarks.reading import reading_works
from benchmarks.scores import score_works


def works(quick: bool) -> list[Work]:
    """In the order of their groups. Quick mode has the same kinds of work at small sizes."""
    listed = [
        *large_game_works(quick),
        *(*_roulette(quick), *_formulas(quick), *_chains(quick), *engine_works(quick)),
        *(() if quick else twin_works()),
        *(*question_works(quick), *_files(quick), *play_works(quick)),
        *(*formula_works(quick), *guess_works(quick)),
        *(*score_works(quick), *mix_works(quick)),
        *(*reading_works(quick), *_growth(quick)),
    ]
    groups = [work.group for work in listed]
    return sorted(listed, key=lambda work: groups.index(work.group))


def _roulette(quick: bool) -> Iterator[Work]:
    work = partial(Work, "roulette")
    plain, whole = (
        ("plain `mpq`", roulette.plain_fraction),
        ("`mpz` loop", roulette.common_denominator_fraction),
    )
    for players, baselines in [(60, [plain, whole])] if quick else [(150, [plain, whole]), (400, [whole])]:
        case = players, 1000, 7
        others = {name: given(baseline, *case) for name, baseline in baselines}
        yield work(f"Best seat's fraction, {players} 1000 7", given(roulette.our_fraction, *case), others)
    count = 50 if quick else 1000
    baseline = {"C++": given(roulette.contest, count, ours=False)}
    for note, jobs in (("", ()), (", one core", ("--jobs", "1"))):
        ours = given(roulette.contest, count, ours=True, jobs=jobs)
        yield work(f"`contest`, {count:,} large cases, process{note}", ours, baseline)
    for chambers in [100] if quick else [300, 500]:
        others = {"C++ in doubles": given(roulette.plain_sweep, chambers)}
        yield work(f"`sweep {chambers}`, process", given(roulette.our_sweep, chambers), others, timeout=300)


def _formulas(quick: bool) -> Iterator[Work]:
    for players in [4] if quick else [6, 13]:
        others = {
            "`sympy.solve`": given(roulette.sympy_formulas, players, 3, by_matrix=False),
            "`Matrix.solve`": given(roulette.sympy_formulas, players, 3, by_matrix=True),
        }
        yield Work(
            "formulas", f"All seats in c, {players} players", given(roulette.our_formulas, players, 3), others
        )


def _chains(quick: bool) -> Iterator[Work]:
    def work(name: str, game: games.Rules, *names: str, exploring: bool = False) -> Work:
        everyone = {
            "FLINT": given(peers.flint_dense, game),
            "Storm": given(peers.storm, game, eliminating=False),
            "Storm, eliminating": given(peers.storm, game, eliminating=True),
            "SymPy": given(peers.sympy_matrix, game),
            "icepool": given(peers.icepool_map, game),
        }
        others = {peer: run for peer, run in everyone.items() if not names or peer.startswith(names)}
        return Work("chains", name, given(chains.ours, game, exploring=exploring), others, timeout=40)

    yield work("Walk on a 10x10 grid", games.grid(10))
    if not quick:
        for side in (40, 60):
            yield work(
                f"Walk on a {side}x{side} grid, with exploring",
                games.grid(side),
                "FLINT",
                "Storm",
                exploring=True,
            )
        yield work("Random, 1,000 states", games.tangle(1000), "FLINT", "Storm")
        yield work("Gambler's ruin, 10,000 states", games.ruin(10_000), "Storm")
        yield work("Roulette 80 1000 7 as a chain", games.roulette(80), "Storm")


def _files(quick: bool) -> Iterator[Work]:
    files = chains.QVBS_FILES[: 1 if quick else None]
    for file in files:
        others = {
            "Storm": given(peers.storm_qvbs, file),
            "Storm, eliminating": given(peers.storm_qvbs, file, eliminating=True),
        }
        yield Work(
            "qvbs", f"Solve {file.partition('.')[0]}", given(chains.our_qvbs, file), others, timeout=20
        )


def _growth(quick: bool) -> Iterator[Work]:
    work = partial(Work, "costs", is_race=False, timeout=300)
    small = "roulette -n 4 -c 5 -k 3"
    yield work(
        f"`{small}`, process", given(roulette.command, small), {"`import gmpy2`": roulette.import_gmpy2}
    )
    digits = 10**4 if quick else 10**6
    as_text = {"as text": given(roulette.printing, digits, as_latex=False)}
    yield work(f"LaTeX of {digits:,} digits", given(roulette.printing, digits, as_latex=True), as_text)
    if quick:
        return
    smaller = {"400 players": given(roulette.our_fraction, 400, 1000, 7)}
    yield work("Best seat's fraction, 1000 1000 7", given(roulette.our_fraction, 1000, 1000, 7), smaller)
    smaller = {"n = c = 5,000": given(roulette.no_fraction, 5000)}
    yield work("No fraction, n = c = 10,000", given(roulette.no_fraction, 10_000), smaller)
    for line in ("audit -n 1000 -c 1000 -k 7", "roulette -n 30 -c c -k 7 --format json"):
        yield work(f"`{line}`, process", given(roulette.command, line))
    yield work("`sweep 1000`, process", given(roulette.our_sweep, 1000))
    yield work("All seats in c, 30 players", given(roulette.our_formulas, 30, 7))
    smaller = {"100,000 states": given(chains.small_components, 10**5)}
    yield work("A million states modulo a prime", given(chains.small_components, 10**6), smaller)
