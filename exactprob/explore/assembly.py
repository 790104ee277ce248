"""Writing LLVM text with Python's operators, compiling it, and the memory that it shares with Python."""

import ctypes
import math
import struct
import time
from array import array
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from functools import cache
from typing import Any, TypeAlias

Operand: TypeAlias = "Value | int | float"

_ITEMS = {"b": "i8", "i": "i32", "q": "i64"}
_ADDRESS, _COUNT, _ROOM, _SLOTS, _MASK = range(5)
_ZEROS = memoryview(bytes(1 << 16))
WORD = 1 << 63
FAULT, FULL = -WORD, 1 - WORD  # a function returns these when it is left by the label "fault" or "full"
MIXER = 0x9E3779B97F4A7C15 - 2**64
_FUEL = 1 << 21  # rounds of the rules' loops, and states, after which machine code returns to Python
_SECONDS_PER_LINE = 3e-4  # that optimising takes


def _operator(name: str) -> Callable[["Value", Operand], "Value"]:
    def apply(self: "Value", other: Operand) -> "Value":
        return self.apply("f" + name if self.kind == "double" else name, other)

    return apply


def _comparison(name: str) -> Callable[["Value", Operand], "Value"]:
    def compare(self: "Value", other: Operand) -> "Value":
        test = f"fcmp o{name[-2:]}" if self.kind == "double" else f"icmp {name}"
        return self.code.pure("i1", f"{test} {self}, {self.like(other).name}")

    return compare


class Value:
    """A register or a constant. Integers wrap around, and compare as signed."""

    __slots__ = ("code", "kind", "name")

    def __init__(self, code: "Code", kind: str, name: str) -> None:
        self.code, self.kind, self.name = code, kind, name

    def __str__(self) -> str:
        return f"{self.kind} {self.name}"

    __add__, __sub__, __mul__, __truediv__ = map(_operator, ("add", "sub", "mul", "div"))
    __and__, __or__, __xor__, __lshift__, __rshift__ = map(_operator, ("and", "or", "xor", "shl", "ashr"))
    __lt__, __le__, __gt__, __ge__ = map(_comparison, ("slt", "sle", "sgt", "sge"))
    equals, differs, is_past = map(_comparison, ("eq", "ne", "uge"))  # the last is true of negative ones too

    def __invert__(self) -> "Value":
        return self ^ (True if self.kind == "i1" else -1)

    def like(self, other: Operand) -> "Value":
        return self.code.value(other, self.kind)

    def apply(self, instruction: str, other: Operand) -> "Value":
        other = self.like(other)
        if self.kind == "i1" and instruction in ("and", "or"):
            for first, second in ((self, other), (other, self)):
                if first.name in ("true", "false", second.name):
                    return second if (first.name == "true") == (instruction == "and") else first
        return self.code.pure(self.kind, f"{instruction} {self}, {other.name}")

    def intrinsic(self, name: str, *others: Operand, kind: str = "") -> "Value":
        operands = [self, *(self.code.value(x) if type(x) is bool else self.like(x) for x in others)]
        kind, suffix = kind or self.kind, self.kind.replace("double", "f64")
        head = f"{kind} @llvm.{name}.{suffix}"
        self.code.globals[f"declare {head}({', '.join(each.kind for each in operands)})"] = None
        return self.code.pure(kind, f"call {head}({', '.join(map(str, operands))})")

    def checked(self, name: str, other: Operand) -> tuple["Value", "Value"]:
        """The result of "add", "sub" or "mul", and whether it overflowed."""
        pair, pure = self.intrinsic(f"s{name}.with.overflow", other, kind="{i64, i1}"), self.code.pure
        return pure("i64", f"extractvalue {pair}, 0"), pure("i1", f"extractvalue {pair}, 1")

    def cast(self, instruction: str, kind: str) -> "Value":
        return self if kind == self.kind else self.code.pure(kind, f"{instruction} {self} to {kind}")

    def pick(self, then: Operand, otherwise: Operand) -> "Value":
        model = next((x for x in (then, otherwise) if isinstance(x, Value)), self.code.value(0))
        then, otherwise = model.like(then), model.like(otherwise)
        if then.name == otherwise.name:
            return then
        return self.code.pure(model.kind, f"select {self}, {then}, {otherwise}")

    @property
    def word(self) -> "Value":
        return self.cast("zext", "i64")

    @property
    def truth(self) -> "Value":
        return self if self.kind == "i1" else self.differs(0)


