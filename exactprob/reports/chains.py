"""The report on questions about a chain. The question's own `labels` and `method` give the words."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial
from itertools import groupby
from typing import Any, NamedTuple, TypeAlias

from gmpy2 import mpq

from exactprob.base.errors import LimitError
from exactprob.linear.ladder import Form
from exactprob.linear.system import SolvedSystem
from exactprob.model.model import Model
from exactprob.numbers.answers import Value, value_of
from exactprob.pages.blocks import Document, Name, Table, counted, heading, joined, names_of, paragraph
from exactprob.pages.tables import ValueRow, conclusion, keyed, value_table
from exactprob.pages.text import JsonObject
from exactprob.questions.endings import Never, Return
from exactprob.questions.process import Process
from exactprob.questions.question import Question, play_chain
from exactprob.reports.derivations import conditioned_quotient, question_blocks
from exactprob.reports.pictures import question_chart
from exactprob.reports.request import Answers, Chart, Request

# A number, a table by state or group, or a list by length. An infinity is a Value too.
Entry: TypeAlias = Value | list["Entry"] | dict[Hashable, "Entry"]

_MOST_FORMULA_STATES, _MOST_DECIMAL_STATES = 40, 200_000
_BESIDE = "at_least"  # a column beside the chances, which JSON leaves out
_SHORT = 10**8  # the largest denominator in that column
_VALIDITY = "wherever every chance of the chain that holds a symbol is above 0"
_STEPPING = (
    "The chances of the states are followed one step at a time. "
    "A bounded number of steps has no cycle to close."
)
_NO_EQUATION = "The answer follows from which states lead to which, with no equation to solve."
# How a goal is missed with some chance, surely, or possibly.
_MISSES = {
    "target": ("the target is missed", "the target is never reached", "the target may be missed"),
    "ending": ("the game goes on forever", "the game never ends", "the game may go on forever"),
    "return": ("the game never returns", "the game never returns", "the game may never return"),
}
_CONDITIONS = {"target": "reach it, also name it", "ending": "end, name the endings"}


class Answered(NamedTuple):
    """`answers` has one for each start, by the question's JSON keys. `remark` says why one is infinite."""

    question: Question
    answers: Sequence[dict[Hashable, Any]]
    remark: Document


class ChainReport(Answers):
    def __init__(self, questions: Sequence[Question], request: Request) -> None:
        if request.explain:
            questions = [replace(question, process=question.process.expanded) for question in questions]
        for question in questions:
            question.check_size(request.places if request.decimal else None)
            if request.prime and question.cost.is_symbolic:
                question.answers(Form(request.prime))  # refuses at once, in the question's own words
        self._simulation = play_chain(questions, request.trial) if request.trial else None
        self.process, self.parts = questions[0].process, list[Answered]()
        for question in questions:
            systems: list[SolvedSystem] | None = [] if request.explain else None
            answers = values_for(request, partial(question.answers, record=systems))
            self.parts.append(Answered(question, answers, _why_infinite(question, answers, request)))
            if systems is not None:
                title = heading("Derivation" if len(questions) == 1 else f"Derivation: {question.name}")
                self._explanation = [*self._explanation, title, *_derivation(self.parts[-1], systems)]

    def _document(self) -> Document:
        process = self.process
        start = [] if process.is_by_start else _either(process, process.starts[0])
        blocks = opening("Chain", process.model, process.originals.count(1), start) + _conditions(process)
        # Neighbours with the same setting share it, and their single numbers share a table.
        for place, (setting, parts) in enumerate(groupby(self.parts, lambda part: _setting(part.question))):
            blocks += setting or [paragraph("For the whole game")] * (place > 0)
            blocks += _answers(list(parts), self._estimates)
        if process.model.formulas:
            blocks.append(paragraph(f"The formulas hold {_VALIDITY}."))
        return [*blocks, *self._simulation_note(), *self._explanation]

    def _json(self) -> JsonObject:
        def by_start(answers: Sequence[Any]) -> JsonObject:
            starts = dict(zip(map(self.process.start_state, self.process.starts), answers, strict=False))
            return {"starts": starts} if self.process.is_by_start else dict(answers[0])

        answers = [{key: each[key] for key in each if key != _BESIDE} for each in _merged(self.parts)]
        values = (value for _, value in values_in(list(answers)))
        # A question's own symbol, as in a generating function, needs no remark.
        has_symbols = any(
            question.cost.is_symbolic and (question.process.model.formulas or not question.is_formula)
            for question, *_ in self.parts
        )
        return by_start(answers) | self._notes(values, [_VALIDITY] * has_symbols, by_start([self._estimates]))

    def _chart(self) -> Chart:
        return question_chart(self.parts[0].question)


