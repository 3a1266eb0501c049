"""The inputs on which two programs that fit may differ.

With no spec, those are all inputs. With one, they are its draws that leave an output unobserved.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from terpy.circuit.composing import extended
from terpy.circuit.ir import FIRST_LEAF, ONE, ZERO, Circuit, Nodes, as_nodes
from terpy.circuit.one_hot import OneHot
from terpy.data.examples import UNOBSERVED, Examples, concatenated
from terpy.language import typed as t
from terpy.language.ports import fields
from terpy.language.types import shape
from terpy.spec.spec import Spec
from terpy.verify.verifier import MOST_HELD, Verifier

SAMPLES, MOST_PROBES = 1024, 2048
"""The corners come on top of the samples."""


class Draws(NamedTuple):
    """Those inputs as a circuit.

    Its roots are "rejected", the inputs' rows, and "unobserved" for each digit of the outputs.
    """

    circuit: Circuit
    leaves: OneHot
    run: Callable[[Nodes], Examples]


class OpenInputs:
    def __init__(self, verifier: Verifier, is_listed: bool) -> None:
        """`is_listed` says that the spec's domain has been gone through, and so can be again."""
        data, self.is_listed = verifier.data, is_listed
        self.program, self.has_spec = data.program, data.has_spec
        if data.has_spec:
            ports = self.program.inputs + self.program.outputs
            self.spec, given = data.spec, data.examples.distinct(ports) if data.examples else ()
            # The examples come first, and may be inputs that the spec rejects.
            drawn = verifier.known.examples[len(given) :]
        else:
            anything = replace(self.program, spec=t.Block(self.program.body.span, ()))
            self.spec = Spec(anything, {}, verifier.budget.check)
            drawn, _ = self.spec.held(SAMPLES, verifier.rng)
        self.probes = self._open(drawn)[:MOST_PROBES]
        """Some of them, by which most programs can be told apart with no solver."""

    def is_empty(self) -> bool:
        """Whether it is plain that there are none."""
        if not self.has_spec:
            return False
        if self.spec.lowered:
            return bool((self.spec.lowered.nodes.unobserved == ZERO).all())
        return self._table is not None and not self._table

    def draws(self, verifier: Verifier) -> Draws | None:
        """With the ports of this verifier's circuit; None if no circuit can hold them all."""
        if drawer := self.spec.packed(verifier.known.space.representation):
            nodes = drawer.nodes
            roots = np.concatenate([nodes.rejected, nodes.inputs, nodes.unobserved])
            circuit = replace(drawer.circuit, roots=as_nodes(roots))
            return Draws(circuit, drawer.leaves, lambda draw: drawer.run(draw[None]))
        return self._looked_up(self._table, verifier) if self._table else None

    def _open(self, examples: Examples) -> Examples:
        if not (self.has_spec and examples):
            return examples
        is_open = np.zeros(len(examples), np.bool_)
        for port in self.program.outputs:
            for name, kind in fields(port.name, port.type):
                # A list's padding is unobserved, but leaves nothing open.
                blank = examples.present(port, len(shape(kind))) & (
                    examples.columns[name] == UNOBSERVED
                )
                is_open |= blank.reshape(len(examples), -1).any(1)
        return examples[np.flatnonzero(is_open)]

    @cached_property
    def _table(self) -> Examples | None:
        """All of them, from a spec with no circuit."""
        if not self.is_listed or (every := self.spec.every_draw()) is None:
            return None
        parts, count = [], 0
        for chunk in every:
            parts.append(self._open(chunk))
            if (count := count + len(parts[-1])) > MOST_HELD:
                return None
        return concatenated(parts)

    def _looked_up(self, table: Examples, verifier: Verifier) -> Draws:
        """One cell picks a row, and each root is the sum of the rows in which it holds."""
        layout, program = verifier.known.space.layout, self.program
        inputs = layout.inputs.encode(layout.inputs.split(table.cells(program.inputs)))
        unobserved = layout.outputs.split(table.cells(program.outputs)).T == UNOBSERVED
        holds = np.concatenate([np.zeros((1, len(table)), np.bool_), inputs, unobserved])
        counts, nothing = holds.sum(1), as_nodes([])
        leaves = Circuit(len(table), as_nodes([0]), nothing, nothing, nothing)
        circuit, sums = extended(leaves, FIRST_LEAF + holds.nonzero()[1], ONE, counts[counts > 0])
        roots = np.full(len(holds), ZERO, np.int32)
        roots[counts > 0] = sums
        return Draws(replace(circuit, roots=roots), OneHot([len(table)]), table.__getitem__)
