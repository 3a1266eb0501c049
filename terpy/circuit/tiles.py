"""A tape for floats, on which the nodes of each tile are one instruction."""

from dataclasses import replace

import numpy as np

from terpy.circuit.ir import Circuit, Nodes
from terpy.circuit.kernels import borrowing_kernel
from terpy.circuit.scheduling import scheduled
from terpy.circuit.splitting import with_running_totals
from terpy.circuit.tape import Tape
from terpy.circuit.tile_instruction import LARGEST_TILE


def tiled_tape(circuit: Circuit, outputs: int | None = None, largest: int = LARGEST_TILE) -> Tape:
    """For a circuit with no functions of reals. The arguments are those of `scheduled`."""
    circuit = with_running_totals(circuit, outputs)
    circuit, sizes = scheduled(circuit, outputs, min(largest, LARGEST_TILE))
    tape = Tape.of(circuit, in_order=len(circuit.roots[:outputs]) < len(circuit.roots))
    code = np.empty(len(tape.code) + len(sizes), np.int32)
    length = _pack(tape.code, sizes, code)
    return replace(tape, code=code[:length].copy(), has_tiles=True)


@borrowing_kernel
def _pack(plain: Nodes, sizes: Nodes, code: Nodes) -> int:
    """Write each tile's instruction, and give the length of the code.

    A tile reads all its operands before it writes, so the rows of `plain` will do. A term that has
    been written as shared is struck out of `plain`.
    """
    start = at = 0
    for size in sizes:
        count = plain[start]
        stride = 2 + 2 * count
        end = start + size * stride
        if size == 1:
            for word in range(start, end):
                code[at], at = plain[word], at + 1
            start = end
            continue
        head, at, shared = at, at + 3, 0
        for term in range(start + 2, start + stride, 2):
            for side in range(2):
                common, everywhere = plain[term + side], True
                for word in range(term, end, stride):
                    everywhere &= (plain[word] == common) | (plain[word + 1] == common)
                if everywhere:
                    code[at], at = common, at + 1
                    for word in range(term, end, stride):
                        code[at], at = plain[word] ^ plain[word + 1] ^ common, at + 1
                    plain[term], shared = -1, shared + 1
                    break
        for term in range(start + 2, start + stride, 2):
            if plain[term] >= 0:
                for word in range(term, end, stride):
                    code[at], code[at + 1], at = plain[word], plain[word + 1], at + 2
        for word in range(start + 1, end, stride):
            code[at], at = plain[word], at + 1
        code[head], code[head + 1], code[head + 2] = -size, shared, count - shared
        start = end
    return at
