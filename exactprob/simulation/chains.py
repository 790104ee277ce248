"""Estimates for a chain's questions, from games played by its literal rules."""

from collections.abc import Iterator, Sequence

from gmpy2 import mpq

from exactprob.errors import InputError
from exactprob.linear.masks import Mask
from exactprob.model.model import Reward
from exactprob.questions.process import Process
from exactprob.questions.question import Question
from exactprob.questions.sampling import Estimates, Played
from exactprob.simulation.estimates import Simulation, Trial
from exactprob.simulation.walker import Walker


def play_chain(questions: Sequence[Question], trial: Trial) -> Simulation:
    """Estimates in the shape of the exact answers. Each question plays its own games."""
    estimates: Estimates = {}
    for question in questions:
        estimates |= question.estimate(_Sampler(question, trial))
    return trial.result(estimates)


class _Sampler:
    def __init__(self, question: Question, trial: Trial) -> None:
        self._question, self._trial, self.games = question, trial, trial.games
        self.share, self.mean = trial.share, trial.mean
        self.variance, self.quantile = trial.variance, trial.quantile

    def play(
        self,
        process: Process,
        final: Mask,
        within: int | None = None,
        *,
        reward: Reward | None = None,
        discount: mpq | None = None,
        counts_visits: bool = False,
    ) -> Iterator[Played]:
        if self._question.cost.is_symbolic:
            raise InputError("a simulation needs numbers, and this chain has symbols")
        if len(process.starts) > 1:
            raise InputError(
                "a simulation needs one start, and this chain has several; "
                "choose one with --start or from_states"
            )
        walker = Walker(process, self._trial, reward, discount)
        return walker.games(process.starts[0], final, within, counts_visits)
