"""Checking what a task says of its program: examples, `spec`, `minimize` and `show`."""

from terpy.errors import did_you_mean
from terpy.language import syntax as s
from terpy.language import typed as t
from terpy.language.checker import expectations as expect
from terpy.language.checker.context import Context, Frame, Mode
from terpy.language.checker.conversions import as_real
from terpy.language.checker.declarations import given_value
from terpy.language.diagnostics import mistake
from terpy.language.primitives import is_for_numbers
from terpy.language.types import Int, Real, Value


def example(context: Context, node: s.Example) -> None:
    task, values = context.task, dict[str, Value]()
    sides = ("input", task.inputs, node.inputs), ("output", task.outputs, node.outputs)
    for role, ports, bindings in sides:
        for binding in bindings:
            with context.recovering():
                name = binding.name.text
                if name not in ports:
                    hint = did_you_mean(name, ports) or "inputs go before '->', outputs after"
                    raise mistake(binding.name.span, f"'{name}' is not an {role}", hint)
                if name in values:
                    raise mistake(binding.name.span, f"'{name}' is given twice")
                # The name counts as given even if its value has a mistake.
                values[name] = None
                values[name] = given_value(context, binding.value, ports[name], role == "output")
    task.examples.append((node, values))


def section(context: Context, node: s.Section, mode: Mode) -> None:
    if mode == "spec" and mode in context.task.sections:
        raise mistake(node.span, "a task has one 'spec'", "merge the two")
    assigned, context.assigned = context.assigned, set()
    with context.inside(Frame(mode)):
        context.task.sections[mode] = context.block(node.body, node.span)
    context.assigned = assigned


def minimize(context: Context, node: s.Minimize) -> None:
    if context.task.cost is not None:
        raise mistake(node.span, "a task has one 'minimize'", "add the costs up")
    with context.inside(Frame("minimize")):
        context.task.cost = context.expression(node.cost)
    expect.integer(context.task.cost)


def print_statement(context: Context, node: s.Print) -> t.Print:
    context.only_in("show", node.span, "'print'")
    parts = (part if isinstance(part, str) else _field(context, part) for part in node.parts)
    return t.Print(node.span, tuple(parts))


def _field(context: Context, node: s.Field) -> tuple[t.Expression, str]:
    value = context.expression(node.value)
    expect.sound(value)
    style = node.format
    if is_for_numbers(style) and not isinstance(value.type, Int | Real):
        raise mistake(node.span, f"the format '{style}' is for numbers")
    if set(style) & set(".efg%"):
        value = as_real(value)
    if isinstance(value.type, Real) and style.endswith(("b", "d", "x")):
        raise mistake(node.span, f"the format '{style}' is not for reals", "write {x:.3f} or {x:g}")
    return value, style


def check_complete(context: Context) -> None:
    """What only the end of the task shows: each example has every input, and each output is set."""
    task = context.task
    for node, _ in task.examples:
        named = {binding.name.text for binding in node.inputs}
        missing = [name for name in task.inputs if name not in named]
        if missing and named <= task.inputs.keys():
            context.report(mistake(node.span, f"this example gives no '{missing[0]}'"))
    if not context.diagnostics:
        for name, output in task.outputs.items():
            if output not in context.assigned:
                hint = f"the program must set it: {name} = ..."
                context.evident_fault(output.span, f"the output '{name}' is never assigned", hint)
