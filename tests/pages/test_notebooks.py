"""What a real Jupyter kernel shows."""

from xml.etree import ElementTree

import pytest

nbclient, nbformat = pytest.importorskip("nbclient"), pytest.importorskip("nbformat")
pytest.importorskip("ipykernel")

CELLS = {
    "setup": """
from exactprob import *
die = Chain(0, {0: weighted(range(1, 7))}.get)
choices = {"safe": {"win": "1/3", "lose": "2/3"}, "<bold>": {"win": "2/5", "lose": "3/5"}}
play = Game("a", {"a": Max(choices)}.get).solve("win")
climb = lambda k: Max({1: weighted([k + 1, 0, -1])}) if 0 <= k < 2000 else None
""",
    "play": "play",
    "score": "die.score(payoff=lambda face: face)",
    "simulation": "simulate(die, 600, seed=1)",
    "diagram": "explain(play, diagram=True, title='A $1 bet', statement='Win $2 & stop.')",
    "large": "Game(0, climb).solve(reward=1)",
}


@pytest.fixture(scope="module")
def shown(tmp_path_factory, pytestconfig):
    """The outputs of each cell, by their MIME types."""
    book = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, CELLS.values())))
    with pytest.MonkeyPatch.context() as patch:
        for name in ("IPYTHONDIR", "JUPYTER_DATA_DIR"):
            patch.setenv(name, str(tmp_path_factory.mktemp("jupyter")))
        nbclient.NotebookClient(book, timeout=120).execute(cwd=str(pytestconfig.rootpath))
    return {
        name: [output.get("data") for output in cell.outputs]
        for name, cell in zip(CELLS, book.cells, strict=True)
    }


@pytest.mark.parametrize(
    ("cell", "parts"),
    [
        ("play", [r"\frac{2}{5}", "Best choice"]),
        ("score", [r"\frac{7}{2}", r"\frac{35}{12}"]),
        ("simulation", ["Simulation of", "estimate"]),
    ],
)
@pytest.mark.slow
def test_it_shows_as_its_report(shown, cell, parts):
    (output,) = shown[cell]
    assert all(part in output["text/latex"] for part in parts)


def test_a_large_game_shows_decimals_alone(shown):
    (output,) = shown["large"]
    assert r"\approx 3" in output["text/latex"]
    assert r"\frac" not in output["text/latex"]


def test_the_diagram_stands_between_the_answers_and_their_derivation(shown):
    answers, picture, derivation = shown["diagram"]
    assert r"\text{Win }\mathtt{\$}\text{2 }\mathtt{\&}\text{ stop.}" in answers["text/latex"]
    texts = {text.text for text in ElementTree.fromstring(picture["image/svg+xml"]).findall("{*}text")}
    assert texts == {"a", "win", "lose", "safe", "<bold>", "1/3", "2/3", "2/5", "3/5"}
    assert "Derivation" in derivation["text/latex"]
