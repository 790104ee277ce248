"""Plots hold the right heights, keep users' text as text, and leave nothing behind."""

import math
from fractions import Fraction

import pytest

from exactprob import Between, Chain, Dice, Game, InputError, Max, Roulette, plot, report, sweep

matplotlib = pytest.importorskip("matplotlib")

# The length is geometric with mean 4.
GAME = Chain("on", {"on": {"on": "3/4", "win": "1/12", "lose": "1/6"}}.get)


def bars(axes):
    names = [label.get_text() for label in axes.get_yticklabels()]
    return dict(zip(names, (bar.get_width() for bar in axes.patches), strict=True))


def legend(figure):
    return [text.get_text() for text in figure.legends[0].get_texts()]


def test_a_chain_shows_its_endings_and_lengths():
    endings, lengths = plot(GAME).axes
    assert bars(endings) == pytest.approx({"win": 1 / 3, "lose": 2 / 3})
    heights = list(lengths.patches[0].get_data().values)
    assert heights == pytest.approx([0, *(0.75**steps / 4 for steps in range(25))])
    assert bars(plot(GAME.given("win")).axes[0]) == pytest.approx({"win": 1})


def test_a_game_that_never_ends_is_drawn():
    swap = Chain(0, lambda k: {1 - k: 1})
    assert bars(plot(swap).axes[0]) == {"(never ends)": 1}
    assert legend(plot(report(swap, quantile="1/2"))) == ["quantile 1/2: infinite"]
    assert [bar.get_height() for bar in plot(report(swap, ask="stationary")).axes[0].patches] == [0.5, 0.5]


@pytest.mark.parametrize("chance", [Fraction(1, 4), Fraction(1, 10**7)])
def test_the_quantile_is_marked_within_the_lengths(chance):
    chain = Chain("on", {"on": {"on": 1 - chance, "off": chance}}.get)
    (axes,) = plot(report(chain, quantile="9/10")).axes
    steps = math.ceil(math.log(0.1) / math.log1p(-chance))
    assert axes.lines[0].get_xdata()[0] == steps
    heights, edges, _ = axes.patches[0].get_data()
    assert edges[-1] > steps
    assert sum(heights) * (edges[1] - edges[0]) == pytest.approx(1 - float(1 - chance) ** (edges[-1] - 0.5))
    assert "(99." in plot(chain).axes[1].get_title() or "(100." in plot(chain).axes[1].get_title()


def test_the_distribution_after_some_steps():
    walk = Chain(0, lambda k: {k + 1: "1/2", k: "1/2"} if k < 6 else None)
    heights = [bar.get_height() for bar in plot(report(walk, after=4)).axes[0].patches]
    assert heights == pytest.approx([math.comb(4, k) / 16 for k in range(7)])


def heights(axes):
    return {round(bar.get_center()[0], 9): bar.get_height() for bar in axes.patches}


@pytest.mark.parametrize("name", [int, str, lambda k: Fraction(k, 4)])
def test_numbers_go_on_a_line_and_one_length_needs_no_panel(name):
    chain = Chain("s", {"s": {name(k): Fraction(k, 465) for k in range(30, 0, -1)}}.get)
    (axes,) = plot(chain).axes
    assert heights(axes) == pytest.approx({float(name(k)): k / 465 for k in range(1, 31)})


def test_a_few_names_stand_beside_the_numbers():
    (axes,) = plot(Chain("s", {"s": {21: "1/6", "bust": "1/2", 20: "1/3"}}.get)).axes
    labels = [label.get_text() for label in axes.get_xticklabels()]
    shown = dict(zip(labels, map(heights(axes).get, axes.get_xticks()), strict=True))
    assert shown == pytest.approx({"20": 1 / 3, "21": 1 / 6, "bust": 1 / 2})


def test_a_score_is_a_histogram_with_its_mean():
    flips = Chain("on", {"on": {"on": "1/2", "off": "1/2"}}.get).score(reward=2)
    figure = plot(flips)
    assert heights(figure.axes[0]) == pytest.approx(
        {2 * k: 0.5**k for k in range(1, len(figure.axes[0].patches) + 1)}
    )
    assert "99.9% of games" in figure.axes[0].get_title()
    assert legend(figure) == ["mean 4"]
    assert heights(plot(report(flips, up_to=4)).axes[0]) == pytest.approx({2: 1 / 2, 4: 1 / 4})


def test_the_hidden_states_of_a_range_take_no_step(force):
    force(hidden_states=True)
    endings, lengths = plot(Chain(0, {0: {Between(1, 6): "1/2", 0: "1/2"}}.get)).axes
    assert heights(endings) == pytest.approx(dict.fromkeys(range(1, 7), 1 / 6))
    assert list(lengths.patches[0].get_data().values[:4]) == pytest.approx([0, 1 / 2, 1 / 4, 1 / 8])


def test_pairs_make_a_heat_map():
    chain = Chain("s", {"s": {(0, 0): "1/10", (1, 0): "2/10", (0, 1): "3/10", "out": "4/10"}}.get)
    figure = plot(chain)
    cells = figure.axes[0].images[0].get_array().filled(-1)
    assert cells.ravel().tolist() == pytest.approx([0.1, 0.2, 0.3, -1])
    assert legend(figure) == ["out: 0.4"]


