"""A discount and a step limit, as the user gives them."""

from typing import NamedTuple

from gmpy2 import mpq

from exactprob.arithmetic.rationals import read_integer
from exactprob.questions.discounts import read_discount


class Horizon(NamedTuple):
    """With either, every policy is proper: a discount is a chance of stopping before each step."""

    discount: mpq | None = None
    within: int | None = None

    @staticmethod
    def read(discount: object, within: object, default_discount: object = None) -> "Horizon":
        steps = None if within is None else read_integer(within, "within", least=0)
        return Horizon(read_discount(discount, default_discount), steps)

    @property
    def is_limited(self) -> bool:
        return self.discount is not None or self.within is not None

    @property
    def leak(self) -> mpq:
        """The share of all later earnings that each step loses."""
        return mpq(0) if self.discount is None else 1 - self.discount
