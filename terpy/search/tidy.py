"""Making a right program plainer, without making it wrong."""

from collections import Counter
from collections.abc import Callable, Iterator

from numpy.typing import ArrayLike

from terpy.circuit.ir import Nodes
from terpy.circuit.space import Space
from terpy.language import grammars


def carried(source: Space, values: ArrayLike, target: Space) -> Nodes:
    """A candidate of the same task at another capacity."""
    return target.values(grammars.carried(source.program, source.candidate(values), target.program))


def compacted(space: Space, values: Nodes) -> Nodes:
    """With each grammar's expression in its first slots, and nothing in the others."""
    return carried(space, values, space) if space.program.grammars else values


def can_edit(space: Space) -> bool:
    """Whether there are expressions to edit, and the slots hold the plainest, to begin from."""
    return bool(space.program.grammars and len(space.cells)) and fits_slots(space, 0)


def fits_slots(space: Space, values: ArrayLike) -> bool:
    """Several sorts can hold more productions than there are levels, which is not allowed."""
    every = space.program.grammars
    sizes = grammars.sizes(space.program, space.candidate(values)) if every else []
    return all(size <= grammar.levels for size, grammar in zip(sizes, every, strict=True))


def tidied(space: Space, values: Nodes, is_right: Callable[[Nodes], bool], tries: int) -> Nodes:
    """Give each cell its first value wherever the program stays right, within so many tries.

    Arbitrary values in unused places go, and a DNF loses its spare literals and rules.
    """
    values, changed = values.copy(), True
    while changed:
        changed = False
        for position in _order(space, values):
            if (tries := tries - 1) < 0:
                return values
            value, values[position] = values[position], 0
            if is_right(values):
                changed = True
            else:
                values[position] = value
    return values


def _order(space: Space, values: Nodes) -> Iterator[int]:
    """The cells to try. A DNF's switches come last, in order of the literals left, most first."""
    structure = {holder.choice for grammar in space.program.grammars for holder in grammar.holders}
    groups = list(space.cells.by_unknown())
    for unknown, cells in groups:
        if not unknown.switches and unknown.symbol.name not in structure:
            yield from cells[values[cells] > 0].tolist()
    lengths, switches = Counter[tuple[int, int]](), dict[int, tuple[int, int]]()
    for unknown, cells in groups:
        site, used = id(unknown.site), cells[values[cells] > 0]
        if unknown.bit_paths:
            lengths.update((site, rule) for rule in space.places[used] // len(unknown.bit_paths))
        elif unknown.switches:
            rules = zip(used.tolist(), space.places[used].tolist(), strict=True)
            switches |= {cell: (site, rule) for cell, rule in rules}
    yield from sorted(switches, key=lambda cell: -lengths[switches[cell]])
