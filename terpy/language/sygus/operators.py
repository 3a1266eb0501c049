"""A terpy function for each operator that a file uses, at each sort and number of operands."""

from collections.abc import Sequence
from itertools import combinations, pairwise

from terpy.language import syntax as s
from terpy.language.diagnostics import Span
from terpy.language.sygus import meanings
from terpy.language.sygus.context import Context, Function, Term, power_of_two
from terpy.language.sygus.signatures import arity, result_sort
from terpy.language.sygus.sorts import BOOL, Sort
from terpy.language.sygus.templates import instantiate

TEMPLATES = meanings.OPERATORS | meanings.HELPERS
SYMBOL_NAMES = {"=": "equal", "=>": "implies"}


def operator(
    context: Context, symbol: str, sorts: tuple[Sort, ...], span: Span, indices: Sequence[int] = ()
) -> Function:
    """Its function, which the first use defines."""
    spelling = f"(_ {symbol} {' '.join(map(str, indices))})" if indices else str(symbol)
    if (spelling, sorts) not in context.operators:
        result = result_sort(symbol, indices, sorts, span)
        if len(sorts) == arity(TEMPLATES[symbol]):
            parameters = [s.Name(letter, span=span) for letter in "ab"[: len(sorts)]]
            body = _body(context, symbol, sorts[0], result, indices, span)
        else:
            parameters = [s.Name(f"a{i + 1}", span=span) for i in range(len(sorts))]
            expanded = _expanded(context, symbol, [*map(Term, parameters, sorts)], span)
            body = (s.Return(expanded.expression, span=span),)
        name = context.names.fresh(_stem(context, symbol, sorts, indices))
        definition = s.Def(s.Name(name, span=span), tuple(parameters), body, span=span)
        context.definitions.append(definition)
        context.operators[spelling, sorts] = Function(spelling, name, sorts, result)
    return context.operators[spelling, sorts]


def combined(context: Context, symbol: str, terms: Sequence[Term], span: Span) -> Term:
    """A binary operator over any number of terms, as a balanced tree, which stays shallow."""
    if len(terms) == 1:
        return terms[0]
    halves = terms[: len(terms) // 2], terms[len(terms) // 2 :]
    left, right = (combined(context, symbol, half, span) for half in halves)
    function = operator(context, symbol, (left.sort, right.sort), span)
    return Term(function.call([left.expression, right.expression], span), function.result)


def _stem(context: Context, symbol: str, sorts: Sequence[Sort], indices: Sequence[int]) -> str:
    count = "" if len(sorts) == arity(TEMPLATES[symbol]) else len(sorts)
    parts: list[object] = [f"{SYMBOL_NAMES.get(symbol, symbol)}{count}", *indices]
    if sorts[0] == BOOL:
        parts += ["bool"] * (symbol in meanings.EQUALITIES)
    elif context.suffixed:
        parts += dict.fromkeys(sort.width for sort in sorts)
    return "_".join(map(str, parts))


def _body(
    context: Context, symbol: str, sort: Sort, result: Sort, indices: Sequence[int], span: Span
) -> s.Block:
    width = sort.width
    numbers = {"W": width, "S": width - 1, "K": 1 << (width - 1).bit_length(), "R": result.width}
    numbers["I"] = indices[-1] if indices else 0
    powers = {"M": width, "H": width - 1, "N": result.width}
    constants: dict[str, s.Expression] = {
        **{letter: s.Number(value, span=span) for letter, value in numbers.items()},
        **{letter: power_of_two(exponent, span) for letter, exponent in powers.items()},
    }

    def call(other: str, arguments: list[s.Expression]) -> s.Call:
        return operator(context, other, (sort,) * len(arguments), span).call(arguments, span)

    return instantiate(TEMPLATES[symbol], constants, call, span)


def _expanded(context: Context, symbol: str, terms: list[Term], span: Span) -> Term:
    """An n-ary form by the binary one. It has its own function so that a response can keep it."""
    if symbol in meanings.ASSOCIATIVE:
        return combined(context, symbol, terms, span)
    if symbol == "=>":
        premise = combined(context, "and", terms[:-1], span)
        return combined(context, symbol, [premise, terms[-1]], span)
    pairs = pairwise(terms) if symbol == "=" else combinations(terms, 2)
    return combined(context, "and", [combined(context, symbol, pair, span) for pair in pairs], span)
