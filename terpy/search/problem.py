"""What the searchers work on: a few examples, put into the circuit as constants."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np
from numpy.typing import NDArray

from terpy.circuit import bits
from terpy.circuit.composing import extended
from terpy.circuit.copying import copies, simplified
from terpy.circuit.ir import FIRST_LEAF, ONE, Circuit, Nodes, as_nodes
from terpy.circuit.layout import Leaves, Roots
from terpy.circuit.pruning import pruned
from terpy.circuit.space import ALL_BITS, Space
from terpy.circuit.tape import Tape
from terpy.data.examples import Examples

COST_STAIRS = 6
"""So many bounds on the cost are observed, so that coming nearer to the lowest earns credit."""


@dataclass(frozen=True, eq=False)
class Problem:
    space: Space
    examples: Examples
    """A later problem's examples start with an earlier one's."""
    cost_below: int | None = None
    interrupt: Callable[[], None] = lambda: None
    depths: NDArray[np.intp] | None = None
    """For each example, how many low bits of its wide outputs are observed. By default, all."""
    counts_repeats: bool = False
    """Whether an observation counts as often as it is made, so that a majority outweighs noise."""

    def only(self, rows: slice) -> "Problem":
        depths = None if self.depths is None else self.depths[rows]
        return replace(self, examples=self.examples[rows], depths=depths)

    @cached_property
    def circuit(self) -> Circuit:
        """Its leaves are the values of the space's cells. Each root should be 1."""
        layout, program, count = self.space.layout, self.space.program, len(self.examples)

        def for_each_example(rows: NDArray[Any]) -> NDArray[Any]:
            return np.broadcast_to(rows[:, None], (len(rows), count))

        choices = for_each_example(as_nodes(FIRST_LEAF + np.arange(layout.choices.rows)))
        inputs = layout.inputs.encode(layout.inputs.split(self.examples.cells(program.inputs)))
        bindings = np.empty((count, layout.choices.rows + len(inputs)), np.int32)
        into_bindings = partial(np.concatenate, out=bindings.T)
        layout.join_leaves(Leaves(choices, inputs, inputs[:0]), into_bindings)
        self.interrupt()
        depths = np.full(count, ALL_BITS) if self.depths is None else self.depths
        template = self.space.low_bits(int(depths.max(initial=0)))
        whole = copies(template, layout.choices.rows, bindings)
        self.interrupt()
        observed = Roots(
            layout.outputs.encode(layout.outputs.split(self.examples.cells(program.outputs))),
            for_each_example(np.ones(layout.faults, np.bool_)),
            for_each_example(self._observed_bounds()),
        )
        wanted = layout.join_roots(observed).T & (layout.significance < depths[:, None])
        roots = whole.roots[wanted.ravel()]
        if depths.min(initial=ALL_BITS) < ALL_BITS:
            whole, roots = _with_lower_bits(whole, roots, layout.significance[wanted.nonzero()[1]])
        if layout.wide_cost and self.cost_below is not None and count:
            cost = layout.split_roots(whole.roots[: len(self.space.circuit.roots)]).bounds
            whole, cheaper = layout.wide_cost.below(whole, cost, self.cost_below)
            roots = np.append(cheaper, roots)
        if not self.counts_repeats:
            roots = roots[np.sort(np.unique(roots, return_index=True)[1])]
        return pruned(whole, roots[roots != ONE])

    def _observed_bounds(self) -> NDArray[np.bool_]:
        if wide := self.space.layout.wide_cost:
            return np.eye(1, wide.rows, dtype=np.bool_).ravel()
        bounds = self.space.layout.bounds
        observed = np.zeros(len(bounds), np.bool_)
        # The highest bound holds unless `minimize` faults.
        observed[-1:] = True
        if self.cost_below is not None:
            first = sum(bound < self.cost_below for bound in bounds) - 1
            observed[first : first + COST_STAIRS] = True
        return observed

    @cached_property
    def boolean(self) -> Circuit:
        circuit = self.circuit
        self.interrupt()
        return simplified(circuit, boolean=True)

    @cached_property
    def tape(self) -> Tape:
        circuit = self.boolean
        self.interrupt()
        return Tape.of(circuit)

    @cached_property
    def movable(self) -> Nodes:
        """The cells that these examples depend on; or all, if they depend on none."""
        needed = self.space.layout.choices.needed_by(self.boolean, self.boolean.roots)
        return as_nodes(np.flatnonzero(needed | ~needed.any()))

    def misses(self, candidates: NDArray[np.integer]) -> NDArray[np.int64]:
        """How many observations each row of `[candidates, cells]` gets wrong."""
        return np.asarray(self.missed(candidates).sum(0), np.int64)

    def missed(self, candidates: NDArray[np.integer]) -> NDArray[np.uint8]:
        """`[observations, candidates]`."""
        roots = self.tape(self.space.layout.choices.pack(candidates))
        return bits.as_flags(~roots, len(candidates))


def _with_lower_bits(
    circuit: Circuit, roots: Nodes, bits: NDArray[np.intp]
) -> tuple[Circuit, Nodes]:
    """Make each root of a bit hold only if those below it do, which come just before it.

    Above a wrong bit of a sum or a product, a right one is luck, and only adds noise.
    """
    upper, joined = np.flatnonzero(bits), roots.copy()
    joined[upper] = circuit.nodes + np.arange(len(upper))
    return extended(circuit, roots[upper], joined[upper - 1])[0], joined
