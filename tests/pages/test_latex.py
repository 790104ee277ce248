"""LaTeX that compiles, fits the page and loses no digit."""

import math
import random
import re

import gmpy2
import pytest
import sympy
from gmpy2 import mpq, mpz

from exactprob import Chain, Dice, InputError, Roulette, audit, explain, latex, report, sweep

AWKWARD_NAMES = [
    "a_b & 50% {x}",
    r"\input{/nowhere} $#~^",
    "[1] !` é ü ß λ 日本",
    "w" * 300,
    "",
    "two\nlines",
]


def fraction_of(digits):
    below = mpz(10) ** (digits - 1) + gmpy2.mpz_urandomb(gmpy2.random_state(digits), 3 * digits - 3)
    return mpq(below - 1, below)


def one_document(subjects):
    body = "".join(map(latex, subjects))
    return (
        rf"\documentclass{{article}}\usepackage{{amsmath,booktabs}}\begin{{document}}{body}\end{{document}}"
    )


def test_short_values_are_bare_mathematics():
    c = sympy.Symbol("c")
    assert [latex(value) for value in (mpq(-250, 609), 3, math.inf)] == [r"-\frac{250}{609}", "3", r"\infty"]
    assert latex(c * (c - 2) / (3 * c**2 - 6 * c + 4)) == r"\frac{c\,(c - 2)}{3c^{2} - 6c + 4}"
    assert latex(sympy.Symbol("lambda") + sympy.Symbol("p_1")) == r"\lambda  + p_{1}"
    assert latex(-(c + 1)) == "-(c + 1)"
    with pytest.raises(InputError, match="not exact"):
        latex(0.5)


@pytest.mark.parametrize("digits", [2, 63, 64, 65, 70, 128, 3000, 7000, 1_000_000])
@pytest.mark.slow
def test_fractions_of_any_length_compile_and_read_back(digits, compiled):
    value = fraction_of(digits)
    document = latex(value, standalone=True)
    parts = re.search(r"\\frac\{(\d+)\}\{(\d+)\}", document)
    above, below = parts.groups() if parts else re.split(r"\\mathcal\{[ND]\} =", document)[1:]
    assert mpq(*(mpz(re.sub(r"\D", "", part)) for part in (above, below))) == value
    pages = [re.sub(r"\d+\s*$", "", page) for page in compiled(document).split("\f")]
    assert re.sub(r"\D", "", "".join(pages)) == f"{value.numerator}{value.denominator}"


def test_every_kind_of_result_compiles(compiled):
    n, p, q = sympy.symbols("n p_1 WIDE_name")
    walk = Chain(3, lambda at: {at + 1: p, at - 1: q, at: 1 - p - q} if 0 < at < 7 else None)
    text = compiled(
        one_document(
            [
                *(explain(Roulette(*case)) for case in [(3, 3, 1), (9, 1000, 4), (15, 97, 2), (60, 70, 7)]),
                *(explain(game) for game in [Dice(n), Dice(7), Dice(300), walk, Roulette(5, hit="p")]),
                *(Roulette(*case) for case in [(6, n, 2), (14, n, 3), (80, 80, 80), (3, 10**100, 10**90)]),
                *(explain(walk, ask=ask) for ask in ("stationary", "endings")),
                report(Dice(6), digits=500, mod=2**521 - 1),
                Roulette(60, passes=math.lcm(*range(1, 61)), hit=1),
                [audit(4, 10**9, 2), audit(111, 136, 102), audit(1, 1), audit(3, 10**20)],
                sweep(20),
                report(Dice(n), 10**90),
                Roulette(5, n, 3).best_seats_by_chambers(),
                Dice(n).probabilities(),
                walk.endings(),
            ]
        )
    )
    assert "Derivation for seat 2" in text
    assert "wrong" in text


def test_tables_of_every_width_fit(compiled):
    tables = [{"x" * (digits % 30): fraction_of(digits)} for digits in range(2, 75)]
    tables += [{"w" * letters + str(row): row for row in range(20)} for letters in (33, 64, 200, 500, 600)]
    tables += [report(Roulette(2, 10**digits + 1)) for digits in range(1, 70, 2)]
    assert compiled(one_document(tables)).count("Roulette") == 35


def test_random_polynomials_fit(compiled):
    rng, symbols = random.Random(1), sympy.symbols("c m W alpha")

    def polynomial():
        terms = range(rng.randint(1, 14))
        return 1 + sum(
            rng.randint(-(10 ** rng.choice([1, 3, 90])), 9) * rng.choice(symbols) ** rng.randint(1, 12)
            for _ in terms
        )

    assert compiled(one_document([[polynomial() / polynomial()] for _ in range(60)])).count("seat") == 60


