"""Splitting on a variable that two operands share.

Mean-field would take the two reads of `x` in `(x + y) - x` as independent. Lowering the expression
once for each value of `x` makes it exact.
"""

from collections.abc import Callable, Hashable, Sequence
from typing import TypeVar

from terpy.circuit.lowering.branching import split
from terpy.circuit.lowering.context import Context
from terpy.language import typed as t
from terpy.language.types import Discrete, Value

Form = TypeVar("Form", bound=t.Expression)

MOST_SPLITS = 256
"""An expression costs this many times more at worst. Past that, mean-field has to do."""


def split_on_repeats(
    context: Context,
    node: Form,
    operands: Sequence[t.Expression],
    rule: Callable[[Context, Form], Value],
) -> Value:
    """`rule(context, node)`, once for each value of what its operands share."""
    atoms = context.repeats.get(node) if context.encoding.splits_repeats else []
    if atoms is None:
        context.interrupt()
        atoms = context.repeats[node] = _repeated(operands)
    return _split_on(context, atoms, lambda: rule(context, node)) if atoms else rule(context, node)


def _split_on(context: Context, atoms: Sequence[t.Expression], lower: Callable[[], Value]) -> Value:
    for position, atom in enumerate(atoms):
        context.interrupt()
        # Only look: any fault in the atom is noted when the operands are lowered.
        outer, context.state = context.state, context.state.fork()
        cell = context.lower(atom)
        context.state, ways = outer, context.encoding.count(cell)
        if ways > 1 and ways * context.repeat_splits <= MOST_SPLITS:
            rest = atoms[position + 1 :]
            break
    else:
        return lower()
    context.repeat_splits *= ways
    result = split(context, cell, lambda _: _split_on(context, rest, lower))
    context.repeat_splits //= ways
    return result


def _repeated(operands: Sequence[t.Expression]) -> list[t.Expression]:
    """The variables and cells to split on, so that each is one value across these operands."""
    sides = [_atoms(operand) for operand in operands]
    every = {key: atom for side in sides for key, atom in side.items()}
    if len(every) == 1:
        # Both sides are functions of one cell, which the encoding combines exactly.
        return []
    return [atom for key, atom in every.items() if sum(key in side for side in sides) > 1]


def _atoms(node: t.Expression) -> dict[Hashable, t.Expression]:
    if isinstance(node, t.Apply):
        return {key: atom for operand in node.operands for key, atom in _atoms(operand).items()}
    key = _place(node) if isinstance(node, t.Read | t.Index) else None
    return {key: node} if key and isinstance(node.type, Discrete) else {}


def _place(node: t.Expression) -> Hashable:
    """Equal for two expressions that surely name the same value; None if that is not plain."""
    match node:
        case t.Constant(literal=value):
            return (value,)
        case t.Read(symbol=symbol):
            return symbol
        case t.Index(array=array, indices=indices):
            parts = tuple(map(_place, (array, *indices)))
            return None if None in parts else parts
    return None
