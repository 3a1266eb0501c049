"""The SAT solver, which both the search and the proofs run a slice at a time."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from numpy.typing import ArrayLike
from pysat.solvers import Cadical195

from terpy.circuit.clauses import BATCH, Clauses, Encoder, Literals, clauses_of
from terpy.circuit.ir import Circuit, Nodes
from terpy.circuit.one_hot import OneHot
from terpy.runtime import costs

MOST_INPROCESSED = 100_000
"""Terms. On more, one round of CaDiCaL's simplifying takes over a second, and cannot be stopped."""


class Answer(NamedTuple):
    satisfiable: bool | None
    """None if the slice ended first."""
    conflicts: int
    work: float


def encoding_work(circuit: Circuit) -> float:
    return costs.ENCODED_TERM * (circuit.terms + circuit.leaves)


class Solver:
    """CaDiCaL, looking for a value of each of `cells`. `interrupt` may raise to give up."""

    def __init__(self, cells: OneHot, seed: int, interrupt: Callable[[], None]) -> None:
        self.interrupt = interrupt
        self.encoder = Encoder(cells)
        self.cadical = Cadical195()
        # With `ilb`, a new call goes on from the last one's assignment, and so ignores a hint.
        self.cadical.configure({"seed": seed, "ilb": 0})
        self.terms = 0
        self.add(self.encoder.one_value_each(cells, self.encoder.leaves))

    def add(self, batches: Iterable[Clauses]) -> None:
        for clauses in batches:
            self.interrupt()
            self.cadical.append_formula(clauses)

    def define(self, circuit: Circuit, more: ArrayLike = ()) -> Literals:
        """A literal for each root of a Boolean circuit on the cells' values, and `more` leaves."""
        roots, clauses = self.encoder.define(circuit, more)
        self.add(clauses)
        self.terms += circuit.terms
        if self.terms > MOST_INPROCESSED:
            self.cadical.configure({"inprocessing": 0})
        return roots

    def require(self, literals: Literals) -> None:
        starts = range(0, len(literals), BATCH)
        self.add(clauses_of(literals[start : start + BATCH]) for start in starts)

    def prefer(self, positions: ArrayLike) -> None:
        """CaDiCaL keeps a phase until it is given another, so every leaf gets one each time."""
        self.cadical.set_phases(self.encoder.literals(positions).tolist())

    def solve(self, work: float, most_conflicts: int = 2**30) -> Answer:
        """CaDiCaL cannot be interrupted, so a slice is a budget of conflicts."""
        self.interrupt()
        cost = costs.CONFLICT + costs.CONFLICT_PER_TERM * self.terms
        before = self.cadical.accum_stats()["conflicts"]
        self.cadical.conf_budget(max(1, min(most_conflicts, int(work / cost))))
        # On the main thread, python-sat would take Ctrl-C for itself and raise its own error.
        with ThreadPoolExecutor(1) as thread:
            satisfiable = thread.submit(self.cadical.solve_limited).result()
        # It may finish a few conflicts past its budget.
        conflicts = max(1, self.cadical.accum_stats()["conflicts"] - before)
        return Answer(satisfiable, min(conflicts, most_conflicts), conflicts * cost)

    def positions(self) -> Nodes:
        """The values that the last slice found."""
        return self.encoder.positions(self.cadical.get_model())
