"""A result's plots. Each is a figure of its own, so nothing touches pyplot's global state."""

from collections.abc import Iterator, Mapping
from itertools import chain, islice
from textwrap import shorten

import numpy as np
from matplotlib.figure import Figure

from terpy.circuit.representation import WIDE, role_of
from terpy.language import syntax as s
from terpy.language import typed as t
from terpy.language.choices import OpenCell, open_cells
from terpy.language.printer import print_expression
from terpy.language.productions import Grammar, Pointer, Production, constant_name, operand_name
from terpy.language.types import bit_count, discrete_cell, to_text

MOST_ROWS = 120
MOST_LETTERS = 40


def plain(text: str) -> str:
    """Users' text stays text: matplotlib would read a pair of dollar signs as mathematics."""
    return text.replace("$", r"\$")


def _labels(cell: OpenCell, of_grammars: Mapping[str, list[str]]) -> Iterator[list[str]]:
    """For each digit that a module has for the cell, a label for each value that can be shown."""
    kind = discrete_cell(cell.unknown.symbol.type)
    if cell.name in of_grammars:
        yield of_grammars[cell.name]
    elif WIDE.in_bits(kind, role_of(cell.unknown)):
        for bit in range(bit_count(kind)):
            yield [f"bit {bit} of {cell.name} = {value}" for value in (0, 1)]
    else:
        yield [f"{cell.name} = {to_text(value, kind)}" for value in kind.possible()[:MOST_ROWS]]


def _grammar_labels(grammar: Grammar) -> Iterator[tuple[str, list[str]]]:
    """For each choice of a production or an operand, its name and a label for each value."""
    names = {slot: f"slot {number}" for number, slot in enumerate(grammar.slots, 1)}

    def targets(pointer: Pointer) -> list[str]:
        return [*map(_written, pointer.terms), *(names[slot] for slot in pointer.slots)]

    yield grammar.root.choice, [f"{grammar.name} = {text}" for text in targets(grammar.root)]
    for slot in grammar.slots:
        place = f"{grammar.name}, {names[slot]}"
        yield slot.choice, [f"{place} = {_written(each)}" for each in slot.productions]
        for number, pointer in enumerate(slot.operands.values(), 1):
            yield pointer.choice, [f"{place}, operand {number} = {x}" for x in targets(pointer)]


def _written(production: Production) -> str:
    """With `_` for each operand and `?` for each constant to choose."""
    blanks: dict[s.Node, s.Expression] = {
        **{operand_name(at): s.Name("_") for at in range(len(production.operands))},
        **{constant_name(at): s.Name("?") for at in range(len(production.constants))},
    }
    return shorten(print_expression(s.rewrite(production.syntax, blanks.get)), MOST_LETTERS)


def chances_figure(program: t.Program, history: Mapping[int, list[float]]) -> Figure:
    """How firmly the winning restart held each value of each choice, as training went on."""
    of_grammars = dict(chain.from_iterable(map(_grammar_labels, program.grammars)))
    cells = (_labels(cell, of_grammars) for cell in open_cells(program))
    digits = list(islice(chain.from_iterable(cells), MOST_ROWS))
    labels = list(map(plain, islice(chain.from_iterable(digits), MOST_ROWS)))
    figure = Figure((7.5, 1.3 + 0.19 * len(labels)), layout="constrained")
    axes = figure.add_subplot(xlabel="training step", title="The choices of the winning restart")
    if labels and history:
        steps, chances = list(history), np.array(list(history.values())).T
        edges = [*steps, steps[-1] + max(1, steps[-1] // 50)], np.arange(len(labels) + 1) - 0.5
        mesh = axes.pcolormesh(*edges, chances[:MOST_ROWS], cmap="Blues", vmin=0, vmax=1)
        axes.set_yticks(range(len(labels)), labels, fontsize=8)
        for end in np.cumsum(list(map(len, digits)))[:-1]:
            axes.axhline(end - 0.5, color="black", linewidth=0.8)
        axes.set_ylim(len(labels) - 0.5, -0.5)
        # Most of the sharpening is over early.
        axes.set_xscale("symlog", linthresh=10)
        axes.xaxis.set_major_formatter("{x:g}")
        figure.colorbar(mesh, label="probability")
    return figure