def test_pairs_that_differ_in_one_number_go_on_a_number_line():
    axes = plot(Chain("s", {"s": {(3, 4): "1/4", (3, 6): "3/4"}}.get)).axes[0]
    assert heights(axes) == pytest.approx({4: 1 / 4, 6: 3 / 4})
    assert axes.get_xlabel() == "second number of the state"


def test_a_strategy_over_single_numbers():
    def bets(n):
        stakes = {stake: {n + stake: "2/5", n - stake: "3/5"} for stake in range(1, min(n, 8 - n) + 1)}
        return Max(stakes) if stakes else None

    # Bold play is best against the odds. At 3 and 5, so is bold play for the nearer half.
    dots = plot(Game(3, bets).solve(8)).axes[0].lines[0].get_xydata().tolist()
    assert sorted(dots) == sorted([[n, min(n, 8 - n)] for n in range(1, 8)] + [[3, 1], [5, 1]])


def test_a_picture_needs_no_fraction(run, tmp_path):
    line = f"solve examples/craps.csv --after 10^15 --no-fraction --plot {tmp_path / 'after.png'}"
    assert run(line).status == 0
    assert (tmp_path / "after.png").read_bytes().startswith(b"\x89PNG")


def test_the_built_in_games():
    figure = plot(Roulette(2, hit="1/6"))
    assert [bar.get_height() for bar in figure.axes[0].patches] == pytest.approx([5 / 11, 6 / 11, 6 / 11])
    assert legend(figure) == legend(plot(report(Roulette(2, hit="1/6")))) == ["best seat: 1"]
    assert legend(plot(Dice(6))) == legend(plot(report(Dice(6)))) == ["1/e", "6 sides"]
    assert legend(plot(sweep(6))) == ["margin 1e-10"]


@pytest.mark.parametrize("name", [lambda *pair: pair, lambda *pair: str(pair)])
def test_the_map_of_a_strategy_shows_ties(name):
    # With one roll of a d3 left, a 1 is rolled again and a 2 ties. With two left, the bar is 7/3.
    rules = {
        name(left, face): Max(
            {"_stop": {name(0, face): 1}, "roll": {name(left - 1, new): "1/3" for new in (1, 2, 3)}}
        )
        for left in (1, 2)
        for face in (1, 2, 3)
    }
    game = Game.from_distribution({name(2, face): "1/3" for face in (1, 2, 3)}, rules.get)
    figure = plot(report(game.solve(payoff={name(0, face): face for face in (1, 2, 3)})))
    names, (axes,) = legend(figure), figure.axes
    cells = [[names[int(shade)] for shade in row] for row in axes.images[0].get_array()]
    assert cells == [["roll", "roll"], ["_stop or roll", "roll"], ["_stop", "_stop"]]
    assert axes.lines[0].get_xydata().tolist() == [[1, 2]]


@pytest.mark.parametrize("name", [int, str, "stake {}".format])
def test_a_map_of_many_choices(name):
    def step(state):
        return None if state in ("win", "lose") else Max({name(state[0]): {"win": 1}, "no": {"lose": 1}})

    play = Game.from_distribution({(k, Fraction(k % 2, 2)): "1/20" for k in range(20)}, step).solve("win")
    figure = plot(play)
    if name(0) == "stake 0":
        assert legend(figure)[-1] == "other choices"
    else:
        assert figure.axes[0].images[0].get_array().max(axis=0).tolist() == list(range(20))


@pytest.mark.filterwarnings("error")
def test_users_text_stays_text_and_their_settings_stay(tmp_path):
    chain = Chain("s", {"s": {r"$\nonsense{$": "1/2", "日\n": "1/2"}}.get)
    before = matplotlib.rcParams.copy()
    figure = plot(report(chain, title=r"$\frac$ & 5%"), tmp_path / "a.svg")
    assert figure._repr_png_().startswith(b"\x89PNG")
    assert r"$\nonsense{$" in bars(figure.axes[0])
    assert r"$\frac$ &amp; 5%" in (tmp_path / "a.svg").read_text()
    assert dict.items(matplotlib.rcParams) == dict.items(before)


@pytest.mark.parametrize(
    ("subject", "name", "cause"),
    [
        (GAME, "a.gif", "must end in"),
        (GAME, "absent/a.png", "folder does not exist"),
        (GAME.from_states(), "a.png", "one start"),
        (Chain(0, {0: {1: "p", 2: "1-p"}}.get), "a.png", "needs numbers"),
        (Roulette(3, "c"), "a.png", "needs numbers"),
        (Game(0, {0: Max({"go": {1: 1}})}.get), "a.png", "until it is solved"),
        (Game("a", {"a": Max({"go": {1: 1}})}.get).solve(1), "a.png", "pairs of numbers"),
        (Game(0, {0: {1: 1}}.get).solve(1), "a.png", "no strategy"),
        ([1, 2], "a.png", "not a list"),
    ],
)
def test_a_refusal_leaves_the_old_file(subject, name, cause, tmp_path):
    (tmp_path / "a.png").write_text("old")
    with pytest.raises(InputError, match=cause):
        plot(subject, tmp_path / name)
    assert [(path.name, path.read_text()) for path in tmp_path.iterdir()] == [("a.png", "old")]
