"""The checker: a syntax tree to a typed program, or to all the mistakes in it.

Each file adds one concern to the class before it: context, expressions, annotations, builtins,
unknowns, calls, statements, declarations.
"""

from collections import Counter

from terpy.language import syntax as s
from terpy.language import typed as t
from terpy.language.checker.context import Frame
from terpy.language.checker.declarations import Declarations
from terpy.language.diagnostics import NOWHERE, Span, TaskError, mistake, too_large
from terpy.language.types import BROKEN

MOST_ERRORS = 25


def check(block: s.Block) -> t.Program:
    """Check a task whose includes are written out."""
    span = block[0].span if block else NOWHERE
    checker = Declarations(s.AllowFaults() in block, _name_sites(block))
    try:
        body = checker.block(block, span)
        _check_uncalled(checker)
    except RecursionError as error:
        place = error.args[0] if isinstance(error.args[0], Span) else span
        message = "the functions and blocks here are too many or too deeply nested to check"
        raise too_large(place, message, "call fewer functions from inside functions") from None
    _check_complete(checker)
    if checker.diagnostics:
        ordered = sorted(checker.diagnostics, key=lambda at: (at.source.name, at.line, at.column))
        raise TaskError(checker.diagnostics[at] for at in ordered[:MOST_ERRORS])
    return t.Program(
        syntax=block,
        body=body,
        inputs=tuple(checker.ports["input"].values()),
        outputs=tuple(checker.ports["output"].values()),
        unknowns=tuple(checker.unknowns.values()),
        nets=tuple(checker.nets),
        pools=tuple(checker.pools),
        examples=tuple(values for _, values in checker.examples),
        example_files=tuple(checker.example_files),
        spec=checker.sections.get("spec"),
        show=checker.sections.get("show"),
        cost=checker.cost,
    )


def _name_sites(block: s.Block) -> dict[int, str]:
    """`choose_1`, `choose_2`, `dnf_1` and so on, in source order, unlike any name in the task."""
    nodes = list(s.walk(block))
    taken = {node.text.removesuffix("_used") for node in nodes if isinstance(node, s.Name)}
    counts, names = Counter[str](), {}
    for node in nodes:
        if isinstance(node, s.Call) and (form := node.name.text) in ("choose", "dnf"):
            counts[form] += 1
            while f"{form}_{counts[form]}" in taken:
                counts[form] += 1
            names[id(node)] = f"{form}_{counts[form]}"
    return names


def _check_uncalled(checker: Declarations) -> None:
    """A function that nothing calls has no argument types, but its names can still be wrong."""
    assigned = set(checker.assigned)
    for definition in checker.definitions:
        if not definition.copies:
            node = definition.node
            arguments = [t.Constant(name.span, BROKEN, 0) for name in node.parameters]
            with checker.branch():
                checker.copy_function(definition, Frame("uncalled", node), arguments)
    checker.assigned = assigned


def _check_complete(checker: Declarations) -> None:
    for example, _ in checker.examples:
        named = {binding.name.text for binding in example.inputs}
        missing = [name for name in checker.ports["input"] if name not in named]
        if missing and named <= checker.ports["input"].keys():
            checker.report(mistake(example.span, f"this example gives no '{missing[0]}'"))
    if not checker.diagnostics:
        for name, output in checker.ports["output"].items():
            if output not in checker.assigned:
                hint = f"the program must set it: {name} = ..."
                checker.evident_fault(output.span, f"the output '{name}' is never assigned", hint)
