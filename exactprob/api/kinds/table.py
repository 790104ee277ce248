"""Every kind of game. A new one needs a file beside this one, and a place in `KINDS`."""

from typing import Any

from exactprob.api.kinds.chain import CHAIN
from exactprob.api.kinds.dice import DICE
from exactprob.api.kinds.kind import Kind
from exactprob.api.kinds.play import PLAY
from exactprob.api.kinds.roulette import ROULETTE
from exactprob.api.kinds.score import SCORE
from exactprob.errors import InputError, a_type
from exactprob.play.game import Game

KINDS: tuple[Kind[Any], ...] = (ROULETTE, DICE, CHAIN, SCORE, PLAY)


def is_game(subject: object) -> bool:
    return isinstance(subject, Game) or any(isinstance(subject, kind.game_type) for kind in KINDS)


def kind_of(game: object) -> Kind[object]:
    for kind in KINDS:
        if isinstance(game, kind.game_type):
            return kind
    if isinstance(game, Game):
        raise InputError(
            "a Game has no answers until it is solved; pass game.solve(...), or game.chain(strategy)"
        )
    *others, last = (f"a {kind.game_type.__name__}" for kind in KINDS)
    raise InputError(f"expected {', '.join(others)} or {last}, not {a_type(game)}")
