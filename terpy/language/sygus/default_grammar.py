"""The grammar of a `synth-fun` that has none: the common operators, at each sort that it has."""

from collections.abc import Collection, Iterator, Mapping, Sequence

from terpy.language.diagnostics import Source, Span
from terpy.language.sygus.expressions import Group, read
from terpy.language.sygus.sorts import BOOL, Sort

BINARY = "bvand bvor bvxor bvadd bvsub bvmul bvshl bvlshr bvashr bvudiv bvurem"


def default_grammar(
    parameters: Sequence[Sort], result: Sort, taken: Collection[str], span: Span
) -> Group:
    """Its rules. No nonterminal has a symbol that is `taken`."""
    symbols = {}
    for sort in (result, *parameters, BOOL):
        symbols[sort] = "Condition" if sort == BOOL else f"Word{sort.width}"
        while symbols[sort] in taken:
            symbols[sort] += "_"
    rules, widest = [], max(symbols, key=lambda sort: sort.width)
    for sort, symbol in symbols.items():
        productions = _conditions(symbols) if sort == BOOL else _words(sort, widest, symbols)
        rules.append(f"({symbol} {sort} ((Variable {sort}) {' '.join(productions)}))")
    return read(Source("<default grammar>", "".join(rules)), span)


def _conditions(symbols: Mapping[Sort, str]) -> Iterator[str]:
    yield f"false true (not {symbols[BOOL]})"
    for sort, own in symbols.items():
        operators = ("and", "or", "xor") if sort == BOOL else ("=", "bvult", "bvslt")
        yield from (f"({operator} {own} {own})" for operator in operators)


def _words(sort: Sort, widest: Sort, symbols: Mapping[Sort, str]) -> Iterator[str]:
    own = symbols[sort]
    yield f"{sort.literal(0)} {sort.literal(1)} (Constant {sort}) (bvnot {own}) (bvneg {own})"
    yield from (f"({operator} {own} {own})" for operator in BINARY.split())
    yield f"(ite {symbols[BOOL]} {own} {own})"
    if sort.width < widest.width:
        yield f"((_ extract {sort.width - 1} 0) {symbols[widest]})"
        return
    for other, symbol in symbols.items():
        if other not in (sort, BOOL):
            yield f"((_ zero_extend {sort.width - other.width}) {symbol})"
