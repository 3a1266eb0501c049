"""What can be asked of a program, as Boolean circuits whose roots' means are the answers."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from terpy.circuit.composing import extended, with_more_leaves
from terpy.circuit.copying import copies
from terpy.circuit.inference.diagrams import MOST_STEPS, TooLargeError
from terpy.circuit.inference.exact import by_first_use, level_spans, means, ranks
from terpy.circuit.inference.splitting import MOST_CASES, MOST_COPIED, Split, split
from terpy.circuit.inference.states import by_states
from terpy.circuit.ir import FIRST_LEAF, ONE, ZERO, Circuit, Nodes, as_nodes
from terpy.circuit.lowering import Endings, Lowered
from terpy.circuit.one_hot import OneHot
from terpy.circuit.real_layout import NO_REALS
from terpy.language.diagnostics import LimitError, too_large

NEVER, ALWAYS, SOMETIMES = range(3)
"""Whether the examples of a batch observe an output's cell."""
MOST_TERMS = 5_000_000
"""The most terms that an exact circuit may add to its query's. A step on more takes too long."""
REORDER = "use inference 'sampled', or read the uncertain values in another order"


@dataclass(frozen=True, eq=False)
class Query:
    """A Boolean circuit, whose leaves are the values of independent variables."""

    circuit: Circuit
    variables: OneHot
    levels: Nodes
    observed: NDArray[np.integer] | None = None
    """As `Queries.joint` was given it; None for the marginals."""