def test_names_stay_text(compiled):
    chain = Chain("start", {"start": dict.fromkeys(AWKWARD_NAMES, mpq(1, len(AWKWARD_NAMES)))}.get)
    text = compiled(latex(explain(chain), standalone=True))
    for shown in (r"\input{/nowhere} $#~^", "& 50% {x}", "<U+65E5>", r"two\nlines"):
        assert shown in text
    assert "50%" in compiled(latex(explain(Chain("50%", {"50%": {"#_{": 1}}.get)), standalone=True))


def test_a_remark_that_quotes_a_state_and_a_flag_stays_text(compiled):
    name = r"\input{x} $_#"
    page = report(Chain(name, {name: {name: "1/2", "end": "1/2"}}.get).score(reward=1))
    assert r"\input" not in latex(page) + page._repr_latex_()
    assert "up_to" not in latex(page) + page._repr_latex_()
    text = " ".join(compiled(latex(page, standalone=True)).split())
    assert "cycle through state" in text
    assert "--up-to" in text


def test_notebooks_get_mathematics_unless_it_is_huge():
    shown = explain(Chain("$a_}", {"$a_}": {"$a_}": "1/3", "end": "2/3"}}.get))._repr_latex_()
    assert shown.startswith(r"$$\begin{array}")
    assert r"\frac{3}{2}" in shown
    assert r"\mathtt{\$a\_\}}" in shown
    unescaped = re.sub(r"\\[{}$]", "", shown)
    assert (unescaped.count("{"), unescaped.count("$")) == (unescaped.count("}"), 4)
    assert r"1.846\cdot10^{-1}" in audit(3, 3)._repr_latex_()
    assert report(Dice(5000))._repr_latex_() is None


def test_one_document_from_several(compiled):
    parts = [
        explain(Roulette(2, hit="1/6"), title="Two-player duel"),
        Dice(3),
        report(Dice("n"), title="Any die"),
    ]
    document = latex(parts, standalone=True, title="Week 3: games & chance")
    assert document.count(r"\begin{document}") == 1
    text = compiled(document)
    places = [
        text.index(words) for words in ("Week 3: games & chance", "Two-player duel", "3 sides", "Any die")
    ]
    assert places == sorted(places)
    with pytest.raises(InputError, match="entry 2"):
        latex([Dice(3), "1/2"])


def test_titles_stay_text(compiled):
    titles = [*AWKWARD_NAMES, "W" * 90, '<a|b> "c" -- “d”']
    text = compiled(
        latex([report(Dice(2), title=title) for title in titles], standalone=True, title="W" * 90)
    )
    assert r"\input{/nowhere}" in text
    assert "<a|b>" in text
    assert str(report(Dice(2), title="two\nlines")).startswith("two\\nlines\n=====")


@pytest.mark.parametrize("gun", ["-c c", "-c 9 --all", "--hit p --explain"])
def test_a_range_of_players(compiled, run, gun):
    assert "Closed 100%" in compiled(run(f"roulette -n 2..6 {gun} --standalone --title 'Closed 100%'").out)


def test_every_question_compiles_with_its_derivation(compiled):
    rounds = {
        AWKWARD_NAMES[0]: {AWKWARD_NAMES[0]: "1/3", "on": "1/3", "lost": "1/3"},
        "on": {AWKWARD_NAMES[1]: 1},
    }
    chain, won = Chain(AWKWARD_NAMES[0], rounds.get), AWKWARD_NAMES[1]
    questions = [
        *({"ask": ask} for ask in ("visits", "generating", "variance")),
        *({"ask": "lengths", "within": 3}, {"after": 2}, {"quantile": "90%"}, {"payoff": {won: -3}}),
        *({"ask": "return", "target": "on"}, {"ask": "steps", "target": won}, {"reward": "c", "within": 2}),
    ]
    narrowings = [{}, {"given": won}, {"every_start": True}]
    pages = [explain(chain, **question, **narrowing) for question in questions for narrowing in narrowings]
    printed = compiled(latex(pages, standalone=True))
    assert printed.count("Derivation") == len(pages)
    assert "--given" in printed


def test_answers_by_start_are_a_matrix(compiled):
    walk = Chain(2, lambda place: {place - 1: "1/2", place + 1: "1/2"} if 0 < place < 4 else None)
    visits = walk.from_states([1, 2, 3]).expected_visits()
    # The drunkard's walk: from the middle, two visits to it and one to each neighbour.
    assert "2 1 2 1" in compiled(latex(visits, standalone=True)).splitlines()
    compiled(latex(walk.from_states().lengths(up_to=30), standalone=True))
    assert "seat" not in latex(walk.lengths(up_to=2))
    assert "seat" in latex(Roulette(3, 3).probabilities())


def test_a_proved_decimal_is_never_set_as_a_fraction(compiled):
    chain = Chain(0, {0: {1: "1/3", 2: "2/3"}}.get)
    third = chain.probability(1, digits=3)
    assert latex(third) == r"{}\approx 0.333"
    for subject in (third, chain.endings(digits=3), chain.lengths(1, up_to=2, digits=3)):
        document = latex(subject, standalone=True, title="Rounded")
        assert r"\frac" not in document
        assert "0.333" in compiled(document)
