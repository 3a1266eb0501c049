"""A loaded task: its typed program, and the forms that are made from that."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Self

from terpy.circuit.representation import COMPACT, for_search
from terpy.language import syntax as s
from terpy.language import typed as t
from terpy.language.checker import check
from terpy.language.choices import values_of
from terpy.language.diagnostics import LimitError, Source, Span
from terpy.language.filling import filled_syntax
from terpy.language.includes import with_settings
from terpy.language.interpreter import Interpreter
from terpy.language.parser import parse_expression
from terpy.language.printer import print_block, print_expression
from terpy.language.productions import WHOLE, Capacity
from terpy.language.runs import Execute
from terpy.language.values import literal
from terpy.runtime.overhead import uncharged, watch_kernels

if TYPE_CHECKING:
    from terpy.circuit.lowering import Lowered
    from terpy.language.sygus.response import Responder


class Task(ABC):
    """A checked program with unknowns in it, and what that program should do."""

    def __init__(
        self,
        name: str,
        block: s.Block,
        settings: Mapping[str, Any],
        files: Sequence[Path] = (),
        capacity: Capacity = WHOLE,
        responder: "Responder | None" = None,
    ) -> None:
        self.name = name
        self.files = tuple(files)
        """Its own file and those that it includes."""
        self.responder = responder
        """If it was read from SyGuS."""
        written = {key: _setting(key, value) for key, value in settings.items()}
        self.settings = {key: print_expression(value) for key, value in written.items()}
        self.program = check(with_settings(block, written), capacity)
        self.as_loaded = self.program.syntax
        """Its syntax before any given examples, or a function, took the place of its own."""
        self._lowered: dict[bool, Lowered] = {}
        self._lowered_for_search: Lowered | None = None

    def __repr__(self) -> str:
        return f"<Task {self.name}>"

    def _repr_html_(self) -> str:
        from terpy.language.highlighting import task_html

        return task_html(self.name, self.source)

    def __deepcopy__(self, _: object) -> "Task":
        return self

    def __copy__(self) -> Self:
        return self

    def __reduce__(self) -> tuple[Any, ...]:
        program = self.program
        return type(self), (self.name, program.syntax, {}, (), program.capacity, self.responder)

    @cached_property
    def source(self) -> str:
        """The task as one file, with its includes written out and its settings applied."""
        return print_block(self.program.syntax)

    @cached_property
    def source_alone(self) -> str:
        """The source without its `examples` files, whose paths mean nothing elsewhere."""
        return print_block(tuple(i for i in self.program.syntax if not isinstance(i, s.Examples)))

    @cached_property
    def interpreted(self) -> Execute:
        return Interpreter().statement(self.program.body)

    def lowered(
        self, interrupt: Callable[[], None] = lambda: None, blending: bool = True
    ) -> "Lowered":
        """Without `blending`, a network reads each tensor that it may be given, not their mean."""
        # Checking a task must not wait for Numba or torch, so these imports are late.
        with uncharged():
            from terpy.circuit.lowering import lower

        watch_kernels()
        blending = blending or not self.lowered(interrupt).blends
        if blending not in self._lowered:
            self._lowered[blending] = lower(self.program, interrupt, blending)
        return self._lowered[blending]

    def resized(self, capacity: Capacity) -> Self:
        """This task with more or fewer slots and productions for its grammars."""
        if capacity == self.program.capacity:
            return self
        return self._remade(self.program.syntax, capacity)

    def without_spec(self) -> Self:
        """For when a function is the spec: what is learned must not carry another."""
        if self.program.spec is None:
            return self
        block = tuple(i for i in self.program.syntax if getattr(i, "keyword", "") != "spec")
        return self._remade(block, self.program.capacity)

    def with_examples(self, records: Iterable[Mapping[str, Any]]) -> Self:
        """This task with these as its `example` lines, in place of its own."""
        program = self.program

        def bindings(record: Mapping[str, Any], ports: Iterable[t.Symbol]) -> tuple[s.Binding, ...]:
            return tuple(s.Binding(s.Name(port.name), literal(record[port.name])) for port in ports)

        kept = (item for item in program.syntax if not isinstance(item, s.Example | s.Examples))
        new = (
            s.Example(bindings(r, program.inputs), bindings(r, program.outputs)) for r in records
        )
        return self._remade((*kept, *new), program.capacity)

    def _remade(self, block: s.Block, capacity: Capacity) -> Self:
        task = type(self)(self.name, block, {}, self.files, capacity, self.responder)
        # The block already has the settings applied.
        task.settings, task.as_loaded = self.settings, self.as_loaded
        return task

    def lowered_for_search(self, interrupt: Callable[[], None] = lambda: None) -> "Lowered":
        """A circuit with the same discrete meaning, in binary where that is far smaller."""
        if self._lowered_for_search is None and COMPACT in for_search(self.program):
            with uncharged():
                from terpy.circuit.lowering import lower_as

            watch_kernels()
            with suppress(LimitError):
                self._lowered_for_search = lower_as(COMPACT, self.program, interrupt)
        self._lowered_for_search = self._lowered_for_search or self.lowered(interrupt)
        return self._lowered_for_search

    def filled(self, candidate: Sequence[float]) -> Self:
        """This task with its unknowns at these values."""
        if not self.program.declared_unknowns:
            return self
        block = filled_syntax(self.program, values_of(self.program, candidate))
        return type(self)(self.name, block, {})

    @abstractmethod
    def module(
        self,
        method: Any = ...,
        restarts: int = ...,
        nets: Any = ...,
        *,
        seed: int | None = ...,
        inference: str = ...,
        samples: int = ...,
    ) -> Any:
        """The task as a torch module. It is in `terpy.loading`, since it needs the verifier."""


def _setting(name: str, value: Any) -> s.Expression:
    text = value if isinstance(value, str) else print_expression(literal(value))
    source = Source("--set", f"{name}={text}")
    return parse_expression(text, Span(source, 1, len(name) + 2))
