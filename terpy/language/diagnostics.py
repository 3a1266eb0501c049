"""Mistakes in a task, as data."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cached_property

from terpy.errors import TerpyError

WIDEST_EXCERPT = 100


@dataclass(frozen=True, eq=False)
class Source:
    name: str
    text: str = field(repr=False)

    @cached_property
    def lines(self) -> list[str]:
        return self.text.split("\n")


@dataclass(frozen=True)
class Span:
    """Part of one line of source. Lines and columns count from 1."""

    source: Source
    line: int
    column: int
    width: int = 1

    @property
    def excerpt(self) -> str:
        lines = self.source.lines
        return lines[min(self.line, len(lines)) - 1]

    def __str__(self) -> str:
        return f"{self.source.name}:{self.line}:{self.column}"


NOWHERE = Span(Source("<generated>", ""), 1, 1)


@dataclass(frozen=True)
class Diagnostic:
    span: Span
    message: str
    hint: str = ""

    def to_json(self) -> dict[str, str | int]:
        place = {"file": self.span.source.name, "line": self.span.line, "column": self.span.column}
        return {**place, "message": self.message, "hint": self.hint}  # type: ignore[dict-item]

    def __str__(self) -> str:
        span = self.span
        start = max(0, span.column - WIDEST_EXCERPT // 2) if span.column > WIDEST_EXCERPT else 0
        excerpt = span.excerpt[start : start + WIDEST_EXCERPT]
        excerpt = "".join(letter if letter.isprintable() else " " for letter in excerpt)
        indent = span.column - 1 - start
        carets = "^" * max(1, min(span.width, len(excerpt) - indent))
        margin = " " * len(str(span.line))
        lines = [
            f"{span}: error: {self.message}",
            f" {span.line} | {excerpt}",
            f" {margin} | {' ' * indent}{carets}",
        ]
        return "\n".join([*lines, f" {margin} = hint: {self.hint}"] if self.hint else lines)


class TaskError(TerpyError):
    """One or more mistakes in a task."""

    def __init__(self, diagnostics: Iterable[Diagnostic]) -> None:
        self.diagnostics = tuple(diagnostics)
        super().__init__(self.diagnostics)

    def __str__(self) -> str:
        return "\n\n".join(map(str, self.diagnostics))


class LimitError(TaskError):
    """A task asks for more than one of the stated limits."""


def mistake(span: Span, message: str, hint: str = "") -> TaskError:
    return TaskError([Diagnostic(span, message, hint)])


def too_large(span: Span, message: str, hint: str = "") -> LimitError:
    return LimitError([Diagnostic(span, message, hint)])
