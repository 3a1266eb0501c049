"""Drawing from a spec in bulk, with its circuit and a bit for each draw."""

from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from terpy.circuit.copying import simplified
from terpy.circuit.digits import Digits
from terpy.circuit.ir import ZERO, Nodes
from terpy.circuit.lowering.spec import ACCEPTED, FAULTED, REJECTED, lower_spec
from terpy.circuit.one_hot import OneHot
from terpy.circuit.representation import Representation
from terpy.circuit.tape import Tape
from terpy.data.examples import UNOBSERVED, Examples, fields_of, position_type
from terpy.data.writers import records
from terpy.language import limits
from terpy.language import typed as t
from terpy.language.diagnostics import mistake
from terpy.language.ports import Field, fields
from terpy.language.types import cell_count, discrete_cell, has_list, is_discrete, is_tensor, shape
from terpy.spec.corners import corner_digits
from terpy.spec.draws import InterpretedDrawer
from terpy.spec.numbering import Numbering

MOST_DRAWS = 2**26
MOST_BATCH_BITS = 2**27
BATCHES = 512, 65_536
"""The fewest and the most draws in a batch."""
WIDE_BATCHES = 64, 4096
"""The same for wide integers, if the draws are too many to go through. Random ones all look alike,
and each takes an integer for every bit."""


class SpecNodes(NamedTuple):
    """Nodes of a spec's circuit. The inputs' and the outputs' are laid out as in the program's."""

    rejected: Nodes
    faults: Nodes
    inputs: Nodes
    outputs: Nodes
    unobserved: Nodes
    """One for each digit of the outputs. An observed list's padding is observed, at position 0."""


class PackedDrawer:
    """A draw is the value of each digit of each random cell."""

    most_rejections = limits.REJECTIONS

    def __init__(
        self,
        program: t.Program,
        representation: Representation,
        interpreted: InterpretedDrawer,
        interrupt: Callable[[], None],
    ) -> None:
        self.program = program
        self.representation = representation
        self.interpreted = interpreted
        self.interrupt = interrupt
        self.lowered = lowered = lower_spec(program, representation, interrupt)
        self.circuit = circuit = simplified(lowered.circuit, boolean=True)
        self.tape = Tape.of(circuit)
        self.leaves = lowered.draws
        self.roots = OneHot([len(outcomes) for outcomes in lowered.outcomes])
        self.meanings = np.array(
            [UNOBSERVED if value is None else value for each in lowered.outcomes for value in each]
        )
        ports = fields_of(program.inputs + program.outputs)
        self.fields = {field: Digits.of_types([field.type], representation) for field in ports}

        # A draw that is overwritten before it is read need not be enumerated.
        sizes = self.leaves.cell_sizes()
        self.live = self.leaves.needed_cells(circuit, circuit.roots) & (sizes > 1)
        self.numbering = Numbering(lowered.drawn, np.where(self.live, sizes, 1))
        self.size = self.numbering.size
        rows = circuit.leaves + len(circuit.roots) + 32 * (self.leaves.cells + self.roots.cells + 2)
        least, most = WIDE_BATCHES if self.leaves.any_bits and self.size > MOST_DRAWS else BATCHES
        self.batch = int(np.clip(MOST_BATCH_BITS // rows, least, most))

    def random(self, attempts: int, rng: np.random.Generator) -> Examples:
        return self.run(self.random_positions(attempts, rng))

    def random_positions(self, attempts: int, rng: np.random.Generator) -> Nodes:
        self.interrupt()
        return self.leaves.random(attempts, rng, self.live)

    def corners(self, attempts: int, rng: np.random.Generator) -> Examples:
        return self.run(corner_digits(self.leaves, self.live, attempts, rng, self.batch))

    def every_draw(self) -> Iterator[Examples] | None:
        return map(self.run, self.every_position()) if self.size <= MOST_DRAWS else None

    def every_position(self) -> Iterator[Nodes]:
        total = int(self.size)
        for first in range(0, total, self.batch):
            self.interrupt()
            numbers = np.arange(first, min(first + self.batch, total), dtype=np.int32)
            yield self.leaves.split(self.numbering.positions(numbers))

    def _results(self, field: Field) -> int:
        return self.fields[field].cells if is_discrete(field.type) else cell_count(field.type)

    @cached_property
    def nodes(self) -> SpecNodes:
        roots, meanings, program = self.circuit.roots, self.meanings, self.program
        cells = self.roots.for_each_row(np.arange(self.roots.cells))
        # The results are the verdict, and then every digit of the inputs and the outputs.
        given = set(fields_of(program.inputs))
        kinds = [
            "tensor" if is_tensor(field.type) else "input" if field in given else "output"
            for field in self.fields
        ]
        roles = np.repeat(["verdict", *kinds], [1, *map(self._results, self.fields)])

        def laid_out(role: str, side: OneHot, kept: NDArray[np.bool_], values: Any) -> Nodes:
            kept, places = kept & (roles[cells] == role), np.cumsum(roles == role) - 1
            nodes = np.full(side.rows, ZERO, np.int32)
            nodes[side.offsets[places[cells[kept]]] + (values * kept)[kept]] = roots[kept]
            return nodes

        inputs = Digits.of_types([port.type for port in program.inputs], self.representation)
        outputs = Digits.of_types([port.type for port in program.outputs], self.representation)
        observed = meanings != UNOBSERVED
        return SpecNodes(
            laid_out("verdict", OneHot([1]), meanings == REJECTED, 0),
            roots[(cells == 0) & (meanings >= FAULTED)],
            laid_out("input", inputs, observed, meanings),
            laid_out("output", outputs, observed, meanings),
            laid_out("output", OneHot(np.ones(outputs.cells)), ~observed, 0),
        )

    def run(self, positions: Nodes) -> Examples:
        """The examples that the accepted ones among `[draws, digits]` make."""
        roots = self.tape(self.leaves.pack(positions))
        results = self.roots.unpack(roots, len(positions)).T
        cells = self.meanings[results + self.roots.offsets[:-1, None]]
        verdicts = cells[0]
        if verdicts.max() >= FAULTED:
            self._report(int(verdicts.max()), self._examples(cells[1:, [verdicts.argmax()]]))
        return self._examples(cells[1:, verdicts == ACCEPTED])

    def _examples(self, cells: NDArray[Any]) -> Examples:
        columns, start, count = {}, 0, cells.shape[1]
        for field, digits in self.fields.items():
            end = start + self._results(field)
            column = digits.join(cells[start:end].T).reshape(count, *shape(field.type))
            if is_discrete(field.type):
                column = column.astype(position_type(discrete_cell(field.type)))
            columns[field.name], start = column, end
        examples = Examples(columns, count)
        # The circuit pads with position 0, which examples do only for discrete inputs.
        for port in self.program.inputs + self.program.outputs:
            for name, kind in fields(port.name, port.type) if has_list(port.type) else ():
                if port.role == "output" or is_tensor(kind):
                    columns[name][~examples.present(port, len(shape(kind)))] = UNOBSERVED
        return examples

    def _report(self, verdict: int, draw: Examples) -> None:
        # The interpreter can say why, and what was drawn, if it comes upon the fault too.
        self.interpreted.random(self.interpreted.batch, np.random.default_rng(0))
        inputs = next(records(draw, self.program.inputs))
        hint = "it drew " + ", ".join(f"{name} = {value}" for name, value in inputs.items())
        raise mistake(self.lowered.faults[verdict - FAULTED], "the spec faults here", hint)