class Queries:
    """The queries about one `candidate`, whose choices are constants; or, with None, leaves.

    Reals are split on the choices, the readings and the `uncertain` digits of the inputs; too many
    cases are refused. If `uncertain` is None, the reals stay, each leaf as a variable of one value.
    A query is then not Boolean, and can only be sampled.
    """

    def __init__(
        self, lowered: Lowered, candidate: ArrayLike | None, uncertain: Sequence[int] | None = ()
    ) -> None:
        self.lowered, self.candidate, layout = lowered, candidate, lowered.layout
        choices = layout.choices if candidate is None else OneHot([])
        discrete = OneHot(
            np.concatenate([choices.sizes, layout.inputs.sizes, layout.readings.sizes])
        )
        self.variables = OneHot(np.append(discrete.sizes, [1] * layout.reals.leaves))
        self.reals = slice(discrete.rows, self.variables.rows)
        """Their rows among the leaves."""
        leaves = FIRST_LEAF + np.arange(self.variables.rows)
        if candidate is not None:
            leaves = np.append(np.where(layout.choices.encode_one(candidate), ONE, ZERO), leaves)
        # With every node as a root, the copy says what became of each.
        every = replace(lowered.circuit, roots=as_nodes(np.arange(lowered.circuit.nodes)))
        # A query is read in (+, ×) too, so its bits keep both their rails.
        every = replace(every, opposites=every.opposites[:0])
        has_reals = layout.reals != NO_REALS
        copy = copies(every, self.variables.rows, as_nodes(leaves[None]), boolean=not has_reals)
        self._follow(copy)
        self.means = self.became[layout.real_roots(lowered.circuit.roots).outputs]
        """The real outputs; or, if they are split, the events of their cases."""
        self.split: Split | None = None
        if has_reals and uncertain is not None:
            flags = np.ones(discrete.cells, np.bool_)
            flags[choices.cells :][: layout.inputs.cells] = False
            flags[choices.cells :][list(uncertain)] = True
            copy = self._split(copy, discrete, flags)
        ends = self.became[lowered.endings.chances if lowered.endings else []]
        roots = np.concatenate([self.roots.outputs, self.means, self.roots.faultless, ends])
        self.circuit = replace(copy, roots=roots)
        self.levels = (
            self.split.levels if self.split else by_first_use(self.circuit, self.variables)
        )
        self.highest = level_spans(self.circuit, self.variables, self.levels)[1]

    def _follow(self, copy: Circuit) -> None:
        """Find the lowered circuit's nodes in a copy, whose first roots say what each became."""
        self.became = copy.roots[: self.lowered.circuit.nodes]
        self.roots = self.lowered.layout.split_roots(self.became[self.lowered.circuit.roots])

    def _split(self, copy: Circuit, discrete: OneHot, uncertain: NDArray[np.bool_]) -> Circuit:
        reals = self.lowered.layout.reals
        hardness = reals.split_leaves(FIRST_LEAF + np.arange(copy.leaves)[self.reals]).hardness
        wanted = np.append(self.roots.outputs, self.roots.faultless), self.means
        try:
            self.split = split(copy, discrete, uncertain, wanted, max(hardness, default=None))
        except TooLargeError as error:
            amount = f"{MOST_CASES:,} cases of a real, or {MOST_COPIED:,} terms for them"
            hint = "use inference 'sampled', or let each real depend on fewer uncertain values"
            raise self._refusal(error.node, amount, hint) from None
        boolean, self.variables = self.split.boolean, self.split.variables
        unchanged = as_nodes([FIRST_LEAF + np.arange(boolean.leaves)])
        self._follow(copy := copies(boolean, boolean.leaves, unchanged, boolean=True))
        self.means = copy.roots[len(self.became) :]
        return copy

    @cached_property
    def marginals(self) -> Query:
        """Its roots are "this and no fault", for each value and of `means`; and "no fault" last."""
        if self.lowered.endings:
            return self._marginals_of(self.lowered.endings)
        faultless = self.roots.faultless
        circuit, fine = _conjunction(self.circuit, faultless, self.highest[faultless])
        circuit, both = extended(circuit, np.append(self.roots.outputs, self.means), fine)
        return Query(replace(circuit, roots=np.append(both, fine)), self.variables, self.levels)

    def joint(self, observed: NDArray[np.integer]) -> Query:
        """Its one root is "no fault, and each observed cell is at its target".

        Each cell that is ever observed adds a variable for its target, with one more value for "not
        observed" if it is so SOMETIMES. That variable lies just above all that the cell depends on.
        """
        outputs, cells = self.lowered.layout.outputs, np.flatnonzero(observed != NEVER)
        targets = OneHot(outputs.sizes[cells] + (observed[cells] == SOMETIMES))
        if self.lowered.endings:
            return self._joint_of(self.lowered.endings, observed, targets)
        circuit, names = with_more_leaves(self.circuit, targets.rows)
        leaves = self.circuit.first_inner + np.arange(targets.rows)
        gives = self.target_rows(observed, names[self.roots.outputs], np.full(outputs.cells, ONE))
        circuit, agree = extended(circuit, gives, leaves, targets.sizes)

        tops = (
            np.maximum.reduceat(self.highest[self.roots.outputs], outputs.offsets[:-1])[cells]
            if len(cells)
            else cells
        )
        heights = np.append(tops, self.highest[self.roots.faultless])
        circuit, root = _conjunction(
            circuit, np.append(agree, names[self.roots.faultless]), heights
        )
        variables = OneHot(np.append(self.variables.sizes, targets.sizes))
        levels = ranks(np.append(self.levels, tops + 0.5))
        return Query(replace(circuit, roots=root), variables, levels, observed)

    def _marginals_of(self, endings: Endings) -> Query:
        """Endings exclude each other and every fault, so each root is only a sum of some."""
        outputs, chances = self.lowered.layout.outputs, self.became[endings.chances]
        rows = np.column_stack(
            [endings.positions + outputs.offsets[:-1], np.full(len(chances), outputs.rows)]
        )
        # A sum needs a term, even for a value that no run gives.
        owners = np.append(rows, np.arange(outputs.rows))
        terms = np.append(chances.repeat(rows.shape[1]), np.full(outputs.rows, ZERO))
        circuit, roots = extended(
            self.circuit, terms[np.argsort(owners, kind="stable")], ONE, np.bincount(owners)
        )
        return Query(replace(circuit, roots=roots), self.variables, self.levels)

    def _joint_of(self, endings: Endings, observed: NDArray[np.integer], targets: OneHot) -> Query:
        """The sum of the endings that agree with the targets, which lie above all else."""
        circuit, names = with_more_leaves(self.circuit, targets.rows)
        agree, firsts = (
            np.full(len(endings.chances), ONE),
            self.circuit.first_inner + targets.offsets,
        )
        for at, cell in enumerate(np.flatnonzero(observed != NEVER)):
            blank = firsts[at + 1] - 1 if observed[cell] == SOMETIMES else ZERO
            either = np.column_stack(
                np.broadcast_arrays(firsts[at] + endings.positions[:, cell], blank)
            )
            circuit, agree = extended(
                circuit, either.ravel(), agree.repeat(2), np.full(len(agree), 2)
            )
        circuit, root = extended(circuit, agree, names[self.became[endings.chances]], [len(agree)])
        variables = OneHot(np.append(self.variables.sizes, targets.sizes))
        levels = as_nodes(np.append(self.levels, self.variables.cells + np.arange(targets.cells)))
        return Query(replace(circuit, roots=root), variables, levels, observed)

    def target_rows(
        self, observed: NDArray[np.integer], values: NDArray[Any], blanks: NDArray[Any]
    ) -> NDArray[Any]:
        """In the order of the targets' leaves: these items for the outputs' values and blanks."""
        outputs, sometimes = self.lowered.layout.outputs, observed == SOMETIMES
        ends = np.cumsum(outputs.sizes * (observed != NEVER))[sometimes]
        return np.insert(values[outputs.for_each_row(observed != NEVER)], ends, blanks[sometimes])

    def exact(self, query: Query) -> Circuit:
        """A circuit for the means of the query's roots, or a refusal that names the costly line."""
        try:
            return self._within_budget(query)
        except LimitError:
            if lowered := by_states(self.lowered):
                other, observed = Queries(lowered, self.candidate), query.observed
                with suppress(LimitError):
                    same = other.marginals if observed is None else other.joint(observed)
                    return other._within_budget(same)
            raise

    def _within_budget(self, query: Query) -> Circuit:
        try:
            circuit = means(query.circuit, query.variables, query.levels)
        except TooLargeError as error:
            added = query.variables.rows - self.variables.rows
            raise self._refusal(error.node - added, f"{MOST_STEPS:,} steps to build") from None
        if circuit.terms > MOST_TERMS + query.circuit.terms:
            raise self._refusal(self.circuit.nodes, f"{MOST_TERMS:,} more terms")
        return circuit

    def _refusal(self, node: int, amount: str, hint: str = REORDER) -> LimitError:
        """Names the line that made this node; or, for one that a query added, the latest line."""
        first = self.lowered.circuit.first_inner
        earlier = np.where(self.became[first:] <= node, self.became[first:], -1)
        span = (
            self.lowered.place(int(earlier.argmax()))
            if len(earlier)
            else self.lowered.program.body.span
        )
        return too_large(span, f"exact inference needs more than {amount}, by this line", hint)


def _conjunction(
    circuit: Circuit, nodes: Nodes, heights: NDArray[np.integer]
) -> tuple[Circuit, Nodes]:
    """Adds the nodes' product, lowest first, so that each step adds to the top of the diagram."""
    ordered = np.append(ONE, nodes[np.argsort(heights, kind="stable")])
    so_far = np.append(ONE, circuit.nodes + np.arange(len(nodes)))
    circuit, products = extended(circuit, so_far, ordered)
    return circuit, products[-1:]
