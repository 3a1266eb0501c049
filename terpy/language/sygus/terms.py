"""SyGuS terms to terpy expressions, with their sorts checked.

No term can fault, so each `let` is lifted out, to the statements before its term.
"""

import re
from collections.abc import Sequence
from dataclasses import replace

from terpy.errors import did_you_mean
from terpy.language import limits
from terpy.language import syntax as s
from terpy.language.diagnostics import Span, TaskError, mistake, too_large
from terpy.language.sygus import meanings
from terpy.language.sygus.context import Context, Function, Term, constant
from terpy.language.sygus.expressions import Atom, Expression, Group, symbol, written
from terpy.language.sygus.operators import operator
from terpy.language.sygus.signatures import expect, expect_count, operand_sorts, shared_sort
from terpy.language.sygus.sorts import BOOL, Sort, bit_vector, number, numeral, read_sort
from terpy.language.sygus.unsupported import check_supported, refusal

DEEPEST = 500
"""How deep a term may nest, apart from a chain of `let`s. A level takes up to four stack frames."""
DEEPEST_EXPRESSION = limits.NESTING // 2
"""A deeper operand is given a name, which leaves room for what the task puts around it."""


def term(context: Context, node: Expression, level: int = 0) -> Term:
    span = node.span
    _check_limits(context, span, level)
    match node:
        case Atom(kind="BINARY" | "HEXADECIMAL"):
            sort = bit_vector((len(node) - 2) * (1 if node.kind == "BINARY" else 4), span)
            return _literal(context, node, int("0" + node[1:], 0), sort)
        case "true" | "false":
            return _literal(context, node, int(node == "true"), BOOL)
        case ["_", Atom() as word, width] if re.fullmatch("bv[0-9]+", word):
            sort = bit_vector(numeral(width), span)
            return _literal(context, node, number(word[2:], span) % 2**sort.width, sort)
        case Atom() if isinstance(meaning := context.scope.get(node), Term):
            return replace(meaning, expression=replace(meaning.expression, span=span))
        case Atom() as word:
            return _application(context, word, [], [], span, level)
        case ["let", *_] if context.grammar:
            raise refusal(span, "let", "local variables in grammars")
        case ["let", *_]:
            return _let(context, node, level)
        case ["!", inner, *attributes]:
            for attribute in attributes:
                if isinstance(attribute, Atom) and attribute.kind == "KEYWORD":
                    check_supported(attribute)
            return term(context, inner, level + 1)
        case ["Constant", kind] if context.grammar:
            sort = read_sort(kind, context.sorts)
            return Term(_choose([context.type_of(sort, span)], span), sort)
        case ["Variable" | "InputVariable", kind] if context.grammar:
            sort = read_sort(kind, context.sorts)
            return Term(one_of(variables(context, sort, span), span), sort)
        case [["_", Atom() as word, *indices], *operands]:
            return _application(context, word, indices, operands, span, level)
        case [Atom() as word, *operands] if word != "_":
            return _application(context, word, [], operands, span, level)
        case ["_", Atom() as word, *_] | [[Atom() as word, *_], *_]:
            check_supported(word)
    raise mistake(span, "this is not a term", "write (OPERATOR OPERAND ...), a name or a constant")


def variables(context: Context, sort: Sort, span: Span) -> list[s.Expression]:
    """What `(Variable SORT)` stands for."""
    assert context.grammar
    return [replace(p.expression, span=span) for p in context.grammar.parameters if p.sort == sort]


def one_of(productions: Sequence[s.Expression], span: Span) -> s.Expression:
    if not productions:
        raise mistake(span, "there is nothing to choose from here", "add a production or remove it")
    return productions[0] if len(productions) == 1 else _choose(productions, span)


def named(context: Context, stem: str, value: Term) -> Term:
    """The term, as a name that a `let` gives it."""
    if isinstance(value.expression, s.Name | s.Number | s.Truth):
        return value
    span = value.expression.span
    name = s.Name(context.names.fresh(stem), span=span)
    context.lets.append(s.Let(name, value.expression, span=span))
    return Term(name, value.sort, value.unknown, value.quantified)


def check_distinct(symbols: Sequence[Atom]) -> None:
    seen = set()
    for each in symbols:
        if each in seen:
            raise mistake(each.span, f"'{each}' is declared twice here")
        seen.add(each)


