"""The translation's state: what each symbol means, and the parts of the task so far."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from terpy.language import syntax as s
from terpy.language.diagnostics import Span, mistake
from terpy.language.sygus.expressions import Atom
from terpy.language.sygus.names import Names
from terpy.language.sygus.sorts import BOOL, Sort


@dataclass(frozen=True)
class Term:
    expression: s.Expression
    sort: Sort
    unknown: bool = False
    """Whether it depends on a `synth-fun`."""
    quantified: bool = False
    """Whether it depends on a `declare-var`."""
    depth: int = 0
    operator: str = ""
    """The built-in operator that it applies, if any."""
    operands: tuple["Term", ...] = ()


@dataclass(frozen=True)
class Function:
    """An operator at some sorts, a `define-fun` or a `synth-fun`."""

    symbol: str
    """As a file writes it, such as `(_ extract 7 0)`."""
    name: str
    operands: tuple[Sort, ...]
    result: Sort
    unknown: bool = False
    quantified: bool = False

    def call(self, arguments: Iterable[s.Expression], span: Span) -> s.Call:
        return s.Call(s.Name(self.name, span=span), tuple(arguments), span=span)


@dataclass(frozen=True)
class Target:
    """A `synth-fun`, with what a response needs of its spelling."""

    function: Function
    signature: str
    parameters: dict[str, str]
    """The symbol for each name."""
    constants: dict[tuple[int, Sort], str]
    old_syntax: bool


@dataclass
class GrammarScope:
    """What only the productions of a grammar can use."""

    parameters: list[Term]
    constants: dict[tuple[int, Sort], str] = field(default_factory=dict)


@dataclass
class Context:
    suffixed: bool
    """Whether each operator's name ends in its width."""
    names: Names = field(default_factory=Names)
    sorts: dict[str, Sort] = field(default_factory=lambda: {"Bool": BOOL})
    scope: dict[str, Term | Function] = field(default_factory=dict)
    defining: str = ""
    """The function whose body or grammar is being read."""
    grammar: GrammarScope | None = None
    terms_read: int = 0

    aliases: dict[Sort, s.Alias] = field(default_factory=dict)
    inputs: list[s.Variables] = field(default_factory=list)
    operators: dict[tuple[str, tuple[Sort, ...]], Function] = field(default_factory=dict)
    definitions: list[s.Statement] = field(default_factory=list)
    lets: list[s.Let] = field(default_factory=list)
    targets: dict[str, Target] = field(default_factory=dict)
    assumptions: list[Term] = field(default_factory=list)
    constraints: list[Term] = field(default_factory=list)

    def declare(self, symbol: Atom, meaning: Term | Function) -> None:
        if symbol in self.scope:
            raise mistake(symbol.span, f"'{symbol}' is already declared")
        self.scope[symbol] = meaning

    @contextmanager
    def local_scope(self) -> Iterator[Callable[[str, Term], None]]:
        """Gives a function that binds a symbol until the block ends."""
        hidden: dict[str, Term | Function | None] = {}

        def bind(symbol: str, term: Term) -> None:
            hidden.setdefault(symbol, self.scope.get(symbol))
            self.scope[symbol] = term

        yield bind
        for symbol, meaning in hidden.items():
            if meaning is None:
                del self.scope[symbol]
            else:
                self.scope[symbol] = meaning

    def type_of(self, sort: Sort, span: Span) -> s.Name:
        if sort == BOOL:
            return s.Name("bool", span=span)
        if sort not in self.aliases:
            name = s.Name(self.names.fresh(f"BitVec{sort.width}"), span=span)
            values = s.Call(s.Name("int", span=span), (power_of_two(sort.width, span),), span=span)
            self.aliases[sort] = s.Alias(name, values, span=span)
        return s.Name(self.aliases[sort].name.text, span=span)


def power_of_two(exponent: int, span: Span) -> s.Binary:
    return s.Binary(s.Number(2, span=span), "**", s.Number(exponent, span=span), span=span)


def constant(value: int, sort: Sort, span: Span) -> s.Expression:
    return s.Truth(bool(value), span=span) if sort == BOOL else s.Number(value, span=span)
