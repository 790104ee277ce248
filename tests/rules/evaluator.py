"""What the IR says at a state, and what the real function does there, in one form."""

from collections.abc import Mapping

from gmpy2 import mpq

from exactprob.model.model import NOBODY
from exactprob.model.moves import Between, Turn
from exactprob.numbers.parsing import read_exact
from exactprob.rules import ir

UNREAD, FAULT = "not read", "a fault"


class Point:
    """Values for the leaves: fields by number, and sizes and symbols by name."""

    outer = index = None

    def __init__(self, fields=(), **named):
        self.fields, self.named, self.known = fields, named, {}

    def having(self, index, value):
        point = Point(self.fields, **self.named)
        point.known, point.outer, point.index = {index: value}, self, index
        return point

    def __call__(self, term):
        if type(term) is not ir.Expr:
            assert type(term) in (int, ir.Table), term
            return term
        if self.outer and self.index not in term.leaves:
            return self.outer(term)
        if term not in self.known:
            self.known[term] = self.computed(term.op, *term.args)
        assert term.low <= self.known[term] <= term.high, term
        return self.known[term]

    def computed(self, op, first, *rest):
        if op in ir.LEAVES:
            return self.fields[first] if op == "field" else self.named[first]
        if op in ("sum", "any"):
            values = (self.having(first, at)(rest[2]) for at in range(self(rest[0]), self(rest[1])))
            return sum(values) if op == "sum" else int(any(values))
        if op == "ite":
            return self(rest[0] if self(first) else rest[1])
        if op in ("and", "or") and self(first) == (op == "or"):
            return self(first)
        return ir.MEANINGS[op](self(first), *map(self, rest))

    def each(self, items):
        for item in items:
            if isinstance(item, ir.Loop):
                for at in range(self(item.start), self(item.stop)):
                    yield from self.having(item.index, at).each(item.body)
            elif self(item.guard):
                yield self, item

    def chosen(self, cases):
        found = [each for _, each in self.each(cases)]
        assert len(found) <= 1
        return found[0] if found and self(found[0].requires) else None

    def state(self, pattern):
        return ir.decode(pattern.shape, map(self, pattern.fields))

    def amount(self, amount):
        return mpq(self(amount.numerator)) / self(amount.denominator)

    def pair(self, move):
        state = self.state(move.target)
        if move.spread:
            low, high = self(move.target.fields[move.spread[0]]), self(move.spread[1]) - 1
            if move.target.shape.form == "number":
                return Between(low, high), self.amount(move.chance)
            widths = [len(part.limits) for part in move.target.shape.parts]
            place = max(at for at in range(len(widths)) if sum(widths[:at]) == move.spread[0])
            state = tuple.__new__(type(state), (*state[:place], Between(low, high), *state[place + 1 :]))
        return state, self.amount(move.chance)


def spelled(state):
    """True must stay True, and a named tuple must keep its name."""
    if type(state) is frozenset:
        return sorted(map(repr, state))
    if hasattr(state, "__dataclass_fields__"):
        return type(state), spelled(tuple(getattr(state, name) for name in state.__dataclass_fields__))
    return (type(state), [*map(spelled, state)]) if isinstance(state, tuple) else repr(state)


def row(pairs, is_ordered):
    """As the explorer takes it: the states in the order of meeting, and those that are only named."""
    totals, named = {}, set()
    for state, chance in pairs:
        if chance < 0:
            return FAULT
        if chance:
            totals[state] = totals.get(state, 0) + chance
        named.add(state)
    return [(spelled(state), chance) for state, chance in totals.items()] if is_ordered else totals, named


def has_order(items):
    inner = (each.body if isinstance(each, ir.Loop) else getattr(each, "moves", ()) for each in items)
    return all(getattr(each, "is_ordered", True) for each in items) and all(map(has_order, inner))


def read(rules, point):
    """Returns whether the order is claimed too."""
    if (rule := point.chosen(rules)) is None:
        return UNREAD, True
    is_ordered = has_order(rule.choices)
    choices = [
        (spelled(at.state(choice.name)), row([p.pair(move) for p, move in at.each(choice.moves)], is_ordered))
        for at, choice in point.each(rule.choices)
    ]
    return (
        rule.chooser,
        choices if is_ordered else sorted(choices, key=lambda each: repr(each[0])),
    ), is_ordered


def called(step, state, is_ordered=True):
    def pairs(moves):
        return list(moves.items() if isinstance(moves, Mapping) else () if moves is None else moves)

    try:
        result = step(state)
        named = pairs(result._choices) if isinstance(result, Turn) else [(None, result)]
        if len(dict(named)) < len(named):
            return FAULT
        choices = [
            (spelled(name), row([(to, read_exact(chance)) for to, chance in pairs(moves)], is_ordered))
            for name, moves in named
        ]
    except Exception:
        return FAULT
    return getattr(result, "_chooser", NOBODY), choices if is_ordered else sorted(
        choices, key=lambda each: repr(each[0])
    )


def compared(reader, step, states):
    """Checks each state that is read. Returns those that are not, although Python raises nothing there."""
    rules, unread = {}, []
    for state in states:
        shape, fields = ir.encode(state)
        if shape not in rules:
            rules[shape] = reader.rules(step, shape)
        found, is_ordered = read(rules[shape], Point(fields))
        real = called(step, state, is_ordered)
        if found != UNREAD:
            assert found == real, state
        elif real != FAULT:
            unread.append(state)
    return unread
