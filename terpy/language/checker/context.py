"""The checker's state: what names mean, where it is in the task, and the errors so far."""

from collections import ChainMap
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from typing import Literal

from terpy.errors import did_you_mean
from terpy.language import syntax as s
from terpy.language import typed as t
from terpy.language.diagnostics import Diagnostic, Span, TaskError, mistake
from terpy.language.types import BOOL, Enum, Type

Mode = Literal["program", "spec", "show", "minimize", "uncalled"]
BUILTINS = (
    *("min", "max", "abs", "sum", "any", "all", "len", "index", "range"),
    *("choose", "dnf", "random", "int", "tensor"),
)


@dataclass(eq=False)
class Definition:
    """A function as written, with the names that it can see."""

    node: s.Def
    scope: "dict[str, Meaning]"
    copies: "dict[object, tuple[t.Function, Frame]]" = field(default_factory=dict)
    active: bool = False


Meaning = t.Constant | t.Symbol | t.Net | t.Pool | Definition | Type


@dataclass(eq=False)
class Frame:
    """A section of the task, or one copy of a function."""

    mode: Mode
    function: s.Def | None = None
    returned: list[t.Expression] = field(default_factory=list)
    outer_writes: dict[t.Symbol, Span] = field(default_factory=dict)


class AlreadyReportedError(TaskError):
    """Gives up on a construct whose part has an error of its own."""

    def __init__(self) -> None:
        super().__init__(())


class Context:
    def __init__(self, allow_faults: bool) -> None:
        self.allow_faults = allow_faults
        self.diagnostics: dict[Span, Diagnostic] = {}
        self.scope = ChainMap[str, Meaning]({}, {"bool": BOOL})
        self.frame = Frame("program")
        self.owners: dict[t.Symbol, Frame] = {}
        self.assigned: set[t.Symbol] = set()
        self.members: set[str] = set()
        self.certain = True
        """Whether every run gets to this place."""

    def report(self, error: TaskError) -> None:
        for diagnostic in error.diagnostics:
            self.diagnostics.setdefault(diagnostic.span, diagnostic)

    @contextmanager
    def recovering(self) -> Iterator[None]:
        """Note a mistake and go on to the next construct."""
        try:
            yield
        except TaskError as error:
            self.report(error)

    def evident_fault(self, span: Span, message: str, hint: str = "") -> None:
        if self.certain and not self.allow_faults:
            self.report(mistake(span, message, hint))

    @contextmanager
    def branch(self) -> Iterator[None]:
        certain, self.certain = self.certain, False
        try:
            yield
        finally:
            self.certain = certain

    @contextmanager
    def inside(
        self, frame: Frame | None = None, scope: dict[str, Meaning] | None = None
    ) -> Iterator[None]:
        """A new block: in another frame or under other names, if they are given."""
        outer = self.scope, self.frame
        self.scope = self.scope.new_child() if scope is None else ChainMap({}, scope)
        self.frame = frame or self.frame
        try:
            yield
        finally:
            self.scope, self.frame = outer

    def declare(self, name: s.Name, meaning: Meaning) -> None:
        if name == s.BLANK:
            return
        if name.text in self.scope.maps[0] or name.text in self.members:
            hint = "give it another name, or assign to it without declaring it again"
            self.report(mistake(name.span, f"'{name.text}' is already declared", hint))
        else:
            self.scope[name.text] = meaning

    def new_symbol(self, name: s.Name, kind: Type, role: t.Role) -> t.Symbol:
        symbol = t.Symbol(name.text, kind, role, name.span)
        self.owners[symbol] = self.frame
        self.declare(name, symbol)
        return symbol

    def lookup(self, name: s.Name) -> Meaning:
        meaning = self.scope.get(name.text)
        if meaning is None:
            if name == s.BLANK:
                raise mistake(name.span, "'_' has no value", "it leaves a cell or a case open")
            if name.text in BUILTINS:
                raise mistake(
                    name.span, f"'{name.text}' needs arguments", f"write {name.text}(...)"
                )
            hint = did_you_mean(name.text, [*self.scope, *BUILTINS, "true", "false"])
            hint = hint or "declare it first, with var, let, const, input, output or param"
            raise mistake(name.span, f"'{name.text}' is not declared", hint)
        if isinstance(meaning, t.Symbol):
            self._check_visible(name, meaning)
        return meaning

    def _check_visible(self, name: s.Name, symbol: t.Symbol) -> None:
        mode = self.frame.mode
        if mode in ("uncalled", self.owners[symbol].mode):
            return
        if symbol.role not in (("input", "output") if mode == "spec" else ("param",)):
            sees = "inputs, outputs" if mode == "spec" else "params"
            message = f"'{mode}' cannot see '{name.text}', which belongs to the program"
            raise mistake(name.span, message, f"it sees {sees}, constants, types and functions")

    def only_in(self, mode: Mode, span: Span, what: str) -> None:
        if self.frame.mode not in (mode, "uncalled"):
            place = "the program" if mode == "program" else f"a '{mode}' block"
            raise mistake(span, f"{what} belongs in {place}", f"this runs in the {self.frame.mode}")


def describe(kind: Type) -> str:
    return f"a member of {kind}" if isinstance(kind, Enum) else str(kind)
