"""State diagrams show the game's own moves, hide nothing and fit the page."""

import random
import re
from fractions import Fraction
from itertools import combinations
from xml.etree import ElementTree

import pytest

from exactprob import Between, Chain, Dice, Game, Max, Min, Roulette, explain, latex, read_chain, report
from exactprob.pages import drawing
from exactprob.pages.drawing import sketch_of
from exactprob.pages.latex import as_latex, as_mathjax, notebook_outputs
from exactprob.pages.results import diagram_blocks
from exactprob.pages.text import as_text

COIN = {"T": "1/2", "L": "1/2"}
WEATHER = Chain("dry", {"dry": {"dry": "9/10", "wet": "1/10"}, "wet": {"wet": "7/10", "dry": "3/10"}}.get)
DUEL = Game(
    "a",
    {
        "a": Min({"exit": {"T": "9/10", "L": "1/10"}, "pass": {"b": 1}}),
        "b": Max({"leave": COIN, "back": {"a": 1}}),
    }.get,
)


def diagram_of(subject, **view):
    return subject._diagram(view)


def drawn(subject, **view):
    return as_latex(diagram_blocks(diagram_of(subject, **view)), standalone=True)


def random_game(seed):
    chooser = random.Random(seed)
    names = [f"s{'x' * chooser.randrange(9)}{number}" for number in range(chooser.randint(1, 8))]

    def moves():
        weights = {name: chooser.randint(1, 9) for name in chooser.choices(names, k=chooser.randint(1, 3))}
        return {name: Fraction(weight, sum(weights.values())) for name, weight in weights.items()}

    kinds = (moves, moves, lambda: Max({"hit": moves(), "stand": moves()}), lambda: Min({0: moves()}))
    rules = {name: chooser.choice(kinds)() for name in names[: len(names) - seed % 2]}
    return Game(names[0], rules.get).solve(lambda state: state not in rules)


def is_inside(point, middle, size):
    return abs((point - middle).real) < size.real / 2 and abs((point - middle).imag) < size.imag / 2


def points_of(curve):
    for start in range(0, len(curve) - 1, 3):
        a, b, c, d = curve[start : start + 4]
        for t in (step / 20 for step in range(21)):
            yield (1 - t) ** 3 * a + 3 * t * (1 - t) * ((1 - t) * b + t * c) + t**3 * d


def assert_nothing_is_hidden(subject):
    """No text lies on other text, no arrow runs through a state's name, and each joins its own two ends."""
    sketch = drawing.lay_out(sketch_of(diagram_of(subject)))
    names = [(node.place, node.label.size) for node in sketch.nodes if node.label]
    labels = [(arrow.label.place, arrow.label.size) for arrow in sketch.arrows if arrow.label]
    for (first, size), (second, other) in combinations([*names, *labels], 2):
        assert not is_inside(first, second, size + other)
    for arrow in sketch.arrows:
        assert not any(is_inside(point, *box) for point in points_of(arrow.curve) for box in names)
        for node, end in ((arrow.source, arrow.curve[0]), (arrow.target, arrow.tip)):
            assert node is None or is_inside(end, sketch.nodes[node].place, sketch.nodes[node].size + 5 + 5j)


@pytest.mark.parametrize("seed", range(16))
def test_nothing_is_hidden_in_a_random_game(seed):
    assert_nothing_is_hidden(random_game(seed))


def test_nothing_is_hidden_in_the_usual_shapes(root):
    for subject in (
        Chain(5, lambda k: {k + 1: "p", k - 1: "1-p"} if 0 < k < 12 else None),
        Chain(0, lambda k: {(k + 1) % 30: 1}),
        Chain(3, lambda k: {k + 1: "p", k - 1: "1-p"} if 0 < k < 28 else None),
        Chain(0, lambda k: dict.fromkeys(range(5), "1/5")),
        read_chain(root / "examples" / "craps.csv"),
        Roulette(4, "c"),
        Dice(3),
    ):
        assert_nothing_is_hidden(subject)


def test_the_arrows_are_the_moves():
    sketch = sketch_of(diagram_of(DUEL.solve("T")))
    names = [re.sub(r"\\texttt|[{}]", "", node.label.tex) if node.label else "." for node in sketch.nodes]
    arrows = {
        (names[source], re.sub(r"\\texttt|[{}$]", "", label.tex), names[target], is_best)
        for source, target, label, is_best, *_ in sketch.arrows[1:]
    }
    assert (sketch.arrows[0].source, names[sketch.arrows[0].target]) == (None, "a")
    assert arrows == {
        *(("a", "exit", ".", False), (".", "9/10", "T", False), (".", "1/10", "L", False)),
        *(("b", "leave", ".", True), (".", "1/2", "T", False), (".", "1/2", "L", False)),
        *(("a", "pass", "b", True), ("b", "back", "a", True)),
    }
    assert {name for name, node in zip(names, sketch.nodes, strict=True) if node.is_ending} == {"T", "L"}
    assert not any(arrow.is_best for arrow in sketch_of(diagram_of(DUEL.solve("T")).unsolved).arrows)


def test_a_condition_is_worked_into_the_chances():
    die = Chain("on", {"on": {"on": "2/6", "six": "1/6", "odd": "3/6"}}.get).given("six")
    assert as_text(diagram_blocks(diagram_of(die))).splitlines() == [
        *("The game starts at on, and ends at six. The chances are those given the condition.", ""),
        *("from  to   chance", "on    on   1/3", "on    six  2/3"),
    ]


