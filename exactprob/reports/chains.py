"""The report on questions about a chain."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, TypeAlias, cast

from exactprob.display import Report
from exactprob.linear.derivation import SolvedSystem
from exactprob.linear.ladder import Form
from exactprob.questions.catalog import read_question
from exactprob.questions.chain import Chain, process_of
from exactprob.questions.question import Options, Question
from exactprob.reports.derivations import derivation_of
from exactprob.reports.infinities import Miss, miss_behind
from exactprob.reports.request import Derivation, Request
from exactprob.reports.values import Entry, values_for, values_in

if TYPE_CHECKING:
    from exactprob.simulation.estimates import Simulation

# From one start: the question's JSON keys, each with its values.
ReportedAnswer: TypeAlias = dict[Hashable, Entry]


@dataclass(frozen=True, repr=False)
class ChainReport(Report):
    """`answers` has one entry for each start. `miss` is why the first infinite one is infinite.

    `more` holds the reports on further questions, whose estimates are in this one's `simulation`.
    """

    question: Question
    answers: Sequence[ReportedAnswer]
    miss: Miss | None = None
    derivation: Derivation | None = None
    simulation: "Simulation | None" = None
    more: "Sequence[ChainReport]" = ()

    @property
    def parts(self) -> "list[ChainReport]":
        return [self, *self.more]


def narrowed(chain: Chain, given: object, every_start: bool) -> Chain:
    """Every state becomes a start before the condition drops those that cannot meet it."""
    started = chain.from_states() if every_start else chain
    return started if given is None else started.given(given)


def chain_report(questions: Sequence[Question], request: Request) -> ChainReport:
    if request.explain:
        questions = [replace(question, process=question.process.expanded) for question in questions]
    for question in questions:
        question.check_places(request.places if request.decimal else None)
        if request.prime and question.cost.is_symbolic:
            question.answers(Form(request.prime))  # refuses at once, in the question's own words
    simulation = None
    if request.trial:
        from exactprob.simulation.chains import play_chain

        simulation = play_chain(questions, request.trial)
    first, *more = (_answered(question, request) for question in questions)
    return replace(first, simulation=simulation, more=more)


def _answered(question: Question, request: Request) -> ChainReport:
    systems: list[SolvedSystem] | None = [] if request.explain else None
    answers = cast(
        list[ReportedAnswer], values_for(request, lambda form: list(question.answers(form, systems)))
    )
    infinite = (
        start
        for start, answer in zip(question.process.starts, answers, strict=True)
        if any(isinstance(value.exact, float) for _, value in values_in(answer))
    )
    start = next(infinite, None)
    miss = None if start is None else miss_behind(question, start, request)
    derivation = None if systems is None else derivation_of(question, systems)
    return ChainReport(question, answers, miss, derivation)


def derive_winning(chain: Chain) -> Derivation:
    """The derivation of the chance that a game's chain ends in "win"."""
    question = read_question(process_of(chain), None, Options(target="win"))
    systems: list[SolvedSystem] = []
    question.answers(Form(), systems)
    return Derivation(question.process.model.states, systems)
