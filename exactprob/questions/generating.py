"""The generating function of the length: the sum of P(length = k) z^k."""

from dataclasses import dataclass
from typing import ClassVar, Self

from exactprob.arithmetic.formulas import Formula
from exactprob.arithmetic.inputs import described, read_exact
from exactprob.errors import InputError, LimitError, quoted
from exactprob.linear.derivation import SolvedSystem, Unknown
from exactprob.linear.ladder import CostEstimate, Finished, Form
from exactprob.linear.scalars import Scalar
from exactprob.linear.sizes import LongFormulaError
from exactprob.linear.system import System
from exactprob.linear.vectors import Amounts
from exactprob.questions.h_transform import HTransform
from exactprob.questions.process import Process
from exactprob.questions.question import Answer, Options, Question, read_targets


@dataclass(frozen=True, kw_only=True)
class Generating(Question):
    name = "generating"
    takes = ("target", "symbol")
    labels: ClassVar = {"generating": ("generating function",)}

    symbol: Formula

    @classmethod
    def read(cls, process: Process, options: Options) -> Self:
        symbol = read_exact("z" if options.symbol is None else options.symbol)
        names = list(symbol.degrees()) if isinstance(symbol, Formula) else []
        if len(names) != 1 or symbol != Formula.symbol(names[0]):
            raise InputError(f'the symbol must be a name, such as "z", not {described(symbol)}')
        if any(names[0] in formula.degrees() for formula in process.model.formulas):
            raise InputError(
                f"the chain's chances already hold the symbol {quoted(names[0])}; "
                "rename it with --set, or pass another symbol"
            )
        return cls(process, read_targets(process, options.target), symbol=symbol)

    @property
    def cost(self) -> CostEstimate:
        return self.process.cost(0, [self.symbol])

    def solve(self, transform: HTransform[Scalar]) -> list[Answer[Scalar]]:
        moves = self.process.stopped_at(self.stops)
        counted = System(
            *moves.rows, [moves.coefficients[0], *(each * self.symbol for each in moves.coefficients[1:])]
        )
        return self.keyed(
            transform.means(counted, Amounts.on(self.process.mask(self.stops)), Unknown.GENERATING)
        )

    def answers(self, form: Form, record: list[SolvedSystem] | None = None) -> list[Answer[Finished]]:
        if form != Form():
            raise InputError(
                "a generating function is a formula, and has no residue or decimal; the lengths do"
            )
        try:
            return super().answers(form, record)
        except LongFormulaError as error:
            raise LimitError(f"the generating function {error.size}; ask for the lengths instead") from None