class Place:
    """A variable, or an item in memory. A short item is read and written as a word."""

    def __init__(self, pointer: Value, kind: str) -> None:
        self.pointer, self.kind, self._is_short = pointer, kind, kind in ("i8", "i32")

    def __getitem__(self, index: Operand) -> "Place":
        code = self.pointer.code
        text = f"getelementptr {self.kind}, {self.pointer}, {code.value(index)}"
        return Place(code.pure("ptr", text), self.kind)

    @property
    def value(self) -> Any:
        loaded = self.pointer.code.emit(self.kind, f"load {self.kind}, {self.pointer}")
        return loaded.cast("sext", "i64") if self._is_short else loaded

    @value.setter
    def value(self, new: Any) -> None:
        code = self.pointer.code
        new = code.value(new, self.kind).cast("trunc", self.kind)
        code.lines.append(f"store {new}, {self.pointer}")

    @property
    def address(self) -> Value:
        return self.pointer.cast("ptrtoint", "i64")

    def read(self, count: int) -> list[Value]:
        return [self[index].value for index in range(count)]

    def write(self, values: Sequence[Operand]) -> None:
        for index, each in enumerate(values):
            self[index].value = each


class Code:
    """One module. Its functions take words and return a word, and Python calls them by name.

    With more than `most_hot` lines, it is optimised only once it has run for as long as that takes.
    """

    def __init__(self, most_hot: float = 1500) -> None:
        self.globals: dict[str, None] = {}
        self.lines: list[str] = []
        self.known: dict[object, Any] = {}  # what was worked out on every way to here
        self.tables: dict[object, array[int]] = {}  # which it reads, and so keeps alive
        self.fuel = array("q", [0])
        self._variables: list[str] = []
        self._labels, self._most_hot, self._due = 0, most_hot, math.inf
        self._engines: list[Any] = []  # which own the machine code; the last is the one in use
        self._entries: dict[str, Callable[..., int]] = {}

    def value(self, operand: Operand, kind: str = "") -> Value:
        """A number becomes a constant."""
        if isinstance(operand, Value):
            return operand
        kind = kind or {bool: "i1", int: "i64", float: "double"}[type(operand)]
        if kind == "double":
            return Value(self, kind, "0x" + struct.pack(">d", operand).hex())
        return Value(self, kind, str(bool(operand)).lower() if kind == "i1" else str(int(operand)))

    def emit(self, kind: str, text: str) -> Value:
        name = f"%v{len(self.lines)}"
        self.lines.append(f"{name} = {text}")
        return Value(self, kind, name)

    def pure(self, kind: str, text: str) -> Value:
        found: Value = self.known.get(text) or self.known.setdefault(text, self.emit(kind, text))
        return found

    def call(self, function: str | int, *arguments: Operand) -> Value:
        name = f"@{function}" if isinstance(function, str) else f"inttoptr (i64 {function} to ptr)"
        return self.emit("i64", f"call i64 {name}({', '.join(str(self.value(each)) for each in arguments)})")

    def attempt(self, function: str | int, *arguments: Operand) -> Value:
        """A call whose FAULT or FULL is passed on."""
        self.give(result := self.call(function, *arguments), result <= FULL)
        return result

    def variable(self, first: Operand) -> Place:
        first, name = self.value(first), f"%p{len(self._variables)}"
        self._variables.append(f"{name} = alloca {first.kind}")
        place = Place(Value(self, "ptr", name), first.kind)
        place.value = first
        return place

    def memory(self, items: "array[int] | Operand", typecode: str = "q") -> Place:
        """The first item at an address, or of an array that is kept alive and never resized."""
        if isinstance(items, array):
            typecode, items = items.typecode, items.buffer_info()[0]
        return Place(self.value(items).cast("inttoptr", "ptr"), _ITEMS[typecode])

    def burn(self, amount: Operand) -> Value:
        """Uses up fuel, and gives what is left."""
        fuel = self.memory(self.fuel)
        fuel.value = left = self.value(fuel.value) - amount
        return left

    @contextmanager
    def function(self, name: str, count: int = 0) -> Iterator[list[Value]]:
        """It returns 0 if it runs to its end."""
        outer = self.lines, self.known, self._variables
        self.lines, self.known, self._variables = [], {}, []
        arguments = [Value(self, "i64", f"%a{index}") for index in range(count)]
        yield arguments
        head = f"define i64 @{name}({', '.join(map(str, arguments))}) nounwind {{"
        ends = f"ret i64 0\nfault:\nret i64 {FAULT}\nfull:\nret i64 {FULL}\n}}"
        self.globals["\n".join([head, *self._variables, *self.lines, ends])] = None
        self.lines, self.known, self._variables = outer

    def give(self, result: Operand, test: Operand = True) -> None:
        with self.when(test):
            self.lines += [f"ret {self.value(result)}", f"{self._label()}:"]

    def leave(self, label: str, test: Operand = True) -> None:
        if (test := self.value(test)).name != "false":
            onward = self._label()
            self.lines += [f"br {test.truth}, label %{label}, label %{onward}", f"{onward}:"]

    @contextmanager
    def block(self, repeats: bool = False) -> Iterator[str]:
        """Gives the label by which to leave it."""
        top, end, size = self._label(), self._label(), len(self.known)
        if repeats:
            self.lines += [f"br label %{top}", f"{top}:"]
        yield end
        self.lines += [f"br label %{top if repeats else end}", f"{end}:"]
        while len(self.known) > size:
            self.known.popitem()

    @contextmanager
    def when(self, test: Operand) -> Iterator[None]:
        with self.block() as end:
            self.leave(end, ~self.value(test).truth if test is not True else False)
            yield

    @contextmanager
    def loop(self, start: Operand, stop: Operand) -> Iterator[Value]:
        counter = self.variable(start)
        with self.block(repeats=True) as end:
            self.leave(end, (index := counter.value) >= stop)
            counter.value = index + 1
            yield index

    def address(self, name: str) -> int:
        if not self._engines:
            lines = sum(each.count("\n") for each in self.globals)
            self._compile(math.inf if lines <= self._most_hot else lines * _SECONDS_PER_LINE)
        return int(self._engines[-1].get_function_address(name))

    def run(self, name: str, *arguments: int) -> int:
        if self._due < 0:
            self._compile(math.inf)
        if name not in self._entries:
            signature = ctypes.CFUNCTYPE(*[ctypes.c_int64] * (len(arguments) + 1))
            self._entries[name] = signature(self.address(name))
        self.fuel[0], began = _FUEL, time.process_time()
        result = self._entries[name](*arguments)
        self._due -= time.process_time() - began
        return result

    def _compile(self, due: float) -> None:
        """Roughly, if it is to be compiled again after so many seconds."""
        import llvmlite.binding as llvm

        self._due, is_hot = due, due == math.inf
        llvm.initialize_native_target()
        llvm.initialize_native_asmprinter()
        target, features = llvm.Target.from_default_triple(), ""
        with suppress(RuntimeError):  # LLVM cannot tell on every system
            features = llvm.get_host_cpu_features().flatten()
        machine = target.create_target_machine(llvm.get_host_cpu_name(), features, int(is_hot), jit=True)
        module = llvm.parse_assembly("\n".join(self.globals))
        passes = llvm.create_new_module_pass_manager()
        passes.add_sroa_pass()
        if is_hot:
            passes.add_simplify_cfg_pass()
            passes.add_instruction_combine_pass()
            passes.add_simplify_cfg_pass()
        passes.run(module, llvm.create_pass_builder(machine, llvm.create_pipeline_tuning_options()))
        self._engines.append(llvm.create_mcjit_compiler(module, machine))
        self._engines[-1].finalize_object()
        self._entries.clear()

    def _label(self) -> str:
        self._labels += 1
        return f"b{self._labels}"


