"""Taking the reals out of a circuit, by splitting each on its discrete causes.

The discrete nodes see reals only through *tests*, such as a comparison. A test, or a real output,
is worked out once for each value of the uncertain variables that it depends on: its *cases*. Each
case of a test is then a Boolean variable of its own, which is certain unless the test is smooth.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from itertools import product
from math import prod

import numpy as np
from numpy.typing import NDArray

from terpy.circuit import ir
from terpy.circuit.composing import composed
from terpy.circuit.copying import copies, simplified
from terpy.circuit.inference.diagrams import TooLargeError
from terpy.circuit.inference.exact import first_uses, ranks
from terpy.circuit.ir import FIRST_LEAF, ONE, ZERO, Circuit, Nodes, as_nodes
from terpy.circuit.one_hot import OneHot
from terpy.circuit.pruning import needed, pruned
from terpy.circuit.reach import reach_of

MOST_CASES = 50_000
"""In all, over the reals that have uncertain causes: enough for a few reals on four digits."""
MOST_COPIED = 20_000_000
"""Terms and leaves, in all the cases: about a second's work."""

Term = tuple[int, int]
Rails = list[tuple[int, bool]]
"""The nodes of one test, each with whether it says that the test holds."""


@dataclass(frozen=True, eq=False)
class Split:
    cases: Circuit
    """On the leaves with the reals. Its roots are the tests' cases, and then the outputs'.

    A test's case has two: its second rail, or 0 if nothing reads that, and then its first.
    """
    bits: int
    """How many cases are the tests'."""
    owners: NDArray[np.intp]
    """For each of the others, the position of its output."""
    boolean: Circuit
    """Its roots are the original's, and then the event of each case of an output."""
    variables: OneHot
    """Of that: the discrete ones, and then the tests' cases."""
    levels: Nodes


@dataclass(frozen=True)
class _Group:
    """Tests and outputs with the same causes, by their positions."""

    causes: tuple[int, ...]
    members: list[int]


def split(
    circuit: Circuit,
    variables: OneHot,
    uncertain: NDArray[np.bool_],
    wanted: tuple[Nodes, Nodes],
    hard: int | None,
) -> Split:
    """The leaves are `variables` and then reals, among which `hard` makes comparisons hard.

    Only the discrete nodes and the real outputs that are `wanted` keep their meaning. Raises
    `TooLargeError` past the budget.
    """
    cut, tests = _cut_at_tests(circuit, wanted[0], hard)
    targets = as_nodes([*(rails[0][0] for rails in tests), *wanted[1]])
    groups = _groups(replace(circuit, roots=targets), variables, uncertain)
    seconds = as_nodes([*map(_second_rail, tests), *[ZERO] * len(wanted[1])])
    cases, tables = _cases(circuit, np.stack([seconds, targets], 1), variables, groups)
    distinct = [_distinct(tables[at]) for at in range(len(targets))]
    counts = [len(pairs) for pairs, _ in distinct]
    bits = sum(counts[: len(tests)])
    pairs = np.concatenate([np.zeros((0, 2), np.int32), *(pairs for pairs, _ in distinct)])

    builder = _Builder(variables.rows + 2 * bits)
    events: dict[int, list[int]] = {}
    for group in groups:
        minterms = builder.minterms(variables, group.causes)
        events |= {at: builder.unions(minterms, distinct[at][1]) for at in group.members}
    fed = dict.fromkeys(range(FIRST_LEAF + variables.rows, circuit.first_inner), ZERO)
    bit_leaves = iter(range(FIRST_LEAF + variables.rows, FIRST_LEAF + builder.leaves, 2))
    for at, rails in enumerate(tests):
        own = list(zip(events[at], bit_leaves, strict=False))
        both = [builder.node((event, leaf + value) for event, leaf in own) for value in (0, 1)]
        fed |= {node: both[holds == rails[0][1]] for node, holds in rails}
    of_outputs = [event for at in range(len(tests), len(targets)) for event in events[at]]
    boolean = composed(cut, builder.circuit(of_outputs), [*fed.values()], as_nodes([*fed]))

    places = circuit.starts[targets[: len(tests)] - circuit.first_inner]
    keys = first_uses(replace(circuit, roots=np.concatenate(wanted)), variables).astype(float)
    for group in groups:
        # A diagram that reads the causes first need not remember the cases.
        last = places[[at for at in group.members if at < len(tests)]].max(initial=-1)
        keys[list(group.causes)] = keys[list(group.causes)].clip(min=last + 0.5)
    return Split(
        simplified(replace(cases, roots=as_nodes(np.append(pairs[:bits], pairs[bits:, 1])))),
        bits,
        np.arange(len(wanted[1])).repeat(counts[len(tests) :] or 0),
        replace(boolean, roots=np.roll(boolean.roots, -len(of_outputs))),
        OneHot(np.append(variables.sizes, [2] * bits)),
        ranks(np.append(keys, places.repeat(counts[: len(tests)] or 0))),
    )


