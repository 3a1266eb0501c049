"""The states that reach one place in a program, and taking them all through one step."""

from collections.abc import Callable, Collection
from dataclasses import dataclass, field

from terpy.circuit.lowering.builder import Node
from terpy.circuit.lowering.context import Context
from terpy.circuit.lowering.distributions import check_size
from terpy.circuit.lowering.states.liveness import NOTHING, Live, Liveness
from terpy.circuit.lowering.states.splitting import SplittingInterpreter
from terpy.language import typed as t
from terpy.language.runs import Evaluate, Fault, Variables
from terpy.language.types import Value, cell_count

STATE_STEPS = 20
"""What loading or merging a state costs, beside a step for each of its cells."""

Terms = list[tuple[Node, Node]]
"""Products that add up to a mass. They become a node only when their state is split."""
State = tuple[Value, ...]
FAULTED = "faulted"


@dataclass(frozen=True, eq=False)
class Frontier:
    """A state is the values of these variables. Using a frontier uses up its terms."""

    symbols: tuple[t.Symbol, ...]
    states: dict[State, Terms] = field(default_factory=dict)

    @property
    def steps(self) -> int:
        return STATE_STEPS + sum(cell_count(symbol.type) for symbol in self.symbols)


@dataclass(frozen=True, eq=False)
class Frame:
    """A call whose statements are followed one by one."""

    result: t.Symbol | None = None
    kept: Live = NOTHING
    """What the callers will read."""
    returned: list[Frontier] = field(default_factory=list)


@dataclass(eq=False)
class Run:
    context: Context
    interpreter: SplittingInterpreter
    liveness: Liveness
    now: Variables
    """The variables of the state in hand, and the shared ones."""
    shared: set[t.Symbol]
    """Those that are the same in all states: unknowns, most inputs, and loops' counters."""
    frame: Frame = field(default_factory=Frame)
    faulted: Terms = field(default_factory=list)
    orders: dict[Live, tuple[t.Symbol, ...]] = field(default_factory=dict)
    """One order for each set of variables, so that most merges need not rearrange a state."""
    results: dict[t.Function, t.Symbol] = field(default_factory=dict)
    """The variable that holds what each function returned."""
    stores: dict[t.Statement, t.Statement] = field(default_factory=dict)
    """A cache of the statements that move values into and out of those."""


def empty(run: Run, live: Live) -> Frontier:
    held = (live | run.frame.kept) - run.shared
    return Frontier(run.orders.setdefault(held, tuple(held)))


def step(
    run: Run, frontier: Frontier, action: Evaluate, live: Callable[[Value], Live]
) -> dict[Value, Frontier]:
    """Do `action` in each state, and sort the states by what it gives, which says what is live."""
    interpreter, builder, now = run.interpreter, run.context.builder, run.now
    groups, steps = dict[Value, Frontier](), frontier.steps

    def successor(state: State) -> tuple[Value, State]:
        interpreter.spend(steps)
        now.update(zip(frontier.symbols, state, strict=True))
        try:
            result = action(now)
        except Fault:
            return FAULTED, ()
        if result not in groups:
            groups[result] = empty(run, live(result))
        return result, tuple(map(now.__getitem__, groups[result].symbols))

    def arrive(result: Value, state: State, terms: Terms) -> None:
        if result is FAULTED:
            run.faulted += terms
        else:
            _add(run, groups[result], state, terms)

    for state, terms in frontier.states.items():
        chances, splits = {successor(state): [interpreter.chance]}, 1
        while interpreter.backtrack():
            chances.setdefault(successor(state), []).append(interpreter.chance)
            check_size(splits := splits + 1, builder.span)
        if len(chances) == 1:
            arrive(*chances.popitem()[0], terms)
            continue
        mass = builder.sum_of_products(terms)
        for end, ways in chances.items():
            interpreter.spend(STATE_STEPS)
            arrive(*end, [(mass, builder.sum(ways))])
    return groups


def after_action(run: Run, frontier: Frontier, action: Evaluate, live: Live) -> Frontier:
    return merged(run, step(run, frontier, action, lambda _: live).values(), live)


def merged(run: Run, frontiers: Collection[Frontier], live: Live) -> Frontier:
    """All these states, without their dead variables."""
    whole = empty(run, live)
    for frontier in frontiers:
        if frontier.symbols == whole.symbols and not whole.states:
            whole = frontier
        elif frontier.states:
            positions, steps = [*map(frontier.symbols.index, whole.symbols)], frontier.steps
            for state, terms in frontier.states.items():
                run.interpreter.spend(steps)
                _add(run, whole, tuple(map(state.__getitem__, positions)), terms)
    return whole


def fault(run: Run, frontier: Frontier) -> None:
    for terms in merged(run, [frontier], NOTHING).states.values():
        run.faulted += terms


def _add(run: Run, frontier: Frontier, state: State, terms: Terms) -> None:
    known = frontier.states.setdefault(state, terms)
    if known is terms:
        check_size(len(frontier.states), run.context.builder.span)
    else:
        known += terms