# Memory. Machine code never allocates: it returns when something is full, and Python makes room.


class Vector:
    """Rows of integers. Machine code finds them through `head`, since growing may move them."""

    def __init__(self, typecode: str, width: int = 1, items: "array[int] | None" = None) -> None:
        self.items, self.width = items or array(typecode), width
        self.head = array("q", [0, len(items) // width if items else 0, 0, 0, 0])
        self._followers: list[Vector] = []

    def __len__(self) -> int:
        return self.head[_COUNT]

    def __getitem__(self, number: int) -> "array[int]":
        return self.items[number * self.width : (number + 1) * self.width]

    def __iter__(self) -> Iterator["array[int]"]:
        return map(self.__getitem__, range(len(self)))

    @property
    def size(self) -> int:
        """In bytes, with its followers."""
        return len(self.items) * self.items.itemsize + sum(each.size for each in self._followers)

    def follower(self, typecode: str, width: int = 1) -> "Vector":
        """One with a row, of zeros at first, for each of these."""
        self._followers.append(follower := Vector(typecode, width))
        follower._reserve(self.head[_ROOM])
        return follower

    def make_room(self) -> None:
        if (count := len(self)) == self.head[_ROOM]:
            self._reserve(count + max(count // 8, min(count, (count << 23) // (self.size or 1))) + 256)

    def append(self, *row: int) -> int:
        self.make_room()
        count = len(self)
        self.items[count * self.width : (count + 1) * self.width] = array(self.items.typecode, row)
        self.head[_COUNT] += 1
        return count

    def cut(self, count: int) -> None:
        self.head[_COUNT] = count

    def finished(self, count: int | None = None) -> "array[int]":
        """No more rows will come."""
        del self.items[(len(self) if count is None else count) * self.width :]
        self._followers = []
        return self.items

    def _reserve(self, room: int) -> None:
        while (lack := (room * self.width - len(self.items)) * self.items.itemsize) > 0:
            self.items.frombytes(_ZEROS[:lack])
        self.head[_ADDRESS], self.head[_ROOM] = self.items.buffer_info()[0], room
        for each in self._followers:
            each._reserve(room)

    def count(self, code: Code) -> Place:
        return code.memory(self.head)[_COUNT]

    def row(self, code: Code, number: Operand) -> Place:
        return code.memory(code.memory(self.head).value, self.items.typecode)[code.value(number) * self.width]

    def read(self, code: Code, number: Operand) -> list[Value]:
        return self.row(code, number).read(self.width)

    def push(self, code: Code, row: Sequence[Operand]) -> Value:
        count: Value = self.count(code).value
        code.leave("full", count >= code.memory(self.head)[_ROOM].value)
        self.row(code, count).write(row)
        self.count(code).value = count + 1
        return count


class RowSet(Vector):
    """Distinct rows, numbered as they come. A slot holds a number plus 1, and above that part of a hash."""

    def __init__(self, typecode: str, width: int, items: "array[int] | None" = None, is_hot: bool = True):
        super().__init__(typecode, width, items)
        self._code, self._slots = _row_set_code(typecode, width, is_hot), array("i")
        self._head = self.head.buffer_info()[0]
        self._reserve(len(self))

    @property
    def size(self) -> int:
        return super().size + 4 * len(self._slots)

    def find(self, row: Sequence[int]) -> int:
        """Negative for one that is missing."""
        return self._code.run("number", self._head, False, *row)

    def add(self, row: Sequence[int]) -> int:
        self.make_room()
        return self._code.run("number", self._head, True, *row)

    def number(self, code: Code, row: Sequence[Operand], is_added: int = 1) -> Value:
        return code.attempt(self._code.address("number"), self._head, is_added, *row)

    def _reserve(self, room: int) -> None:
        super()._reserve(room)
        if 3 * room >= 2 * len(self._slots):
            del self._slots
            self._slots = array("i", [0]) * (1 << (2 * room).bit_length())
            self.head[_SLOTS], self.head[_MASK] = self._slots.buffer_info()[0], len(self._slots) - 1
            count, self.head[_COUNT] = len(self), 0
            while len(self) < count:  # in parts, for the sake of Ctrl-C
                self._code.run("refill", self._head, min(count, len(self) + (1 << 21)))


@cache
def _row_set_code(typecode: str, width: int, is_hot: bool) -> Code:
    code = Code(math.inf if is_hot else 0)
    with code.function("number", width + 2) as (address, is_added, *row):
        head, mixed = code.memory(address), code.value(0)
        rows, count, room, slots, mask = head.read(5)
        for each in [*row, code.value(0)]:
            mixed = ((mixed ^ mixed.apply("lshr", 29)) + each) * MIXER
        hashed, first = mixed.apply("lshr", 33), code.memory(rows, typecode)
        probe = code.variable(hashed)
        with code.block(repeats=True):
            slot = code.memory(slots, "i")[probe.value & mask]
            with code.when((held := slot.value).equals(0)):
                code.leave("full", is_added.equals(0) | (count >= room))
                first[count * width].write(row)
                slot.value, head[_COUNT].value = hashed & ~mask | count + 1, count + 1
                code.give(count)
            with code.block() as other:
                code.leave(other, (held ^ hashed) > mask)
                number = (held & mask) - 1
                for each, stored in zip(row, first[number * width].read(width), strict=True):
                    code.leave(other, each.differs(stored))
                code.give(number)
            probe.value += 1
    with code.function("refill", 2) as (address, stop):
        rows, count = code.memory(address).read(2)
        with code.loop(count, stop) as number:
            code.call("number", address, 1, *code.memory(rows, typecode)[number * width].read(width))
    return code


class Blocks:
    """A cell of zeros for each state. Neighbours along one field share a block, and so one hash."""

    def __init__(self, typecode: str, width: int, axis: int, cell: tuple[str, int]) -> None:
        """The axis 0, which is the tag's, means a block for each state."""
        self.keys = RowSet(typecode, width)
        self._axis, self._bits, self._width = axis, 4 * bool(axis), cell[1]
        self._cells = self.keys.follower(cell[0], self._width << self._bits)

    def is_wasteful(self, states: int) -> bool:
        return bool(self._axis) and self.keys.size > 1 << 26 and 4 * states < len(self.keys) << self._bits

    def index(self, code: Code, key: Sequence[Value], is_added: int = 1) -> Value:
        axis, bits = self._axis, self._bits
        block = self.keys.number(code, [*key[:axis], key[axis] >> bits, *key[axis + 1 :]], is_added)
        return block << bits | key[axis] & (1 << bits) - 1

    def cell(self, code: Code, index: Value) -> Place:
        return self._cells.row(code, 0)[index * self._width]

    def read(self, index: int) -> "array[int]":
        return self._cells.items[index * self._width : (index + 1) * self._width]
