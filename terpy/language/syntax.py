"""The syntax tree. Two trees are equal when they differ only in their places in the source."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from typing import Any, TypeVar

from terpy.language.diagnostics import NOWHERE, Span


@dataclass(frozen=True)
class Node:
    span: Span = field(default=NOWHERE, compare=False, repr=False, kw_only=True)


class Expression(Node):
    pass


class Statement(Node):
    pass


Block = tuple[Statement, ...]


@dataclass(frozen=True)
class Name(Expression):
    text: str


BLANK = Name("_")


@dataclass(frozen=True)
class Number(Expression):
    value: int


@dataclass(frozen=True)
class Float(Expression):
    value: float


@dataclass(frozen=True)
class Truth(Expression):
    value: bool


@dataclass(frozen=True)
class String(Expression):
    text: str


@dataclass(frozen=True)
class Array(Expression):
    items: tuple[Expression, ...]


@dataclass(frozen=True)
class Tuple(Expression):
    """Several targets, or the values for them. It is never a value itself."""

    items: tuple[Expression, ...]


@dataclass(frozen=True)
class Clause(Node):
    """A `for` of a comprehension, with its `if`."""

    target: Expression
    over: Expression
    condition: Expression | None = None


@dataclass(frozen=True)
class Comprehension(Expression):
    item: Expression
    clauses: tuple[Clause, ...]

    @property
    def over(self) -> Expression:
        """The one part that is always evaluated."""
        return self.clauses[0].over


@dataclass(frozen=True)
class Unary(Expression):
    operator: str
    operand: Expression


@dataclass(frozen=True)
class Binary(Expression):
    left: Expression
    operator: str
    right: Expression


@dataclass(frozen=True)
class Comparison(Expression):
    operands: tuple[Expression, ...]
    operators: tuple[str, ...]


@dataclass(frozen=True)
class Conditional(Expression):
    then: Expression
    condition: Expression
    otherwise: Expression


@dataclass(frozen=True)
class Index(Expression):
    array: Expression
    indices: tuple[Expression, ...]


@dataclass(frozen=True)
class Slice(Expression):
    """Among the indices of an `Index`."""

    start: Expression | None
    stop: Expression | None
    step: Expression | None


@dataclass(frozen=True)
class UpTo(Expression):
    """`..N`, among the dimensions of a type."""

    length: Expression


@dataclass(frozen=True)
class Binding(Node):
    name: Name
    value: Expression


@dataclass(frozen=True)
class Call(Expression):
    name: Name
    arguments: tuple[Expression, ...]
    keywords: tuple[Binding, ...] = ()


@dataclass(frozen=True)
class Const(Statement):
    name: Name
    type: Expression | None
    value: Expression


@dataclass(frozen=True)
class Enum(Statement):
    name: Name
    members: tuple[Name, ...]


@dataclass(frozen=True)
class Alias(Statement):
    name: Name
    type: Expression


@dataclass(frozen=True)
class Variables(Statement):
    """An `input`, `output`, `param` or `var`."""

    keyword: str
    names: tuple[Name, ...]
    type: Expression
    value: Expression | None = None


@dataclass(frozen=True)
class Let(Statement):
    name: Name
    value: Expression


@dataclass(frozen=True)
class LetEach(Statement):
    target: Tuple
    value: Expression


@dataclass(frozen=True)
class Mapping(Statement):
    """A `net` or a `pool`."""

    keyword: str
    name: Name
    given: tuple[Expression, ...]
    gives: Expression
    source: Expression | None


@dataclass(frozen=True)
class Use(Statement):
    path: String
    overrides: tuple[Binding, ...]


@dataclass(frozen=True)
class Def(Statement):
    name: Name
    parameters: tuple[Name, ...]
    body: Block


@dataclass(frozen=True)
class Parameter(Node):
    name: Name
    type: Expression


@dataclass(frozen=True)
class Nonterminal(Node):
    name: Name
    type: Expression
    value: Expression


@dataclass(frozen=True)
class Grammar(Statement):
    name: Name
    parameters: tuple[Parameter, ...]
    returns: Expression
    limit: Expression | None
    nonterminals: tuple[Nonterminal, ...]


@dataclass(frozen=True)
class Assign(Statement):
    target: Expression
    operator: str
    value: Expression


@dataclass(frozen=True)
class CallStatement(Statement):
    call: Call


@dataclass(frozen=True)
class Arm(Node):
    condition: Expression
    body: Block


@dataclass(frozen=True)
class If(Statement):
    arms: tuple[Arm, ...]
    otherwise: Block


@dataclass(frozen=True)
class Case(Node):
    patterns: tuple[Expression, ...]
    body: Block


@dataclass(frozen=True)
class Match(Statement):
    subject: Expression
    cases: tuple[Case, ...]


@dataclass(frozen=True)
class For(Statement):
    target: Expression
    over: Expression
    body: Block


@dataclass(frozen=True)
class While(Statement):
    condition: Expression
    limit: Expression
    body: Block


@dataclass(frozen=True)
class Require(Statement):
    condition: Expression


@dataclass(frozen=True)
class Return(Statement):
    value: Expression | None


@dataclass(frozen=True)
class Pass(Statement):
    pass


@dataclass(frozen=True)
class With(Statement):
    names: tuple[Name, ...]
    body: Block


@dataclass(frozen=True)
class Joint(Statement):
    names: tuple[Name, ...]


@dataclass(frozen=True)
class Example(Statement):
    inputs: tuple[Binding, ...]
    outputs: tuple[Binding, ...]


@dataclass(frozen=True)
class Examples(Statement):
    path: String


@dataclass(frozen=True)
class Section(Statement):
    """A `spec` or a `show`."""

    keyword: str
    body: Block


@dataclass(frozen=True)
class Minimize(Statement):
    cost: Expression


@dataclass(frozen=True)
class Field(Node):
    value: Expression
    format: str


@dataclass(frozen=True)
class Print(Statement):
    parts: tuple[str | Field, ...]


@dataclass(frozen=True)
class AllowFaults(Statement):
    pass


def walk(tree: object) -> Iterator[Node]:
    """Every node of a tree or a block, parents first."""
    pending = [tree]
    while pending:
        part = pending.pop()
        if isinstance(part, tuple):
            pending += reversed(part)
        elif isinstance(part, Node):
            yield part
            pending += reversed(vars(part).values())


def names_in(tree: object) -> Iterator[Name]:
    return (node for node in walk(tree) if isinstance(node, Name))


def own_statements(block: Sequence[Node]) -> Iterator[Node]:
    """The statements of a block and of the blocks in it, but not those of its functions."""
    for node in block:
        yield node
        match node:
            case If(arms, otherwise):
                yield from own_statements((*arms, *otherwise))
            case Match(cases=inner):
                yield from own_statements(inner)
            case Arm() | Case() | For() | While() | With() | Section():
                yield from own_statements(node.body)


def returns_in(block: Sequence[Node]) -> Iterator[Return]:
    """The `return` statements that leave the function around this block."""
    return (node for node in own_statements(block) if isinstance(node, Return))


Tree = TypeVar("Tree")


def rewrite(tree: Tree, change: Callable[[Node], Node | None], again: bool = True) -> Tree:
    """Replace each node for which `change` gives another; and, with `again`, go on inside that."""
    node: Any = tree
    if isinstance(node, tuple):
        node = tuple(rewrite(item, change, again) for item in node)
    elif isinstance(node, Node):
        if (changed := change(node)) is not None:
            node = rewrite(changed, change) if again else changed
        else:
            parts = {f.name: rewrite(getattr(node, f.name), change, again) for f in fields(node)}
            node = replace(node, **parts)
    rewritten: Tree = node
    return rewritten
