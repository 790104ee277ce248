"""The verdict on one answer against a tolerance, as a document and as JSON."""

from typing import TYPE_CHECKING

from gmpy2 import mpq

from exactprob.arithmetic.decimals import scientific
from exactprob.arithmetic.values import Value
from exactprob.render.blocks import Document, Scientific, paragraph
from exactprob.render.json import JsonObject

if TYPE_CHECKING:
    from exactprob.audits.tolerance import Check


def check_document(check: "Check") -> Document:
    absolute, relative = (
        error if isinstance(error, float) else Scientific(scientific(error))
        for error in (check.absolute_error, check.relative_error)
    )
    verdict = "Accepted" if check.accepted else "Not accepted"
    return [
        paragraph(f"{verdict}: the absolute error is ", absolute, ", and the relative error ", relative, ".")
    ]


def check_json(check: "Check", *, is_exact: bool) -> JsonObject:
    """Unless `is_exact`, the errors come from bounds, and only their four leading digits are proved."""

    def value(error: mpq | float) -> Value:
        if isinstance(error, float):
            return Value(error)
        return Value(error if is_exact else None, scientific(error))

    errors = {"absolute_error": value(check.absolute_error), "relative_error": value(check.relative_error)}
    return {"check": {"accepted": check.accepted, **errors}}