def opening(subject: str, model: Model, states: int, start: Sequence[Any]) -> Document:
    """The heading, and how the file was read, where that was a guess. The size of a part would mislead."""
    size = [] if model.layers else [" of ", *counted(states, "state")]
    title = heading(subject, *size, *([", from ", *start] if start else []))
    return [title] if model.layout is None else [title, paragraph(f"Read as {model.layout}.")]


def sole_number(question: Question) -> str | None:
    """The key of the answer, if that is one number from each start."""
    (key, words), *others = question.labels.items()
    return key if len(words) == 1 and not others else None


def values_for(request: Request, solve: Callable[[Form], Any]) -> Any:
    """What `solve` gives, in the same shape, with a `Value` for each number."""
    places, prime = request.places, request.prime

    def paired(first: Any, last: Any) -> Entry:
        if isinstance(first, dict):
            return {key: paired(part, last[key]) for key, part in first.items()}
        if isinstance(first, list):
            return list(map(paired, first, last))
        if request.fraction or isinstance(first, float):
            return value_of(first, places, prime)
        return Value(None, first if request.decimal else None, prime, last if prime else None)

    rounded = [Form(places=places)] * request.decimal + [Form(prime)] * (prime is not None)
    found = list(map(solve, [Form()] if request.fraction else rounded))
    return paired(found[0], found[-1])


def values_in(entry: Entry, keys: tuple[Hashable, ...] = ()) -> Iterator[tuple[tuple[Hashable, ...], Value]]:
    """Each value, with the keys and places that lead to it."""
    if isinstance(entry, Value):
        yield keys, entry
    else:
        for key, part in entry.items() if isinstance(entry, dict) else enumerate(entry):
            yield from values_in(part, (*keys, key))


def _derivation(part: Answered, systems: Sequence[SolvedSystem]) -> Document:
    question, answers, remark = part
    process, blocks, methods = question.process, question_blocks(question, systems), [question.method]
    if question.within is not None:
        methods = [_STEPPING, question.method]
    elif not blocks and (not question.method or (remark and not process.is_by_start)):
        methods = [_NO_EQUATION]
    blocks += map(paragraph, filter(None, methods))
    if not process.is_by_start and (key := sole_number(question)):
        quotient = conditioned_quotient(process, systems, value := answers[0][key])
        blocks += conclusion([f"So from the start, the {question.labels[key][0]} is"], value, quotient)
    return blocks


def _why_infinite(question: Question, answers: list[Entry], request: Request) -> Document:
    """For the first answer that is. The game may miss the states where its count stops."""
    process, stops = question.process, question.stops
    place = next((keys[0] for keys, value in values_in(answers) if isinstance(value.exact, float)), None)
    if not isinstance(place, int):
        return []
    start = process.starts[place]
    lead = ["From ", *_either(process, start), " the answer"] if process.is_by_start else ["The answer"]
    lead.append(" is infinite because ")
    is_targeted = question.targets is not None and stops == process.stops(question.targets)
    goal, process = "target" if is_targeted else "ending", process.from_start(start)
    if isinstance(question, Return):
        goal, process = "return", question.away.process
    missing, (with_chance, surely, possibly) = Never(process, stops), _MISSES[goal]
    if all(missing.are_sure):
        return [paragraph(*lead, "the game can last longer than any number of steps", ".")]
    if all(map(missing.endless.__getitem__, process.starts[0])):
        return [paragraph(*lead, surely, ".")]
    chance = _cheap_chance(missing, request)
    cause = [*lead, *([with_chance, *chance] if chance else [possibly]), "."]
    if goal in _CONDITIONS:
        how = f" To count only the games that {_CONDITIONS[goal]} in "
        cause += [how, Name("--given"), ", or in Python in ", Name("given()"), "."]
    return [paragraph(*cause)]


