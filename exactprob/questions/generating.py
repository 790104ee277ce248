"""The generating function of the length: the sum of P(length = k) z^k."""

from dataclasses import dataclass
from typing import ClassVar, Self

from exactprob.arithmetic.formulas import Formula
from exactprob.arithmetic.inputs import described, read_exact
from exactprob.errors import InputError, LimitError, quoted
from exactprob.linear.derivation import SolvedSystem, Unknown
from exactprob.linear.ladder import Finished, Form
from exactprob.linear.scalars import Scalar
from exactprob.linear.sizes import LongFormulaError
from exactprob.linear.vectors import Amounts
from exactprob.questions.h_transform import HTransform
from exactprob.questions.options import TARGET, Option, Options
from exactprob.questions.process import Process, scaled
from exactprob.questions.question import Answer, Question, read_targets
from exactprob.questions.sampling import Estimates, Sampler

SYMBOL = Option("symbol", "generating")
GENERATING = Unknown("g", "the generating function of the number of steps left")


@dataclass(frozen=True, kw_only=True)
class Generating(Question):
    name = "generating"
    takes = (TARGET, SYMBOL)
    labels: ClassVar = {"generating": ("generating function",)}
    is_formula = True

    symbol: Formula

    @classmethod
    def read(cls, process: Process, options: Options) -> Self:
        symbol = read_exact("z" if options.get("symbol") is None else options.get("symbol"))
        names = list(symbol.degrees()) if isinstance(symbol, Formula) else []
        if len(names) != 1 or symbol != Formula.symbol(names[0]):
            raise InputError(f'the symbol must be a name, such as "z", not {described(symbol)}')
        if any(names[0] in formula.degrees() for formula in process.model.formulas):
            raise InputError(
                f"the chain's chances already hold the symbol {quoted(names[0])}; "
                "rename it with --set, or pass another symbol"
            )
        return cls(process, read_targets(process, options), symbol=symbol)

    @property
    def formulas(self) -> list[Formula]:
        return [self.symbol]

    def solve(self, transform: HTransform[Scalar]) -> list[Answer[Scalar]]:
        counted = scaled(self.process.stopped_at(self.stops), self.symbol)
        return self.keyed(transform.means(counted, Amounts.on(self.process.mask(self.stops)), GENERATING))

    def estimate(self, sampler: Sampler) -> Estimates:
        raise InputError("a generating function is a formula, and cannot be simulated; the lengths can")

    def _answers(self, form: Form, record: list[SolvedSystem] | None) -> list[Answer[Finished]]:
        if form != Form():
            raise InputError(
                "a generating function is a formula, and has no residue or decimal; the lengths do"
            )
        try:
            return super()._answers(form, record)
        except LongFormulaError as error:
            raise LimitError(f"the generating function {error.size}; ask for the lengths instead") from None
