"""Making terms of reals, each with the floating-point operations that the interpreter does.

Python raises an error for most results that are not finite. Only `+ - * /` give an infinity, so a
`finite` term goes around those.
"""

from contextlib import suppress
from dataclasses import replace
from functools import partial, reduce

from terpy.language.export import arrays, terms
from terpy.language.export.context import Context
from terpy.language.export.residual import Term
from terpy.language.operators import COMPARISONS, NotFiniteError, real_result
from terpy.language.types import BOOL, REAL, discrete_cell

ARITHMETIC = ("+", "-", "*", "/")


def apply(context: Context, operator: str, *operands: Term) -> Term:
    if all(operand.form in ("real", "constant") for operand in operands):
        values = [float(each.value) if each.form == "real" else each.value for each in operands]
        if operator in COMPARISONS:
            return terms.truth(COMPARISONS[operator](*values))
        with suppress(NotFiniteError):
            return terms.constant(real_result(operator, *values), REAL)
    if operator in COMPARISONS:
        return Term(operator, BOOL, operands)
    term = Term(operator, REAL, operands)
    return context.settled(_finite(_tidied(term)) if operator in ARITHMETIC else term)


def _finite(term: Term) -> Term:
    return Term("finite", REAL, (term,))


def _tidied(term: Term) -> Term:
    """`a - 0.5` for `a + -0.5`, and `a * n` for `a * float(n)`. The bits are the same."""
    left, right = term.parts
    if term.form in ("+", "-") and right.form == "real" and right.value.startswith("-"):
        positive = replace(right, value=right.value[1:])
        return Term("-" if term.form == "+" else "+", REAL, (left, positive))
    if right.form == "float":
        return replace(term, parts=(left, right.parts[0]))
    return replace(term, parts=(left.parts[0], right)) if left.form == "float" else term


def reduction(context: Context, function: str, array: Term) -> Term:
    """`sum`, `min` or `max`. Since Python 3.12, its own `sum` rounds differently."""
    cells = arrays.flat(array)
    longest = arrays.LONGEST_SUM if function == "sum" else 2
    if cells.form == "list" and 0 < len(cells.parts) <= longest:
        return reduce(partial(apply, context, "+" if function == "sum" else function), cells.parts)
    if function == "sum":
        return context.settled(_finite(terms.call("_sum", REAL, cells)))
    return terms.call(function, REAL, cells)


def from_integer(cell: Term) -> Term:
    return terms.constant(cell.value, REAL) if cell.is_constant else Term("float", REAL, (cell,))


def unchecked(term: Term) -> Term:
    """The term without those inner checks for finiteness that a check of its own value covers.

    An infinity or a NaN is still one after most operators, but not in `1 / a` or `exp(a)`.
    """
    if term.form == "finite":
        return unchecked(term.parts[0])
    if term.form in ("+", "-", "*", "negative", "abs", "sqrt", "log"):
        return replace(term, parts=tuple(map(unchecked, term.parts)))
    is_rising = term.form == "**" and discrete_cell(term.parts[1].type).low > 0
    if term.form == "/" or is_rising:
        return replace(term, parts=(unchecked(term.parts[0]), term.parts[1]))
    return term
