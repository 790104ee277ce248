"""Exact fractions, residues and closed forms for games of chance. The public API is `__all__`."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from exactprob.base import display
from exactprob.numbers import sympy_hook

if TYPE_CHECKING:
    from collections.abc import Callable

    from exactprob.api.chain import Chain, Score
    from exactprob.api.files import read_chain, read_game, write_chain
    from exactprob.api.functions import audit, check, explain, latex, plot, report, simulate
    from exactprob.api.game import Game
    from exactprob.api.numbers import decimal, residue, to_sympy
    from exactprob.base.errors import ExactProbError, ExactProbWarning, InputError, LimitError, NoResidueError
    from exactprob.games.dice import Dice
    from exactprob.games.roulette.game import Roulette
    from exactprob.games.roulette.sweep import sweep
    from exactprob.model.moves import Between, Max, Min, weighted
    from exactprob.proofs.guess import Guess
    from exactprob.proofs.guessing import guess_formula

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
    "api.chain": ("Chain", "Score"),
    "api.files": ("read_chain", "read_game", "write_chain"),
    "api.functions": ("audit", "check", "plot", "explain", "report", "simulate", "latex"),
    "api.game": ("Game",),
    "api.numbers": ("decimal", "residue", "to_sympy"),
    "base.errors": ("ExactProbError", "ExactProbWarning", "InputError", "LimitError", "NoResidueError"),
    "games.dice": ("Dice",),
    "games.roulette.game": ("Roulette",),
    "games.roulette.sweep": ("sweep",),
    "model.moves": ("Between", "weighted", "Max", "Min"),
    "proofs.guess": ("Guess",),
    "proofs.guessing": ("guess_formula",),
}

if not TYPE_CHECKING:  # or a type checker would accept any name

    def __getattr__(name: str) -> Any:
        for home, names in _HOMES.items():
            if name in names:
                globals()[name] = found = getattr(import_module(f"{__name__}.{home}"), name)
                return found
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def _renderer(name: str) -> "Callable[[display.Typeset], str | None]":
    return lambda result: getattr(import_module(f"{__name__}.api.functions"), name)(result)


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
