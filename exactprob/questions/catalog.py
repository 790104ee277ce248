"""Every question that a report or the solve command can ask, and the one place that refuses an option."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple

from exactprob.base.errors import InputError, quoted
from exactprob.model.states import suggestion
from exactprob.questions.endings import (
    Endings,
    Generating,
    Lengths,
    Likeliest,
    Payoff,
    Probability,
    Quantile,
    Return,
    Steps,
    Summary,
    Variance,
)
from exactprob.questions.occupancy import After, Average, Stationary, TotalReward, Visits
from exactprob.questions.process import Process
from exactprob.questions.question import Options, Question, flag_of
from exactprob.questions.scores import ScoreQuestion


class Option(NamedTuple):
    """A keyword of `report`, and with a `metavar` also a flag of the solve command.

    `implies` names the question that it asks, where `ask` does not say.
    """

    name: str
    implies: str = ""
    metavar: str = ""
    help: str = ""
    is_integer: bool = False
    is_repeated: bool = False


_OPTIONS = (
    Option("target", "probability", "NAME", "a state or a label", is_repeated=True),
    Option("within", "probability", "K", "count only the first K steps", is_integer=True),
    Option("by"),
    Option("reward", "reward", "NAME", "which of the file's rewards to add up"),
    Option("discount", "reward", "G", "what step t earns counts G^t times, as with 0.9; 1 is none"),
    Option("after", "after", "K", "where the game is after exactly K steps", is_integer=True),
    Option("quantile", "quantile", "SHARE", "the fewest steps that stop the game with that chance, as 9/10"),
    Option("symbol", "generating"),
    Option("payoff", "payoff", "NAME=VALUE", "what an ending pays", is_repeated=True),
    Option("up_to", "score", "X", "the highest score to list"),
)
OPTIONS = {option.name: option for option in _OPTIONS}
QUESTIONS: dict[str, type[Question]] = {
    kind.name: kind
    for kind in (
        *(Probability, Endings, Likeliest, Steps, Variance, TotalReward, Average, Stationary),
        *(After, Lengths, Quantile, Generating, Visits, Return, Payoff, ScoreQuestion),
    )
}
_FOR_GAMES = [kind.name for kind in (Probability, Steps, TotalReward, Average, Payoff)]


def read_questions(process: Process, ask: object, options: Options) -> list[Question]:
    """`ask` is a name or a list of names. Each question gets the options that it takes.

    With no `ask`, the options imply it; with none at all, it is the endings and the length.
    """
    given = _given(options)
    kinds = _named(ask) or [QUESTIONS.get(_implied(given), Summary)]
    for kind in kinds:
        if kind.needs and kind.needs[0] not in given:
            raise InputError(kind.needs[1])
    for option in given:
        if not any(option in kind.takes for kind in kinds):
            takers = _either([name for name, other in QUESTIONS.items() if option in other.takes])
            way_out = "; ask one question at a time" if option == takers else f", only with {takers}"
            asked = _either([kind.name for kind in kinds])
            raise InputError(f"{option} does not go with the question {asked}{way_out}")
    return [kind.ask(process, options) for kind in kinds]


def question_of_a_game(flags: Mapping[str, object]) -> str:
    """The name of the question that the solve command's flags ask about a game with choices."""
    given, kinds = _given(flags), _named(flags.get("ask"))
    foreign = [option for option in given if not any(option in QUESTIONS[name].takes for name in _FOR_GAMES)]
    for name in [*foreign, *filter(flags.get, ["given"])]:
        raise InputError(f"{flag_of(name)} is for a chain, and this file is a game with choices")
    if len(kinds) > 1:
        raise InputError("the players of a game with choices have one aim; give --ask once")
    aims = {"payoff": "payoff", "reward": "reward", "target": "probability"}
    aims |= {"discount": "reward", "within": "reward"}
    ask = kinds[0].name if kinds else next((aims[name] for name in aims if name in given), None)
    if ask is None:
        raise InputError(
            "say what the players are after, with --target, --payoff, --ask steps or --ask reward"
        )
    if ask not in _FOR_GAMES:
        raise InputError(f"--ask {ask} is for a chain; a game with choices takes {', '.join(_FOR_GAMES)}")
    if ask == "probability" and ("reward" in given or "payoff" in given):
        raise InputError("a probability takes no --reward and no --payoff")
    if ask == "steps" and "reward" in given:
        raise InputError("--reward does not go with --ask steps, which counts 1 for each step")
    if (needs := QUESTIONS[ask].needs) and needs[0] not in given:
        raise InputError(f"a {ask} needs {flag_of(needs[0])}{', as in --payoff win=10' * (ask == 'payoff')}")
    return ask


def _given(options: Mapping[str, object]) -> list[str]:
    return [name for name in OPTIONS if options.get(name) is not None]


def _named(ask: object) -> list[type[Question]]:
    names: Sequence[Any] = ask if isinstance(ask, (list, tuple)) else [] if ask is None else [ask]
    for name in names:
        if not isinstance(name, str) or name not in QUESTIONS:
            raise InputError(f"unknown question {quoted(str(name))}{suggestion(str(name), QUESTIONS)}")
    return [QUESTIONS[name] for name in dict.fromkeys(names)]


def _implied(given: Sequence[str]) -> str:
    """Many questions take a target or a number of steps, so any other option says more."""
    ranked = sorted(given, key=("target", "within").__contains__)
    names = [OPTIONS[option].implies for option in ranked if OPTIONS[option].implies]
    fitting = (name for name in names if set(given) <= set(QUESTIONS[name].takes))
    return next(fitting, names[0] if names else "")


def _either(names: Sequence[str]) -> str:
    *others, last = names
    return f"{', '.join(others)} or {last}" if others else last
