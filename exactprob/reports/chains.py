"""The report on questions about a chain. The question's own `labels` and `method` give the words."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from enum import Enum, auto
from itertools import groupby
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias, cast

from gmpy2 import mpq

from exactprob.base.errors import LimitError
from exactprob.linear.domains import Domain
from exactprob.linear.ladder import Finished, Form, Infinity, Nested, evaluate
from exactprob.linear.system import SolvedSystem
from exactprob.model.model import Distribution, Model
from exactprob.model.states import distinct_names
from exactprob.numbers.answers import Value, value_of
from exactprob.numbers.fields import Scalar
from exactprob.numbers.formulas import Exact
from exactprob.pages.blocks import (
    Document,
    Name,
    Paragraph,
    Table,
    counted,
    heading,
    joined,
    names_of,
    paragraph,
)
from exactprob.pages.tables import ValueRow, conclusion, value_table
from exactprob.pages.text import JsonObject, notes_json
from exactprob.questions.endings import Probability
from exactprob.questions.lengths import Return, may_miss
from exactprob.questions.process import Process
from exactprob.questions.question import Question
from exactprob.reports.derivations import Derivation, conditioned_quotient, derivation_blocks, derivation_of
from exactprob.reports.request import Answers, Chart, Request, simulation_json, simulation_note

if TYPE_CHECKING:
    from exactprob.questions.estimates import Simulation

# A number, a table by state or group, or a list by length. An infinity is a Value too.
Entry: TypeAlias = Value | list["Entry"] | dict[Hashable, "Entry"]


# From one start: the question's JSON keys, each with its values.
ReportedAnswer: TypeAlias = dict[Hashable, Entry]


# A remark must not cost much more than the answer, which the graph alone decided.
_MOST_STATES_FOR_A_FORMULA = 40
_MOST_STATES_FOR_A_DECIMAL = 200_000


_VALIDITY = "wherever every chance of the chain that holds a symbol is above 0"


_BESIDE = "at_least"  # a column beside the chances, which JSON leaves out
_SHORT = 10**8
_STEPPING = (
    "The chances of the states are followed one step at a time. "
    "A bounded number of steps has no cycle to close."
)
_INFINITE = "The answer is infinite for the reason above, so there is no equation to solve."
_NO_EQUATION = "The answer follows from which states lead to which, with no equation to solve."


class Goal(Enum):
    TARGET = auto()
    ENDING = auto()
    RETURN = auto()


# What happens with some chance, surely, or possibly.
_MISSES = {
    Goal.TARGET: ("the target is missed", "the target is never reached", "the target may be missed"),
    Goal.ENDING: ("the game goes on forever", "the game never ends", "the game may go on forever"),
    Goal.RETURN: ("the game never returns", "the game never returns", "the game may never return"),
}
_CONDITIONS = {Goal.TARGET: "reach it, also name it", Goal.ENDING: "end, name the endings"}


class Miss(NamedTuple):
    """How a game from `start` stands to its goal. `chance` is that of missing it, where it is cheap."""

    start: Distribution
    goal: Goal
    is_possible: bool
    is_certain: bool
    chance: Value | None = None


@dataclass(frozen=True, repr=False)
class ChainReport(Answers):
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

    def _document(self) -> Document:
        process = self.question.process
        alone = [] if process.is_by_start else [", from ", *_either(process, process.starts[0])]
        blocks: Document = [
            heading("Chain of ", *counted(process.originals.count(1), "state"), *alone),
            *layout_note(process.model),
            *_conditions(process),
        ]
        # Neighbours with the same setting share it, and their single numbers share a table.
        for place, (setting, parts) in enumerate(groupby(self.parts, lambda part: _setting(part.question))):
            blocks += setting or [paragraph("For the whole game")] * (place > 0)
            blocks += _answers(list(parts), _estimates(self))
        if process.model.formulas:
            blocks.append(paragraph(f"The formulas hold {_VALIDITY}."))
        return [*blocks, *simulation_note(self.simulation), *_explanations(self)]

    def _json(self) -> JsonObject:
        process = self.question.process

        def by_start(answers: Iterable[Mapping[Any, Any]]) -> JsonObject:
            named = [{key: _named(entry) for key, entry in answer.items()} for answer in answers]
            if not process.is_by_start:
                return named[0]
            return {"starts": dict(zip((name.text for name in _start_names(process)), named, strict=True))}

        answers = _merged(self.parts)
        values = (value for _, value in values_in(list(answers)))
        holds = [_VALIDITY] * any(_has_given_symbols(part.question) for part in self.parts)
        content = by_start(answers) | notes_json(values, holds, _explanations(self))
        if self.simulation:
            content |= simulation_json(self.simulation, by_start(_estimates(self)))
        return content

    def _chart(self) -> Chart:
        from exactprob.reports.charts import question_chart

        return question_chart(self.question)


def chain_report(questions: Sequence[Question], request: Request) -> ChainReport:
    if request.explain:
        questions = [replace(question, process=question.process.expanded) for question in questions]
    for question in questions:
        question.check_places(request.places if request.decimal else None)
        if request.prime and question.cost.is_symbolic:
            question.answers(Form(request.prime))  # refuses at once, in the question's own words
    simulation = None
    if request.trial:
        from exactprob.questions.question import play_chain

        simulation = play_chain(questions, request.trial)
    first, *more = (_answered(question, request) for question in questions)
    return replace(first, simulation=simulation, more=more)


def layout_note(model: Model) -> Document:
    """How the file was read, where that was a guess."""
    return [] if model.layout is None else [paragraph(f"Read as {model.layout}.")]


def sole_number(question: Question) -> str | None:
    """The key of the answer, if that is one number from each start."""
    (key, words), *others = question.labels.items()
    return key if len(words) == 1 and not others else None


def values_for(request: Request, solve: Callable[[Form], Nested[Finished]]) -> Entry:
    """What `solve` gives, in the same shape, with a `Value` for each number."""
    places, prime = request.places, request.prime
    if request.fraction:
        exact = solve(Form())
        return _paired(exact, exact, lambda number, _: value_of(cast(Exact, number), places, prime))
    forms = [Form(places=places)] * request.decimal + [Form(prime)] * (prime is not None)
    found = list(map(solve, forms))

    def value(decimal: Finished, residue: Finished) -> Value:
        text = decimal if isinstance(decimal, str) else None
        return Value(None, text, prime, residue if isinstance(residue, int) else None)

    return _paired(found[0], found[-1], value)


def values_in(entry: Entry, keys: tuple[Hashable, ...] = ()) -> Iterator[tuple[tuple[Hashable, ...], Value]]:
    """Each value, with the keys and places that lead to it."""
    if isinstance(entry, Value):
        yield keys, entry
    else:
        for key, part in entry.items() if isinstance(entry, dict) else enumerate(entry):
            yield from values_in(part, (*keys, key))


def _paired(
    first: Nested[Finished], second: Nested[Finished], value: Callable[[Finished, Finished], Value]
) -> Entry:
    """The two have the same shape."""
    if isinstance(first, dict) and isinstance(second, dict):
        return {key: _paired(part, second[key], value) for key, part in first.items()}
    if isinstance(first, list) and isinstance(second, list):
        return [_paired(*parts, value) for parts in zip(first, second, strict=True)]
    if isinstance(first, Infinity):
        return Value(first.value)
    return value(cast(Finished, first), cast(Finished, second))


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
    miss = None if start is None else _miss_behind(question, start, request)
    derivation = None if systems is None else derivation_of(question, systems)
    return ChainReport(question, answers, miss, derivation)


def _miss_behind(question: Question, start: Distribution, request: Request) -> Miss:
    """Why an answer is infinite: the game may miss the states where its count stops."""
    process, stops = question.process, question.stops
    if isinstance(question, Return):
        goal, process = Goal.RETURN, process.from_start(dict(process.system.moves(question.state)))
    else:
        is_targeted = question.targets is not None and stops == process.stops(question.targets)
        goal, process = Goal.TARGET if is_targeted else Goal.ENDING, process.from_start(start)
    system, (drawn,) = process.stopped_at(stops), process.starts
    is_possible = any(map(may_miss(process, system, stops).__getitem__, drawn))
    is_certain = not any(map(system.leading_to(process.mask(stops)).__getitem__, drawn))
    chance = _chance_of_missing(process, stops, request) if is_possible and not is_certain else None
    return Miss(start, goal, is_possible, is_certain, chance)


def _chance_of_missing(process: Process, stops: frozenset[int], request: Request) -> Value | None:
    cost, reaching = process.cost(), Probability(process, stops)
    if process.size > (_MOST_STATES_FOR_A_FORMULA if cost.is_symbolic else _MOST_STATES_FOR_A_DECIMAL):
        return None

    def missing(domain: Domain[Scalar]) -> Nested[Scalar]:
        (answer,) = cast(list[dict[str, Scalar]], reaching.compute(domain))
        return 1 - answer[Probability.name]

    plain = Request(cost.is_symbolic or (request.fraction and cost.is_light), request.places)
    try:
        chance = cast(Value, values_for(plain, lambda form: evaluate(missing, form, cost)))
    except LimitError:
        return None
    # A decimal of 0 or 1 would contradict the remark.
    digits = (chance.decimal or "").rstrip("0").rstrip(".")
    return None if chance.exact is None and digits in ("", "0", "1") else chance


def _miss_paragraph(miss: Miss, start: Sequence[Any]) -> Paragraph:
    """`start` names the start, where there are several."""
    opening = ["From ", *start, " the answer"] if start else ["The answer"]
    advice: list[Any] = []
    if miss.is_possible and not miss.is_certain and miss.goal in _CONDITIONS:
        how = f" To count only the games that {_CONDITIONS[miss.goal]} in "
        advice = [how, Name("--given"), ", or in Python in ", Name("given()"), "."]
    return paragraph(*opening, " is infinite because ", *_cause(miss), ".", *advice)


def _cause(miss: Miss) -> list[Any]:
    with_chance, surely, possibly = _MISSES[miss.goal]
    if not miss.is_possible:
        return ["the game can last longer than any number of steps"]
    if miss.chance is None:
        return [surely if miss.is_certain else possibly]
    if miss.chance.exact is None:
        return [f"{with_chance} with a chance of about {miss.chance.decimal}"]
    return [f"{with_chance} with chance ", miss.chance.exact]


def _answers(parts: Sequence[ChainReport], estimates: Sequence[Mapping[str, Any]]) -> Document:
    process = parts[0].question.process
    labels = {key: words for part in parts for key, words in part.question.labels.items()}
    if "never" in labels and all(part.question.always_stops for part in parts):
        del labels["never"]
    blocks: Document = []
    answers = list(zip(_start_names(process), _merged(parts), estimates, strict=True))
    if not process.is_by_start:
        blocks += _tables(labels, *answers[0][1:])
    elif all(sole_number(part.question) for part in parts):
        for key, (words,) in labels.items():
            rows = [ValueRow(name, _number(answer, key), played.get(key)) for name, answer, played in answers]
            blocks.append(value_table("start", words, rows))
    else:
        for name, answer, played in answers:
            blocks += [heading("Starting from ", name), *_tables(labels, answer, played)]
    for miss in filter(None, (part.miss for part in parts)):
        remark = _miss_paragraph(miss, _either(process, miss.start) if process.is_by_start else [])
        blocks += [remark] * (remark not in blocks)
    return blocks


def _merged(parts: Sequence[ChainReport]) -> list[ReportedAnswer]:
    by_start = zip(*(part.answers for part in parts), strict=True)
    return [{key: entry for answer in answers for key, entry in answer.items()} for answers in by_start]


def _explanations(report: ChainReport) -> Document:
    if not report.more:
        return _explanation(report, "Derivation")
    titles = (f"Derivation: {part.question.name}" for part in report.parts)
    return [block for blocks in map(_explanation, report.parts, titles) for block in blocks]


def _explanation(report: ChainReport, title: str) -> Document:
    if report.derivation is None:
        return []
    question, process = report.question, report.question.process
    equations = derivation_blocks(report.derivation)
    if question.horizon is not None:
        remarks = [_STEPPING, question.method]
    elif equations:
        remarks = [question.method]
    else:
        remarks = [_INFINITE if report.miss and not process.is_by_start else question.method or _NO_EQUATION]
    blocks = [heading(title), *equations, *map(paragraph, filter(None, remarks))]
    if not process.is_by_start and (key := sole_number(question)):
        value = _number(report.answers[0], key)
        quotient = conditioned_quotient(report.derivation, process.starts[0], value)
        blocks += conclusion([f"So from the start, the {question.labels[key][0]} is"], value, quotient)
    return blocks


def _conditions(process: Process) -> Document:
    if process.parent is None:
        return []
    reached = paragraph("Given that the game reaches ", *_either(process, sorted(process.condition)))
    return [*_conditions(process.parent), reached]


def _setting(question: Question) -> Document:
    """What was passed with the question, such as "Target: win, within 5 steps"."""
    parts: list[Any] = question.settings()
    notes: Document = [paragraph(*caption) for caption in question.captions()]
    if question.targets is not None:
        parts.insert(0, ["target: ", *(_either(question.process, sorted(question.targets)) or ["no state"])])
    pieces = [piece for part in parts for piece in (", ", *part)][1:]
    return [paragraph(pieces[0].capitalize(), *pieces[1:]), *notes] if pieces else notes


def _tables(
    labels: Mapping[str, tuple[str, ...]], answer: ReportedAnswer, estimates: Mapping[str, Any]
) -> Document:
    """A part that the answer lacks is left out, and a caption says why."""
    tables: list[Any] = []
    numbers = []
    for key, words in labels.items():
        entry, played = _at(answer, key), _at(estimates, key)
        if isinstance(entry, Value):
            numbers.append(ValueRow(words[0], entry, played))
        elif entry and key.endswith(_BESIDE):
            tables[-1] = _beside(tables[-1], words[1], _rows(entry, {}))
        elif entry:
            # Simulated games cannot tell which endings are the likeliest, so they estimate all.
            rows = _rows(entry, played or estimates.get("endings", {}))
            tables.append(value_table(words[0], words[1], rows))
        elif entry is not None and not key.endswith(_BESIDE):
            tables.append(paragraph(f"The game reaches no {words[0].split()[-1]}."))
    single = [value_table("", "exact", numbers)] if numbers else []
    return single + tables if len(next(iter(labels.values()))) == 1 else tables + single


def _rows(entry: Any, played: Any) -> list[ValueRow]:
    values, guesses = _by_key(entry), _by_key(played)
    names = names_of(values) if isinstance(entry, dict) else list(values)
    return [ValueRow(name, values[at], guesses.get(at)) for at, name in zip(values, names, strict=True)]


def _at(answer: Any, key: str) -> Any:
    """A key with dots leads into a nested answer."""
    for part in key.split("."):
        answer = None if answer is None else answer.get(part)
    return answer


def _beside(table: Table, subject: str, rows: Sequence[ValueRow]) -> Table:
    """The table with further columns. Long fractions would crowd it, so those give only their decimals."""
    if any(isinstance(value.exact, mpq) and value.exact.denominator > _SHORT for _, value, _ in rows):
        rows = [row._replace(value=replace(row.value, exact=None)) for row in rows]
    added = value_table("", subject, rows, is_one_game=False)
    cells = [[*left, *right[1:]] for left, right in zip(table.rows, added.rows, strict=True)]
    return table._replace(headers=[*table.headers, *added.headers[1:]], rows=cells)


def _estimates(report: ChainReport) -> list[Mapping[str, Any]]:
    """For each start. Only a chain with one start is simulated."""
    return [report.simulation.estimates] if report.simulation else [{}] * len(report.answers)


def _has_given_symbols(question: Question) -> bool:
    """A question's own symbol, as in a generating function, needs no remark."""
    is_own = question.is_formula and not question.process.model.formulas
    return question.cost.is_symbolic and not is_own


def _number(answer: ReportedAnswer, key: str) -> Value:
    value = answer[key]
    assert isinstance(value, Value)
    return value


def _by_key(table: Any) -> Mapping[Hashable, Any]:
    return table if isinstance(table, Mapping) else dict(enumerate(table))


def _named(entry: object) -> object:
    if not isinstance(entry, Mapping):
        return entry
    if any(isinstance(part, Mapping) for part in entry.values()):
        return {key: _named(part) for key, part in entry.items() if key != _BESIDE}
    return dict(zip(distinct_names(list(entry)), entry.values(), strict=True))


def _start_names(process: Process) -> list[Name]:
    return names_of(map(process.start_state, process.starts))


def _either(process: Process, states: Iterable[int]) -> list[Any]:
    return joined(names_of(dict.fromkeys(process.model.states[state] for state in states)), " or ")
