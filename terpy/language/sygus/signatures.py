"""The sorts that SMT-LIB's operators take and give."""

import re
from collections.abc import Sequence

from terpy.language.diagnostics import Span, mistake, too_large
from terpy.language.sygus import meanings
from terpy.language.sygus.context import Term
from terpy.language.sygus.sorts import BIT, BOOL, FLAG, Sort, bit_vector

MOST_DISTINCT = 200
"""Every two operands are compared."""


def expect(term: Term, sort: Sort, what: str) -> None:
    if not sort.accepts(term.sort):
        raise mistake(term.expression.span, f"{what} must be {sort}, but this is {term.sort}")


def expect_count(symbol: str, count: int, wanted: int, span: Span, what: str = "operand") -> None:
    if count != wanted:
        raise mistake(span, f"'{symbol}' takes {wanted} {what}{'s' * (wanted != 1)}, not {count}")


def shared_sort(terms: Sequence[Term], what: str) -> Sort:
    sort = next((term.sort for term in terms if term.sort != FLAG), FLAG)
    for term in terms:
        expect(term, sort, what)
    return sort


def arity(template: str) -> int:
    return 2 if re.search(r"\bb\b", template) else 1


def operand_sorts(symbol: str, operands: Sequence[Term], span: Span) -> tuple[Sort, ...]:
    """Check an application of an operator."""
    count, what = len(operands), f"each operand of '{symbol}'"
    # Real files have `and` and `or` of one operand, and solvers take them.
    if symbol not in meanings.VARIADIC or count < (1 if symbol in ("and", "or") else 2):
        expect_count(symbol, count, arity(meanings.OPERATORS[symbol]), span)
    if symbol == "distinct" and count > MOST_DISTINCT:
        raise too_large(span, f"'distinct' may have at most {MOST_DISTINCT} operands")
    if symbol in meanings.LOGIC:
        for operand in operands:
            expect(operand, BOOL, what)
        return (BOOL,) * count
    for operand in operands:
        if operand.sort == BOOL and symbol not in meanings.EQUALITIES:
            raise mistake(operand.expression.span, f"{what} must be a bit-vector, but this is Bool")
    sorts = [operand.sort for operand in operands]
    if symbol != "concat":
        sorts = [shared_sort(operands, f"like the first, {what}")] * count
    return tuple(BIT if sort == FLAG else sort for sort in sorts)


def result_sort(symbol: str, indices: Sequence[int], sorts: Sequence[Sort], span: Span) -> Sort:
    wanted = 2 if symbol == "extract" else int(symbol in meanings.INDEXED)
    expect_count(symbol, len(indices), wanted, span, "numeral")
    width = sorts[0].width
    match symbol:
        case "bvcomp":
            return BIT
        case "bvredor" | "bvredand":
            return FLAG
        case "concat":
            return bit_vector(sum(sort.width for sort in sorts), span)
        case "zero_extend" | "sign_extend":
            return bit_vector(width + indices[0], span)
        case "repeat":
            return bit_vector(width * indices[0], span)
        case "extract":
            high, low = indices
            if not width > high >= low:
                raise mistake(span, f"(_ extract HIGH LOW) needs {width} > HIGH >= LOW here")
            return Sort(high - low + 1)
    return BOOL if symbol in meanings.EQUALITIES or symbol in meanings.PREDICATES else sorts[0]
