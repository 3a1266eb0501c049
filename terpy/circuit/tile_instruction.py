"""The tape's instruction for a tile of floats: a few nodes whose sums stay in registers together.

Its words are, in order:

- minus the number of nodes;
- how many terms of each have an operand that all the nodes share, and how many do not;
- for each shared term, the row of that operand and then each node's other row;
- for each other term, each node's two rows;
- each node's own row.
"""

from typing import Any

from llvmlite import ir
from numba import types
from numba.core import cgutils

from terpy.circuit.vectors import ALIGNMENT, address, intrinsic, vector_of

LARGEST_TILE = 7
"""The sums of so many nodes fit in the registers of AVX-512, even with double rows."""
LARGEST_NARROW_TILE = 3
"""And so many in those of AVX2 or NEON. Larger tiles still run there, but more slowly."""


@intrinsic
def run_tile(_: Any, code: Any, at: Any, rows: Any) -> Any:
    """Run the tile at `code[at]`, and give the position after it. Each size has its own code."""

    def generate(context: Any, builder: Any, _: Any, given: Any) -> Any:
        words = context.make_array(code)(context, builder, given[0]).data
        cursor, long = cgutils.alloca_once_value(builder, given[1]), given[1].type

        def take(count: int) -> list[Any]:
            """Two words at a load, since these compete with the loads of rows."""
            position, taken = builder.load(cursor), []
            builder.store(builder.add(position, long(count)), cursor)
            for offset in range(0, count, 2):
                word = builder.gep(words, [builder.add(position, long(offset))])
                if offset + 1 == count:
                    taken.append(builder.zext(builder.load(word), long))
                else:
                    pair = builder.load(builder.bitcast(word, long.as_pointer()), align=4)
                    taken += builder.and_(pair, long(2**32 - 1)), builder.lshr(pair, long(32))
            return taken

        def load(row: Any) -> Any:
            return builder.load(address(context, builder, rows, given[2], row), align=ALIGNMENT)

        def add(total: Any, left: Any, right: Any) -> None:
            product = builder.fmul(left, right, flags=["contract"])
            builder.store(builder.fadd(builder.load(total), product, flags=["contract"]), total)

        (head,), (shared, own) = take(1), take(2)
        done, zero = builder.append_basic_block(), ir.Constant(vector_of(rows), None)
        cases = builder.switch(builder.trunc(head, ir.IntType(32)), done)
        for size in range(2, LARGEST_TILE + 1):
            builder.position_at_end(builder.append_basic_block())
            cases.add_case(-size, builder.block)
            totals = [cgutils.alloca_once_value(builder, zero) for _ in range(size)]
            with cgutils.for_range(builder, shared):
                operands = map(load, take(1 + size))
                common = next(operands)
                for total in totals:
                    add(total, common, next(operands))
            with cgutils.for_range(builder, own):
                operands = map(load, take(2 * size))
                for total in totals:
                    add(total, next(operands), next(operands))
            for total, row in zip(totals, take(size), strict=True):
                target = address(context, builder, rows, given[2], row)
                builder.store(builder.load(total), target, align=ALIGNMENT)
            builder.branch(done)
        builder.position_at_end(done)
        return builder.load(cursor)

    return types.uint64(code, types.uint64, rows), generate
