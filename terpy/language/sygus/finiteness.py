"""A `limit` for a grammar that has only small expressions, so that the search can exhaust it."""

from collections.abc import Mapping, Sequence

from terpy.language import syntax as s

LARGEST_LIMIT = 8
"""Past this many productions, a proof that none of the expressions fits is seldom in reach."""
ROUNDS = 2 * LARGEST_LIMIT
"""Each follows one more mention, and a bare mention adds nothing to the size."""


def limit_of(nonterminals: Sequence[s.Nonterminal]) -> s.Number | None:
    """A size that no expression of the grammar passes, if there is a small one."""
    start, sizes = nonterminals[0], {line.name: 0 for line in nonterminals}
    for _ in range(ROUNDS):
        before, sizes = sizes, {line.name: _largest(line.value, sizes) for line in nonterminals}
        if sizes[start.name] > LARGEST_LIMIT:
            break
        if sizes == before:
            return s.Number(sizes[start.name], span=start.span)
    return None


def _largest(production: s.Expression, sizes: Mapping[s.Name, int]) -> int:
    match production:
        case s.Call(s.Name("choose"), alternatives):
            return max(_largest(each, sizes) for each in alternatives)
    is_bare = isinstance(production, s.Name | s.Number | s.Truth)
    return (not is_bare) + sum(sizes.get(name, 0) for name in s.names_in(production))