def test_formats_that_cannot_draw_list_the_moves():
    blocks = diagram_blocks(diagram_of(DUEL.solve("T")))
    assert re.search(r"^a +Min +pass +yes +b +1$", as_text(blocks), re.MULTILINE)
    assert re.search(r"^a +Min +exit +T +9/10$", as_text(blocks), re.MULTILINE)
    assert r"\frac{9}{10}" in as_mathjax(blocks)
    assert "tikz" not in as_mathjax(blocks)


def test_hostile_names_and_long_chances_stay_text(compiled):
    names = [
        "a_b & 50% {x}",
        r"\input{/nowhere} $#~^",
        "];\\end{tikzpicture}",
        "é λ 日本",
        "w" * 300,
        "",
        "a\nb",
    ]
    moves = dict.fromkeys(names, "1/7")
    rare = {names[0]: "1/(1+p)^9 - 1e-30", "waiting for the bus": "1 - 1/(1+p)^9 + 1e-30"}
    chain = Chain.from_distribution({"s": "q", "r": "1-q"}, {"s": moves, "r": rare}.get)
    game = Game("s", {"s": Max({"}$\\": moves})}.get).solve("")
    pages = compiled(drawn(chain)) + compiled(drawn(game))
    assert all(text in pages for text in (r"\input{/nowhere}", "& 50% {x}", "}$\\", r"a\nb", "waiting for"))
    assert "w" * 300 in pages.replace("\n", "")


def test_users_text_stays_text_in_svg():
    names = ["<script>&", '"];x->y[', "\\N \\l", "a\x01b"]
    chain = Chain("s", {"s": dict.fromkeys(names, "1/4")}.get)
    (svg,) = filter(
        None, (each.get("image/svg+xml") for each in notebook_outputs(diagram_blocks(diagram_of(chain))))
    )
    texts = [text.text for text in ElementTree.fromstring(svg).findall("{*}text")]
    assert sorted(texts) == sorted(["s", *names[:3], r"a\x01b", *["1/4"] * 4])


def test_repeated_endings_keep_every_move(root):
    sketch = sketch_of(diagram_of(read_chain(root / "examples" / "craps.csv")))
    repeated = sketch.with_endings_repeated()
    assert len(repeated.nodes) == len(sketch.nodes) + 12
    moves = [
        [(source, each.nodes[target], label) for source, target, label, *_ in each.arrows]
        for each in (sketch, repeated)
    ]
    assert moves[0] == moves[1]


def test_the_hidden_states_of_a_range_never_show(force):
    def roll(state):
        return {Between(1, 6): "1/2", 0: "1/2"} if state == 0 else None

    def shown():
        play = Game(0, lambda state: None if state else Max({"go": roll(state)})).solve(6)
        return [str(explain(subject, diagram=True)) for subject in (Chain(0, roll), play)]

    written_out = shown()
    force(hidden_states=True)
    assert shown() == written_out


@pytest.mark.parametrize(("lines", "stays"), [(0, True), (17, True), (22, False), (30, False), (45, False)])
@pytest.mark.slow
def test_no_page_is_left_half_blank(lines, stays, compiled, root):
    """The diagram is about 33 lines tall. After 17 it shrinks, and after 22 it floats."""
    tall = drawn(read_chain(root / "examples" / "tennis.csv"))
    filler = "\\noindent line\\par\n"
    document = tall.replace(r"\begin{document}", r"\begin{document}" + filler * lines)
    pages = compiled(document.replace(r"\end{document}", filler * 60 + r"\end{document}")).split("\f")
    assert ["deuce" in page for page in pages].index(True) == (0 if stays else 1)
    assert stays or pages[0].count("line") > 23  # of a page's 46


def test_a_diagram_shrinks_to_a_narrow_column(compiled):
    fragment = as_latex(diagram_blocks(diagram_of(Roulette(3, 5))))
    assert fragment.startswith(r"% This needs \usepackage{tikz}")
    preamble = r"\documentclass[12pt,twocolumn]{article}\usepackage{amsmath,tikz}\begin{document}"
    assert "win" in compiled(f"{preamble}\n{fragment}\\end{{document}}")


def test_tikz_is_loaded_only_for_a_diagram():
    assert r"\usepackage{tikz}" in latex(report(WEATHER, diagram=True), standalone=True)
    plain = report(WEATHER, title=r"\begin{tikzpicture}")
    assert "usepackage{tikz}" not in latex([plain, report(Dice(99), diagram=True)], standalone=True)


@pytest.mark.parametrize(
    ("subject", "cause"),
    [
        (Chain(0, lambda k: {k + 1: 1} if k < 30 else None), "31 states"),
        (Chain(0, lambda k: dict.fromkeys(range(8), "1/8")), "64 moves"),
        (Roulette(10_000, 10**6), "10,000 players"),
        (Dice(10**100), "too large"),
        (Dice("n"), "symbol"),
    ],
)
def test_a_larger_game_gets_a_line_that_says_why(subject, cause):
    (line,) = as_text(diagram_blocks(diagram_of(subject))).splitlines()
    assert line.startswith("There is no diagram")
    assert cause in line


def test_a_game_that_cannot_be_laid_out_gets_a_line(monkeypatch):
    monkeypatch.setattr(drawing, "_PAGE", 30 + 30j)
    assert "too large for a page" in drawn(WEATHER)
    assert "tikz" not in drawn(WEATHER)


def test_a_roulette_is_seen_from_its_best_seat():
    assert "from seat 1" in drawn(Roulette(2, 6))
    assert "from seat 0" in drawn(Roulette(2, 6), seat=0)
