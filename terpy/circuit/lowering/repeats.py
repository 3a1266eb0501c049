"""Finding a variable that both sides of an operator read, as in `(x + y) - x`."""

from collections.abc import Hashable, Sequence

from terpy.language import typed as t
from terpy.language.types import Discrete


def repeated(operands: Sequence[t.Expression]) -> list[t.Expression]:
    """The variables and cells to split on, so that each is one value across these operands."""
    sides = [_atoms(operand) for operand in operands]
    every = {key: atom for side in sides for key, atom in side.items()}
    if len(every) == 1:
        # Both sides are functions of one distribution, and are combined as such with no split.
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
