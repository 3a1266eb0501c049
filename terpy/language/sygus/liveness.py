"""Leaving out the declarations that nothing uses."""

from collections.abc import Iterable, Sequence

from terpy.language import syntax as s


def needed(declarations: Sequence[s.Statement], users: Iterable[s.Statement]) -> list[s.Statement]:
    """Those that the users mention, directly or through later ones. A grammar always stays."""
    live, kept = set().union(*map(_mentioned, users)), []
    for declaration in reversed(declarations):
        if isinstance(declaration, s.Grammar) or _declared(declaration) in live:
            kept.append(declaration)
            live |= _mentioned(declaration)
    return kept[::-1]


def _declared(node: s.Statement) -> s.Name:
    match node:
        case s.Def(name) | s.Let(name) | s.Alias(name) | s.Variables(names=(name,)):
            return name
    raise AssertionError(node)


def _mentioned(node: s.Statement) -> set[s.Name]:
    names = set(s.names_in(node))
    match node:
        case s.Def(_, parameters, body):
            return names.difference(parameters, (x.name for x in body if isinstance(x, s.Let)))
        case s.Grammar(_, typed, nonterminals=lines):
            return names.difference((x.name for x in typed), (line.name for line in lines))
    return names
