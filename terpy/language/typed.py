"""The typed program: what the checker makes, and the interpreter and the lowering both run.

Names are resolved, constants are folded, and a function has a copy for each way it is called.
"""

from collections.abc import Iterator
from dataclasses import dataclass, field, fields
from functools import cached_property
from itertools import chain, count, islice
from typing import Literal

from terpy.language import syntax as s
from terpy.language.diagnostics import Span
from terpy.language.productions import Capacity, Grammar
from terpy.language.types import (
    Array,
    Discrete,
    Outline,
    Tensor,
    Type,
    Value,
    cell_count,
    has_list,
    is_real,
    is_tensor,
    needs_conversion,
    nest,
    shape,
    to_text,
)

Role = Literal["input", "output", "param", "var", "let", "counter", "deferred"]
"""A counter is a loop's variable, or anything else that unrolling the loops makes constant.
Only a `Force` reads a deferred one."""


@dataclass(frozen=True, eq=False)
class Symbol:
    name: str
    type: Type
    role: Role
    span: Span = field(repr=False)


@dataclass(frozen=True, eq=False)
class Net:
    name: str
    given: tuple[Tensor, ...]
    gives: Type
    architecture: str | None
    sizes: tuple[int, ...]
    span: Span = field(repr=False)


@dataclass(frozen=True, eq=False)
class Pool:
    name: str
    label: Discrete
    gives: Tensor
    source: str | None
    span: Span = field(repr=False)

    @property
    def label_names(self) -> list[str]:
        return [to_text(value, self.label) for value in self.label.possible()]


@dataclass(frozen=True, eq=False)
class Node:
    span: Span = field(repr=False)

    def children(self) -> Iterator["Node"]:
        pending = [getattr(self, part.name) for part in fields(self) if part.name != "literal"]
        while pending:
            part = pending.pop()
            if isinstance(part, Node):
                yield part
            elif isinstance(part, tuple):
                pending.extend(part)

    @cached_property
    def uses(self) -> frozenset[Symbol | Net | Pool | Literal["random", "print"]]:
        """Its free names: whatever it reads, assigns or calls, and does not declare itself."""
        children = list(self.children())
        used = frozenset(self.own_uses()).union(*(child.uses for child in children))
        declared = [child.symbol for child in children if isinstance(child, Declare)]
        return used.difference(self.binds(), declared)

    @cached_property
    def steps(self) -> int:
        """A bound on the work of running this."""
        return 1 + sum(child.steps for child in self.children())

    @cached_property
    def has_real_or_list(self) -> bool:
        kind = self.type if isinstance(self, Expression) else None
        if kind is not None and (is_real(kind) or has_list(kind)):
            return True
        return any(child.has_real_or_list for child in self.children())

    def own_uses(self) -> tuple[Symbol | Net | Pool | Literal["random", "print"], ...]:
        return ()

    def binds(self) -> tuple[Symbol, ...]:
        return ()


@dataclass(frozen=True, eq=False)
class Expression(Node):
    type: Type


class Statement(Node):
    pass


@dataclass(frozen=True, eq=False)
class Block(Statement):
    statements: tuple[Statement, ...]


@dataclass(frozen=True, eq=False)
class Function(Node):
    name: str
    parameters: tuple[Symbol, ...]
    body: Block
    returns: Type | None

    def binds(self) -> tuple[Symbol, ...]:
        return self.parameters


@dataclass(frozen=True, eq=False)
class Constant(Expression):
    literal: Value


@dataclass(frozen=True, eq=False)
class Read(Expression):
    symbol: Symbol

    def own_uses(self) -> tuple[Symbol]:
        return (self.symbol,)


@dataclass(frozen=True, eq=False)
class Index(Expression):
    array: Expression
    indices: tuple[Expression, ...]
    is_safe: bool = False
    """Whether the checker knows that it is in range, as in the loop that it makes of a `zip`."""


@dataclass(frozen=True, eq=False)
class Slice(Expression):
    """As in Python, so it never faults. A bound that was left out is None."""

    array: Expression
    bounds: tuple[Expression | None, Expression | None]
    step: int

    @cached_property
    def steps(self) -> int:
        return _length(self) + sum(child.steps for child in self.children())


@dataclass(frozen=True, eq=False)
class Concatenate(Expression):
    """`+` on arrays or lists."""

    parts: tuple[Expression, Expression]

    @cached_property
    def steps(self) -> int:
        return _length(self) + sum(part.steps for part in self.parts)


@dataclass(frozen=True, eq=False)
class Flatten(Expression):
    """The rows of an array or a list, end to end: a comprehension with several `for`s."""

    rows: Expression

    @cached_property
    def steps(self) -> int:
        return self.rows.steps + _length(self.rows) + _length(self)


