"""An interpreter for a fixed list of Python's constructs, which changes nothing outside the function."""

import ast
import operator
from collections import Counter
from collections.abc import Callable, Sequence
from fractions import Fraction
from functools import partial
from typing import Any

from gmpy2 import mpq

from exactprob.numbers.parsing import is_sympy
from exactprob.rules import ir
from exactprob.rules import values as v
from exactprob.rules.containers import SETS
from exactprob.rules.functions import Closure, Definition, Functions, Scope, stored_names
from exactprob.rules.ir import DeclinedError, Term, make
from exactprob.rules.values import MISSING, Either, OwnDict, OwnList, RaisedError, Value, integer, kind_of

_PAIRS = """Add add Sub sub Mult mul Div truediv FloorDiv floordiv Mod mod Pow pow BitAnd and_ BitOr or_
    BitXor xor LShift lshift RShift rshift USub neg UAdd pos Invert invert""".split()  # noqa: SIM905
OPERATORS = {getattr(ast, a): getattr(operator, b) for a, b in zip(_PAIRS[::2], _PAIRS[1::2], strict=True)}


def _written(old: Value, truths: Sequence[Term], new: Value) -> Value:
    """A tree of the branches taken, so that each branch reads back just what it wrote."""
    if not truths:
        return new
    truth: Any = truths[0]
    is_second = truth.op == "not"
    truth = truth.args[0] if is_second else truth
    sides = [old.first, old.second] if type(old) is Either and old.truth is truth else [old, old]
    sides[is_second] = _written(sides[is_second], truths[1:], new)
    return Either(truth, *sides)


