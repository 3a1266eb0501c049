"""`define-fun` to a `def`, and `synth-fun` to a `grammar`."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from terpy.language import syntax as s
from terpy.language.diagnostics import mistake
from terpy.language.sygus.context import Context, Function, GrammarScope, Target, Term
from terpy.language.sygus.default_grammar import default_grammar
from terpy.language.sygus.expressions import Atom, Expression, Group, symbol, written
from terpy.language.sygus.finiteness import limit_of
from terpy.language.sygus.signatures import expect
from terpy.language.sygus.sorts import Sort, read_sort
from terpy.language.sygus.terms import check_distinct, one_of, term, variables

Declared = list[tuple[Atom, Sort]]


def define_fun(
    context: Context, word: Atom, listed: Expression, returns: Expression, body: Expression
) -> None:
    parameters, result = _declared(context, listed), read_sort(returns, context.sorts)
    outer, context.lets = context.lets, []
    with _inside(context, word, parameters):
        value = term(context, body)
    expect(value, result, f"the body of '{word}'")
    block = (*context.lets, s.Return(value.expression, span=body.span))
    context.lets = outer

    name, sorts = _name(context, word), tuple(sort for _, sort in parameters)
    names = tuple(_name(context, each) for each, _ in parameters)
    context.definitions.append(s.Def(name, names, block, span=word.span))
    function = Function(str(word), name.text, sorts, result, value.unknown, value.quantified)
    context.declare(word, function)


def synth_fun(
    context: Context, word: Atom, listed: Expression, returns: Expression, *grammar: Expression
) -> None:
    parameters, result = _declared(context, listed), read_sort(returns, context.sorts)
    name, span = _name(context, word), word.span
    sorts, taken = tuple(sort for _, sort in parameters), {each for each, _ in parameters}
    rules = _rules(context, grammar) if grammar else default_grammar(sorts, result, taken, span)
    nonterminals = _declared(context, rules, 3)
    if nonterminals[0][1] != result:
        raise mistake(rules[0].span, f"the start symbol must be {result}, as '{word}' is")

    with _inside(context, word, [*parameters, *nonterminals]) as terms:
        scope = context.grammar = GrammarScope(terms[: len(parameters)])
        lines = tuple(
            _nonterminal(context, *head, rule[2])
            for head, rule in zip(nonterminals, rules, strict=True)
            if isinstance(rule, Group)
        )
        context.grammar = None
    typed = tuple(
        s.Parameter(_name(context, each), context.type_of(sort, each.span), span=each.span)
        for each, sort in parameters
    )
    kind = context.type_of(result, returns.span)
    context.definitions.append(s.Grammar(name, typed, kind, limit_of(lines), lines, span=span))
    function = Function(str(word), name.text, sorts, result, unknown=True)
    context.declare(word, function)

    signature = f"{word} {written(listed)} {written(returns)}"
    symbols = {context.names.of(each): str(each) for each, _ in parameters}
    is_old = len(grammar) == 1 or "(BitVec" in signature
    context.targets[name.text] = Target(function, signature, symbols, scope.constants, is_old)


def _name(context: Context, word: Atom) -> s.Name:
    return s.Name(context.names.of(word), span=word.span)


def _declared(context: Context, node: Expression, length: int = 2) -> Declared:
    """The name and the sort that each item of a list starts with."""
    form = "(NAME SORT)" if length == 2 else "(NAME SORT (PRODUCTION ...))"
    if not isinstance(node, Group):
        raise mistake(node.span, f"expected a list of {form} here")
    found = []
    for item in node:
        if not isinstance(item, Group) or len(item) != length:
            raise mistake(item.span, f"expected {form} here")
        found.append((symbol(item[0]), read_sort(item[1], context.sorts)))
    return found


@contextmanager
def _inside(context: Context, word: Atom, declared: Declared) -> Iterator[list[Term]]:
    """The scope of a function's body or grammar. Gives a term for each name that it declares."""
    check_distinct([each for each, _ in declared])
    terms = [Term(_name(context, each), sort) for each, sort in declared]
    context.defining = word
    with context.local_scope() as bind:
        for (each, _), meaning in zip(declared, terms, strict=True):
            bind(each, meaning)
        yield terms
    context.defining = ""


def _rules(context: Context, grammar: Sequence[Expression]) -> Group:
    """The start symbol's comes first. Version 2 lists the nonterminals before their rules."""
    rules = grammar[-1]
    heads = _declared(context, rules, 3)
    if not heads or not isinstance(rules, Group):
        raise mistake(rules.span, "a grammar needs at least one nonterminal")
    if len(grammar) == 2:
        if _declared(context, grammar[0]) != heads:
            message = "these nonterminals must be those of the rules below, in the same order"
            raise mistake(grammar[0].span, message)
        return rules
    # In version 1, the start symbol is `Start`, wherever it stands.
    return Group(sorted(rules, key=lambda rule: rule[0] != "Start"), rules.span)


def _nonterminal(context: Context, word: Atom, sort: Sort, listed: Expression) -> s.Nonterminal:
    if not isinstance(listed, Group):
        raise mistake(listed.span, "expected a list of productions here")
    productions = [each for node in listed for each in _productions(context, word, sort, node)]
    value, span = one_of(productions, listed.span), word.span
    return s.Nonterminal(_name(context, word), context.type_of(sort, span), value, span=span)


def _productions(context: Context, word: Atom, sort: Sort, node: Expression) -> list[s.Expression]:
    match node:
        case ["Variable" | "InputVariable", kind] if read_sort(kind, context.sorts) == sort:
            return variables(context, sort, node.span)
    production = term(context, node)
    expect(production, sort, f"each production of '{word}'")
    if production.quantified:
        hint = "make it a parameter of the 'synth-fun'"
        raise mistake(node.span, "a production cannot depend on a 'declare-var'", hint)
    return [production.expression]
