"""Reading a family of games, from its sizes to its answer, into one question about the IR's rules."""

import inspect
import operator
import unicodedata
from collections.abc import Sequence
from typing import Any

from exactprob.explore.explorer import required_parameters
from exactprob.model.model import NOBODY
from exactprob.rules import ir
from exactprob.rules import values as v
from exactprob.rules.functions import Closure
from exactprob.rules.ir import Amount, Case, DeclinedError, Term, make
from exactprob.rules.reader import Reader
from exactprob.rules.values import Value, kind_of

ANSWER = ir.symbol("the answer")
CHANCES, LENGTHS = ("probability", "after", "endings"), ("expected_steps", "variance_of_steps")
_STAGES = ("given", "score", "after", "endings")  # methods that give no number yet
_QUESTIONS = (*_STAGES, *LENGTHS, *CHANCES, "expected_reward", "expected_payoff")


class Family:
    """The mean or the variance of a score: the rewards until play stops, and the payoff there.

    The method `kind` asks for it where `guard` holds, and `results` say what is then made of the `ANSWER`.
    One chain is made, and each call must go on from the last, so that no fault is left unread.
    """

    def __init__(self, function: Any, where: Any, names: Sequence[str], chain: Any, game: Any) -> None:
        self.reader = reader = Reader(seconds=20, hook=self._hook)
        self._chain, self._game, self._stage, self.kind, self.order = chain, game, "", "", 1
        self._latest: Value = chain
        self.guard: Term = 1
        self.limit: Term | None = None
        self.amount = Amount(0, 1)  # that every step earns
        # By role, and by the shape of a state or of it and the next. The first case that holds counts.
        self.lookups: dict[str, dict[tuple[ir.Shape, ...], list[Case[Any]]]] = {}
        sizes, attribute = [v.Int(ir.param(each)) for each in names], reader.attribute
        vars(reader)["attribute"] = lambda of, name: (v.Method if of is chain else attribute)(of, name)
        self.allowed = reader.truths(where, *sizes) if where else [Case[Term](1, 1, 1)]  # type: ignore[arg-type]
        self.results = reader.amounts(function, *sizes)  # type: ignore[arg-type]
        if self._latest is not ANSWER:
            raise DeclinedError("a function that asks no Chain for a number")
        parts: list[Any] = [self.starts, self.amount, self.results, self.rules, self.lookups]
        for each in parts:
            parts += each.values() if type(each) is dict else each if isinstance(each, tuple | list) else ()
        leaves = {leaf for each in parts if type(each) is ir.Expr for leaf in each.leaves} - {ANSWER}
        self.chances = sorted(each.args[0] for each in leaves if each.op == "symbol")

    def _hook(self, function: Value, given: Sequence[Value], named: dict[str, Value]) -> Value:
        owner, name = (function.owner, function.name) if type(function) is v.Method else (function, "")
        if function is operator.getitem and type(given[0]) is v.Foreign:
            owner, name = given[0], "[]"
        elif isinstance(function, type) and function.__module__ == "exactprob.games.dice":
            owner, name = self._chain, "own"
            self._own = (vars(function)["_rules"].__func__, *given, *named.values())
        if owner is self._game:
            raise DeclinedError("a game with choices")
        if owner is not self._chain and type(owner) is not v.Foreign:
            return NotImplemented
        if self.reader.loops or owner is not self._latest:
            raise DeclinedError("a second chain or question")
        here = (*self.reader.guard.chain, *self.reader.case.chain)
        self._latest, self.guard = None, ir.all_of([self.guard, *(each.truth for each in here)])
        self._stage = self._call(name, given, named)
        self._latest = v.Foreign() if self._stage else ANSWER
        return self._latest if self._stage else v.Ratio(v.Formula, ANSWER, 1)

    def _call(self, name: str, given: Sequence[Value], named: dict[str, Value]) -> str:
        """Gives what has been made, or nothing for a number."""
        match self._stage, name:
            case "", "own":
                return name
            case "own", "chain":
                return self._explore("", *self.reader.call(*self._own, *given, **named))
            case "", "" | "from_distribution":
                return self._explore(name, *given, **named)
            case "after" | "endings", "[]":
                self._named("payoff", ((given[1], 1),))
            case "score", "mean" | "variance" if not (given or named):
                self.order += name == "variance"
            case "chain", _ if name in _QUESTIONS and (name, self.kind) != ("given", "given"):
                bound = inspect.signature(getattr(self._chain, name)).bind(0, *given, **named)
                for role, value in [*bound.arguments.items()][1:]:
                    if value is not None or (role == "target" and name in ("given", "probability")):
                        self._option(name if name == "given" else role, value)
                self.kind, self.order = name, 1 + (name == "variance_of_steps")
                self.amount = Amount(1, 1) if name in LENGTHS else self.amount
                return "chain" if name == "given" else name if name in _STAGES else ""
            case _:
                raise DeclinedError("this question")
        return ""

    def _explore(self, is_drawn: str, start: Value, step: Value, max_states: Value = None) -> str:
        self.starts = self.reader.moves(start if is_drawn else ((start, 1),))
        self.rules = self.reader.game(step, (each.target.shape for each in ir.flattened(self.starts)))
        if any(rule.chooser != NOBODY for rules in self.rules.values() for rule in rules):
            raise DeclinedError("a game with choices")
        if len({shape.kin for shape in self.rules}) < len(self.rules):  # the engine meets only one of them
            raise DeclinedError("a field that is now a bool and now an int")
        self._states = {(shape,): ir.pattern_of(shape) for shape in self.rules}
        return "chain"

    def _option(self, role: str, value: Value) -> None:
        reader, kind, states = self.reader, kind_of(value), self._states.items()
        is_function = type(value) is Closure or inspect.isfunction(value) or inspect.isbuiltin(value)
        if role in ("within", "steps") and kind is int:
            self.limit = v.term_of(value)
        elif role in ("target", "given") and is_function:
            self.lookups[role] = {key: reader.truths(value, state) for key, state in states}
        elif role in ("target", "given") and kind is not v.Either:
            named = reader.listed(value) if kind in (list, set, range) else [value]
            self._named(role, tuple((each, 1) for each in named))
        elif role == "payoff" and kind is dict:
            self._named("payoff", value)
        elif role == "reward" and is_function and _arity(value) == 2:
            self.lookups[role] = {
                (shape, to): reader.amounts(value, state, ir.pattern_of(to, len(state.fields)))
                for (shape,), state in states
                for to in self.rules
            }
        elif role in ("reward", "payoff") and is_function:
            self.lookups[role] = {key: reader.amounts(value, state) for key, state in states}
        elif role == "reward" and kind is not dict:
            self.amount = reader.amount(value)
        else:
            raise DeclinedError(f"such a value of {role}")

    def _named(self, role: str, pairs: Value) -> None:
        """The engine would take a set for its members, and compose a name's accents."""
        if role == "payoff":
            self._named("paid", pairs)
        self.lookups[role] = {key: [Case(1, 1, Amount(0, 1))] for key in self._states}
        for guard, (shape, fields), amount, spread in self.reader.moves(pairs):  # type: ignore[misc]
            text = shape.parts[0] if shape.kind is str else ""
            if spread or shape.kind is frozenset or not unicodedata.is_normalized("NFC", text):
                raise DeclinedError("such a way to name states")
            for key, state in self._states.items():
                if shape.kin == state.shape.kin:
                    is_it = ir.all_of(make("eq", *pair) for pair in zip(fields, state.fields, strict=True))
                    case = Case(make("and", guard, is_it), 1, amount if role == "payoff" else 1)
                    self.lookups[role][key].insert(0, case)


def _arity(function: Any) -> int:
    if type(function) is not Closure:
        return len(required_parameters(function))
    return len((args := function.node.args).posonlyargs + args.args) - len(args.defaults)
