"""A learned program as its task's `show` block prints it, with its idle lines marked."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from terpy.data.examples import Examples
from terpy.language import syntax as s
from terpy.language.filling import Filling
from terpy.language.interpreter import Fault, World, start
from terpy.language.printer import print_block, print_expression
from terpy.language.slicing import CellSet, Part, Slicer, Sources, parts_in
from terpy.language.values import literal_text
from terpy.verify.learned import LearnedProgram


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
        params = [unknown.symbol for unknown in program.unknowns if unknown.site is None]
        return [Line(f"{p.name} = {literal_text(values[p], p.type)}", [(p, ())]) for p in params]
    slicer, lines = Slicer(faults=False), list[Line]()
    world = World(print=lambda text: lines.append(Line(text, slicer.flow.copy())))
    try:
        slicer.statement(program.show)(start(program, values, world))
    except Fault as fault:
        lines.append(Line(f"# 'show' faults at {fault}", []))
    return lines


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
    filling = Filling(learned.task.program, learned.values, for_printing=True)
    for unknown in sorted(filling.sites.values(), key=lambda u: u.symbol.span.line):
        assert unknown.site
        if isinstance(unknown.site, s.Grammar):
            yield print_block(filling.definition(unknown.site)).rstrip()
            continue
        place, text = f"line {unknown.site.span.line}", print_expression(unknown.site)
        if unknown.site.name.text == "choose":
            yield f"{place}: {text} is {print_expression(s.rewrite(unknown.site, filling.fill))}"
            continue
        bits = unknown.site.arguments[0]
        rules = filling.rules(unknown, bits if isinstance(bits, s.Name) else filling.bits)
        yield f"{place}: {text} is"
        for position, rule in enumerate(rules or [s.Truth(False)]):
            yield f"    {'or' if position else '  '} {print_expression(rule)}"
