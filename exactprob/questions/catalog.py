"""Every question that a report or the solve command can ask. A new one is added to QUESTIONS."""

from exactprob.errors import InputError, quoted
from exactprob.model.states import suggestion
from exactprob.questions.after import After
from exactprob.questions.endings import Endings
from exactprob.questions.generating import Generating
from exactprob.questions.lengths import Lengths
from exactprob.questions.likeliest import Likeliest
from exactprob.questions.payoff import Payoff
from exactprob.questions.probability import Probability
from exactprob.questions.process import Process
from exactprob.questions.quantile import Quantile
from exactprob.questions.question import Options, Question
from exactprob.questions.returns import Return
from exactprob.questions.reward import TotalReward
from exactprob.questions.stationary import Stationary
from exactprob.questions.steps import Steps, Variance
from exactprob.questions.summary import Summary
from exactprob.questions.visits import Visits

QUESTIONS: dict[str, type[Question]] = {
    kind.name: kind
    for kind in (
        *(Probability, Endings, Likeliest, Steps, Variance, TotalReward, Stationary),
        *(After, Lengths, Quantile, Generating, Visits, Return, Payoff),
    )
}

# The question that an option implies, in the order of looking.
_IMPLIED = {
    "after": "after",
    "quantile": "quantile",
    "payoff": "payoff",
    "reward": "reward",
    "symbol": "generating",
    "target": "probability",
    "within": "probability",
}
# The option that a question cannot do without, and how to say so.
_NEEDED = {
    "probability": ("target", "a probability needs a target"),
    "return": ("target", "a return needs its state as the target, as in --target dry"),
    "lengths": ("within", "a list of lengths needs its longest, as in --within 20"),
    "after": ("after", "the question after needs its number of steps, as in --after 3"),
    "quantile": ("quantile", "a quantile needs its share, as in --quantile 9/10"),
    "payoff": ("payoff", "a payoff needs what the endings pay, as in --payoff win=10"),
}


def read_question(process: Process, ask: object, options: Options) -> Question:
    """With no `ask`, the options imply it; with none at all, it is the endings and the length."""
    given = [name for name, value in options._asdict().items() if value is not None]
    if ask is None:
        ask = next((question for option, question in _IMPLIED.items() if option in given), None)
    elif not isinstance(ask, str) or ask not in QUESTIONS:
        raise InputError(f"unknown question {quoted(str(ask))}{suggestion(str(ask), QUESTIONS)}")
    kind = Summary if ask is None else QUESTIONS[ask]
    if kind.name in _NEEDED and _NEEDED[kind.name][0] not in given:
        raise InputError(_NEEDED[kind.name][1])
    for option in given:
        if option not in kind.takes:
            *others, last = (name for name, other in QUESTIONS.items() if option in other.takes)
            listed = f"{', '.join(others)} or {last}" if others else last
            way_out = "; ask one question at a time" if option == listed else f", only with {listed}"
            raise InputError(f"{option} does not go with the question {kind.name}{way_out}")
    return kind.read(process, options)
