"""A second circuit for exact inference, for a program that remembers little of what it has read.

A diagram for a machine with n states may need a node for each of the 2ⁿ sets of them. The circuit
that goes through the states has a node for each state, as the forward algorithm does.
"""

from contextlib import suppress
from functools import lru_cache
from itertools import count

from terpy.circuit.lowering import Lowered
from terpy.circuit.lowering.context import Context
from terpy.circuit.lowering.networks import NetCalls
from terpy.circuit.lowering.program import lower_with
from terpy.circuit.lowering.states import Ending, can_list_states, lower_by_states
from terpy.language import typed as t
from terpy.language.diagnostics import LimitError, too_large

MOST_STRIDES = 10_000
"""Calls of `interrupt` after which this lowering gives up: a second at most, before a refusal."""


@lru_cache(maxsize=1)
def by_states(lowered: Lowered) -> Lowered | None:
    """The same program on the same leaves, if it has few states and was not lowered so before."""
    program, strides = lowered.program, count()
    if lowered.endings or lowered.representation.binary or not can_list_states(program):
        return None

    def limit() -> None:
        if next(strides) > MOST_STRIDES:
            raise too_large(program.body.span, "there are too many states")

    def run_body(context: Context, program: t.Program, nets: NetCalls) -> list[Ending]:
        # The states may call the networks in another order, which would reorder the leaves.
        for call in lowered.calls:
            nets.result(context, call.net, *call.tensors)
        return lower_by_states(context, program, nets)

    with suppress(LimitError):
        other = lower_with(run_body, program, limit, blending=False)
        return other if other.calls == lowered.calls else None
    return None
