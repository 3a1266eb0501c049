"""The tape on torch's CPU tensors, with its lanes shared among threads."""

import threading
from concurrent.futures import ThreadPoolExecutor

import torch
from torch import Tensor

from terpy.circuit.ir import Circuit
from terpy.circuit.tape import Tape
from terpy.circuit.tile_instruction import LARGEST_NARROW_TILE, LARGEST_TILE
from terpy.circuit.tiles import tiled_tape
from terpy.circuit.vectors import FLOAT_LANES

WORTH_A_THREAD = 200_000
"""Terms times blocks of lanes: a few tenths of a millisecond."""
DOUBLE_COST = 1.8
"""Of a block in double rows, against one in single rows."""
MOST_DOUBLE_ROWS = 5000
"""Past so many, what double rows save is lost to misses of the L2 cache."""


class ThreadedEvaluator:
    """Uses as many threads as torch does. Roots past the first `outputs` are their gradient."""

    def __init__(self, circuit: Circuit, outputs: int | None = None) -> None:
        wide = torch.backends.cpu.get_cpu_capability() == "AVX512"
        if circuit.has_functions:  # These mostly run in float64, whose rows crowd the registers.
            self.tape = Tape.of(circuit)
        else:
            self.tape = tiled_tape(circuit, outputs, LARGEST_TILE if wide else LARGEST_NARROW_TILE)
        self.may_double = wide and self.tape.has_tiles and self.tape.rows <= MOST_DOUBLE_ROWS
        self.terms = circuit.terms
        self.local = threading.local()

    def __call__(self, leaves: Tensor, overwrite: bool = False) -> Tensor:
        """With `overwrite`, roots may take the place of the leaves, which are in the cache."""
        leaves, lanes, count = leaves.contiguous(), leaves.shape[1], len(self.tape.roots)
        fits = overwrite and count <= len(leaves)
        roots = leaves[:count] if fits else leaves.new_empty(count, lanes)
        blocks = -(-lanes // FLOAT_LANES)
        threads = max(
            1, min(torch.get_num_threads(), blocks, blocks * self.terms // WORTH_A_THREAD)
        )
        each = -(-blocks // threads)
        double = self.may_double and DOUBLE_COST * -(-each // 2) <= each
        width = FLOAT_LANES * (1 + double)
        blocks = -(-lanes // width)
        arrays = leaves.numpy(), roots.numpy()
        spaces = self.local.__dict__.setdefault(f"{width} of {leaves.dtype}", [])
        while len(spaces) < threads:
            spaces.append(self.tape.workspace(arrays[0].dtype.type, double))

        def share(thread: int) -> None:
            first, stop = (width * (blocks * end // threads) for end in (thread, thread + 1))
            self.tape.fill(spaces[thread], *arrays, first, min(stop, lanes))

        if threads == 1:
            share(0)
            return roots
        with ThreadPoolExecutor(threads) as pool:
            others = [pool.submit(share, thread) for thread in range(1, threads)]
            share(0)
            for other in others:
                other.result()
        return roots