def _check_limits(context: Context, span: Span, level: int) -> None:
    if level > (deepest := DEEPEST_EXPRESSION if context.grammar else DEEPEST):
        raise too_large(span, f"terms are nested more than {deepest:,} deep here")
    context.terms_read += 1
    if context.terms_read > limits.CHECKED_EXPRESSIONS:
        raise too_large(span, f"there are more than {limits.CHECKED_EXPRESSIONS:,} terms to read")


def _choose(arguments: Sequence[s.Expression], span: Span) -> s.Call:
    return s.Call(s.Name("choose", span=span), tuple(arguments), span=span)


def _literal(context: Context, node: Expression, value: int, sort: Sort) -> Term:
    if context.grammar:
        context.grammar.constants.setdefault((value, sort), written(node))
    return Term(constant(value, sort, node.span), sort)


def _let(context: Context, node: Expression, level: int) -> Term:
    with context.local_scope() as bind:
        while isinstance(node, Group) and node[:1] == ["let"]:
            if len(node) != 3 or not isinstance(node[1], Group):
                raise mistake(node.span, "write (let ((NAME TERM) ...) TERM)")
            # The bindings are parallel: none of them sees another.
            bindings = [_binding(context, binding, level) for binding in node[1]]
            check_distinct([name for name, _ in bindings])
            for name, value in bindings:
                bind(name, named(context, name, value))
            node = node[2]
        return term(context, node, level + 1)


def _binding(context: Context, node: Expression, level: int) -> tuple[Atom, Term]:
    if not isinstance(node, Group) or len(node) not in (2, 3):
        raise mistake(node.span, "write (NAME TERM), or in version 1 (NAME SORT TERM)")
    name, value = symbol(node[0]), term(context, node[-1], level + 1)
    if len(node) == 3:
        expect(value, read_sort(node[1], context.sorts), f"'{name}'")
    return name, value


def _application(
    context: Context,
    word: Atom,
    indices: Sequence[Expression],
    nodes: Sequence[Expression],
    span: Span,
    level: int,
) -> Term:
    function = None if indices else context.scope.get(word)
    is_built_in = word in meanings.OPERATORS or (word == "ite" and not indices)
    if not (isinstance(function, Function) or is_built_in):
        raise _undeclared(context, word)
    operands = [_shallow(context, term(context, node, level + 1)) for node in nodes]
    arguments = [operand.expression for operand in operands]
    if isinstance(function, Function):
        expect_count(word, len(operands), len(function.operands), span)
        for position, (operand, sort) in enumerate(zip(operands, function.operands, strict=True)):
            expect(operand, sort, f"operand {position + 1} of '{word}'")
        call = function.call(arguments, span)
        whole = Term(call, function.result, function.unknown, function.quantified)
    elif word == "ite":
        whole = _ite(operands, span)
    else:
        sorts = operand_sorts(word, operands, span)
        function = operator(context, word, sorts, span, [*map(numeral, indices)])
        whole = Term(function.call(arguments, span), function.result, operator=word)
    return replace(
        whole,
        unknown=any(part.unknown for part in (whole, *operands)),
        quantified=any(part.quantified for part in (whole, *operands)),
        depth=1 + max((operand.depth for operand in operands), default=0),
        operands=tuple(operands),
    )


def _shallow(context: Context, operand: Term) -> Term:
    is_deep = operand.depth > DEEPEST_EXPRESSION and not context.grammar
    return named(context, "part", operand) if is_deep else operand


def _ite(operands: Sequence[Term], span: Span) -> Term:
    expect_count("ite", len(operands), 3, span)
    condition, then, otherwise = operands
    expect(condition, BOOL, "the condition of 'ite'")
    sort = shared_sort([then, otherwise], "like the first, each branch of 'ite'")
    parts = then.expression, condition.expression, otherwise.expression
    return Term(s.Conditional(*parts, span=span), sort)


def _undeclared(context: Context, word: Atom) -> TaskError:
    if word in context.scope:
        return mistake(word.span, f"'{word}' cannot be applied like this")
    if word == context.defining:
        return refusal(word.span, word, "recursive functions", f" inside '{word}'")
    check_supported(word)
    hint = did_you_mean(word, [*context.scope, *meanings.OPERATORS, "ite", "true", "false"])
    return mistake(word.span, f"'{word}' is not declared", hint)
