"""A rough count of the gates that an expression takes in binary, to tell cheap from dear."""

from functools import cache

from terpy.language import typed as t
from terpy.language.types import Discrete, bit_count, cell_count, cell_type

ADDER = 3
"""Gates for each bit of a sum, and so for each pair of bits in a product or a quotient."""


def gate_count(root: t.Node) -> int:
    @cache
    def gates(node: t.Node) -> int:
        inner = sum(map(gates, node.children()))
        match node:
            case t.Apply():
                return inner + _own_gates(node)
            case t.Reduce(array=array):
                return inner + ADDER * _bits(array)
            case t.For(over=over) | t.Comprehension(over=over):
                return inner * cell_count(over.type)
            case t.While(limit=limit):
                return inner * limit
        return inner

    return gates(root)


def _bits(node: t.Expression) -> int:
    cell = cell_type(node.type)
    return cell_count(node.type) * bit_count(cell) if isinstance(cell, Discrete) else 0


def _own_gates(node: t.Apply) -> int:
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
