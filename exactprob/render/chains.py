"""A chain's report as a document and as JSON. The question's own `labels` and `method` give the words."""

from collections.abc import Hashable, Iterable, Mapping
from typing import Any

from exactprob.arithmetic.values import Value
from exactprob.model.model import Model
from exactprob.model.states import distinct_names
from exactprob.questions.process import Process
from exactprob.questions.question import Question
from exactprob.render.blocks import Document, Name, counted, heading, joined, paragraph
from exactprob.render.derivations import conditioned_quotient, derivation_blocks
from exactprob.render.infinities import miss_paragraph
from exactprob.render.json import JsonObject, notes_json, simulation_json
from exactprob.render.value_tables import ValueRow, conclusion, simulation_note, value_table
from exactprob.reports.chains import ChainReport, ReportedAnswer
from exactprob.reports.values import values_in

VALIDITY = "wherever every chance of the chain that holds a symbol is above 0"

# The fields of a question that count its steps, and the word for each.
_STEP_COUNTS = {"within": "within", "steps": "after"}
_STEPPING = (
    "The chances of the states are followed one step at a time. "
    "A bounded number of steps has no cycle to close."
)
_INFINITE = "The answer is infinite for the reason above, so there is no equation to solve."
_NO_EQUATION = "The answer follows from which states lead to which, with no equation to solve."


def chain_document(report: ChainReport) -> Document:
    question, process = report.question, report.question.process
    alone = [] if process.is_by_start else [", from ", *_either(process, process.starts[0])]
    blocks: Document = [
        heading("Chain of ", *counted(process.present.count(1), "state"), *alone),
        *layout_note(process.model),
        *_conditions(process),
        *_setting(question),
    ]
    answers = list(zip(_start_names(process), report.answers, _estimates(report), strict=True))
    if alone:
        blocks += _tables(question, *answers[0][1:])
    elif key := sole_number(question):
        rows = [ValueRow(name, _number(answer, key), played.get(key)) for name, answer, played in answers]
        blocks.append(value_table("start", question.labels[key][0], rows))
    else:
        for name, answer, played in answers:
            blocks += [heading("Starting from ", name), *_tables(question, answer, played)]
    if report.miss:
        start = _either(process, report.miss.start) if process.is_by_start else []
        blocks.append(miss_paragraph(report.miss, start))
    if process.model.formulas:
        blocks.append(paragraph(f"The formulas hold {VALIDITY}."))
    return [*blocks, *simulation_note(report.simulation), *_explanation(report)]


def chain_json(report: ChainReport) -> JsonObject:
    process = report.question.process

    def by_start(answers: Iterable[Mapping[Any, Any]]) -> JsonObject:
        named = [{key: _named(entry) for key, entry in answer.items()} for answer in answers]
        if not process.is_by_start:
            return named[0]
        return {"starts": dict(zip((name.text for name in _start_names(process)), named, strict=True))}

    values = (value for _, value in values_in(list(report.answers)))
    holds = [VALIDITY] * _has_given_symbols(report.question)
    content = by_start(report.answers) | notes_json(values, holds, _explanation(report))
    if report.simulation:
        content |= simulation_json(report.simulation, by_start(_estimates(report)))
    return content


def layout_note(model: Model) -> Document:
    """How the file was read, where that was a guess."""
    return [] if model.layout is None else [paragraph(f"Read as {model.layout}.")]


def sole_number(question: Question) -> str | None:
    """The key of the answer, if that is one number from each start."""
    (key, words), *others = question.labels.items()
    return key if len(words) == 1 and not others else None


def _explanation(report: ChainReport) -> Document:
    if report.derivation is None:
        return []
    question, process = report.question, report.question.process
    equations = derivation_blocks(report.derivation)
    if _step_counts(question):
        remarks = [_STEPPING, question.method]
    elif equations:
        remarks = [question.method]
    else:
        remarks = [_INFINITE if report.miss and not process.is_by_start else question.method or _NO_EQUATION]
    blocks = [heading("Derivation"), *equations, *map(paragraph, filter(None, remarks))]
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
    parts = [[f"{word} ", *counted(count, "step")] for word, count in _step_counts(question).items()]
    notes: Document = []
    if (share := getattr(question, "share", None)) is not None:
        notes.append(
            paragraph("The fewest steps within which the game stops with a chance of at least ", share)
        )
    if question.targets is not None:
        parts.insert(0, ["target: ", *(_either(question.process, sorted(question.targets)) or ["no state"])])
    pieces = [piece for part in parts for piece in (", ", *part)][1:]
    return [paragraph(pieces[0].capitalize(), *pieces[1:]), *notes] if pieces else notes


def _step_counts(question: Question) -> dict[str, int]:
    counts = {word: getattr(question, field, None) for field, word in _STEP_COUNTS.items()}
    return {word: count for word, count in counts.items() if count is not None}


def _tables(question: Question, answer: ReportedAnswer, estimates: Mapping[str, Any]) -> Document:
    blocks: Document = []
    numbers = []
    for key, words in question.labels.items():
        entry, played = answer[key], estimates.get(key)
        if isinstance(entry, Value):
            numbers.append(ValueRow(words[0], entry, played))
        elif not entry:
            blocks.append(paragraph(f"The game reaches no {words[0].split()[-1]}."))
        else:
            # Simulated games cannot tell which endings are the likeliest, so they estimate all.
            values, guesses = _by_key(entry), _by_key(played or estimates.get("endings", {}))
            names = _names(values) if isinstance(entry, dict) else list(values)
            rows = [
                ValueRow(name, values[at], guesses.get(at)) for at, name in zip(values, names, strict=True)
            ]
            blocks.append(value_table(words[0], words[1], rows))
    return [*blocks, value_table("", "exact", numbers)] if numbers else blocks


def _estimates(report: ChainReport) -> list[Mapping[str, Any]]:
    """For each start. Only a chain with one start is simulated."""
    return [report.simulation.estimates] if report.simulation else [{}] * len(report.answers)


def _has_given_symbols(question: Question) -> bool:
    """A question's own symbol, as in a generating function, needs no remark."""
    is_own = "symbol" in question.takes and not question.process.model.formulas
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
    return dict(zip(distinct_names(list(entry)), entry.values(), strict=True))


def _start_names(process: Process) -> list[Name]:
    return _names(map(process.start_state, process.starts))


def _either(process: Process, states: Iterable[int]) -> list[Any]:
    return joined(_names(process.model.states[state] for state in states), " or ")


def _names(states: Iterable[Hashable]) -> list[Name]:
    return list(map(Name, distinct_names(list(states))))
