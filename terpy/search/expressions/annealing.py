"""The kernel that anneals a block of chains, each with a bit lane of the circuit."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from terpy.circuit.bits import Bits
from terpy.circuit.ir import FIRST_LEAF, Nodes
from terpy.circuit.kernels import borrowing_kernel, subroutine
from terpy.circuit.one_hot import OneHot
from terpy.circuit.tape import Tape
from terpy.circuit.vectors import BIT_LANES, WORDS
from terpy.search.expressions.chains import Chains, show
from terpy.search.expressions.moves import Scratch, copy_line, new_scratch, propose
from terpy.search.expressions.tables import NONE, Tables
from terpy.search.lanes import COUNTER_BITS, RESOLUTION, count_misses, random_below, swap

KEPT_CONSTANT = 8
"""At a chosen constant, one move in so many edits the expression, and the rest change a digit."""
HOPELESS = 12
"""A move that is worse by so many temperatures is refused without a draw."""


class Heat(NamedTuple):
    temperatures: NDArray[np.float64]
    penalty: float
    """What one more production costs, in misses."""
    challenges: float
    """The chance, at each step, that a chain is replaced by a random other, if that is better."""


class Room(NamedTuple):
    """What the kernel works in, since it makes no array."""

    rows: Bits
    counters: Bits
    proposed: Nodes
    editing: NDArray[np.bool_]
    changed: Nodes
    """For a chain that is not `editing`: which plain value it changed, and what that was."""
    before: Nodes
    proposals: Chains
    """They share the chains' plain values."""
    scratch: Scratch


def new_room(tape: Tape, cells: OneHot, tables: Tables, chains: Chains) -> Room:
    """With the leaves of the cells outside the grammars in place."""
    rows, count = tape.workspace(np.uint64), len(chains.lines)
    values = np.zeros((BIT_LANES, cells.cells), np.int32)
    values[:count, tables.others] = chains.plain[:, : len(tables.others)]
    rows[FIRST_LEAF : FIRST_LEAF + cells.rows] = cells.pack(values)
    counters, editing = np.zeros((COUNTER_BITS + 1, WORDS), np.uint64), np.zeros(count, np.bool_)
    proposed, changed, before = np.zeros((3, BIT_LANES), np.int32)
    proposals = Chains(chains.lines.copy(), chains.lengths.copy(), chains.plain)
    scratch = new_scratch(tables, chains)
    return Room(rows, counters, proposed, editing, changed, before, proposals, scratch)


@subroutine
def _set_plain(
    tables: Tables,
    offsets: NDArray[np.int64],
    rows: Bits,
    plain: Nodes,
    lane: int,
    at: int,
    value: int,
) -> None:
    if at < len(tables.others):
        swap(rows, offsets, lane, tables.others[at], plain[lane, at], value)
    plain[lane, at] = value


@subroutine
def _change_plain(
    tables: Tables, offsets: NDArray[np.int64], chains: Chains, room: Room, state: Bits
) -> None:
    """Let some chains change a plain value, each as often as an operand. The rest are `editing`."""
    others, operands = len(tables.others), chains.lines.shape[2] - 1
    for lane in range(len(chains.lines)):
        pick, at, size = random_below(state, others + operands * chains.lengths[lane]), NONE, 0
        if pick < others:
            at, size = pick, offsets[tables.others[pick] + 1] - offsets[tables.others[pick]]
        elif len(tables.digits):
            code = chains.lines[lane, (pick - others) // operands, 1 + (pick - others) % operands]
            kind = tables.constant[code] if code < tables.terms else NONE
            if kind != NONE and tables.digits[kind] and random_below(state, KEPT_CONSTANT):
                at = tables.first_digit[code] + random_below(state, tables.digits[kind])
                size = tables.radix[kind]
        room.editing[lane], room.changed[lane] = at == NONE, at
        if at != NONE:
            room.before[lane] = chains.plain[lane, at]
            value = (room.before[lane] + 1 + random_below(state, size - 1)) % size
            _set_plain(tables, offsets, room.rows, chains.plain, lane, at, value)


@subroutine
def _size(tables: Tables, chains: Chains, lane: int) -> int:
    """Its productions, and the bits of its chosen constants. Spare ones would soon pile up."""
    size: int = chains.lengths[lane]
    for row in range(chains.lengths[lane] if len(tables.digits) else 0):
        for place in range(1, 1 + len(tables.places)):
            code = chains.lines[lane, row, place]
            if code < tables.terms and tables.constant[code] != NONE:
                size += tables.bits[tables.constant[code]]
    return size


@subroutine
def _challenge(
    tables: Tables,
    offsets: NDArray[np.int64],
    chains: Chains,
    misses: Nodes,
    heat: Heat,
    rows: Bits,
    state: Bits,
) -> None:
    lanes, plain = len(misses), chains.plain
    for _ in range(int(heat.challenges * lanes + random_below(state, RESOLUTION) / RESOLUTION)):
        lane, rival = random_below(state, lanes), random_below(state, lanes)
        growth = _size(tables, chains, rival) - _size(tables, chains, lane)
        if misses[rival] - misses[lane] + heat.penalty * growth < 0:
            misses[lane] = misses[rival]
            copy_line(tables, chains, rival, chains, lane)
            for at in range(plain.shape[1]):
                _set_plain(tables, offsets, rows, plain, lane, at, plain[rival, at])


@subroutine
def _accepts(worse: float, state: Bits) -> bool:
    """Metropolis's rule, for a move that is worse by so many temperatures."""
    if worse <= 0 or worse > HOPELESS:
        return worse <= 0
    return random_below(state, RESOLUTION) < RESOLUTION * math.exp(-worse)


@borrowing_kernel
def anneal(
    code: Nodes,
    roots: Nodes,
    offsets: NDArray[np.int64],
    tables: Tables,
    chains: Chains,
    misses: Nodes,
    heat: Heat,
    room: Room,
    moves: Nodes,
    state: Bits,
    steps: int,
    stops: bool,
) -> int:
    """Leaves the chains' candidates in the leaves, and gives the steps taken."""
    proposals, scratch, rows, proposed = room.proposals, room.scratch, room.rows, room.proposed
    show(tables, chains, offsets, rows, scratch.codes, scratch.levels)
    count_misses(code, roots, rows, room.counters, proposed)
    fits, step = False, 0
    for lane in range(len(misses)):
        misses[lane] = proposed[lane]
        fits |= stops and not misses[lane]
    while step < steps and not fits:
        step += 1
        _challenge(tables, offsets, chains, misses, heat, rows, state)
        _change_plain(tables, offsets, chains, room, state)
        propose(tables, chains, proposals, room.editing, scratch, moves, state)
        show(tables, proposals, offsets, rows, scratch.codes, scratch.levels)
        count_misses(code, roots, rows, room.counters, proposed)
        for lane in range(len(misses)):
            growth = _size(tables, proposals, lane) - _size(tables, chains, lane)
            worse = proposed[lane] - misses[lane] + heat.penalty * growth
            is_fit = stops and not proposed[lane]
            fits |= is_fit
            if is_fit or _accepts(worse / heat.temperatures[lane], state):
                misses[lane] = proposed[lane]
                copy_line(tables, proposals, lane, chains, lane)
            elif not room.editing[lane]:
                at, value = room.changed[lane], room.before[lane]
                _set_plain(tables, offsets, rows, chains.plain, lane, at, value)
    show(tables, chains, offsets, rows, scratch.codes, scratch.levels)
    return max(1, step)