@dataclass(frozen=True, eq=False)
class Sorted(Expression):
    """Of integers or reals, least first."""

    array: Expression

    @cached_property
    def steps(self) -> int:
        return self.array.steps + _length(self) * _length(self).bit_length()


@dataclass(frozen=True, eq=False)
class Apply(Expression):
    """One of `operators.OPERATORS` or `REAL_OPERATORS`, on integers or else on reals.

    Only `==` and `!=` take arrays. The exponent of a real is a constant integer.
    """

    operator: str
    operands: tuple[Expression, ...]

    @cached_property
    def steps(self) -> int:
        first = self.operands[0].type
        own = 1 + has_list(first) * cell_count(first)
        return own + sum(operand.steps for operand in self.operands)


@dataclass(frozen=True, eq=False)
class Reduce(Expression):
    """`len`, `argmax`, `argmin`, or one of `operators.REDUCTIONS`."""

    function: str
    array: Expression

    @cached_property
    def steps(self) -> int:
        return self.array.steps + cell_count(self.array.type)


@dataclass(frozen=True, eq=False)
class Select(Expression):
    """Evaluates only the alternative at `selector`: `choose`, `and`, `or` and `a if c else b`."""

    selector: Expression
    alternatives: tuple[Expression, ...]


@dataclass(frozen=True, eq=False)
class Powers(Select):
    """A real to a power that varies. The selector is the exponent minus the least of its type."""

    base: Expression

    @property
    def exponent(self) -> Expression:
        assert isinstance(self.selector, Apply)
        return self.selector.operands[0]


@dataclass(frozen=True, eq=False)
class ArrayOf(Expression):
    items: tuple[Expression, ...]


@dataclass(frozen=True, eq=False)
class Range(Expression):
    """Its type is a list if unrolling the loops does not make its bounds constant."""

    bounds: tuple[Expression, Expression]
    step: int

    @cached_property
    def steps(self) -> int:
        return 1 + has_list(self.type) * _length(self) + sum(bound.steps for bound in self.bounds)


@dataclass(frozen=True, eq=False)
class Comprehension(Expression):
    symbol: Symbol
    over: Expression
    item: Expression
    condition: Expression | None = None
    """`item` is evaluated only where this holds."""

    def binds(self) -> tuple[Symbol]:
        return (self.symbol,)

    @cached_property
    def steps(self) -> int:
        each = self.item.steps + (self.condition.steps if self.condition else 0)
        return self.over.steps + _length(self.over) * each


@dataclass(frozen=True, eq=False)
class Call(Expression):
    function: Function
    arguments: tuple[Expression, ...]


@dataclass(frozen=True, eq=False)
class Perceive(Expression):
    net: Net
    tensors: tuple[Expression, ...]

    def own_uses(self) -> tuple[Net]:
        return (self.net,)


@dataclass(frozen=True, eq=False)
class Random(Expression):
    def own_uses(self) -> tuple[Literal["random"]]:
        return ("random",)

    @cached_property
    def steps(self) -> int:
        return cell_count(self.type)


@dataclass(frozen=True, eq=False)
class Draw(Expression):
    pool: Pool
    label: Expression

    def own_uses(self) -> tuple[Pool]:
        return (self.pool,)


@dataclass(frozen=True, eq=False)
class Fit(Expression):
    """A value on its way into a store of this type: range-checked, and filled out to an array.

    Only this makes reals of integers, a list of an array, an array of a list, or a list of another
    capacity. So the alternatives of a `Select`, the items of an `ArrayOf` and the results of a
    function all agree in those. A length that does not fit faults, whatever `checked` is.
    """

    value: Expression
    target: str
    checked: bool
    fill: tuple[int, ...]

    @property
    def converts(self) -> bool:
        return needs_conversion(self.value.type, self.type)

    @cached_property
    def steps(self) -> int:
        return self.value.steps + (
            cell_count(self.value.type) if self.checked or self.converts else 0
        )


@dataclass(frozen=True, eq=False)
class Declare(Statement):
    symbol: Symbol
    value: Expression


@dataclass(frozen=True, eq=False)
class Lazy(Expression):
    """`result`, with each declaration run when it is first forced. One may force earlier ones."""

    declarations: tuple[Declare, ...]
    result: Expression


@dataclass(frozen=True, eq=False)
class Force(Expression):
    symbol: Symbol

    def own_uses(self) -> tuple[Symbol]:
        return (self.symbol,)


@dataclass(frozen=True, eq=False)
class Assign(Statement):
    symbol: Symbol
    indices: tuple[Expression, ...]
    value: Expression

    def own_uses(self) -> tuple[Symbol]:
        return (self.symbol,)


@dataclass(frozen=True, eq=False)
class Perform(Statement):
    call: Call


@dataclass(frozen=True, eq=False)
class If(Statement):
    arms: tuple[tuple[Expression, Block], ...]
    otherwise: Block


