"""Proposals for a task with grammars: the moves that `solve` makes on expressions."""

import numpy as np
from numpy.typing import NDArray

from terpy.circuit.bits import Bits, random_state
from terpy.circuit.ir import FIRST_LEAF, Floats, Nodes
from terpy.circuit.kernels import borrowing_kernel
from terpy.circuit.space import Space
from terpy.circuit.vectors import WORDS
from terpy.data.examples import Examples
from terpy.search.expressions.chains import Chains, chain_of, show, terms_in_use
from terpy.search.expressions.constants import reseed
from terpy.search.expressions.moves import MOVES, Scratch, new_scratch, propose
from terpy.search.expressions.tables import Numbering, Tables, tables_of
from terpy.search.fitting.proposals import Population, Proposer
from terpy.search.fitting.real_terms import RealTerms, find_sources, real_terms
from terpy.search.lanes import lay_out, random_candidates
from terpy.search.tidy import compacted


class Editor(Proposer):
    def __init__(self, space: Space, rng: np.random.Generator) -> None:
        self.numbering = Numbering(space)
        self.tables = tables = tables_of(self.numbering)
        self.terms, kinds = real_terms(self.numbering, tables)
        super().__init__(space, rng, kinds)
        self.owners = np.arange(tables.terms).repeat(np.diff(tables.first_digit))
        """For each digit of a constant, its term."""
        self.sizes = np.append(
            self.sizes[tables.others], tables.radix[tables.constant[self.owners]]
        )
        self.state = random_state(rng)
        self.plainest = self._chain(np.zeros(len(space.cells), np.int32))
        self.scratch = new_scratch(tables, self.plainest)

    def _chain(self, values: Nodes) -> Chains:
        return chain_of(self.numbering, self.tables, compacted(self.space, values))

    def fresh(self, count: int) -> Population:
        others, chains = self.tables.others, self.plainest.picked(np.zeros(count, np.intp))
        chains.plain[:, : len(others)] = random_candidates(
            self.space.cells[others], count, self.rng
        )
        return self._with_reals(chains)

    def holding(self, values: Nodes, reals: Floats) -> Population:
        """The candidate must have its expressions in their first slots."""
        one = self._with_reals(self._chain(values))
        bits = np.zeros((FIRST_LEAF + self.space.layout.choices.rows, WORDS), np.uint64)
        self.move(one, np.zeros(1, np.bool_), bits)
        one.reals[0, one.sources[0]] = reals
        return one

    def reseed(self, population: Population, examples: Examples) -> None:
        if len(self.owners):
            reseed(self.numbering, self.tables, population.chains, examples, self.rng)

    def move(self, population: Population, moving: NDArray[np.bool_], bits: Bits) -> None:
        tables, choices = self.tables, self.space.layout.choices
        editing = moving & ~self._change_some(population, moving)
        if len(tables.others):
            values = np.zeros((len(moving), choices.cells), np.int32)
            values[:, tables.others] = population.plain[:, : len(tables.others)]
            lay_out(bits, choices.offsets, values)
        before = Chains(population.lines.copy(), population.lengths.copy(), population.plain)
        targets = population.chains, population.sources, choices.offsets, bits
        _edit(tables, self.terms, before, editing, *targets, self.scratch, MOVES, self.state)

    def _change_some(self, population: Population, moving: NDArray[np.bool_]) -> NDArray[np.bool_]:
        """Each plain value in use changes as often as an operand does. Gives those that did."""
        if not len(self.sizes):
            return np.zeros_like(moving)
        in_use = np.ones(population.plain.shape, np.bool_)
        used = terms_in_use(self.tables, population.chains)
        in_use[:, len(self.tables.others) :] = used[:, self.owners]
        plain, operands = in_use.sum(1), len(self.tables.places) * population.lengths
        changing = moving & (self.rng.random(len(moving)) * (plain + operands) < plain)
        picks = np.where(in_use[changing], self.rng.random(in_use[changing].shape), -1).argmax(1)
        self._change(population, np.flatnonzero(changing), picks)
        return np.asarray(changing)


@borrowing_kernel
def _edit(
    tables: Tables,
    terms: RealTerms,
    chains: Chains,
    editing: NDArray[np.bool_],
    proposals: Chains,
    sources: Nodes,
    offsets: NDArray[np.int64],
    bits: Bits,
    scratch: Scratch,
    moves: Nodes,
    state: Bits,
) -> None:
    propose(tables, chains, proposals, editing, scratch, moves, state)
    show(tables, proposals, offsets, bits, scratch.codes, scratch.levels)
    find_sources(tables, terms, proposals, sources, scratch.levels)