def _cheap_chance(missing: Never, request: Request) -> list[Any]:
    """In words, or nothing. It must not cost much more than the answer, which the graph alone decided."""
    cost = missing.cost
    if missing.process.size > (_MOST_FORMULA_STATES if cost.is_symbolic else _MOST_DECIMAL_STATES):
        return []
    plain = Request(cost.is_symbolic or (request.fraction and cost.is_light), request.places)
    with suppress(LimitError):
        if (chance := values_for(plain, missing.answers)[0][missing.name]).exact is not None:
            return [" with chance ", chance.exact]
        if chance.decimal.rstrip("0.") not in ("", "1"):  # those would contradict the remark
            return [f" with a chance of about {chance.decimal}"]
    return []


def _answers(parts: Sequence[Answered], estimates: Mapping[str, Any]) -> Document:
    """Only a chain with one start is simulated."""
    process = parts[0].question.process
    labels = {key: words for part in parts for key, words in part.question.labels.items()}
    if "never" in labels and not any(part.question.endless_classes for part in parts):
        del labels["never"]
    blocks: Document = []
    answers = list(zip(names_of(map(process.start_state, process.starts)), _merged(parts), strict=True))
    if not process.is_by_start:
        blocks += _tables(labels, answers[0][1], estimates)
    elif all(sole_number(part.question) for part in parts):
        for key, (words,) in labels.items():
            rows = [ValueRow(name, answer[key], estimates.get(key)) for name, answer in answers]
            blocks.append(value_table("start", words, rows))
    else:
        for name, answer in answers:
            blocks += [heading("Starting from ", name), *_tables(labels, answer, estimates)]
    for part in parts:
        blocks += [remark for remark in part.remark if remark not in blocks]
    return blocks


def _merged(parts: Sequence[Answered]) -> list[dict[Hashable, Any]]:
    by_start = zip(*(part.answers for part in parts), strict=True)
    return [{key: entry for answer in answers for key, entry in answer.items()} for answers in by_start]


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


def _tables(labels: Mapping[str, Sequence[str]], answer: Any, estimates: Mapping[str, Any]) -> Document:
    """A part that the answer lacks is left out, and a caption says why."""
    tables: list[Any] = []
    numbers = []
    for key, words in labels.items():
        entry, played = _at(answer, key), _at(estimates, key)
        if isinstance(entry, Value):
            numbers.append(ValueRow(words[0], entry, played))
        elif entry and key == _BESIDE:
            tables[-1] = _beside(tables[-1], words[1], _rows(entry, {}))
        elif entry:
            # Simulated games cannot tell which endings are the likeliest, so they estimate all.
            rows = _rows(entry, played or estimates.get("endings", {}))
            tables.append(value_table(words[0], words[1], rows))
        elif entry is not None and key != _BESIDE:
            tables.append(paragraph(f"The game reaches no {words[0].split()[-1]}."))
    single = [value_table("", "exact", numbers)] if numbers else []
    return single + tables if len(next(iter(labels.values()))) == 1 else tables + single


def _rows(entry: Any, played: Any) -> list[ValueRow]:
    values, guesses = keyed(entry), keyed(played)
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


def _either(process: Process, states: Iterable[int]) -> list[Any]:
    return joined(names_of(dict.fromkeys(process.model.states[state] for state in states)), " or ")