def _cut_at_tests(circuit: Circuit, roots: Nodes, hard: int | None) -> tuple[Circuit, list[Rails]]:
    """The circuit with every function and comparison at 0, and the tests that the roots read."""
    left, right, owners = circuit.left, circuit.right, circuit.owners()
    is_comparison = right == hard
    is_cut = np.isin(owners, owners[is_comparison | (right <= ir.FIRST_FUNCTION)])
    cut = replace(circuit, right=np.where(is_cut, ZERO, right), left=np.where(is_cut, ZERO, left))
    is_live, tests = needed(cut, roots)[owners], dict[object, Rails]()
    for term in np.flatnonzero(is_live & (is_comparison | (right <= ir.FIRST_TEST))):
        # A comparison has a term `hard * test`.
        test = circuit.starts[left[term] - circuit.first_inner] if is_comparison[term] else term
        key = left[test], right[test] in (ir.POSITIVE, ir.NOT_POSITIVE), is_comparison[term]
        holds = right[test] in (ir.POSITIVE, ir.IS_FINITE)
        tests.setdefault(key, []).append((int(owners[term]), holds))
    return cut, list(tests.values())


def _second_rail(rails: Rails) -> int:
    return next((node for node, holds in rails if holds != rails[0][1]), ZERO)


def _distinct(table: Nodes) -> tuple[Nodes, NDArray[np.intp]]:
    """Its rows that differ in their last node; and which of those each row is."""
    _, firsts, labels = np.unique(table[:, -1], return_index=True, return_inverse=True)
    return table[firsts], labels


def _groups(circuit: Circuit, variables: OneHot, uncertain: NDArray[np.bool_]) -> list[_Group]:
    """The circuit's roots, grouped by the uncertain variables that they depend on."""
    reach = np.zeros((variables.cells, len(circuit.roots)), np.bool_)
    if uncertain.any() and len(circuit.roots):
        reach[uncertain] = reach_of(variables, circuit, 1)[uncertain]
    members: dict[tuple[int, ...], list[int]] = {}
    for at, column in enumerate(reach.T):
        members.setdefault(tuple(np.flatnonzero(column).tolist()), []).append(at)
    return [_Group(*pair) for pair in members.items()]


def _cases(
    circuit: Circuit, targets: Nodes, variables: OneHot, groups: list[_Group]
) -> tuple[Circuit, dict[int, Nodes]]:
    """A circuit; and for each pair of `targets`, its nodes there at each value of its causes."""
    leaves, none = as_nodes(np.arange(FIRST_LEAF, circuit.first_inner)), as_nodes([])
    whole, tables, cases, copied = pruned(circuit, none), dict[int, Nodes](), 0, 0
    for group in groups:
        template = pruned(circuit, targets[group.members].ravel())
        count = prod(variables.sizes[list(group.causes)].tolist())
        cases += count * len(group.members) * bool(group.causes)
        copied += (count - 1) * (template.terms + template.leaves)
        if cases > MOST_CASES or copied > MOST_COPIED:
            raise TooLargeError(int(targets[group.members[0], 1]))
        bindings = np.tile(leaves, (count, 1))
        for rows in _rows(variables, group.causes):
            bindings[:, rows] = ZERO
        for binding, ones in zip(bindings, product(*_rows(variables, group.causes)), strict=True):
            binding[list(ones)] = ONE
        copy = copies(template, circuit.leaves, bindings)
        whole = composed(copy, replace(whole, roots=none), leaves)
        by_member = whole.roots.reshape(count, -1, 2).swapaxes(0, 1)
        tables |= dict(zip(group.members, by_member, strict=True))
    return whole, tables


def _rows(variables: OneHot, causes: Iterable[int]) -> Iterator[range]:
    return (range(*variables.offsets[cause : cause + 2]) for cause in causes)


class _Builder:
    def __init__(self, leaves: int) -> None:
        self.leaves, self.starts, self.terms = leaves, [0], list[Term]()

    def node(self, terms: Iterable[Term]) -> int:
        self.terms += terms
        self.starts.append(len(self.terms))
        return FIRST_LEAF + self.leaves + len(self.starts) - 2

    def minterms(self, variables: OneHot, causes: Iterable[int]) -> list[int]:
        """For each value of the causes, in the order of `product`, the event that they have it."""
        events = [ONE]
        for rows in _rows(variables, causes):
            events = [self.node([(event, FIRST_LEAF + row)]) for event in events for row in rows]
        return events

    def unions(self, events: list[int], labels: NDArray[np.intp]) -> list[int]:
        """For each label, of the events that have it."""
        terms: list[list[Term]] = [[] for _ in range(labels.max() + 1)]
        for event, label in zip(events, labels.tolist(), strict=True):
            terms[label].append((event, ONE))
        return list(map(self.node, terms)) if terms[1:] else [ONE]

    def circuit(self, roots: list[int]) -> Circuit:
        left, right = map(as_nodes, np.reshape(self.terms, (-1, 2)).T)
        return Circuit(self.leaves, as_nodes(self.starts), left, right, as_nodes(roots))
