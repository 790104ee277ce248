"""Exact fractions, residues and closed forms for games of chance. The public API is `__all__`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from exactprob import display
from exactprob.arithmetic import sympy_hook

if TYPE_CHECKING:
    from collections.abc import Callable

    from exactprob.api.audits import audit, check
    from exactprob.api.numbers import decimal, residue, to_sympy
    from exactprob.api.plots import plot
    from exactprob.api.reports import explain, report, simulate
    from exactprob.api.typesetting import latex
    from exactprob.audits.roulette.sweep import sweep
    from exactprob.errors import ExactProbError, ExactProbWarning, InputError, LimitError, NoResidueError
    from exactprob.formats.reading import read_chain, read_game
    from exactprob.formats.writing import write_chain
    from exactprob.games.dice.game import Dice
    from exactprob.games.roulette.game import Roulette
    from exactprob.guesses.guess import Guess
    from exactprob.guesses.search import guess_formula
    from exactprob.model.moves import Between, weighted
    from exactprob.model.turns import Max, Min
    from exactprob.play.game import Game
    from exactprob.questions.chain import Chain
    from exactprob.questions.score import Score

__version__ = "0.3.0"

__all__ = [
    "Between",
    "Chain",
    "Dice",
    "ExactProbError",
    "ExactProbWarning",
    "Game",
    "Guess",
    "InputError",
    "LimitError",
    "Max",
    "Min",
    "NoResidueError",
    "Roulette",
    "Score",
    "audit",
    "check",
    "decimal",
    "explain",
    "guess_formula",
    "latex",
    "plot",
    "read_chain",
    "read_game",
    "report",
    "residue",
    "simulate",
    "sweep",
    "to_sympy",
    "weighted",
    "write_chain",
]

# Each name is imported on first use, so that a small command starts fast.
_HOMES = {
    "api.numbers": ("decimal", "residue", "to_sympy"),
    "api.audits": ("audit", "check"),
    "api.plots": ("plot",),
    "api.reports": ("explain", "report", "simulate"),
    "api.typesetting": ("latex",),
    "audits.roulette.sweep": ("sweep",),
    "errors": ("ExactProbError", "ExactProbWarning", "InputError", "LimitError", "NoResidueError"),
    "formats.reading": ("read_chain", "read_game"),
    "formats.writing": ("write_chain",),
    "games.dice.game": ("Dice",),
    "games.roulette.game": ("Roulette",),
    "model.moves": ("Between", "weighted"),
    "guesses.guess": ("Guess",),
    "guesses.search": ("guess_formula",),
    "model.turns": ("Max", "Min"),
    "play.game": ("Game",),
    "questions.chain": ("Chain",),
    "questions.score": ("Score",),
}

if not TYPE_CHECKING:  # or a type checker would accept any name

    def __getattr__(name: str) -> Any:
        for home, names in _HOMES.items():
            if name in names:
                globals()[name] = found = getattr(import_module(f"{__name__}.{home}"), name)
                return found
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def _renderer(name: str) -> "Callable[[display.Typeset], str | None]":
    return lambda result: getattr(import_module(f"{__name__}.api.documents"), name)(result)


sympy_hook.install()
display.renderers.update(
    {
        "text": _renderer("text_of"),
        "mathjax": _renderer("mathjax_of"),
        "notebook": _renderer("show_in_notebook"),
    }
)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
