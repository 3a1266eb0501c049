"""A rough count of the gates that an expression takes in binary, to tell cheap from dear."""

from functools import cache

from terpy.language import typed as t
from terpy.language.types import (
    Array,
    Discrete,
    List,
    bit_count,
    cell_count,
    cell_type,
    is_real,
)

ADDER = 3
"""Gates for each bit of a sum, and so for each pair of bits in a product or a quotient."""
FEW_GATES = 200
"""A production with at most so many costs less than choosing its operands, so it is always kept."""


def gate_count(root: t.Node) -> int:
    @cache
    def gates(node: t.Node) -> int:
        inner = sum(map(gates, node.children()))
        match node:
            case t.Apply():
                return inner + _own_gates(node)
            case t.Reduce(function=name, array=array) if name != "len":
                return inner + ADDER * _bits(array)
            case t.Comprehension(over=over, condition=t.Expression()):
                return inner * cell_count(over.type) + _shuffle(node)
            case t.For(over=over) | t.Comprehension(over=over):
                return inner * cell_count(over.type)
            case t.While(limit=limit):
                return inner * limit
            case t.Sorted():
                return inner + ADDER * _shuffle(node)
            case t.Slice() | t.Concatenate() | t.Flatten() if isinstance(node.type, List):
                return inner + _shuffle(node)
        return inner

    # Reals are never held in binary, so their operators cost much the same.
    on_reals = any(isinstance(node, t.Expression) and is_real(node.type) for node in t.walk(root))
    return min(gates(root), FEW_GATES) if on_reals else gates(root)


def _bits(node: t.Expression) -> int:
    cell = cell_type(node.type)
    width = bit_count(cell) if isinstance(cell, Discrete) else int(is_real(cell))
    return cell_count(node.type) * width


def _shuffle(node: t.Expression) -> int:
    """The gates that move each item to a place that data decides."""
    return _bits(node) * node.type.length // 2 if isinstance(node.type, Array) else 0


def _own_gates(node: t.Apply) -> int:
    if is_real(node.type):
        return ADDER
    left, right = node.operands[0], node.operands[-1]
    widest = max(_bits(left), _bits(right))
    is_constant = isinstance(right, t.Constant)
    match node.operator:
        case "<<" | ">>" if is_constant:
            return 0
        case "//" | "%" if isinstance(right, t.Constant) and right.literal.bit_count() == 1:
            return 0
        case "*" | "**":
            # Half of a product is usually cut off.
            return ADDER * max(widest, _bits(left) * _bits(right) // 2)
        case "//" | "%":
            return (ADDER + 1) * max(widest, _bits(left) * _bits(right))
        case "<<" | ">>":
            return widest * widest.bit_length()
        case "&" | "|" | "^":
            return widest
    return ADDER * widest
