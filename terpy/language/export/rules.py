"""What is left of each kind of node, and the checks of operators and stores."""

from dataclasses import replace
from functools import partial

from terpy.language import typed as t
from terpy.language.export import arrays, branches, calls, loops, terms, variables
from terpy.language.export.context import Context, fault
from terpy.language.export.residual import Term
from terpy.language.operators import FAULTS, REDUCTIONS
from terpy.language.types import BOOL, MOST_LISTED, Array, Int, Type, cell_count, cell_type, int_of


def expression(context: Context, node: t.Expression) -> Term:
    match node:
        case t.Constant():
            return context.constant(node)
        case t.Read(symbol=symbol):
            return variables.read(context, symbol)
        case t.Index(array=t.Read(symbol=symbol)):
            return variables.read(context, symbol, node.indices)
        case t.Index():
            return variables.index(context, context.expression(node.array), node.indices)
        case t.Apply():
            return _apply(context, node)
        case t.Reduce():
            return _reduce(context, node)
        case t.Select():
            return branches.select(context, node)
        case t.ArrayOf(type=Array(item=kind)):
            items = [arrays.converted(context.expression(item), kind) for item in node.items]
            return arrays.array_of(items, kind)
        case t.Range():
            return _range(context, node)
        case t.Comprehension():
            return loops.comprehension(context, node)
        case t.Call():
            result = calls.call(context, node)
            assert result
            return result
        case t.Fit():
            return _fit(context, node)
    raise AssertionError(node)


def statement(context: Context, node: t.Statement) -> None:
    match node:
        case t.Block(statements=statements):
            with context.scope([each.symbol for each in statements if isinstance(each, t.Declare)]):
                for each in statements:
                    context.statement(each)
        case t.Declare() | t.Assign():
            variables.assign(context, node)
        case t.Perform():
            calls.call(context, node.call)
        case t.If():
            branches.if_statement(context, node)
        case t.Match():
            branches.match_statement(context, node)
        case t.For():
            loops.for_loop(context, node)
        case t.While():
            loops.while_loop(context, node)
        case t.Require(condition=test):
            context.fault_if(terms.negation(context.expression(test)), "a 'require' failed")
        case t.Fail(reason=reason):
            raise context.stop(fault(reason))
        case t.Return():
            calls.return_statement(context, node)
        case t.Hint():
            context.statement(node.body)
        case _:
            raise AssertionError(node)


def _apply(context: Context, node: t.Apply) -> Term:
    operator, operands = node.operator, [context.expression(each) for each in node.operands]
    if isinstance(operands[0].type, Array):
        return Term(operator, BOOL, tuple(map(arrays.borrowed, operands)))
    if operator in FAULTS:
        test = "==" if operator in ("//", "%") else "<"
        operands[1] = context.checked(
            operands[1], lambda right: terms.apply(test, right, terms.number(0)), FAULTS[operator]
        )
    return terms.apply(operator, *operands, bound=node.type)


def _reduce(context: Context, node: t.Reduce) -> Term:
    array = context.expression(node.array)
    if node.function == "len":
        return arrays.length(array)
    if REDUCTIONS[node.function][1] is None:
        array = context.checked(array, _is_empty, f"{node.function} of an empty array")
    return arrays.reduction(node.function, array, node.type)


def _is_empty(array: Term) -> Term:
    length = arrays.length(array) if cell_count(array.type) else terms.number(0)
    return terms.apply("==", length, terms.number(0))


def _range(context: Context, node: t.Range) -> Term:
    first, stop = (terms.as_int(context.expression(bound)) for bound in node.bounds)
    kind = node.type
    if first.is_constant and stop.is_constant:
        values = range(first.value, stop.value, node.step)
        ends = sorted([*values[:1], *values[-1:]] or [0])
        few = 0 < len(values) <= MOST_LISTED
        kind = Array(int_of(values) if few else Int(ends[0], ends[-1] + 1), len(values))
    return Term("range", kind, (first, stop), node.step)


def _fit(context: Context, node: t.Fit) -> Term:
    value, wanted = context.expression(node.value), cell_type(node.type)
    if node.checked and isinstance(wanted, Int):
        value = _checked(context, value, wanted, f"{node.target} is out of range")
    if not node.fill:
        return value
    return arrays.fill(context.keep(arrays.converted(value, wanted)), node.fill)


def _checked(context: Context, value: Term, wanted: Int, reason: str) -> Term:
    given = cell_type(value.type)
    assert isinstance(given, Int)
    if given.within(wanted.low, wanted.high) or not cell_count(value.type):
        return value
    if value.form == "list":
        items = [_checked(context, item, wanted, reason) for item in value.parts]
        return arrays.array_of(items, wanted)
    value = context.checked(value, partial(_outside, wanted), reason)
    narrowed = Int(max(given.low, wanted.low), min(given.high, wanted.high), given.boolean)
    return replace(value, type=_with_cells(value.type, narrowed))


def _outside(wanted: Int, value: Term) -> Term:
    low, high = terms.number(wanted.low), terms.number(wanted.high)
    if not isinstance(value.type, Array):
        return terms.outside(low, high, value)
    least, most = (arrays.reduction(end, value, wanted) for end in ("min", "max"))
    return terms.logic("or", [terms.apply("<", least, low), terms.apply(">=", most, high)])


def _with_cells(kind: Type, cell: Int) -> Type:
    return replace(kind, item=_with_cells(kind.item, cell)) if isinstance(kind, Array) else cell
