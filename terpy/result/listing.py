"""A learned program as its task's `show` block prints it, with its idle lines marked."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from terpy.data.examples import Examples
from terpy.language import syntax as s
from terpy.language import typed as t
from terpy.language.definitions import with_one_sign
from terpy.language.filling import Filling
from terpy.language.printer import print_block, print_expression
from terpy.language.reachability import reachable_unknowns
from terpy.language.runs import Fault, World, start
from terpy.language.slicing import CellSet, Part, Slicer, Sources, parts_in
from terpy.language.types import Value, is_real
from terpy.language.values import literal_text
from terpy.verify.learned import LearnedProgram

DIGITS = 6
"""The significant digits of a real that is listed by itself. The source has them all."""


class Line(NamedTuple):
    text: str
    shows: Sources
    """The cells that it prints, and those that chose to print it."""


def listing(learned: LearnedProgram, examples: Examples) -> str:
    """`examples` are the whole domain, or none for a listing with no marks.

    No run reads the cells of a line that `never runs`. The cells of all marked lines can change at
    once, to any values, with no change to the cost, to an output or to whether a run faults.
    """
    lines = shown_lines(learned)
    marks = _marks(learned, examples, lines) if examples else {}
    width = max((len(line.text) for line in lines), default=0)
    marked = [
        f"{line.text:<{width}}  # {marks[number]}" if number in marks else line.text
        for number, line in enumerate(lines)
    ]
    return "\n".join([*marked, *_in_place(learned)])


def shown_lines(learned: LearnedProgram) -> list[Line]:
    program, values = learned.task.program, learned.values
    if program.show is None:
        return list(_param_lines(learned))
    slicer, lines = Slicer(faults=False), list[Line]()
    world = World(print=lambda text: lines.append(Line(text, slicer.flow.copy())))
    try:
        slicer.statement(program.show)(start(program, values, world))
    except Fault as fault:
        lines.append(Line(f"# 'show' faults at {fault}", []))
    return lines


def _param_lines(learned: LearnedProgram) -> Iterator[Line]:
    """A real that no run can read is left out: its value is only where a search began."""
    program, values = learned.task.program, _rounded(learned)
    params = [unknown for unknown in program.declared_unknowns if unknown.site is None]
    reals = {param.symbol for param in params if is_real(param.symbol.type)}
    idle = reals and reals - reachable_unknowns(program, learned.values)
    for param in params:
        if (symbol := param.symbol) not in idle:
            text = f"{symbol.name} = {literal_text(values[symbol], symbol.type)}"
            yield Line(text, [(part.symbol, ()) for part in param.parts or (param,)])


def _rounded(learned: LearnedProgram) -> dict[t.Symbol, Value]:
    def short(value: Value) -> Value:
        return (
            tuple(map(short, value)) if isinstance(value, tuple) else float(f"{value:.{DIGITS}g}")
        )

    unknowns = (u for u in learned.task.program.declared_unknowns if not u.is_in_grammar)
    reals = (unknown.symbol for unknown in unknowns if is_real(unknown.symbol.type))
    return learned.values | {symbol: short(learned.values[symbol]) for symbol in reals}


def _marks(learned: LearnedProgram, domain: Examples, lines: Sequence[Line]) -> dict[int, str]:
    """The mark of each idle line, by its number. A program that faults gets none."""
    slicer, read = Slicer(), CellSet()
    idle = [(n, parts) for n, line in enumerate(lines) if (parts := parts_in(line.shows))]
    try:
        for reads in _runs(learned, domain, slicer) if idle else ():
            read.update(reads)
            while slicer.relevant.meets(idle[-1][1]):
                idle.pop()
                if not idle:
                    return {}
    except Fault:
        return {}
    return {
        number: "never matters" if read.meets(parts) else "never runs"
        for number, parts in idle
        if not slicer.relevant.meets(parts)
    }


def _runs(learned: LearnedProgram, domain: Examples, slicer: Slicer) -> Iterator[list[Part]]:
    """What the cost reads, and then what each run does."""
    program = learned.task.program
    if program.cost is not None:
        slicer.expression(program.cost)(start(program, learned.values, World()))
        yield slicer.finish_run()
    for result in learned.run(domain, slicer.statement(program.body)):
        if isinstance(result, Fault):
            raise result
        yield slicer.finish_run(program.outputs)


def _in_place(learned: LearnedProgram) -> Iterator[str]:
    """A `choose` that other choices have ruled out is left out."""
    program = learned.task.program
    filling = Filling(program, _rounded(learned), for_printing=True)
    has_choices = any(isinstance(unknown.site, s.Call) for unknown in filling.sites.values())
    reachable = reachable_unknowns(program, learned.values) if has_choices else set()
    for unknown in sorted(filling.sites.values(), key=lambda u: u.symbol.span.line):
        assert unknown.site
        if isinstance(unknown.site, s.Grammar):
            yield print_block(filling.definition(unknown.site)).rstrip()
            continue
        place, text = f"line {unknown.site.span.line}", print_expression(unknown.site)
        if unknown.site.name.text == "choose":
            if unknown.symbol in reachable:
                chosen = s.rewrite(s.rewrite(unknown.site, filling.fill), with_one_sign)
                yield f"{place}: {text} is {print_expression(chosen)}"
            continue
        bits = unknown.site.arguments[0]
        rules = filling.rules(unknown, bits if isinstance(bits, s.Name) else filling.bits)
        yield f"{place}: {text} is"
        for position, rule in enumerate(rules or [s.Truth(False)]):
            yield f"    {'or' if position else '  '} {print_expression(rule)}"
