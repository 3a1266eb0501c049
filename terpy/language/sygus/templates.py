"""The bodies in `meanings` to syntax trees.

They are in the part of terpy that is also Python, whose parser needs no time to start.
"""

import ast
from collections.abc import Callable, Mapping

from terpy.language import syntax as s
from terpy.language.diagnostics import Span

SIGNS: dict[type[ast.AST], str] = {
    ast.Add: "+",
    ast.Sub: "-",
    ast.Mult: "*",
    ast.FloorDiv: "//",
    ast.Mod: "%",
    ast.BitAnd: "&",
    ast.BitOr: "|",
    ast.BitXor: "^",
    ast.LShift: "<<",
    ast.RShift: ">>",
    ast.Eq: "==",
    ast.NotEq: "!=",
    ast.Lt: "<",
    ast.LtE: "<=",
    ast.Gt: ">",
    ast.GtE: ">=",
    ast.USub: "-",
    ast.Not: "not",
}
Caller = Callable[[str, list[s.Expression]], s.Expression]


def instantiate(
    template: str, constants: Mapping[str, s.Expression], call: Caller, span: Span
) -> s.Block:
    """An assignment becomes a `let`, and the last expression is returned."""

    def expression(node: ast.expr) -> s.Expression:
        match node:
            case ast.Name(text):
                return constants.get(text) or s.Name(text, span=span)
            case ast.Constant(int(value)):
                return s.Number(value, span=span)
            case ast.UnaryOp(sign, operand):
                return s.Unary(SIGNS[type(sign)], expression(operand), span=span)
            case ast.BinOp(left, sign, right):
                return s.Binary(expression(left), SIGNS[type(sign)], expression(right), span=span)
            case ast.Compare(left, [sign], [right]):
                sides = expression(left), expression(right)
                return s.Comparison(sides, (SIGNS[type(sign)],), span=span)
            case ast.IfExp(test, then, otherwise):
                return s.Conditional(*map(expression, (then, test, otherwise)), span=span)
            case ast.Call(ast.Name(text), arguments):
                return call(text, [*map(expression, arguments)])
        raise AssertionError(node)

    def statement(node: ast.stmt) -> s.Statement:
        match node:
            case ast.Assign([ast.Name(text)], value):
                return s.Let(s.Name(text, span=span), expression(value), span=span)
            case ast.Expr(value):
                return s.Return(expression(value), span=span)
        raise AssertionError(node)

    return tuple(map(statement, ast.parse(template).body))
