"""SAT for a program that fits, and that differs from each earlier one on an input of its own.

When there is none, the catalogue is complete. A grammar's slots grow as each size is exhausted.
"""

from collections.abc import Generator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from terpy.circuit.clauses import FALSE, TRUE, Literals, clauses_of
from terpy.circuit.composing import composed
from terpy.circuit.copying import copies, simplified
from terpy.circuit.ir import FIRST_LEAF, ONE, ZERO, Nodes, as_nodes
from terpy.circuit.layout import Leaves
from terpy.language import grammars, limits
from terpy.language.choices import by_name
from terpy.language.diagnostics import LimitError
from terpy.language.productions import Capacity
from terpy.search.behaviours.catalogue import Catalogue
from terpy.search.behaviours.open_inputs import Draws
from terpy.search.problem import Problem
from terpy.verify.learned import LearnedProgram
from terpy.verify.solver import Solver, encoding_work
from terpy.verify.verifier import Verifier

SLICE = 0.05
"""Seconds of work."""
NEW_EXAMPLES = 4
"""Of those that refute a model."""


def exhaust(catalogue: Catalogue, verifier: Verifier) -> Generator[float, None, bool]:
    """Yields the work of each turn. Returns whether it is proved that nothing else fits."""
    levels = 0
    while levels <= limits.GRAMMAR_SIZE:
        levels = max(levels, _levels_needed(catalogue))
        try:
            verifier = verifier.resized(Capacity(levels)) if levels else verifier
            known = verifier.known
        except LimitError:
            break
        draws = None if catalogue.is_puzzle else catalogue.open_inputs.draws(verifier)
        if not (draws or catalogue.is_puzzle):
            break
        yield encoding_work(known.circuit)
        if (yield from DistinguishingSolver(catalogue, verifier, draws).turns(levels)):
            if grammars.is_whole(verifier.task.program):
                return True
            levels += 1 + levels // 4
    return False


def _levels_needed(catalogue: Catalogue) -> int:
    """To hold every program found; 0 with no grammar."""
    programs = (result.program for result in catalogue.results)
    sizes = (size for p in programs for size in p.sizes)
    return max((max(1, size) for size in sizes), default=0)


class DistinguishingSolver:
    """The solver, at one capacity. A puzzle has no `draws`: its models are only ruled out."""

    def __init__(self, catalogue: Catalogue, verifier: Verifier, draws: Draws | None) -> None:
        self.catalogue, self.verifier, self.draws = catalogue, verifier, draws
        self.known, self.budget, self.space = verifier.known, verifier.budget, verifier.known.space
        seed = int(verifier.rng.integers(2**30))
        self.solver = Solver(self.space.layout.choices, seed, self.budget.check)
        self.witnesses: list[Literals] = []
        """For each earlier program, the leaves of the draw on which the model differs from it."""

    def turns(self, levels: int) -> Generator[float, None, bool]:
        """Returns True when there is no model, and False if a program has outgrown the slots."""
        results, draws, solver = self.catalogue.results, self.draws, self.solver
        yield self._fit(np.zeros(1, np.intp))
        while True:
            if draws and len(self.witnesses) < len(results):
                earlier = results[len(self.witnesses)].program
                if max(earlier.sizes, default=0) > levels:
                    return False
                yield self._differ_from(earlier, draws)
                continue
            satisfiable, conflicts, work = solver.solve(SLICE, self.budget.steps_left)
            self.budget.steps += conflicts
            if satisfiable is False:
                return True
            yield work + (self._offer(solver.positions()) if satisfiable else 0)

    def _offer(self, values: Nodes) -> float:
        draws, witnesses = self.draws, []
        if draws:
            model = np.array(self.solver.cadical.get_model()) > 0
            rows = (np.flatnonzero(model[leaves - 1]) for leaves in self.witnesses)
            witnesses = [draws.run(as_nodes(each - draws.leaves.offsets[:-1])) for each in rows]
        check = self.catalogue.offer(self.verifier, values, "sat", witnesses)
        if len(check.wrong):
            return self._fit(self.verifier.rng.permutation(check.wrong)[:NEW_EXAMPLES])
        # If the model was tidied, it may still have a behaviour of its own, and so may come again.
        self._rule_out(check.values)
        return 0

    def _fit(self, rows: NDArray[np.intp]) -> float:
        circuit = Problem(self.space, self.known.examples[rows], None, self.budget.check).boolean
        self.solver.require(self.solver.define(circuit))
        return encoding_work(circuit)

    def _rule_out(self, values: Nodes) -> None:
        """With every candidate that differs from it only in slots that are not in use."""
        program = LearnedProgram(self.verifier.task, self.space.candidate(values))
        read = _Reads(by_name(program.values))
        for grammar in self.space.program.grammars:
            grammars.Decoding(grammar, read)
        held = self.solver.encoder.leaves[self.space.layout.choices.offsets[:-1] + values]
        clause = [FALSE]
        for unknown, cells in self.space.cells.by_unknown():
            if not unknown.is_in_grammar or unknown.symbol.name in read.names:
                clause += (-held[cells]).tolist()
        self.solver.add([[clause]])

    def _differ_from(self, earlier: LearnedProgram, draws: Draws) -> float:
        layout, solver = self.space.layout, self.solver
        choices = FIRST_LEAF + np.arange(layout.choices.rows)
        drawn = FIRST_LEAF + len(choices) + np.arange(draws.leaves.rows)
        circuit = copies(draws.circuit, len(choices) + len(drawn), as_nodes(drawn[None]), True)
        inputs, before = circuit.roots[1 : 1 + layout.inputs.rows], len(circuit.roots)
        values = self.space.values(earlier.carried_to(self.verifier.task).candidate)
        for each in (choices, np.where(layout.choices.encode_one(values), ONE, ZERO)):
            feeds = layout.join_leaves(Leaves(each, inputs, inputs[:0]))
            circuit = composed(self.known.circuit, circuit, feeds)
        self.budget.check()
        circuit = simplified(circuit, boolean=True)

        leaves = solver.encoder.fresh(draws.leaves.rows)
        solver.add(solver.encoder.one_value_each(draws.leaves, leaves))
        roots = solver.define(circuit, leaves)
        new, old = map(layout.split_roots, np.split(roots[before:], 2))
        unobserved = layout.outputs.for_each_row(roots[1 + layout.inputs.rows : before])
        new_runs, old_runs = self._all_of(new.faultless), self._all_of(old.faultless)
        reasons = self._implying(new.outputs, -old.outputs, unobserved, new_runs, old_runs).tolist()
        if not self.catalogue.open_inputs.has_spec:
            reasons += self._implying([new_runs, -new_runs], [-old_runs, old_runs]).tolist()
        solver.add([[[-int(roots[0])], [FALSE, *reasons]]])
        self.witnesses.append(leaves)
        return encoding_work(circuit)

    def _implying(self, *columns: Any) -> Literals:
        """A new literal for each row, which holds only if the whole row does."""
        rows = self.solver.encoder.fresh(len(columns[0]))
        self.solver.add(clauses_of(-rows, column) for column in columns)
        return rows

    def _all_of(self, literals: Literals) -> int:
        (name,) = self.solver.encoder.fresh(1).tolist()
        self.solver.add([clauses_of(-name, literals), [[name, -TRUE, *(-literals).tolist()]]])
        return int(name)


class _Reads(dict[str, Any]):
    """Notes which keys are looked up."""

    def __init__(self, values: dict[str, Any]) -> None:
        super().__init__(values)
        self.names: set[str] = set()

    def __getitem__(self, name: str) -> Any:
        self.names.add(name)
        return super().__getitem__(name)