@dataclass(frozen=True, eq=False)
class Match(Statement):
    subject: Expression
    positions: dict[int, int]
    """For each listed value, the position of its body. Any other value runs the last."""
    bodies: tuple[Block, ...]


@dataclass(frozen=True, eq=False)
class For(Statement):
    symbol: Symbol
    over: Expression
    body: Block

    def binds(self) -> tuple[Symbol]:
        return (self.symbol,)

    @cached_property
    def steps(self) -> int:
        return self.over.steps + _length(self.over) * self.body.steps


@dataclass(frozen=True, eq=False)
class While(Statement):
    condition: Expression
    limit: int
    body: Block

    @cached_property
    def steps(self) -> int:
        return (self.limit + 1) * (self.condition.steps + self.body.steps)


@dataclass(frozen=True, eq=False)
class Require(Statement):
    condition: Expression


@dataclass(frozen=True, eq=False)
class Fail(Statement):
    """Always faults."""

    reason: str


@dataclass(frozen=True, eq=False)
class Return(Statement):
    value: Expression | None


@dataclass(frozen=True, eq=False)
class Hint(Statement):
    """`with`, or `joint` over the rest of its block."""

    joint: bool
    symbols: tuple[Symbol, ...]
    body: Block


@dataclass(frozen=True, eq=False)
class Print(Statement):
    parts: tuple[str | tuple[Expression, str], ...]

    def own_uses(self) -> tuple[Literal["print"]]:
        return ("print",)


def walk(root: Node) -> Iterator[Node]:
    """Every node under this one, once each, with the functions that it calls."""
    seen, pending = {root}, [root]
    while pending:
        node = pending.pop()
        yield node
        fresh = [child for child in dict.fromkeys(node.children()) if child not in seen]
        seen.update(fresh)
        pending += fresh


def _length(array: Expression) -> int:
    return array.type.length if isinstance(array.type, Array) else 1


@dataclass(frozen=True, eq=False)
class Unknown:
    """A param, or one of the arrays behind a `choose`, a `dnf` or a grammar."""

    symbol: Symbol
    fixed: tuple[Value, ...]
    """For each cell, its value if the task gives one, and otherwise None."""
    site: s.Call | s.Grammar | None = None
    prior: tuple[float, ...] | None = None
    """How likely each value should be at the start of a search."""
    selects: bool = False
    """Whether it is the position of one of the alternatives of a `choose` or of a slot."""
    switches: bool = False
    """Whether it says which of a `dnf`'s rules are used."""
    bit_paths: tuple[tuple[int, ...], ...] = ()
    """For a `dnf`'s literals, where each bit is in the array that it reads."""
    parts: "tuple[Unknown, ...]" = ()
    """If it holds a list: one for each of its `ports.fields`. These have its cells."""
    outlines: frozenset[tuple[Outline, ...]] = frozenset()
    """The `outline` of each alternative of a `choose`, for each way that its function is called."""

    @property
    def is_in_grammar(self) -> bool:
        return isinstance(self.site, s.Grammar)


@dataclass(frozen=True, eq=False)
class Program:
    syntax: s.Block
    """With includes written out and settings applied."""
    body: Block
    inputs: tuple[Symbol, ...]
    outputs: tuple[Symbol, ...]
    unknowns: tuple[Unknown, ...]
    """The discrete ones."""
    nets: tuple[Net, ...]
    pools: tuple[Pool, ...]
    examples: tuple[dict[str, Value], ...]
    example_files: tuple[s.String, ...]
    spec: Block | None
    show: Block | None
    cost: Expression | None
    grammars: tuple[Grammar, ...]
    capacity: Capacity
    real_unknowns: tuple[Unknown, ...]
    declared_unknowns: tuple[Unknown, ...]
    """As written, in source order. In `unknowns` and `real_unknowns`, a list is its `parts`."""

    @cached_property
    def has_reals(self) -> bool:
        """Anywhere: in a port, an unknown, the program, its spec or its cost."""
        roots = (root for root in (self.body, self.spec, self.cost) if root)
        typed = (node for root in roots for node in walk(root) if isinstance(node, Expression))
        symbols = (*self.inputs, *self.outputs, *(each.symbol for each in self.real_unknowns))
        kinds = chain((symbol.type for symbol in symbols), (node.type for node in typed))
        return any(map(is_real, kinds))

    @property
    def has_real_output(self) -> bool:
        return any(is_real(port.type) for port in self.outputs)

    def numbered_tensors(self) -> dict[Symbol, Value]:
        """The tensor inputs, with a number as the handle of each cell, counting on through all."""
        numbers = count()
        return {
            port: nest(list(islice(numbers, cell_count(port.type))), shape(port.type))
            for port in self.inputs
            if is_tensor(port.type)
        }