class Interpreter(Functions):
    """There is a method for each construct, named after its class in `ast`."""

    formula: Callable[..., Value]

    # Statements. One that leaves no state to go on with raises RaisedError.

    def _block(self, statements: list[ast.stmt], scope: Scope) -> None:
        for each in statements:
            self.visit(each, scope)
            self._value(each, scope)

    def _expr_(self, node: ast.Expr, scope: Scope) -> None:
        if isinstance(inner := node.value, ast.Yield):
            scope.give(self._value(inner.value, scope))
        elif isinstance(inner, ast.YieldFrom):
            self.each(self._value(inner.value, scope), scope.give)
        else:
            self._value(inner, scope)

    def _if_(self, node: ast.If | ast.IfExp, scope: Scope) -> Value:
        run: Any = self._block if isinstance(node, ast.If) else self._value
        sides = (partial(run, each, scope) for each in (node.body, node.orelse))
        return self.branch(self._holds(node.test, scope), *sides)

    _ifexp_ = _if_

    def _for_(self, node: ast.For | ast.While, scope: Scope) -> None:
        def one_round(end: v.Mark, item: Value, rest: v.Mark) -> None:
            if isinstance(node, ast.For):
                self._bind(node.target, item, scope)
            outer, scope.exits = scope.exits, scope.exits | {ast.Break: end, ast.Continue: rest}
            self.attempt(self._block, node.body, scope)
            scope.exits = outer

        def rounds(end: v.Mark) -> None:
            def body(item: Value) -> None:
                self.block(partial(one_round, end, item))

            if isinstance(node, ast.For):
                items = self._value(node.iter, scope)
                self.visit(node, scope)
                self.each(items, body)
            else:
                self.repeat(lambda _: self._holds(node.test, scope), body)
            self._block(node.orelse, scope)

        self.block(rounds)

    _while_ = _for_

    def _return_(self, node: ast.stmt, scope: Scope) -> None:
        self.leave(scope.exits[type(node)], self._value(getattr(node, "value", None), scope))

    _break_ = _continue_ = _return_

    def _pass_(self, node: ast.Pass, scope: Scope) -> None:
        pass

    def _raise_(self, node: ast.stmt, scope: Scope) -> None:
        raise RaisedError

    def _assert_(self, node: ast.Assert, scope: Scope) -> None:
        if __debug__:
            self.require(self._holds(node.test, scope))

    def _assign_(self, node: ast.Assign | ast.AnnAssign | ast.NamedExpr, scope: Scope) -> Value:
        value = self._value(node.value, scope)
        for target in node.targets if isinstance(node, ast.Assign) else [node.target] * bool(node.value):
            self._bind(target, value, scope)
        return value

    _annassign_ = _namedexpr_ = _assign_

    def _augassign_(self, node: Any, scope: Scope) -> None:
        target, function = node.target, OPERATORS[type(node.op)]
        change = partial(self.each_way, self._changed, function)
        operand = partial(self._value, node.value, scope)
        if isinstance(target, ast.Subscript):
            own, key = self._value(target.value, scope), self._value(target.slice, scope)
            factory = int if kind_of(own) is Counter else getattr(own, "factory", None)
            if type(own) is OwnDict and function is operator.add and factory in (int, Fraction, mpq):
                zero = self.call(factory)
                if own.kind is not Counter:  # reading the entry makes it, and the operand may see that
                    self.add_to(own, key, zero)
                with self.unchanging(self.serial + 1):  # Python has read the entry by now
                    amount = self._operated(function, zero, operand())
                self.add_to(own, key, amount)
            else:
                self.store(own, key, change(self.item(own, key), operand()))
            return
        name = getattr(target, "id", "")
        loops = [each for each in self.loops[scope.born.depth :] if each.uses.get((scope, name)) != "set"]
        if loops and function in (operator.add, operator.sub) and kind_of(scope.values.get(name)) is not list:
            amount = self.binary(function, 0, self.each_way(self._exact, loops, operand()))
            self._accumulate(name, scope, loops, amount)
        elif (new := change(old := self._value(target, scope), operand())) is not old or not name:
            self._bind(target, new, scope)

    def _changed(self, function: Any, old: Value, other: Value) -> Value:
        if kind_of(old) is list and function is operator.add:
            self.extend(old, other)
        elif kind_of(old) is set and kind_of(other) in SETS:
            self.change_set(function, old, other)
        else:
            v.supported(kind_of(old).__hash__)  # so it cannot change in place
            return self._operated(function, old, other)
        return old

    def _exact(self, loops: list[v.Frame], number: Value) -> Value:
        """Floats round and NumPy's integers overflow, so they are added one by one."""
        self.unroll(() if kind_of(number) in (int, bool, Fraction, mpq, v.Formula) else loops)
        return number

    def _accumulate(self, name: str, scope: Scope, loops: list[v.Frame], amount: Value) -> None:
        """Adds the sum over the loops, as if before they began."""
        self.use((scope, name), scope.born.depth, "add")
        part = v.Part(ir.all_of(self.since(loops[0].guard)), tuple(loops), amount)
        saved = self.guard, self.loops
        self.guard, self.loops = loops[0].guard, self.loops[: -len(loops)]
        try:
            start = self.each_way(self._exact, loops, self._settled(scope.values.get(name, MISSING)))
            self._set(name, self.added(start, part), scope)
        except RaisedError:
            self.unroll(loops)
        self.guard, self.loops = saved

    def _functiondef_(self, node: ast.FunctionDef, scope: Scope) -> None:
        self._set(node.name, self._lambda_(node, scope), scope)

    def _set(self, name: str, value: Value, scope: Scope) -> None:
        old, born = scope.values.get(name, MISSING), scope.born
        if loop := self.loops[-1] if len(self.loops) > born.depth else None:
            old = old if (scope, name) in loop.uses else loop  # what an earlier round left is not known
            self.use((scope, name), born.depth, "set")
        scope.values[name] = _written(old, self.since((loop or born).guard), value)

    def _bind(self, target: ast.expr, value: Value, scope: Scope) -> None:
        if isinstance(target, ast.Name):
            self._set(target.id, value, scope)
        elif isinstance(target, ast.Subscript):
            self.store(self._value(target.value, scope), self._value(target.slice, scope), value)
        elif not isinstance(target, (ast.Tuple, ast.List)):
            raise DeclinedError("a change to something outside the function")
        elif type(value) is Either:
            self.each_way(lambda each: self._bind(target, each, scope), value)
        else:
            self.require(int((items := self._unpacked(target.elts, self.listed(value))) is not None))
            for each, item in zip(target.elts, items or (), strict=True):
                self._bind(each.value if isinstance(each, ast.Starred) else each, item, scope)

    def _unpacked(self, targets: Sequence[ast.AST], items: list[Value]) -> list[Value] | None:
        for place, each in enumerate(targets):
            if isinstance(each, (ast.Starred, ast.MatchStar)) and len(items) >= len(targets) - 1:
                rest = slice(place, len(items) - len(targets) + place + 1)
                items[rest] = [self.new_list(items[rest])]
        return items if len(items) == len(targets) else None

    def _match_(self, node: ast.Match, scope: Scope) -> None:
        def attempt(cases: list[ast.match_case], subject: Value) -> None:
            if cases:
                case, found = cases[0], Scope(frozenset(), scope, scope.function, self.mark())

                def is_taken() -> Value:
                    for name, value in found.values.items():
                        self._set(name, self._settled(value), scope)
                    return integer(self._holds(case.guard, scope) if case.guard else 1)

                truth = v.term_of(self.branch(self._fits(case.pattern, found, subject), is_taken, lambda: 0))
                self.branch(truth, lambda: self._block(case.body, scope), lambda: attempt(cases[1:], subject))

        self.each_way(partial(attempt, node.cases), self._value(node.subject, scope))

    def _fits(self, pattern: ast.pattern, found: Scope, value: Value) -> Term:
        """Names are bound in `found`."""
        if type(value) is Either:
            return self.tested(self._fits, pattern, found, value)
        match pattern:
            case ast.MatchValue(value=wanted):
                return self.equal(value, self._value(wanted, found))
            case ast.MatchSingleton(value=constant):
                return self._is(value, constant)
            case ast.MatchAs(name=name) | ast.MatchStar(name=name):
                if name:
                    self._set(name, value, found)
                pairs = [(inner, value)] if (inner := getattr(pattern, "pattern", None)) else []
            case ast.MatchOr(patterns=patterns):
                return self._in_turn([partial(self._fits, each, found, value) for each in patterns], False)
            case ast.MatchSequence(patterns=patterns):
                is_sequence = self.is_instance(value, (tuple, list, range))
                items = self._unpacked(patterns, self.listed(value)) if is_sequence else None
                if items is None:
                    return 0
                pairs = list(zip(patterns, items, strict=True))
            case ast.MatchClass(cls=named, patterns=patterns):
                wanted_kind = self._value(named, found)
                names = getattr(wanted_kind, "__match_args__", ())[: len(patterns)]
                v.supported(type(wanted_kind) is not tuple and set(names).isdisjoint(pattern.kwd_attrs))
                if not self.is_instance(value, wanted_kind):
                    return 0
                is_whole = len(patterns) == 1 and wanted_kind in (int, bool, str, tuple, frozenset)
                items = [value] if is_whole else [self.attribute(value, each) for each in names]
                items += (self.attribute(value, each) for each in pattern.kwd_attrs)
                pairs = list(zip(patterns + pattern.kwd_patterns, items, strict=True))
            case _:
                raise DeclinedError(f"matching a {kind_of(value).__name__} to a mapping")
        return ir.all_of(self._fits(each, found, item) for each, item in pairs)

    # Expressions

    def _value(self, node: Any, scope: Scope) -> Value:
        try:
            return None if node is None else self.constructs[type(node)](node, scope)
        except Exception as error:
            raise self.declined(error, node, scope.function)  # noqa: B904

    def _holds(self, node: ast.expr, scope: Scope) -> Term:
        if type(node) is not ast.BoolOp:
            return self.truth(self._value(node, scope))
        is_and = isinstance(node.op, ast.And)
        return self._in_turn([partial(self._holds, each, scope) for each in node.values], is_and)

    def _in_turn(self, tests: Sequence[Any], is_and: bool) -> Term:
        """Each test runs only where those before it have not settled the matter."""
        truth: Term = tests[0]()
        for test in tests[1:]:
            found: list[Term] = []
            self.branch(truth if is_and else make("not", truth), lambda: found.append(test()))  # noqa: B023
            truth = make("and" if is_and else "or", truth, found[0]) if found else int(not is_and)
        return truth

    def _constant_(self, node: ast.Constant, scope: Scope) -> Value:
        return node.value

    def _name_(self, node: ast.Name, scope: Scope) -> Value:
        name, function = node.id, scope.function
        while name not in scope.local:
            if scope.parent is None:
                if name in function.__code__.co_freevars:
                    return function.__closure__[function.__code__.co_freevars.index(name)].cell_contents
                names = function.__globals__ if name in function.__globals__ else function.__builtins__
                return self.present(names.get(name, MISSING))
            scope = scope.parent
        if self.loops:
            self.use((scope, name), scope.born.depth, "read")
        return self._settled(scope.values.get(name, MISSING))

    def _settled(self, value: Value) -> Value:
        while type(value) is Either and type(truth := self.known(value.truth)) is int:
            value = value.first if truth else value.second
        if type(value) is Either:
            return self.each_way(self._settled, value.merged)
        if type(value) is v.Frame:
            self.unroll([value])
        return self.present(value) if value is MISSING else value

    def _lambda_(self, node: Definition, scope: Scope) -> Closure:
        defaults = self._tuple_(node, scope, node.args.defaults)
        named = zip(node.args.kwonlyargs, node.args.kw_defaults, strict=True)
        return Closure(node, scope, defaults, {a.arg: self._value(each, scope) for a, each in named if each})

    def _boolop_(self, node: ast.BoolOp, scope: Scope, place: int = 0) -> Value:
        value = self._value(node.values[place], scope)
        if place + 1 == len(node.values):
            return value
        goes_on = make("eq", self.truth(value), int(isinstance(node.op, ast.And)))
        return self.branch(goes_on, lambda: self._boolop_(node, scope, place + 1), lambda: value)

    def _binop_(self, node: ast.BinOp, scope: Scope) -> Value:
        return self._operated(OPERATORS[type(node.op)], *self._tuple_(node, scope, [node.left, node.right]))

    def _operated(self, function: Any, left: Value, right: Value) -> Value:
        if isinstance(left, v.Foreign) or isinstance(right, v.Foreign):
            return self.call(function, left, right)
        if function is operator.getitem:
            return self.item(left, right)
        if function is operator.or_ and kind_of(left) is kind_of(right) is dict:
            self.update(own := self.new_dict(left), right)
            return own
        return self.binary(function, *(self.formula(x) if is_sympy(x) else x for x in (left, right)))

    def _unaryop_(self, node: ast.UnaryOp, scope: Scope) -> Value:
        if isinstance(node.op, ast.Not):
            return integer(make("not", self._holds(node.operand, scope)), bool)
        return self.each_way(self.unary, OPERATORS[type(node.op)], self._value(node.operand, scope))

    def _compare_(self, node: ast.Compare, scope: Scope) -> Value:
        values = [self._value(node.left, scope)]

        def test(relation: Any, right: ast.expr) -> Term:
            values.append(self._value(right, scope))
            return self.tested(self._related, type(relation), *values[-2:])

        tests = [partial(test, *each) for each in zip(node.ops, node.comparators, strict=True)]
        truth = self._in_turn(tests, True)
        return v.NumpyTruth(truth) if _has_numpy(tuple(values)) else integer(truth, bool)

    def _related(self, relation: type, left: Value, right: Value) -> Term:
        if relation in (ast.Lt, ast.LtE):
            return self.less(left, right, relation is ast.LtE)
        if relation in (ast.Gt, ast.GtE):
            return self.less(right, left, relation is ast.GtE)
        if relation in (ast.Eq, ast.NotEq):
            truth = self.equal(left, right)
        else:
            truth = self.contains(right, left) if relation in (ast.In, ast.NotIn) else self._is(left, right)
        return make("not", truth) if relation in (ast.NotEq, ast.NotIn, ast.IsNot) else truth

    def _is(self, left: Value, right: Value) -> Term:
        """Whether equal numbers, texts or tuples are one object is Python's own affair."""
        if any(x is None or issubclass(type(x), type) or ir.is_enum(type(x)) for x in (left, right)):
            return int(left is right)
        v.supported(bool in (kinds := (kind_of(left), kind_of(right))) and v.NumpyTruth not in kinds)
        return self.equal(left, right) if kinds[0] is kinds[1] else 0

    def _list_(self, node: Any, scope: Scope, nodes: list[ast.expr] | None = None) -> OwnList:
        own = self.new_list()
        for each in node.elts if nodes is None else nodes:
            if isinstance(each, ast.Starred):
                self.extend(own, self._value(each.value, scope))
            else:
                own.append(self._value(each, scope))
        return own

    def _tuple_(self, node: Any, scope: Scope, nodes: list[ast.expr] | None = None) -> tuple[Value, ...]:
        if ast.Starred in map(type, nodes := node.elts if nodes is None else nodes):
            return tuple(self.listed(self._list_(node, scope, nodes)))
        return tuple([self._value(each, scope) for each in nodes])

    def _set_(self, node: ast.Set, scope: Scope) -> Value:
        """Python may make a set of constants ahead of time, in another order."""
        own = self.new_set(set, items := self._list_(node, scope))
        is_computed = any(isinstance(each, (ast.Name, ast.Call)) for each in ast.walk(node))
        own.is_ordered = is_computed or len({hash(each) % 8 for each in items}) == len(items) <= 4
        own.is_ordered &= ast.Starred not in map(type, node.elts)
        return own

    def _dict_(self, node: ast.Dict, scope: Scope) -> OwnDict:
        own = self.new_dict()
        for key, value in zip(node.keys, node.values, strict=True):
            if key:
                self.store(own, self._value(key, scope), self._value(value, scope))
            else:
                self.update(own, self.each_way(self.method, self._value(value, scope), "items"))
        return own

    def _generatorexp_(self, node: Any, scope: Scope) -> v.Stream:
        inner = Scope(stored_names(node), scope, scope.function, None)
        first = self.each_way(self.iterator, self._value(node.generators[0].iter, scope))

        def run(give: v.Consume, in_any_order: bool, depth: int = 0) -> Value:
            if depth == len(node.generators):
                is_pair = isinstance(node, ast.DictComp)
                made = self._tuple_(node, inner, [node.key, node.value] if is_pair else [node.elt])
                return give(made if is_pair else made[0])
            loop, inner.born = node.generators[depth], inner.born or self.mark()
            tests = [lambda: 1, *(partial(self._holds, each, inner) for each in loop.ifs)]

            def take(item: Value) -> None:
                self._bind(loop.target, item, inner)
                self.branch(self._in_turn(tests, True), partial(run, give, in_any_order, depth + 1))

            items = self._value(loop.iter, inner) if depth else first
            self.visit(loop.iter, scope)
            return self.each(items, take, in_any_order)

        return v.Stream(run, self.mark())

    def _listcomp_(self, node: ast.ListComp | ast.SetComp | ast.DictComp, scope: Scope) -> Value:
        kind = {ast.ListComp: list, ast.SetComp: set, ast.DictComp: dict}[type(node)]
        return self.call(kind, self._generatorexp_(node, scope))

    _setcomp_ = _dictcomp_ = _listcomp_

    def _subscript_(self, node: ast.Subscript, scope: Scope) -> Value:
        return self._operated(operator.getitem, *self._tuple_(node, scope, [node.value, node.slice]))

    def _slice_(self, node: ast.Slice, scope: Scope) -> slice:
        ends = [self._value(each, scope) for each in (node.lower, node.upper, node.step)]
        return slice(*[each if each is None else self.pin(v.whole(each)) for each in ends])

    def _call_(self, node: ast.Call, scope: Scope) -> Value:
        self.check_time()
        if (found := self.shortcut(node, scope)) is not MISSING:
            return found
        function, arguments = self._value(node.func, scope), self._tuple_(node, scope, node.args)
        keywords = {str(each.arg): self._value(each.value, scope) for each in node.keywords}
        self.visit(node, scope)
        return self.call(function, *arguments, **keywords)

    def _joinedstr_(self, node: ast.JoinedStr, scope: Scope) -> Value:
        return self.each_way(v.joined, *self._tuple_(node, scope, node.values))

    def _formattedvalue_(self, node: ast.FormattedValue, scope: Scope) -> Value:
        """A text, or an int that is still to be printed."""
        value, layout = self._value(node.value, scope), self._value(node.format_spec, scope) or ""
        v.supported(node.conversion < 0)
        is_plain = type(value) is v.Int and value.kind is int and layout == ""
        return value if is_plain else self.native(format, value, layout)

    def _attribute_(self, node: ast.Attribute, scope: Scope) -> Value:
        return self.each_way(self.attribute, self._value(node.value, scope), node.attr)


def _has_numpy(value: Value) -> bool:
    inner = (value.first, value.second) if type(value) is Either else value
    is_nested = isinstance(inner, tuple) or type(inner) is OwnList
    return any(map(_has_numpy, inner)) if is_nested else ir.is_numpy_integer(kind_of(value))
