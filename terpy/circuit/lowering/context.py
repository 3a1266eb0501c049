"""The state of a symbolic run, and the context that every lowering function is given."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any

from terpy.circuit.ir import ONE
from terpy.circuit.lowering.builder import Builder, Node
from terpy.circuit.lowering.encoding import NONZERO, Cell, Condition, Encoding, Facts, Tuples
from terpy.circuit.lowering.interruption import Interrupt
from terpy.circuit.lowering.means import Means
from terpy.circuit.lowering.padded import Padded, sized
from terpy.language import typed as t
from terpy.language.diagnostics import Span
from terpy.language.runs import Evaluate
from terpy.language.types import Value

Site = tuple[Span, int]
"""A place in the source, and a number that may keep some visits to it apart."""

Variable = t.Symbol | Tuples
"""A name in the program, or a `joint` group of them."""

RESULT = "result"
"""The key, among a state's values, of what a branch or a function gives."""


@dataclass(slots=True)
class State:
    """All that differs between the branches of a run."""

    values: dict[Any, Value]
    facts: Facts = field(default_factory=dict)
    faultless: Mapping[Site, Node] = field(default_factory=dict)
    """For each site, the chance that the run has not faulted there. Forks share it."""
    alive: Node = ONE
    """The chance, since the last fork, that the run has not returned."""
    returns: "list[Path]" = field(default_factory=list)
    """The paths that have returned since the last fork."""

    def fork(self, facts: Facts | None = None) -> "State":
        return State(self.values.copy(), facts or self.facts, self.faultless, ONE, [])


Path = tuple[Node, State]
"""A branch of the run: its chance, and its state."""


@dataclass(frozen=True)
class Membership:
    """Where a variable's cells are in the tuples of its `joint` group, and their shape."""

    group: Tuples
    positions: range
    lengths: tuple[int, ...]


Rule = Callable[["Context", Any], Value]
"""Lowers one kind of typed node. For a statement it gives None."""

CheckRule = Callable[["Context", Span, Cell, Condition], None]
"""Notes that the run faults at a place unless a cell meets a condition."""


@dataclass(slots=True, eq=False)
class Context:
    """A program and a spec differ only in the `rules` and the `check_rule` that they give this.

    Rules recurse through `lower`, so their modules need not import each other.
    """

    builder: Builder
    encoding: Encoding
    means: Means
    interrupt: Interrupt
    rules: Mapping[type[t.Node], Rule]
    check_rule: CheckRule
    state: State = field(default_factory=lambda: State({}))
    function: t.Function | None = None
    """The function whose body is being lowered."""
    memberships: dict[Variable, Membership] = field(default_factory=dict)
    hint_splits: int = 1
    """How many ways the `with` hints around this place split the run."""
    repeat_splits: int = 1
    """Likewise, the splits on repeated operands."""
    repeats: dict[t.Node, list[t.Expression]] = field(default_factory=dict)
    """A cache of each operator's repeated operands."""
    interpreted: dict[t.Function, Evaluate] = field(default_factory=dict)
    """A cache of the functions that the interpreter has prepared."""

    deferred: dict[t.Symbol, tuple[Value, Cell]] = field(default_factory=dict)
    """Each value that a `Lazy` has declared, and whether it is free of faults."""

    def lower(self, node: t.Node) -> Value:
        return self.rules[type(node)](self, node)

    def check(self, span: Span, cell: Cell, condition: Condition) -> None:
        """The run faults here unless the cell meets the condition. It goes on either way."""
        if not self.encoding.implies(self.state.facts, cell, condition):
            self.check_rule(self, span, cell, condition)

    def fail(self, span: Span) -> None:
        """Any run that gets here faults."""
        self.check_rule(self, span, 0, NONZERO)

    def narrowed(self, value: Value) -> Value:
        """A cell or a list's length, given the facts here. Items are narrowed as each is used."""
        facts = self.state.facts
        if not facts or isinstance(value, tuple):
            return value
        if not isinstance(value, Padded):
            return self.encoding.given(value, facts)
        length = self.encoding.given(value.length, facts)
        return value if length is value.length else sized(self.encoding, length, value.items)
