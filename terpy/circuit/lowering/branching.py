"""The state of a symbolic run, and how it forks and joins."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any

from terpy.circuit.ir import ONE, ZERO
from terpy.circuit.lowering.builder import Builder, Node
from terpy.circuit.lowering.distributions import (
    Algebra,
    Cell,
    Distribution,
    Image,
    Outcome,
    as_image,
)
from terpy.language.diagnostics import Span
from terpy.language.types import Value

Known = dict[Distribution, Cell]
"""What the branches around a place have shown: each distribution's narrower replacement."""

Site = tuple[Span, int]
"""A place in the source, and a number that may keep some visits to it apart."""

RESULT = "result"
"""The key of the value that a branch or a function gives."""


@dataclass(slots=True)
class State:
    values: dict[Any, Value]
    known: Known = field(default_factory=dict)
    faultless: dict[Site, Node] = field(default_factory=dict)
    """For each place in the source, the chance that the run has not faulted there."""
    alive: Node = ONE
    """The chance, since the last fork, that the run has not returned."""
    returns: "list[Path]" = field(default_factory=list)

    def fork(self, known: Known | None = None) -> "State":
        return State(self.values.copy(), known or self.known, self.faultless)


Path = tuple[Node, State]


class Branching:
    def __init__(self, builder: Builder) -> None:
        self.builder = builder
        self.algebra = Algebra(builder)
        self.state = State({})

    def narrowed(self, cell: Cell, known: Known | None = None) -> Cell:
        """The cell, given all that is known here."""
        known = self.state.known if known is None else known
        while isinstance(cell, Distribution):
            if cell in known:
                cell = known[cell]
            elif isinstance(cell, Image) and cell.base in known:
                cell = self.algebra.image(known[cell.base], cell.table.__getitem__)
            else:
                break
        return cell

    def note_fault(
        self, span: Span, cell: Cell, fine: Callable[[Outcome], object], visit: int = 0
    ) -> None:
        """The run faults here unless `cell` has a value that is `fine`."""
        chance = self.algebra.chance(cell, fine)
        if chance != ONE:
            before, site = self.state.faultless, (span, visit)
            self.state.faultless = before | {
                site: self.builder.product(before.get(site, ONE), chance)
            }

    def cases(self, cell: Cell) -> Iterator[tuple[Outcome, Node, State]]:
        """Each value of a cell, with its chance and a state in which it is known."""
        if not isinstance(cell, Distribution):
            yield cell, ONE, self.state.fork()
            return
        outer, (base, table) = self.state, as_image(cell)
        sources: dict[Outcome, list[Outcome]] = {}
        for source, outcome in table.items():
            sources.setdefault(outcome, []).append(source)
        for outcome, mass in self.algebra.masses(cell).items():
            narrower = self.algebra.restrict(base, sources[outcome])
            yield outcome, mass, outer.fork(outer.known | {base: narrower})

    def split(self, cell: Cell, action: Callable[[Outcome], Value]) -> Value:
        """Do `action` once for each value of a cell, and mix the states and the results."""
        if not isinstance(cell, Distribution):
            return action(cell)
        outer, paths = self.state, []
        for outcome, weight, state in self.cases(cell):
            self.state = state
            state.values[RESULT] = action(outcome)
            paths.append((weight, state))
        self.state = outer
        self.join(paths)
        return outer.values.pop(RESULT, None)

    def join(self, paths: Sequence[Path]) -> None:
        """Go on from the mean of states that forked from this one. Their weights sum to 1."""
        state, product = self.state, self.builder.product
        if any(branch.returns for _, branch in paths):
            for weight, branch in paths:
                reached = product(state.alive, weight)
                state.returns += [(product(reached, w), left) for w, left in branch.returns]
            paths = [(product(w, branch.alive), branch) for w, branch in paths if branch.alive]
            if not paths:
                state.alive = ZERO
                return
            weights = [weight for weight, _ in paths]
            state.alive = product(state.alive, self.builder.sum(weights))
            paths = _reweighted(paths, self.builder.normalised(weights))
        else:
            paths = _reweighted(paths, self.algebra.steadied([weight for weight, _ in paths]))

        first = paths[0][1]
        if len(paths) == 1:
            state.known = first.known
        for key in [*state.values, *([RESULT] if RESULT in first.values else [])]:
            state.values[key] = self._mean(paths, [branch.values[key] for _, branch in paths])
        if any(branch.faultless is not state.faultless for _, branch in paths):
            before = state.faultless
            changed = {
                s: None for _, b in paths for s, n in b.faultless.items() if before.get(s) != n
            }
            state.faultless = before | {site: self._mean_faultless(paths, site) for site in changed}

    def _mean(self, paths: Sequence[Path], values: Sequence[Value]) -> Value:
        first = values[0]
        if all(value is first for value in values):
            return first
        if isinstance(first, tuple):
            return tuple([self._mean(paths, items) for items in zip(*values, strict=True)])
        return self.algebra.mix(
            (weight, self.narrowed(cell, branch.known))
            for (weight, branch), cell in zip(paths, values, strict=True)
        )

    def _mean_faultless(self, paths: Sequence[Path], site: Site) -> Node:
        pairs = [(weight, branch.faultless.get(site, ONE)) for weight, branch in paths]
        if len({chance for _, chance in pairs}) == 1:
            return pairs[0][1]
        return self.builder.sum_of_products(pairs)


def _reweighted(paths: Sequence[Path], weights: Iterable[Node]) -> list[Path]:
    return [(weight, branch) for weight, (_, branch) in zip(weights, paths, strict=True)]
